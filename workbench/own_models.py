"""A lab's own models, given as values or as a Python file."""

import runpy
import traceback
from collections.abc import Sequence
from itertools import combinations
from os import PathLike
from pathlib import Path

from analysis.errors import InputError
from analysis.models.interface import Model
from analysis.rivals import NETWORK_MODELS
from workbench.paths import checked_path, not_found
from workbench.tasks.table_models import TABLE_MODELS

Choice = str | PathLike[str] | Model
Models = Choice | Sequence[Choice] | None


def _defined_in(file: Path) -> list[Model]:
    if not file.is_file():
        raise not_found(file)
    try:
        names = runpy.run_path(str(file))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        raise InputError(
            f"{file.name}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"
        ) from None
    values = [entry for value in names.values() for entry in (value if isinstance(value, list | tuple) else [value])]
    built_in = [*NETWORK_MODELS.values(), *TABLE_MODELS.values()]  # a file may import one to build on
    if not (models := [value for value in values if isinstance(value, Model) and value not in built_in]):
        raise InputError(f"{file.name} defines no model. Assign one to a name: mine = Model(...).")
    return models


def gather_models(given: Models) -> tuple[list[str], list[Model], list[Model]]:
    """The names of the models chosen outright, those of them that came as values, and those that files add."""
    entries = list(given) if isinstance(given, list | tuple | set) else [given] if given else []
    files = [entry for entry in entries if isinstance(entry, PathLike) or str(entry).endswith(".py")]
    chosen = [entry.name if isinstance(entry, Model) else str(entry) for entry in entries if entry not in files]
    values = [entry for entry in entries if isinstance(entry, Model)]
    added = [model for file in files for model in _defined_in(checked_path("A file of models", file))]
    for first, second in combinations([*values, *added], 2):
        if first.name == second.name and first != second:
            raise InputError(f"Two models are named {first.name}. Rename one.")
    return chosen, values, added
