"""What Meder, Mayrhofer and Waldmann (2009) state, checked against the model and their tables."""

import numpy as np
import pandas as pd

from analysis.models.induction import EQUAL_PRIOR, fit_structures, structure_induction
from analysis.models.induction import COUNTS
from workbench.papers.ledger import Ledger, sizes
from workbench.papers.ledger_key import DESIGN, PATTERN, PREDICTION, STATISTIC
from workbench.papers.meder import FIXED_PREDICTIVE, figure2_values
from workbench.tasks.factorial import DIAGNOSTIC, PREDICTIVE

# For each experiment, the levels of P(c+|e+) and of P(e+|c+).
_LEVELS = {"1": ((1, 0.75, 0.6), (0.9, 0.6, 0.3)), "2": ((1, 0.8), (0.8, 0.4)), "3": ((0.8, 0.4), (0.8, 0.4))}
_WITHIN_SUBJECT_TESTS = [
    (1, "predictive", PREDICTIVE, "F(2, 70) = 100.7"),
    (1, "predictive", DIAGNOSTIC, "F(2, 70) = 1.29"),
    (1, "diagnostic", DIAGNOSTIC, "F(2, 70) = 74.02"),
    (1, "diagnostic", PREDICTIVE, "F(2, 70) = 12.83"),
    (1, "diagnostic", "interaction", "F(4, 140) = 2.51"),
    (3, "predictive", PREDICTIVE, "F(1, 31) = 68.78"),
    (3, "predictive", DIAGNOSTIC, "no effect"),
    (3, "predictive", "interaction", "no effect"),
    (3, "diagnostic", DIAGNOSTIC, "F(1, 31) = 16.53"),
    (3, "diagnostic", PREDICTIVE, "F(1, 31) = 14.25"),
]


def meder_claims(cells: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """The ledger, from the rated conditions and Experiment 2's recomputed tests, with the paper's own prior."""
    ledger = Ledger("Meder et al. 2009")
    _tests(ledger, tests)
    _figure(ledger, figure2_values(cells[cells["condition"] == "1"], FIXED_PREDICTIVE, EQUAL_PRIOR))
    _experiments(ledger, cells, structure_induction(cells))
    _design(ledger, cells)
    return ledger.table()


def _tests(ledger: Ledger, tests: pd.DataFrame) -> None:
    ledger.kind, by_term = STATISTIC, tests.set_index(["question", "term"])
    for question, term, published in [
        ("predictive", PREDICTIVE, "53.45"),
        ("diagnostic", DIAGNOSTIC, "12.18"),
        ("diagnostic", f"{PREDICTIVE} at {DIAGNOSTIC} = 0.8", "1.89"),
    ]:
        test = by_term.loc[question, term]
        ledger.number(
            f"Exp. 2, {question} ratings by {term}: {test['statistic']}",
            published,
            test["value"],
            (test["low"], test["high"]),
        )
    p = by_term.loc[("predictive", DIAGNOSTIC), "p"]
    ledger.add(f"Exp. 2, predictive ratings by {DIAGNOSTIC}: p", "no effect", sizes(p, 2), None, p > 0.05, "above .05")
    for experiment, question, term, published in _WITHIN_SUBJECT_TESTS:
        ledger.needs_raw_data(f"Exp. {experiment}, {question} ratings by {term}", published)


def _figure(ledger: Ledger, values: pd.DataFrame) -> None:
    column, row = (values[values["panels"] == letters] for letters in ("a, b", "c, d"))
    strong, weak, necessary = column.iloc[0], column.iloc[-1], row.iloc[0]
    background = fit_structures(values[COUNTS].to_numpy(float)).background
    ledger.kind = PREDICTION
    ledger.effect(f"Fig. 2a: P(M0) rises as {PREDICTIVE} falls (both steps)", "rises", np.diff(column["p_m0"]))
    ledger.effect(
        f"Fig. 2a: M1 leads at {PREDICTIVE} = .9 (margin)",
        "most likely",
        strong["p_m1"] - strong[["p_m0", "p_m2"]].max(),
    )
    ledger.not_checkable(
        f"Fig. 2a: P(M0); P(M1) at {PREDICTIVE} = .3", "equally likely", "Figure 2's values", weak[["p_m0", "p_m1"]]
    )
    ledger.effect("Fig. 2b: the estimate falls as P(M0) rises (both steps)", "falls", -np.diff(column["diagnostic"]))
    ledger.effect(
        f"Fig. 2c: M2 leads at {DIAGNOSTIC} = 1 (margin)",
        "most likely",
        necessary["p_m2"] - necessary[["p_m0", "p_m1"]].max(),
    )
    ledger.not_checkable(
        f"Fig. 2d: the predictive estimate's range over {DIAGNOSTIC}",
        "small",
        "Figure 2's values",
        np.ptp(row["predictive"]),
    )
    ledger.effect(
        "w_a is larger under M0 than under M1 (least gap in Fig. 2)", "larger", (background[0] - background[1]).min()
    )
    ledger.kind = DESIGN
    ledger.no_effect("Fig. 2a: P(M2) when the effect occurs without the cause", "0", column["p_m2"].max())


def _experiments(ledger: Ledger, cells: pd.DataFrame, model: pd.DataFrame) -> None:
    cells = cells.assign(
        people=cells["mean"] / 7,
        model=np.where(cells["question"] == "diagnostic", model["diagnostic"], model["predictive"]),
        p_m0=model["p_m0"],
        m2_lead=model["p_m2"] - model[["p_m0", "p_m1"]].max(axis=1),
    )

    def grid(experiment: str, question: str, column: str) -> pd.DataFrame:
        chosen = cells[(cells["condition"] == experiment) & (cells["question"] == question)]
        return chosen.pivot(index=PREDICTIVE, columns=DIAGNOSTIC, values=column)

    def drops(experiment: str, *levels: float) -> list[pd.Series]:
        """The model's and people's fall in diagnosis, from the highest P(e+|c+) to the lowest."""
        tables = [grid(experiment, "diagnostic", who)[list(levels)] for who in ("model", "people")]
        return [table.iloc[-1] - table.iloc[0] for table in tables]

    falls = f"diagnosis falls with {PREDICTIVE}, at {DIAGNOSTIC} ="
    ledger.kind = PREDICTION
    ledger.effect(f"Exp. 1: {falls} .75; .6", "drops", *drops("1", 0.75, 0.6))
    ledger.effect(f"Exp. 2: {falls} .8", "drops", *drops("2", 0.8))
    ledger.no_effect(f"Exp. 2: {PREDICTIVE} has no influence at {DIAGNOSTIC} = 1", "none", *drops("2", 1))
    ledger.effect(
        f"Exp. 2: M2 leads at {DIAGNOSTIC} = 1 (least margin)",
        "most likely",
        grid("2", "diagnostic", "m2_lead")[1].min(),
    )
    ledger.effect(
        f"Exp. 2: at {DIAGNOSTIC} = .8, P(M0) is higher for the weaker cause",
        "higher",
        -np.diff(grid("2", "diagnostic", "p_m0")[0.8]),
    )
    ledger.effect(f"Exp. 3: {falls} .8; .4", "drops", *drops("3", 0.8, 0.4))
    ranges = [
        [np.ptp(grid(experiment, "predictive", who).mean()) for experiment in "123"] for who in ("model", "people")
    ]
    ledger.not_checkable(
        f"Predictive judgments ignore {DIAGNOSTIC} (range in Exp. 1; 2; 3)",
        "usually",
        "a size below which it counts as ignored",
        *ranges,
    )
    ledger.kind = PATTERN
    ledger.not_checkable(f"Exp. 1: {falls} 1", "only weakly", "a size for “weak”", *drops("1", 1))
    ledger.no_effect(f"Exp. 2: people's diagnoses at {DIAGNOSTIC} = 1 are equal", "equal", people=drops("2", 1)[1])


def _design(ledger: Ledger, cells: pd.DataFrame) -> None:
    ledger.kind = DESIGN
    for experiment, published in _LEVELS.items():
        own = cells[cells["condition"] == experiment]
        found = tuple(tuple(sorted(own[factor].unique(), reverse=True)) for factor in (DIAGNOSTIC, PREDICTIVE))
        texts = [
            "; ".join(", ".join(f"{level:g}" for level in factor) for factor in levels) for levels in (published, found)
        ]
        ledger.add(
            f"Exp. {experiment}: the counts' levels of {DIAGNOSTIC}; {PREDICTIVE}",
            texts[0],
            texts[1],
            None,
            found == published,
            "equal",
        )
    third = cells[cells["condition"] == "3"]
    rates = third["n01"] / (third["n01"] + third["n00"])
    ledger.number(
        "Exp. 3: the background's fixed strength (the furthest table)", "0.2", rates[(rates - 0.2).abs().idxmax()]
    )
