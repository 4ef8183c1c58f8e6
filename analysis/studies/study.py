"""The study file: everything about an experiment that no program can guess."""

import codecs
import re
import tomllib
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from analysis.errors import InputError, suggest
from analysis.models.graph import Graph
from analysis.models.induction import COUNTS, checked_counts, checked_structure_prior
from analysis.models.interface import Model, Parameter
from analysis.models.network import Network
from analysis.models.queries import parse_queries
from analysis.models.registry import NETWORK_MODELS, TABLE_MODELS
from analysis.models.table_models import QUESTIONS
from analysis.studies.text import cell_text, fold, number, read_text

FORMAT = 1
FREE, SHARED = "free", "shared"
ROLES = (
    "participant",
    "condition",
    "structure",
    "query",
    "item",
    *COUNTS,
    "question",
    "rating",
    "mean",
    "sem",
    "n",
)
SOURCES = {
    "raw": "raw judgments",
    "means": "condition means",
    "published": "published means",
    "digitised": "means digitised from published figures",
    "simulated": "simulated judgments, not people",
}

Texts = Annotated[
    list[str],
    BeforeValidator(lambda given: [cell_text(v) for v in (given if isinstance(given, list) else [given])]),
]


def _setting(given: Any, parameter: Parameter, words: tuple[str, ...] = (FREE,)) -> float | str:
    """A number, a fraction such as "2/3", or one of `words`."""
    text = fold(cell_text(given))
    if text in words:
        return text
    top, slash, bottom = text.partition("/")
    numerator, denominator = number(top.strip()), number(bottom.strip()) if slash else 1
    if numerator is None or not denominator:
        raise InputError(f'{parameter.name} must be a number, a fraction such as "2/3" or "free", not {given!r}.')
    return float(parameter.checked(numerator / denominator))


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            _check_name("key", key, cls.model_fields)
        return given


def _check_name(what: str, name: str, known: Any) -> None:
    if name not in known:
        misplaced = what in ("key", "role") and name in Study.model_fields
        hint = "It belongs at the top, above the first [section]." if misplaced else suggest(name, known)
        raise InputError(f"unknown {what} {name!r}. {hint}")


class NetworkSection(_Section):
    """A graph and its taught parameters."""

    graph: str
    c: Any = None
    m: Any = None
    b: Any = None

    @cached_property
    def parsed(self) -> Graph:
        return Graph(self.graph)

    @cached_property
    def settings(self) -> dict[str, dict[str, float | str]]:
        """For each of c, m and b, and each place where it applies: a number, "free" or "shared"."""
        return {
            kind: {
                place: _setting(value, Parameter(kind), (FREE, SHARED))
                for place, value in self.parsed.by_place(kind, getattr(self, kind)).items()
            }
            for kind in "cmb"
        }

    @property
    def is_taught(self) -> bool:
        return all(isinstance(value, float) for kind in self.settings.values() for value in kind.values())

    def network(self) -> Network:
        """The network as taught."""
        if not self.is_taught:
            raise InputError(f"Network {self.graph!r} has free parameters, so it has no single set of predictions.")
        return Network(self.graph, **self.settings)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        _ = self.settings
        return self


class Item(_Section):
    """What a named column, or a name in the item column, asks."""

    structure: str | None = None
    query: str | None = None
    table: tuple[int, int, int, int] | None = None
    question: Annotated[str, BeforeValidator(lambda given: fold(str(given)))] | None = None
    reversed: bool = False


class Study(_Section):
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
    repeated_ids: Literal["same person", "different people"] | None = None
    keep_unfinished: bool = False
    distinct_readings: bool = False
    models: Annotated[Texts, Field(min_length=1)] | None = None
    structure_prior: Any = None
    parameters: dict[str, Any] = {}
    columns: dict[str, str] = {}
    keep: dict[str, Texts] = {}
    items: dict[str, Annotated[Item, BeforeValidator(lambda v: {"query": v} if isinstance(v, str) else v)]] = {}
    networks: dict[str, NetworkSection] = {}

    @property
    def item_columns(self) -> list[str]:
        """The columns that say what was asked."""
        return ["structure", "query"] if self.networks else [*COUNTS, "question"]

    @property
    def chosen_models(self) -> list[Model]:
        offered = NETWORK_MODELS if self.networks else TABLE_MODELS
        for name in self.models or ():
            _check_name("model", name, offered)
        return [offered[name] for name in dict.fromkeys(self.models or offered)]

    def setting(self, model: Model, parameter: Parameter) -> float | str:
        """The fixed value of one of a model's own parameters, or "free"."""
        if parameter.name in self.parameters:
            return _setting(self.parameters[parameter.name], parameter)
        if not self.networks and isinstance(self.structure_prior, str):
            return FREE
        if model.name == "three_structures" and self.structure_prior is not None:
            m0, m1, m2 = self.structure_weights()
            return m0 if parameter.name == "prior_m0" else m2 / (m1 + m2 or 1)
        return FREE if parameter.default is None else parameter.default

    def structure_weights(self) -> list[float]:
        """The fixed structure prior that the study declares."""
        if not isinstance(self.structure_prior, list | tuple):
            raise InputError(f'structure_prior must be three numbers or "free", not {self.structure_prior!r}.')
        weights = [_setting(weight, Parameter("structure_prior"), ()) for weight in self.structure_prior]
        return checked_structure_prior(weights).tolist()

    def network_named(self, name: str) -> str:
        """The study's own spelling of a network's name; the only network's if `name` is empty."""
        if not name and len(self.networks) == 1:
            return next(iter(self.networks))
        loose = {re.sub("[ -]", "_", fold(known)): known for known in self.networks}
        if found := name if name in self.networks else loose.get(re.sub("[ -]", "_", fold(name))):
            return found
        problem = f"the study has no network {name!r}" if name else "no structure is named"
        raise InputError(
            f"{problem}. {suggest(name, self.networks)} Each needs a [networks.NAME] section; [keep] leaves rows out."
        )

    def changed(self, **keys: Any) -> "Study":
        """This study with some top-level keys replaced."""
        return study_from({key: getattr(self, key) for key in self.model_fields_set} | keys, self.title)

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version != FORMAT:
            raise InputError(f"this release reads format {FORMAT}, not {version}. Upgrade the package.")
        return version

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name.removesuffix("-sig")
        except LookupError:
            raise InputError(f'{name!r} is not an encoding. Try "utf-8", "cp1250" or "shift_jis".') from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scale[0] >= self.scale[1]:
            raise InputError("scale must be [low, high]. List items that run the other way under `reversed`.")
        _check_name("source", self.source or "raw", SOURCES)
        for role in self.columns:
            _check_name("role", role, ROLES)
        offered = {p.name: p for model in NETWORK_MODELS.values() for p in model.parameters if self.networks}
        for name, value in self.parameters.items():
            _check_name("parameter", name, offered)
            _setting(value, offered[name])
        if self.structure_prior is not None:
            if self.networks:
                raise InputError("structure_prior belongs to 2x2 studies, which have no [networks]. Remove one.")
            if fold(str(self.structure_prior)) != FREE:
                self.structure_weights()
        if len({fold(name) for name in self.items}) < len(self.items):
            raise InputError("two [items] differ only in letter case or spaces. Rename one.")
        for name, item in self.items.items():
            try:
                self._check_item(item)
            except InputError as error:
                raise InputError(f"items.{name}: {error}") from None
        _ = self.chosen_models
        return self

    def _check_item(self, item: Item) -> None:
        if self.networks:
            if item.query is None or item.table or item.question:
                raise InputError("in a study of networks, an item is a query, with no table or question.")
            if item.structure or len(self.networks) == 1:
                parse_queries(self.networks[self.network_named(item.structure or "")].parsed, [item.query])
        elif item.query or item.table is None or item.question is None:
            raise InputError("give table = [n11, n10, n01, n00] and question, or add a [networks.NAME] section.")
        else:
            checked_counts(item.table)
            _check_name("question", item.question, QUESTIONS)


def study_from(keys: dict[str, Any], origin: str = "Study") -> Study:
    """A study from the keys of a study file; `origin` heads any error."""
    try:
        return Study.model_validate(keys)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"] if isinstance(part, str))
        problem = str(first.get("ctx", {}).get("error", f"{first['msg']}."))
        if key == "scale":
            problem = "give the lowest and highest possible rating, such as scale = [0, 100]. It belongs at the top."
        raise InputError(f"{origin}: {key}: {problem}" if key else f"{origin}: {problem}") from None


def load_study(path: str | PathLike[str] | Study) -> Study:
    """Read a study file. Its `files` are taken relative to its own folder."""
    if isinstance(path, Study):
        return path
    file = Path(path)
    try:
        keys = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{file.name} is not a valid TOML study file: {error}. Text and fractions need straight quotes."
        ) from None
    study = study_from({"title": file.stem} | keys, file.name)
    return study.model_copy(update={"files": [str(file.parent / name) for name in study.files]})
