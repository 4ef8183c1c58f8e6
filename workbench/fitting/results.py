"""The tables that `fit` returns."""

from dataclasses import dataclass, field

import pandas as pd

from analysis.errors import InputError
from workbench.fitting.verdict import NO_VERDICT
from workbench.reading.judgments import Judgments


def stack_fits(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Several tables of fits as one, with every parameter's column before the scores."""
    stacked = pd.concat(tables, ignore_index=True)
    scored = list(dict.fromkeys(name for table in tables for name in table.loc[:, "rmse":]))
    return stacked[[*stacked.columns.difference(scored, sort=False), *scored]]


def _stacked(by_condition: dict[str, pd.DataFrame]) -> pd.DataFrame:
    pieces = [table.assign(condition=name)[["condition", *table]] for name, table in by_condition.items() if len(table)]
    if not pieces:
        return pd.DataFrame()
    return stack_fits(pieces) if "bic" in pieces[0] else pd.concat(pieces, ignore_index=True)


@dataclass
class Results:
    """What `fit` found. A table that does not apply is empty. docs/results.md describes the columns."""

    data: Judgments
    """The answers that were fitted."""
    resamples: int = 0
    seed: int = 0
    notes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """Each fitted model's name in figures and sentences, with any setting that is not its usual one."""
    parameters: pd.DataFrame = field(default_factory=pd.DataFrame)

    # The verdict.
    comparison: pd.DataFrame = field(default_factory=pd.DataFrame)
    population: pd.DataFrame = field(default_factory=pd.DataFrame)
    weighted_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    rating_contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    absolute_fit: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    expected: pd.DataFrame = field(default_factory=pd.DataFrame)

    # Description, by least squares.
    group_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    structure_folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    intervals: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    at_group_estimates: pd.DataFrame = field(default_factory=pd.DataFrame)
    anova: pd.DataFrame = field(default_factory=pd.DataFrame)

    conditions: dict[str, "Results"] = field(default_factory=dict)
    """Each condition's own results, if the study names a condition column."""

    @classmethod
    def of_conditions(cls, data: Judgments, parts: dict[str, "Results"]) -> "Results":
        """The conditions' tables stacked, each starting with `condition`."""
        first = next(iter(parts.values()))
        notes = []
        for note in dict.fromkeys(note for part in parts.values() for note in part.notes):
            where = [name for name, part in parts.items() if note in part.notes]
            notes.append(note if len(where) == len(parts) else f"{', '.join(where)}: {note}")
        labels = {model: label for part in parts.values() for model, label in part.labels.items()}
        tables = {name: _stacked({key: getattr(part, name) for key, part in parts.items()}) for name in first.tables()}
        return cls(data, first.resamples, first.seed, notes, labels, conditions=parts, **tables)

    def tables(self) -> dict[str, pd.DataFrame]:
        """All tables, by name."""
        return {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}

    @property
    def group(self) -> pd.DataFrame:
        """`group_fits` by model."""
        return self.group_fits.set_index(["condition", "model"] if self.conditions else "model")

    @property
    def best(self) -> str:
        """The name of the best model."""
        if len(self.conditions) > 1:
            example = next(iter(self.conditions))
            raise InputError(
                f"Each condition has its own best model. Ask for one: results.conditions[{example!r}].best"
            )
        if self.comparison["verdict"].iloc[0] == NO_VERDICT:
            raise InputError("There are too few questions to name a best model. results.comparison has the scores.")
        return self.comparison["model"].iloc[0]

    @property
    def judges_people(self) -> bool:
        """Whether one condition's verdict is on held-out people, rather than on held-out questions."""
        return self.data.has_group

    @property
    def estimates(self) -> pd.DataFrame:
        """The verdict's parameters with their intervals: the population's or, from means, the weighted fits'."""
        return self.population if len(self.population.columns) else self.weighted_fits

    @property
    def parts(self) -> dict[str, "Results"]:
        """Each condition's results; without conditions, these results under an empty name."""
        return self.conditions or {"": self}

    def __repr__(self) -> str:
        table = self.comparison.filter(["condition", "model", "verdict", "behind", "low", "high"]).round(3)
        return "\n".join([f"{self.data.study.title}: {self.data.source}", *self.notes, table.to_string(index=False)])
