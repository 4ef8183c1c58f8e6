"""What a study, and any data from it, say about its design."""

from typing import NamedTuple

import pandas as pd

from analysis.errors import InputError
from workbench.fitting.scores import scatter
from workbench.paths import checked_path, matches, not_found
from workbench.reading.items import item_table
from workbench.reading.sources import Files
from workbench.reading.study import Study
from workbench.reading.trials import read_judgments


class Known(NamedTuple):
    """What a study says about its own design. Without raw data, `items_each` and `scatter` are 0."""

    items: pd.DataFrame
    origin: str
    items_each: int = 0
    scatter: float = 0
    """The typical SD between people's ratings of one item."""
    problem: str = ""
    """Why these items may not be the user's. They can then be simulated, but get no sample size."""


def known_design(study: Study, files: Files = ()) -> Known:
    task = study.task
    items = item_table(task, task.candidates(list(study.items.values())))[0]
    known = Known(items, "The questions are our suggestion, since the study has neither [items] nor data files.")
    if study.items:
        known = Known(items, "The questions are those under [items].")
    has_files = not isinstance(files, list | tuple) or len(files) > 0
    missing = [path for name in study.files if not matches(path := checked_path("Each data file", name))]
    if not has_files and missing and not study.items:
        advice = "To plan before there are data, list the questions under [items], or remove `files`."
        return known._replace(problem=f"{not_found(missing[0])} {advice}")
    if not has_files and (missing or not study.files):
        return known
    try:
        data = read_judgments(study, files)
    except InputError:
        if study.items and not has_files:  # they are the design, whatever a pilot's files hold
            return known
        raise
    if not study.items:
        known = Known(
            data.items.drop_duplicates(ignore_index=True), "The questions are those in the study's data files."
        )
    if not data.has_group:
        return known
    answers_each = data.table.groupby(["condition", "participant"], observed=True).size()
    share_rated = answers_each.median() / len(data.items)
    return known._replace(items_each=max(1, round(share_rated * len(known.items))), scatter=scatter(data.means))
