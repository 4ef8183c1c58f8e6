"""What Marchant, Quillien and Chaigneau (2023) state, checked against our fit."""

import numpy as np
import pandas as pd
from scipy.special import betainc

from analysis.fitting.learned_parameters import SLIGHT, asymmetry_near_taught
from analysis.fitting.results import Results
from analysis.reporting.claims import EXACT, Bounds, Ledger
from analysis.reporting.marchant import figure3_bars

_PUBLISHED = {
    "Pr(H)": ".59",
    "RMSE, uncertainty": ".0521",
    "RMSE, normative": ".1147",
    "r, uncertainty": ".937",
    "r, normative": ".900",
    "cross-validated RMSE": ".0528",
}


def marchant_claims(results: Results, bounds: pd.DataFrame) -> pd.DataFrame:
    """The ledger, from the fit and its `reading_bounds`."""
    ledger = Ledger("Marchant et al. 2023")
    _model_claims(ledger, results)
    _fit_claims(ledger, results, bounds)
    _pattern_claims(ledger, results)
    return ledger.table()


def _model_claims(ledger: Ledger, results: Results) -> None:
    study = results.data.study
    chain, base_rate = study.networks["chain"].network(), study.parameters["null_base_rate"]
    all_present = chain.predict(["X1", "Y | X1=1", "X2 | X1=1, Y=1"], 0, null_base_rate=base_rate).prod()
    ledger.number("The null model's probability of a state (here, all present)", ".125", all_present)
    marginals = chain.predict(chain.graph.variables).to_numpy()
    ledger.number(
        "Each marginal in the chain (the furthest from .5)", ".5", marginals[np.abs(marginals - 0.5).argmax()]
    )


def _fit_claims(ledger: Ledger, results: Results, bounds: pd.DataFrame) -> None:
    value = bounds["value"]
    span = {name: (row["low"], row["high"]) for name, row in bounds.iterrows()}
    count = len(results.predictions)
    ledger.number("Inferences modelled", "81", count)
    for name, published in _PUBLISHED.items():
        ledger.number(name[0].upper() + name[1:] if name[:2] != "r," else name, published, value[name], span[name])
    for model in ("uncertainty", "normative"):
        ledger.p_value(f"p of r, {model}", "< .001", betainc((count - 2) / 2, 0.5, 1 - value[f"r, {model}"] ** 2))
    name = "log10 Bayes factor"
    ledger.above("Bayes factor for uncertainty over normative, as log10", "> 4", value[name], 4, span[name])
    counted = "Participants better fitted by the uncertainty model at the group's Pr(H)"
    if results.data.has_participants:
        ledger.number("Participants", "43", len(results.data.ratings))
        ledger.number(counted, "40", results.at_group_estimates["better"].iloc[0])
    else:
        ledger.needs_raw_data(counted, "40 of 43")
    shortfall = {m: (1 - span[f"slope, {m}"][1], 1 - span[f"slope, {m}"][0]) for m in ("normative", "uncertainty")}
    ledger.above(
        "People are conservative (1 − slope on normative predictions)",
        "shallower than identity",
        1 - value["slope, normative"],
        bounds=shortfall["normative"],
    )
    ledger.close(
        "The uncertainty model absorbs conservatism (1 − slope on its predictions)",
        "near identity",
        1 - value["slope, uncertainty"],
        bounds=shortfall["uncertainty"],
    )


def _pattern_claims(ledger: Ledger, results: Results) -> None:
    bars = figure3_bars(results).groupby(["structure", "y", "other"]).mean(numeric_only=True)

    def rise(structure: str, y: int, column: str, low: str = "absent", high: str = "present") -> float:
        return bars.loc[(structure, y, high), column] - bars.loc[(structure, y, low), column]

    def steps(structure: str, column: str) -> np.ndarray:
        return np.array([rise(structure, 1, column, high="unknown"), rise(structure, 1, column, low="unknown")])

    def within_reading(structure: str, size: float, y: int) -> Bounds:
        if "low" not in bars:
            return None
        used = bars.loc[structure].loc[[y]].drop("unknown", level="other")
        error = (used["high"] - used["low"]).sum() / 2
        return size - error, size + error

    for structure in ("chain", "common_cause"):
        name = structure.replace("_", " ").capitalize()
        people, model = ([rise(structure, y, column) for y in (0, 1)] for column in ("mean", "uncertainty"))
        ledger.close(f"{name}: normative Markov violation", "none", rise(structure, 1, "normative"), EXACT)
        for who, column, size in (("people's", "mean", people[1]), ("the model's", "uncertainty", model[1])):
            ledger.above(f"{name}: {who} Markov violation at Y=1 (other X present − absent)", "positive", size)
            ledger.above(
                f"{name}: {who} answers at Y=1 rise from absent to unknown to present (smaller step)",
                "in that order",
                steps(structure, column).min(),
            )
        gaps = people[0] - model[0], people[1] - model[1]
        ledger.close(
            f"{name}: the model matches the violation at Y=0 (people − model)",
            "good match",
            gaps[0],
            bounds=within_reading(structure, gaps[0], 0),
        )
        ledger.above(f"{name}: the model's violation at Y=1 is too small (people − model)", "smaller", gaps[1])
        ledger.above(f"{name}: people's violation is larger at Y=1 than at Y=0", "larger", people[1] - people[0])
        ledger.close(f"{name}: the model's violation at Y=1 minus that at Y=0", "symmetric", model[1] - model[0], EXACT)
        reachable = asymmetry_near_taught(results, structure, [SLIGHT])["largest"].iloc[0]
        ledger.above(
            f"{name}: c, m and b within {SLIGHT} of those taught can give an asymmetry in people's direction "
            f"(largest at the fitted Pr(H); people's is {people[1] - people[0]:.3f})",
            "can reproduce it",
            reachable,
        )
        ledger.close(
            f"{name}: those parameters can also give its size (people − that largest, if short)",
            "can reproduce it",
            max(people[1] - people[0] - reachable, 0),
        )
    away = {column: -rise("common_effect", 1, column) for column in ("mean", "normative", "uncertainty")}
    ledger.above("Common effect: normative explaining away (other X absent − present)", "positive", away["normative"])
    ledger.above(
        "Common effect: normative answers fall from absent to unknown to present (smaller step)",
        "in that order",
        (-steps("common_effect", "normative")).min(),
    )
    ledger.above("Common effect: people show the reverse (present − absent)", "reversed", -away["mean"])
    ledger.above("Common effect: the model explains away", "positive", away["uncertainty"])
    ledger.above(
        "Common effect: it does so less than the normative model",
        "less",
        away["normative"] - away["uncertainty"],
    )
