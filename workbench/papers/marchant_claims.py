"""What Marchant, Quillien and Chaigneau (2023) state, checked against our fit."""

import numpy as np
import pandas as pd

from workbench.fitting.pipeline import fit
from workbench.fitting.results import Results
from workbench.papers.learned_parameters import asymmetry_near_taught
from workbench.papers.ledger import Ledger, sizes
from workbench.papers.ledger_key import DESIGN, NIL, PATTERN, PREDICTION, STATISTIC
from workbench.papers.marchant import NULL_BASE_RATE, figure3_bars
from workbench.papers.reading_bounds import reading_bounds

_PUBLISHED = {
    "Pr(H)": ".59",
    "RMSE, uncertainty": ".0521",
    "RMSE, normative": ".1147",
    "r, uncertainty": ".937",
    "r, normative": ".900",
    "cross-validated RMSE": ".0528",
}
_SCREENED = {"chain": "Chain", "common_cause": "Common cause"}


def marchant_claims(results: Results, bounds: pd.DataFrame) -> pd.DataFrame:
    """The ledger, from the fit and its `reading_bounds`. Another null model is first replaced by the paper's."""
    if results.group.loc["uncertainty", "null_base_rate"] != NULL_BASE_RATE:
        results = fit(results.data.changed(parameters={}), resamples=0)
        bounds = reading_bounds(results.data)
    ledger, bars = Ledger("Marchant et al. 2023"), _Bars(results)
    _statistics(ledger, results, bounds)
    _predictions(ledger, results, bars, bounds)
    _patterns(ledger, bars)
    _design(ledger, results, bars)
    return ledger.table()


class _Bars:
    def __init__(self, results: Results) -> None:
        self.heights = figure3_bars(results).groupby(["structure", "y", "other"]).mean(numeric_only=True)

    def steps(self, structure: str, who: str, y: int = 1) -> np.ndarray:
        """From the other X absent to unknown, and from unknown to present."""
        return np.diff([self.heights.loc[(structure, y, other), who] for other in ("absent", "unknown", "present")])

    def rise(self, structure: str, who: str, y: int = 1) -> float:
        return self.steps(structure, who, y).sum()

    def asymmetry(self, structure: str, who: str) -> float:
        return self.rise(structure, who, 1) - self.rise(structure, who, 0)


def _statistics(ledger: Ledger, results: Results, bounds: pd.DataFrame) -> None:
    ledger.kind, value = STATISTIC, bounds["value"]
    for name, published in _PUBLISHED.items():
        ledger.number(name.replace("cross", "Cross"), published, value[name], tuple(bounds.loc[name, ["low", "high"]]))
    factor = value["log10 Bayes factor"]
    ledger.add(
        "Bayes factor for uncertainty over normative, as log10", "> 4", sizes(factor, 1), None, factor > 4, "above 4"
    )
    ledger.effect(
        "People are conservative (1 − slope on the normative predictions)", "shallower", 1 - value["slope, normative"]
    )
    counted = "Participants better fitted by the uncertainty model at the group's Pr(H)"
    if results.data.has_participants:
        ledger.number(counted, "40", results.at_group_estimates["better"].iloc[0])
    else:
        ledger.needs_raw_data(counted, "40 of 43")


def _predictions(ledger: Ledger, results: Results, bars: _Bars, bounds: pd.DataFrame) -> None:
    ledger.kind = PREDICTION
    for structure, name in _SCREENED.items():
        model, people = (bars.rise(structure, who) for who in ("uncertainty", "mean"))
        is_ordered = bars.steps(structure, "uncertainty").min() > NIL
        claim = f"{name}: at Y=1 the model's answer rises from other X absent to unknown to present"
        ledger.add(claim, "as people's does", sizes(model), people, is_ordered, f"each step above {NIL}")
        claim = f"{name}: the model's violation at Y=1 falls short of people's"
        ledger.add(claim, "smaller", sizes(model), people, people - model > NIL, f"by more than {NIL}")
    model, people, normative = (-bars.rise("common_effect", who) for who in ("uncertainty", "mean", "normative"))
    rule = f"above {NIL}, and that far below the normative {normative:.3f}"
    ledger.add(
        "Common effect: the model explains away, but weakly",
        "less than normative",
        sizes(model),
        people,
        NIL < model < normative - NIL,
        rule,
    )
    slope = bounds.loc["slope, uncertainty", "value"]
    ledger.not_checkable(
        "The slope of people's means on the model is near 1",
        "almost perfectly",
        "the paper's slope, or a tolerance",
        slope,
    )
    at_zero = [bars.rise("chain", who, 0) for who in ("uncertainty", "mean")]
    ledger.not_checkable(
        "Chain: the model matches the violation at Y=0", "especially good match", "a tolerance", *at_zero
    )
    ledger.not_checkable(
        "Slightly different learned parameters give the asymmetry (the chain's largest with c, m, b within .1; .2)",
        "can reproduce it",
        "the values of c, m and b, which the paper does not report",
        asymmetry_near_taught(results, "chain", [0.1, 0.2])["largest"],
        bars.asymmetry("chain", "mean"),
    )


def _patterns(ledger: Ledger, bars: _Bars) -> None:
    ledger.kind = PATTERN
    for structure, name in _SCREENED.items():
        ledger.effect(
            f"{name}: people violate the Markov condition (both steps at Y=1)",
            "in that order",
            people=bars.steps(structure, "mean"),
        )
    asymmetries = [bars.asymmetry(structure, "mean") for structure in _SCREENED]
    ledger.effect(
        "People's violations are larger at Y=1 than at Y=0 (chain; common cause)", "bigger", people=asymmetries
    )
    ledger.effect(
        "Common effect: people show the reverse of explaining away",
        "reversed",
        people=bars.rise("common_effect", "mean"),
    )


def _design(ledger: Ledger, results: Results, bars: _Bars) -> None:
    ledger.kind, chain = DESIGN, results.data.study.networks["chain"].network()
    ledger.number("Inferences modelled", "81", len(results.predictions))
    if results.data.has_participants:
        ledger.number("Participants", "43", len(results.data.ratings))
    ledger.number(
        "The null model's probability of a state", ".125", chain.predict(["X1", "Y | X1=1", "X2 | X1=1, Y=1"], 0).prod()
    )
    ledger.no_effect(
        "The normative model has no Markov violation", "none", [bars.rise(s, "normative") for s in _SCREENED]
    )
    ledger.effect("The normative model explains away", "in that order", -bars.steps("common_effect", "normative"))
    ledger.no_effect(
        "With the taught parameters, violations at Y=1 and Y=0 are alike",
        "symmetrical",
        [bars.asymmetry(s, "uncertainty") for s in _SCREENED],
    )
