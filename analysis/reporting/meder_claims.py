"""What Meder, Mayrhofer and Waldmann (2009) state, checked against the model and their tables."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr

from analysis.fitting.anova import FACTORS
from analysis.models.induction import COUNTS, fit_structures, structure_induction
from analysis.reporting.claims import EXACT, Ledger
from analysis.reporting.meder import DIAGNOSTIC, PREDICTIVE

_LEVELS = {
    ("1", DIAGNOSTIC): (1.0, 0.75, 0.6),
    ("1", PREDICTIVE): (0.9, 0.6, 0.3),
    ("2", DIAGNOSTIC): (1.0, 0.8),
    ("2", PREDICTIVE): (0.8, 0.4),
    ("3", DIAGNOSTIC): (0.8, 0.4),
    ("3", PREDICTIVE): (0.8, 0.4),
}
# Experiment, question, term, F, its degrees of freedom, p.
_WITHIN_SUBJECT_TESTS = [
    (1, "predictive", PREDICTIVE, "100.7", 2, 70, "< .001"),
    (1, "predictive", DIAGNOSTIC, "1.29", 2, 70, ".28"),
    (1, "diagnostic", DIAGNOSTIC, "74.02", 2, 70, "< .001"),
    (1, "diagnostic", PREDICTIVE, "12.83", 2, 70, "< .001"),
    (1, "diagnostic", "interaction", "2.51", 4, 140, "< .05"),
    (3, "predictive", PREDICTIVE, "68.78", 1, 31, "< .001"),
    (3, "diagnostic", DIAGNOSTIC, "16.53", 1, 31, "< .001"),
    (3, "diagnostic", PREDICTIVE, "14.25", 1, 31, "< .001"),
]


def meder_claims(
    cells: pd.DataFrame, figure2: pd.DataFrame, tests: pd.DataFrame, structure_prior: list[float]
) -> pd.DataFrame:
    """The ledger, from the rated conditions, Figure 2's values and Experiment 2's recomputed tests."""
    ledger = Ledger("Meder et al. 2009")
    _design_claims(ledger, cells)
    _figure_claims(ledger, figure2)
    _rating_claims(ledger, cells, structure_induction(cells, structure_prior))
    _test_claims(ledger, tests)
    return ledger.table()


def _design_claims(ledger: Ledger, cells: pd.DataFrame) -> None:
    for (experiment, factor), published in _LEVELS.items():
        levels = sorted(cells[cells["condition"] == experiment][factor].unique(), reverse=True)
        gap = np.abs(np.subtract(levels, published)).max()
        claim = f"Exp. {experiment}: the counts give these levels of {factor} (largest gap)"
        ledger.close(claim, ", ".join(map(str, published)), gap, EXACT)
    third = cells[cells["condition"] == "3"]
    gap = (third["n01"] / (third["n01"] + third["n00"]) - 0.2).abs().max()
    ledger.close("Exp. 3: the background's strength is fixed (largest gap)", "0.2", gap, EXACT)


def _figure_claims(ledger: Ledger, figure2: pd.DataFrame) -> None:
    column, row = (figure2[figure2["panels"] == letters] for letters in ("a, b", "c, d"))
    strong, weak, necessary = column.iloc[0], column.iloc[-1], row.iloc[0]
    ledger.above("Fig. 2a: P(M0) rises as P(e+|c+) falls (smaller step)", "rises", np.diff(column["p_m0"]).min())
    lead = strong["p_m1"] - max(strong["p_m0"], strong["p_m2"])
    ledger.above("Fig. 2a: M1 leads at P(e+|c+) = .9 (margin)", "most likely", lead)
    ledger.close("Fig. 2a: P(M1) − P(M0) at P(e+|c+) = .3", "equally likely", weak["p_m1"] - weak["p_m0"])
    ledger.close("Fig. 2a: P(M2) when the effect occurs without the cause", "0", column["p_m2"].max(), EXACT)
    shortfall = column[DIAGNOSTIC] - column["diagnostic"]
    ledger.above(
        "Fig. 2b: the estimate falls further below .75 as P(M0) rises (smaller step)",
        "falls",
        np.diff(shortfall).min(),
    )
    lead = necessary["p_m2"] - max(necessary["p_m0"], necessary["p_m1"])
    ledger.above("Fig. 2c: M2 leads at P(c+|e+) = 1 (margin)", "most likely", lead)
    ledger.close("Fig. 2d: P(c+|e+) barely moves the predictive estimate (range)", "small", np.ptp(row["predictive"]))
    background = fit_structures(figure2[COUNTS].to_numpy(float)).background
    ledger.above(
        "w_a is larger under M0 than M1 (least gap in Fig. 2)",
        "larger",
        (background[0] - background[1]).min(),
    )


def _rating_claims(ledger: Ledger, cells: pd.DataFrame, model: pd.DataFrame) -> None:
    cells = cells.assign(
        people=cells["mean"] / 7,
        model=np.where(cells["question"] == "diagnostic", model["diagnostic"], model["predictive"]),
        p_m0=model["p_m0"],
        m2_lead=model["p_m2"] - model[["p_m0", "p_m1"]].max(axis=1),
    )

    def grid(experiment: str, question: str, column: str) -> pd.DataFrame:
        chosen = cells[(cells["condition"] == experiment) & (cells["question"] == question)]
        return chosen.pivot(index=PREDICTIVE, columns=DIAGNOSTIC, values=column)

    for experiment in "123":
        for who in ("model", "people"):
            start = f"Exp. {experiment}, {who}:"
            diagnostic, predictive = grid(experiment, "diagnostic", who), grid(experiment, "predictive", who)
            drops = diagnostic.iloc[-1] - diagnostic.iloc[0]
            for level, drop in drops[::-1].items():
                claim = f"{start} diagnostic drop from highest to lowest {PREDICTIVE}, at {DIAGNOSTIC} = {level:g}"
                if level < 1:
                    ledger.above(claim, "drops", drop)
                elif experiment == "1" and who == "people":
                    margin = drops.drop(level).min() - drop
                    ledger.above(f"{claim}, is {drop:.3f} (margin below the other drops)", "weak", margin)
                else:
                    ledger.close(claim, "none", drop)
            rises = [
                ("diagnostic", DIAGNOSTIC, diagnostic.mean()),
                ("predictive", PREDICTIVE, predictive.mean(axis=1)),
            ]
            for question, factor, levels in rises:
                ledger.above(
                    f"{start} {question} rise from lowest to highest {factor}",
                    "rises",
                    levels.iloc[-1] - levels.iloc[0],
                )
            ledger.close(f"{start} predictive range over {DIAGNOSTIC}", "none", np.ptp(predictive.mean()))
    ledger.above(
        "Exp. 2, model: M2 leads at P(c+|e+) = 1 (least margin)",
        "most likely",
        grid("2", "diagnostic", "m2_lead")[1].min(),
    )
    m0 = grid("2", "diagnostic", "p_m0")[0.8]
    ledger.above(
        "Exp. 2, model: at P(c+|e+) = .8, P(M0) is higher at P(e+|c+) = .4 than .8",
        "higher",
        m0[0.4] - m0[0.8],
    )


def _test_claims(ledger: Ledger, tests: pd.DataFrame) -> None:
    by_term = tests.set_index(["question", "term"])
    simple = f"{PREDICTIVE} at {DIAGNOSTIC} = 0.8"
    published = [
        ("predictive", PREDICTIVE, "53.45", "< .001"),
        ("predictive", DIAGNOSTIC, "", "> .05"),
        ("diagnostic", DIAGNOSTIC, "12.18", "< .001"),
        ("diagnostic", simple, "1.89", "< .05"),
    ]
    for question, term, statistic, p in published:
        test, name = by_term.loc[question, term], f"Exp. 2, {question} ratings by {term}"
        if statistic:
            ledger.number(f"{name}: {test['statistic']}", statistic, test["value"], (test["low"], test["high"]))
        extremes = test[["high", "low"]].to_numpy(float)
        low, high = fdtrc(1, 92, extremes) if term in FACTORS else stdtr(46, -extremes)
        ledger.p_value(f"{name}: p", p, test["p"], (low, high))
    for experiment, question, term, statistic, df1, df2, p in _WITHIN_SUBJECT_TESTS:
        name = f"Exp. {experiment}, {question} ratings by {term}"
        ledger.needs_raw_data(f"{name}: F({df1}, {df2})", statistic)
        ledger.p_value(f"{name}: p of the published F", p, fdtrc(df1, df2, float(statistic)))
    for term in (DIAGNOSTIC, "interaction"):
        ledger.needs_raw_data(f"Exp. 3, predictive ratings by {term}: F test", "no effect")
