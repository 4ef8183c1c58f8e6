"""Studies in which people judge one cause and one effect from a 2x2 table."""

from collections.abc import Mapping, Sequence
from itertools import product
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, check_name
from analysis.models.induction import (
    COUNTS,
    GENERATIVE,
    MAX_CASES,
    PREVENTIVE,
    UNIFORM,
    check_direction,
    checked_beta_priors,
    checked_counts,
    checked_structure_prior,
)
from analysis.models.interface import Array, Model, Parameter
from workbench.tasks import anova
from workbench.tasks.table_models import QUESTIONS, TABLE_MODELS, TableSet
from workbench.tasks.task import FREE, Binding, Bounds, Item, Key, Section, Setting, Task, Word, setting
from workbench.text import fold, number

_BETA_PRIORS = {"prior_bc": "the cause's base rate", "prior_c": "its strength", "prior_a": "the background's"}


def _count(name: str, text: str) -> int:
    value = number(text, may_reach_thousands=True)
    if value is None or not 0 <= value <= MAX_CASES / 4 or not value.is_integer():
        raise InputError(f"{name} is {text!r}, but a count must be a whole number from 0 to {MAX_CASES // 4:,}.")
    return int(value)


def _nine_steps(cases: int) -> list[int]:
    return np.unique(np.linspace(0, cases, 9).round().astype(int)).tolist()


def _structure_prior(given: Any) -> dict[str, Setting]:
    """The study's `structure_prior`, as settings of the two parameters that stand for it."""
    if given is None:
        return {}
    if fold(str(given)) == FREE:
        return {"prior_m0": FREE, "m2_given_link": FREE}
    if not isinstance(given, list | tuple):
        raise InputError(f'structure_prior must be three numbers or "free", not {given!r}.')
    m0, m1, m2 = checked_structure_prior([setting(weight, Parameter("structure_prior"), ()) for weight in given])
    return {"prior_m0": m0, "m2_given_link": m2 / (m1 + m2 or 1)}


class TableKeys(Section):
    """The keys of a study file that belong to 2x2 studies."""

    question: Word | None = None
    direction: Word | None = None
    structure_prior: Any = None
    prior_bc: Any = UNIFORM
    prior_c: Any = UNIFORM
    prior_a: Any = UNIFORM


class TableTask(Task):
    name = "table"
    models = TABLE_MODELS
    baseline = "naive_bayes"
    item_columns = [*COUNTS, "question", "direction"]  # noqa: RUF012
    group_column = "question"
    label_key = "n11, n10, n01, n00"
    bounds = MappingProxyType({"cases": (8, 40)})
    advice = "Judgments on a network need a [networks.NAME] section. "

    def __init__(self, keys: TableKeys) -> None:
        self.question, self.direction = keys.question, keys.direction
        check_name("question", self.question or QUESTIONS[0], QUESTIONS)
        check_direction(self.direction or GENERATIVE)
        self.beta_priors = checked_beta_priors(**{name: getattr(keys, name) for name in _BETA_PRIORS})
        self.structure_prior = _structure_prior(keys.structure_prior)
        self._table_sets: dict[str, TableSet] = {}

    def settings_for(self, model: Model) -> dict[str, Setting]:
        has_both = self.structure_prior.keys() <= {parameter.name for parameter in model.parameters}
        return self.structure_prior if has_both or FREE in self.structure_prior.values() else {}

    def needed_columns(self) -> list[str]:
        return COUNTS if self.question else [*COUNTS, "question"]

    def check_item(self, item: Item) -> None:
        if item.query or item.table is None or not (item.question or self.question):
            raise InputError("give table = [n11, n10, n01, n00] and question, or add a [networks.NAME] section.")
        checked_counts(item.table)
        check_name("question", item.question or self.question or "", QUESTIONS)
        check_direction(item.direction or GENERATIVE)

    def key(self, item: Item | None, cells: Mapping[str, str]) -> Key:
        def agreed(role: str, declared: Any, written: Any) -> Any:
            if declared and written and declared != written:
                raise InputError(
                    f"the row's {role} is {written!r}, but the study says {declared!r}. Correct one of them."
                )
            return declared or written

        question, direction = (fold(cells.get(role, "")) for role in ("question", "direction"))
        has_counts = item is None or all(cells.get(name) for name in COUNTS)
        counts = tuple(_count(name, cells.get(name, "")) for name in COUNTS) if has_counts else None
        # Beside a declared item, a column called question may well hold its wording.
        question = question if item is None or question in QUESTIONS else ""
        item = item or Item()
        n11, n10, n01, n00 = agreed("table", item.table, counts)
        question = agreed("question", item.question or self.question, question)
        direction = agreed("direction", item.direction or self.direction, direction)
        check_name("question", question, QUESTIONS)
        check_direction(direction or GENERATIVE)
        if not direction and n11 * n00 < n10 * n01:
            raise InputError(
                f"in the table {n11}, {n10}, {n01}, {n00} the cause lowers the effect. If people judged a cause that "
                'prevents it, add direction = "preventive" to the study file; if one that produces it, direction = '
                '"generative". For a mix, give each row or item its own direction.'
            )
        return n11, n10, n01, n00, question, direction or GENERATIVE

    def labels(self, items: pd.DataFrame) -> pd.Series:
        counts = items[COUNTS].astype(str).agg(", ".join, axis=1)
        return counts.where(items["direction"] == GENERATIVE, counts + " (prev.)")

    def in_words(self, items: pd.DataFrame, row: int) -> str:
        return f"the {items['question'].iloc[row]} question on the table {super().in_words(items, row)}"

    def candidates(self, declared: list[Item]) -> list[Key]:
        if declared:
            return [self.key(item, {}) for item in declared]
        direction, questions = self.direction or GENERATIVE, [self.question] if self.question else QUESTIONS[:2]
        rates = [(more, fewer) for more, fewer in product(range(2, 20, 4), range(0, 20, 4)) if fewer < more]
        rates = [(20 - more, 20 - fewer) for more, fewer in rates] if direction == PREVENTIVE else rates
        return [(n11, 20 - n11, n01, 20 - n01, question, direction) for n11, n01 in rates for question in questions]

    def offered_items(self, present: pd.DataFrame, bounds: Bounds, may_add: bool) -> list[Key]:
        """Tables of a few sizes, with half of the cases in each row, in which the cause works as it is said to."""
        fewest, most = bounds["cases"]
        sizes = (2 * np.geomspace(fewest / 2, most / 2, 4).round()).clip(fewest, most)  # even, where the bounds allow
        tables = []
        for size in np.unique(sizes).astype(int).tolist():
            with_cause, without = size - size // 2, size // 2
            for n01, n11 in product(_nine_steps(without), _nine_steps(with_cause)):
                if n11 / with_cause > n01 / without:
                    tables.append((n11, with_cause - n11, n01, without - n01))
        keys = []
        for question, direction in present[["question", "direction"]].drop_duplicates().to_numpy():
            for n11, n10, n01, n00 in tables:
                counts = (n10, n11, n00, n01) if direction == PREVENTIVE else (n11, n10, n01, n00)
                keys.append((*counts, question, direction))
        return keys

    def teachable(self, items: pd.DataFrame, bounds: Bounds, sets: Sequence[dict[str, float]] = ({},)) -> Array:
        return np.tile(items[COUNTS].sum(axis=1).between(*bounds["cases"]), (len(sets), 1))

    def cases(self, items: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
        kinds = pd.DataFrame({"cause": [1, 1, 0, 0], "effect": [1, 0, 1, 0]})
        tables = {
            str(counts)[1:-1]: kinds.loc[kinds.index.repeat(counts)] for counts in items[COUNTS].to_numpy().tolist()
        }
        return pd.concat(tables, names=["table"]).reset_index(0).reset_index(drop=True)

    def as_item(self, key: Key) -> Item:
        return Item(table=key[:4], question=key[4], direction=key[5])

    def same_question(self, items: pd.DataFrame) -> Array:
        return items.groupby(self.item_columns, sort=False).ngroup().to_numpy()

    def questions(self, items: pd.DataFrame) -> set[str]:
        return set(items["question"])

    def given(self) -> dict[str, Setting]:
        return {name: "Beta({:g}, {:g})".format(*row) for name, row in zip(_BETA_PRIORS, self.beta_priors, strict=True)}

    def departures(self) -> list[str]:
        return [f"{name} = {prior}" for name, prior in self.given().items() if prior != "Beta(1, 1)"]

    def bind(self, items: pd.DataFrame, model: Model) -> Binding:
        # Models of the same items share their integrals.
        if (asked := items[self.item_columns].to_csv(index=False)) not in self._table_sets:
            counts, preventive = items[COUNTS].to_numpy(float), items["direction"].eq(PREVENTIVE).to_numpy()
            self._table_sets[asked] = TableSet(counts, items["question"].to_numpy(), preventive, self.beta_priors)
        tables = self._table_sets[asked]
        return Binding([], 4, lambda rows, _, own: model.answers((rows, len(items)), tables, **own))

    def check_scale(self, scale: tuple[float, float], items: pd.DataFrame) -> None:
        if scale[0] < 0 < scale[1] and self.questions(items) & {"strength", "structure"}:
            raise InputError(
                f"The scale [{scale[0]:g}, {scale[1]:g}] seems to run two ways, from prevents to causes. The built-in "
                "models answer a one-way question, on which the lowest rating means no link. Convert the ratings in a "
                "DataFrame: reverse their sign for preventive tables, set what is then below 0 to 0, and declare "
                f"scale = [0, {scale[1]:g}]. If the lowest rating does mean no link, just shift them to start at 0. "
                "Or fit only models of your own (docs/own-models.md)."
            )

    def description(self) -> str:
        priors = ", ".join(f"{prior} on {_BETA_PRIORS[name]}" for name, prior in self.given().items())
        return f"Models that infer a structure (Meder, Mayrhofer & Waldmann, 2009) were given the priors {priors}."

    def tests(self, items: pd.DataFrame, ratings: Array) -> tuple[pd.DataFrame, list[str]]:
        tables, notes = [], []
        for question, columns in items.groupby("question").indices.items():
            if question not in QUESTIONS[:2]:  # the two factors are the answers to those two questions
                continue
            try:
                table = anova.two_way_anova(items.iloc[columns], ratings[:, columns])
                tables.append(table.assign(question=question)[["question", *table]])
            except InputError as error:
                notes.append(f"No ANOVA of the {question} ratings: {error}")
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(), notes
