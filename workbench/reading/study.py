"""The study file: everything about an experiment that no program can guess."""

import codecs
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from os import PathLike
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from analysis.errors import InputError, check_name
from analysis.models.induction import COUNTS
from analysis.models.interface import Model
from analysis.rivals import NETWORK_MODELS
from workbench.own_models import Models, gather_models
from workbench.paths import checked_path
from workbench.reading.toml_text import BACKSLASH, read_toml
from workbench.tasks.network import NetworkTask
from workbench.tasks.table import TableKeys, TableTask
from workbench.tasks.table_models import TABLE_MODELS
from workbench.tasks.task import Item, NetworkSection, Section, Task, Word, setting
from workbench.text import MISSING, cell_text, fold, number

FORMAT = 1
MEANS_ROLES = ("mean", "sem", "n", "study", "experiment")
_ITEM_ROLES = ("structure", "query", "item", *COUNTS, "question", "direction")
ROLES = ("participant", "condition", *_ITEM_ROLES, "rating", *MEANS_ROLES)
ABOUT_MODELS = {"models", "parameters", "networks", "structure_prior", "prior_bc", "prior_c", "prior_a"}
"""The keys that have no bearing on how data files are read."""
SOURCES = {
    "raw": "raw judgments",
    "means": "condition means",
    "published": "published means",
    "digitised": "means digitised from published figures",
    "simulated": "simulated judgments, not people",
}
_OWN_MODELS = " A model of your own must be given too, with models= or --models."


Texts = Annotated[
    list[str],
    BeforeValidator(lambda given: [cell_text(v) for v in (given if isinstance(given, list) else [given])]),
]


class Rule(Section):
    """Listed values or a range, in all rows or only those `where` other columns have listed values."""

    values: Texts | None = None
    at_least: FiniteFloat | None = None
    at_most: FiniteFloat | None = None
    where: dict[str, Texts] = {}

    @model_validator(mode="before")
    @classmethod
    def _bare_values(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Rule) else {"values": given}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if (self.values is None) == (self.at_least is None and self.at_most is None):
            raise InputError("give values, or a range such as { at_least = 3 }. A column name with a dot needs quotes.")
        return self

    def in_range(self, text: str) -> bool:
        if fold(text) in MISSING:
            return False
        value = number(text.removesuffix("%"), max(self.at_least or 0, self.at_most or 0) >= 1000)
        if value is None:
            raise InputError(f"{text[:40]!r} is not a number, so it cannot be {self}.")
        return (self.at_least is None or value >= self.at_least) and (self.at_most is None or value <= self.at_most)

    def __str__(self) -> str:
        """Without the listed values, which may be ids."""
        limits = {"at least": self.at_least, "at most": self.at_most}
        return " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if limit is not None) or "listed"


class Study(TableKeys):
    """A parsed study file. docs/study-files.md describes each key."""

    format: int = FORMAT
    title: str = "Study"
    source: Word | None = None
    credit: str = ""
    files: Texts = []
    scale: tuple[FiniteFloat, FiniteFloat]
    confirm_scale: bool = False
    encoding: str | None = None
    sheet: str | None = None
    json_key: str | None = None
    missing: Texts = []
    reversed: Texts = []
    ignore_columns: Texts = []
    one_person_per_file: bool = False
    one_person_per_row: bool = False
    average_repeats: bool = False
    repeated_ids: Literal["same person", "different people"] | None = None
    keep_unfinished: bool = False
    exclude: Texts = []
    distinct_readings: bool = False
    models: Annotated[Texts, Field(min_length=1)] | None = None
    parameters: dict[str, Any] = {}
    columns: dict[str, str] = {}
    keep: dict[str, Rule] = {}
    require: dict[str, Rule] = {}
    items: dict[str, Annotated[Item, BeforeValidator(lambda v: {"query": v} if isinstance(v, str) else v)]] = {}
    networks: dict[str, NetworkSection] = {}
    _own_models: dict[str, Model] = {}
    """Given by the caller, never by the file: a study file is data, and names no code to run."""
    _added: list[Model] = []
    """Those from Python files, which join whatever `models` lists."""

    @cached_property
    def task(self) -> Task:
        """The kind of study. This is the one place that asks."""
        if not self.networks:
            return TableTask(self)
        for key in self.model_fields_set & set(TableKeys.model_fields):
            raise InputError(f"{key} belongs to 2x2 studies, which have no [networks]. Remove one.")
        return NetworkTask(self.networks)

    @cached_property
    def item_names(self) -> set[str]:
        """Those under [items], folded."""
        return set(map(fold, self.items))

    @property
    def asking_columns(self) -> list[str]:
        """The columns that say what was asked. A structure or a direction may stand on any row."""
        return ["item", "query", *(name for name in self.task.needed_columns() if name not in ("query", "structure"))]

    def asks_nothing(self, *cells: str) -> bool:
        """Whether a row's cells in those columns are all blank. A name under [items] never is, even if it is "none"."""
        return all(fold(cell) in MISSING and fold(cell) not in self.item_names for cell in cells)

    @property
    def offered_models(self) -> dict[str, Model]:
        return self.task.models | self._own_models

    @property
    def chosen_models(self) -> list[Model]:
        return [
            self.offered_models[name]
            for name in dict.fromkeys([*(self.models or self.offered_models), *(m.name for m in self._added)])
        ]

    def changed(self, models: Models = (), **keys: Any) -> "Study":
        """This study with other models, or with some top-level keys replaced."""
        kept = {key: getattr(self, key) for key in self.model_fields_set}
        return study_from(kept | keys, self.title, models, self)

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version != FORMAT:
            raise InputError(f"this release reads format {FORMAT}, not {version}. Upgrade the package.")
        return version

    @field_validator("files")
    @classmethod
    def _portable(cls, names: list[str]) -> list[str]:
        if any(letter < " " for name in names for letter in name):
            raise InputError(BACKSLASH)
        return [name.replace("\\", "/") for name in names]

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name.removesuffix("-sig")
        except LookupError:
            raise InputError(f'{name!r} is not an encoding. Try "utf-8", "cp1250" or "shift_jis".') from None

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        if self.scale[0] >= self.scale[1]:
            raise InputError("scale must be [low, high]. List items that run the other way under `reversed`.")
        if self.one_person_per_row and (self.one_person_per_file or "participant" in self.columns):
            raise InputError("one_person_per_row goes with neither a participant column nor one_person_per_file.")
        check_name("source", self.source or "raw", SOURCES)
        for role in self.columns:
            check_name("role", role, ROLES)
        if len({fold(name) for name in self.items}) < len(self.items):
            raise InputError("two [items] differ only in letter case or spaces. Rename one.")
        for name, item in self.items.items():
            try:
                self.task.check_item(item)
            except InputError as error:
                raise InputError(f"items.{name}: {error}") from None
        self._take_models(*(info.context or ((), ())))
        return self

    def _take_models(self, given: Sequence[Model], added: Sequence[Model]) -> None:
        # One file may hold a lab's models of both tasks.
        self._added = [model for model in added if model.task == self.task.name] or list(added)
        given = [*given, *self._added]
        for model in given:
            if model.task != self.task.name:
                raise InputError(f"{model.name} is a {model.task} model, but this is a {self.task.name} study.")
            if self.task.models.get(model.name, model) != model:
                raise InputError(f"{model.name} is the name of a built-in model. Give yours another.")
        self._own_models = {model.name: model for model in given}
        for name in self.models or ():
            check_name("model", name, self.offered_models, _OWN_MODELS)
        known = [parameter.name for model in self.offered_models.values() for parameter in model.parameters]
        other_kind = TABLE_MODELS if self.networks else NETWORK_MODELS
        for name in self.parameters:
            if name not in known and any(p.name == name for model in other_kind.values() for p in model.parameters):
                kind = "2x2 tables" if self.networks else "networks"
                raise InputError(
                    f"{name} is for the other kind of study, of {kind}. This kind's parameters are "
                    f"{', '.join(dict.fromkeys(known))}."
                )
            check_name("parameter", name, known, _OWN_MODELS)
        for parameter in (p for model in self.chosen_models for p in model.parameters if p.name in self.parameters):
            setting(self.parameters[parameter.name], parameter)


_PLACES: dict[str, Collection[str]] = {
    "at the top, above the first [section]": Study.model_fields,
    "under [columns]": ROLES,
    "under [networks.NAME]": NetworkSection.model_fields,
    "under [parameters]": [p.name for model in (NETWORK_MODELS | TABLE_MODELS).values() for p in model.parameters],
    'inside an item under [items], as in Q1 = { query = "A | B=1", reversed = true }': Item.model_fields,
    "inside a rule under [keep] or [require], as in rt = { at_least = 3 }": Rule.model_fields,
}
_EXPECTED = {
    "string_type": "give one text in quotes.",
    "bool_parsing": "give true or false.",
    "bool_type": "give true or false.",
    "dict_type": "this is a section. Write its name in square brackets, with its lines under it.",
    "missing": "this line is missing.",
}


def where_it_belongs(key: str) -> str:
    """A sentence that says where in a study file this key goes; "" if it goes nowhere."""
    places = [place for place, keys in _PLACES.items() if key in keys]
    return f"{key} belongs {places[0]}." if places else ""


def _explained(error: ErrorDetails) -> str:
    """One of the validator's findings, in a user's terms."""
    path = [part for part in error["loc"] if isinstance(part, str)]
    problem = str(error.get("ctx", {}).get("error", _EXPECTED.get(error["type"], f"{error['msg']}.")))
    unknown = re.match(r"unknown (?:key|role|parameter) '(.+?)'", problem)
    item = re.match(r"items\.(\w+):", problem)
    section = path[0] if path else "items" if item else ""
    entry = path[1] if len(path) > 1 else item[1] if item else ""
    if path == ["scale"]:
        problem = "give the lowest and highest possible rating, such as scale = [0, 100]. It belongs at the top."
    elif section == "networks" and error["type"] == "model_type":
        return "[networks] needs a name after a dot, as in [networks.chain], with graph, c, m and b under it."
    elif unknown and section in ("keep", "require", "items") and "Did you mean" not in problem:
        name = f"{entry}.{unknown[1]}"
        problem = f'a name with a dot needs quotes, as in "{name}" = .... Otherwise, {problem}'
    elif unknown and where_it_belongs(unknown[1]):
        problem = where_it_belongs(unknown[1])
    elif section in ("columns", "items") and entry in Study.model_fields:
        problem = where_it_belongs(entry)
    elif item and where_it_belongs(entry):
        problem += f" If it is no item, then {where_it_belongs(entry)}"
    return f"{'.'.join(path)}: {problem}" if path else problem


def study_from(keys: dict[str, Any], origin: str = "Study", models: Models = (), earlier: Study | None = None) -> Study:
    """A study from the keys of a study file; `origin` heads any error.

    Names and models in `models` replace the study's own list. Those of a Python file are added to it.
    """
    chosen, own, added = gather_models(models)
    keys = keys | ({"models": chosen} if chosen else {})
    if earlier:
        own, added = [*earlier._own_models.values(), *own], added if chosen else [*earlier._added, *added]
    try:
        return Study.model_validate(keys, context=(own, added))
    except ValidationError as error:
        problem = _explained(error.errors()[0])
    if chosen and problem.startswith("unknown model"):
        origin = "In the `models` that you gave"
    if "networks" not in keys and any(isinstance(part, dict) and "graph" in part for part in (keys, *keys.values())):
        problem = "graph, c, m and b belong under [networks.NAME]. Add a line such as [networks.fork] above them."
    raise InputError(f"{origin}: {problem}")


def load_study(path: str | PathLike[str] | Study, models: Models = ()) -> Study:
    """Read and check a study file, without its data. docs/study-files.md describes each key.

    Parameters
    ----------
    path
        The study file. The `files` that it lists start at its own folder.
    models
        As for `fit`.

    Returns
    -------
    The study, which `fit`, `read_judgments` and `Plan` take in place of a path.

    Examples
    --------
    >>> from analysis import DATA
    >>> load_study(DATA / "meder_2009.toml").scale
    (0.0, 7.0)
    """
    if isinstance(path, Study):
        return path.changed(models) if models else path
    file = checked_path("The study file", path)
    keys = read_toml(file)
    study = study_from({"title": file.stem} | keys, file.name, models)
    return study.model_copy(
        update={"files": [str(file.parent / checked_path("Each of the files", name)) for name in study.files]}
    )
