"""A planned design as the user's own study, with only what the search changed."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from textwrap import wrap

import pandas as pd
import tomli_w

from analysis.errors import InputError
from analysis.output.tables import to_csv
from workbench.placing import place
from workbench.reading.items import spells
from workbench.reading.study import FORMAT, Study
from workbench.tasks.task import Item, Key
from workbench.text import fold


def without_data(study: Study) -> Study:
    """Without its data files and what describes them, so that no earlier answers are fitted to a new design."""
    if not study.files:
        return study
    return study.changed(files=[], source=None, credit="", distinct_readings=False)


def _named_items(study: Study, keys: list[Key]) -> dict[str, Item]:
    """A question that stays keeps its name, its place and its reversal. A new one gets a name that was never used."""
    items, named = {}, set()
    for name, item in study.items.items():
        asked = study.task.candidates([item])  # one for each network, if it names none
        staying = [key for key in asked if key in keys]
        if staying == asked:
            items[name] = item
            named.update(staying)
        elif staying:
            items[name] = item.model_copy(update={"structure": staying[0][0]})
            named.add(staying[0])
    new = [study.task.as_item(key) for key in keys if key not in named]
    if len(study.networks) == 1 and all(name == item.query for name, item in study.items.items()):
        return items | {str(item.query): item for item in new}  # an export that is headed by its queries still reads
    used = set(map(fold, [*study.items, *study.reversed, *study.ignore_columns, *study.columns.values()]))
    # A survey may have a Q3 that the study file does not list, so new names must not look like a survey's own.
    names = (f"item_{number}" for number in count(1))
    return items | dict(zip((name for name in names if name not in used), new, strict=False))


def redesigned(study: Study, values: dict[str, float], items: pd.DataFrame) -> Study:
    """The study with these taught values and these questions."""
    keys = list(items.itertuples(index=False, name=None))
    named = _named_items(study, keys)
    changes = study.task.teaching(values) if values else {}
    if study.reversed:
        names = set(map(fold, named))
        changes["reversed"] = [
            name for name in study.reversed if fold(name) in names or _still_asked(study, name, keys)
        ]
    return study.changed(items=named, **changes)


def _still_asked(study: Study, text: str, keys: list[Key]) -> bool:
    """Whether this text is a query, or a kind of question, among these items."""
    return any(spells(study.task, text, key) or fold(text) in map(fold, map(str, key[1:])) for key in keys)


def cases_file(study_file: Path) -> Path:
    return study_file.with_name(f"{study_file.stem}_cases.csv")


def check_unused(study_file: Path) -> None:
    """Refuse a name that would overwrite a study file, or its cases."""
    for file in (study_file, cases_file(study_file)):
        if file.exists():
            raise InputError(f"{file} already exists, and will not be overwritten. Choose another name.")


def save_study(study: Study, notes: Sequence[str], cases: pd.DataFrame | None, file: Path) -> list[Path]:
    """Write the study under comments that hold the `notes`, and its cases beside it. Return the files."""
    check_unused(file)
    keys = {"format": FORMAT} | study.model_dump(exclude_defaults=True, exclude_none=True)
    comments = "".join(f"# {line}\n" for note in notes for line in wrap(note, 110, subsequent_indent="  "))
    contents = {file: f"{comments}\n{tomli_w.dumps(keys)}".encode()}
    if cases is not None:
        contents[cases_file(file)] = to_csv(cases).encode()
    place(contents)
    return list(contents)
