"""A lab's own models, given as values or as a Python file."""

import runpy
import traceback
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from analysis.errors import InputError
from analysis.locations import not_found
from analysis.models.interface import Model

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
    if not (models := [value for value in values if isinstance(value, Model)]):
        raise InputError(f"{file.name} defines no model. Assign one to a name: mine = Model(...).")
    return models


def gather_models(given: Models) -> tuple[list[str], list[str], list[Model]]:
    """The names of the models that were chosen outright, those that files add, and the models that came as values."""
    chosen, added, values = [], [], []
    for entry in [given] if isinstance(given, str | PathLike | Model) else given or ():
        if isinstance(entry, Model):
            chosen.append(entry.name)
            values.append(entry)
        elif isinstance(entry, PathLike) or str(entry).endswith(".py"):
            values += (found := _defined_in(Path(entry)))
            added += [model.name for model in found]
        else:
            chosen.append(entry)
    for model in values:
        if any(other.name == model.name and other != model for other in values):
            raise InputError(f"Two models are named {model.name}. Rename one.")
    return chosen, added, values
