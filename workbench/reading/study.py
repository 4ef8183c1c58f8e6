"""The study file: everything about an experiment that no program can guess."""

import codecs
import tomllib
from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic.functional_validators import BeforeValidator

from analysis.errors import InputError
from analysis.models.interface import Model
from analysis.models.tables import COUNTS
from workbench.reading.formats import read_text
from workbench.reading.own_models import Models, gather_models
from workbench.reading.rules import Rule, Texts
from workbench.tasks.declarations import Item, NetworkSection, Section, UnknownName, Word, check_name, setting
from workbench.tasks.network import NetworkTask
from workbench.tasks.table import TableTask
from workbench.tasks.task import Task
from workbench.text import fold

FORMAT = 1
MEANS_ROLES = ("mean", "sem", "n", "study", "experiment")
ROLES = (
    "participant",
    "condition",
    "structure",
    "query",
    "item",
    *COUNTS,
    "question",
    "direction",
    "rating",
    *MEANS_ROLES,
)
SOURCES = {
    "raw": "raw judgments",
    "means": "condition means",
    "published": "published means",
    "digitised": "means digitised from published figures",
    "simulated": "simulated judgments, not people",
}
_BACKSLASH = "Inside double quotes a backslash starts an escape. Write paths with /, or in single quotes."
_OWN_MODELS = " A model of your own must be given too, with models= or --models."


class Study(Section):
    """A parsed study file. docs/study-files.md describes each key."""

    format: int = FORMAT
    title: str = "Study"
    source: str | None = None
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
    repeated_ids: Literal["same person", "different people"] | None = None
    keep_unfinished: bool = False
    exclude: Texts = []
    distinct_readings: bool = False
    models: Annotated[Texts, Field(min_length=1)] | None = None
    question: Word | None = None
    direction: Word | None = None
    structure_prior: Any = None
    prior_bc: Any = None
    prior_c: Any = None
    prior_a: Any = None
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
        keys = {f.name: value for f in fields(TableTask) if (value := getattr(self, f.name, None)) is not None}
        if self.networks and keys:
            raise InputError(f"{next(iter(keys))} belongs to 2x2 studies, which have no [networks]. Remove one.")
        return NetworkTask(self.networks) if self.networks else TableTask(**keys)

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
            raise InputError(_BACKSLASH)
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
        for name in self.parameters:
            check_name("parameter", name, known, _OWN_MODELS)
        for parameter in (p for model in self.chosen_models for p in model.parameters if p.name in self.parameters):
            setting(self.parameters[parameter.name], parameter)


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
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"] if isinstance(part, str))
        problem = first.get("ctx", {}).get("error", f"{first['msg']}.")
        if key == "scale":
            problem = "give the lowest and highest possible rating, such as scale = [0, 100]. It belongs at the top."
        elif isinstance(problem, UnknownName) and problem.name in Study.model_fields:
            problem = f"{problem.name} belongs at the top, above the first [section]."
        raise InputError(f"{origin}: {key}: {problem}" if key else f"{origin}: {problem}") from None


def load_study(path: str | PathLike[str] | Study, models: Models = ()) -> Study:
    """Read a study file. Its `files` are taken relative to its own folder."""
    if isinstance(path, Study):
        return path.changed(models) if models else path
    file = Path(path)
    try:
        keys = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        hint = (
            _BACKSLASH
            if any(word in str(error) for word in ("'\\'", "hex"))
            else "Text and fractions need straight quotes."
        )
        raise InputError(f"{file.name} is not a valid TOML study file: {error}. {hint}") from None
    study = study_from({"title": file.stem} | keys, file.name, models)
    return study.model_copy(update={"files": [str(file.parent / name) for name in study.files]})
