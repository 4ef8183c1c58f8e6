"""The tables that `fit` returns."""

from dataclasses import dataclass, field

import pandas as pd

from workbench.fitting.comparison import WORSE
from workbench.fitting.fits import stack_fits
from workbench.fitting.resampling import RESAMPLES
from workbench.reading.judgments import Judgments


@dataclass
class Results:
    """What `fit` found. A table that does not apply is empty. docs/results.md describes the columns."""

    data: Judgments
    resamples: int = RESAMPLES
    seed: int = 0
    notes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """Each fitted model's name in figures and sentences, with any setting that is not its usual one."""
    parameters: pd.DataFrame = field(default_factory=pd.DataFrame)

    # The verdict.
    comparison: pd.DataFrame = field(default_factory=pd.DataFrame)
    population: pd.DataFrame = field(default_factory=pd.DataFrame)
    weighted_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    absolute_fit: pd.DataFrame = field(default_factory=pd.DataFrame)
    effect_checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    expected: pd.DataFrame = field(default_factory=pd.DataFrame)
    response_shares: pd.DataFrame = field(default_factory=pd.DataFrame)

    # Description, by least squares.
    group_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    structure_folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    intervals: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    best_models: pd.DataFrame = field(default_factory=pd.DataFrame)
    at_group_estimates: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    anova: pd.DataFrame = field(default_factory=pd.DataFrame)

    conditions: dict[str, "Results"] = field(default_factory=dict)
    """Each condition's own results, if the study names a condition column."""

    @classmethod
    def of_conditions(cls, data: Judgments, parts: dict[str, "Results"]) -> "Results":
        """The conditions' tables stacked, each starting with `condition`."""
        first = next(iter(parts.values()))
        results = cls(data, first.resamples, first.seed, conditions=parts)
        for note in dict.fromkeys(note for part in parts.values() for note in part.notes):
            where = [name for name, part in parts.items() if note in part.notes]
            results.notes.append(note if len(where) == len(parts) else f"{', '.join(where)}: {note}")
        results.labels = {model: label for part in parts.values() for model, label in part.labels.items()}
        for name in results.tables():
            tables = {condition: table for condition, part in parts.items() if len(table := getattr(part, name))}
            if pieces := [
                table.assign(condition=condition)[["condition", *table]] for condition, table in tables.items()
            ]:
                setattr(
                    results, name, stack_fits(pieces) if "bic" in pieces[0] else pd.concat(pieces, ignore_index=True)
                )
        return results

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}

    @property
    def group(self) -> pd.DataFrame:
        """`group_fits` by model."""
        return self.group_fits.set_index(["condition", "model"] if self.conditions else "model")

    @property
    def best(self) -> str:
        """The best model of one condition."""
        return self.comparison["model"].iloc[0]

    @property
    def estimates(self) -> pd.DataFrame:
        """The verdict's parameters with their intervals: the population's or, from means, the weighted fits'."""
        return self.population if self.data.has_participants else self.weighted_fits

    def own(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table of parameters that are a model's own, not c, m or b.

        First come the models least often called worse, then the simplest, then the best.
        """
        totals = self.comparison.assign(worse=self.comparison["verdict"] == WORSE).groupby("model")
        order = totals[["worse", "free", "behind"]].sum().round(6).sort_values(["worse", "free", "behind"]).index
        rows = table.merge(self.parameters[["model", "parameter"]].drop_duplicates()) if len(table) else table
        return (
            rows.sort_values("model", key=lambda models: models.map(order.get_loc), kind="stable")
            if len(rows)
            else rows
        )

    @property
    def parts(self) -> dict[str, "Results"]:
        """Each condition's results; without conditions, these results under an empty name."""
        return self.conditions or {"": self}

    def __repr__(self) -> str:
        table = self.comparison.round(3).to_string(index=False)
        return "\n".join([f"{self.data.study.title}: {self.data.source}", *self.notes, table])
