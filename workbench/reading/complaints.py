"""Why a file has no header that fits the study."""

import re
from collections.abc import Sequence

from analysis.errors import suggest
from workbench.reading.cells import WAY_OUT
from workbench.reading.columns import RuleColumn
from workbench.reading.layout import LayoutFinder
from workbench.reading.study import where_it_belongs
from workbench.text import fold, number, tidy

EMPTY = "it is empty."
_LISTED, _LETTERS = 40, 30


def columns_found(missing: str, header: Sequence[str], candidates: Sequence[str] | None = None) -> str:
    """Sentences that offer the heading nearest to a missing one, and list a file's columns."""
    names = [tidy(cell) for cell in header if cell.strip()]
    nearest = suggest(missing, names if candidates is None else map(tidy, candidates))
    starts = [name[:_LETTERS] for name in names]
    shown = []
    for name, start in zip(names[:_LISTED], starts, strict=False):
        # Whole questions often start alike, and are then told apart by their ends.
        shown.append(f"{start[:10]}...{name[-_LETTERS:]}" if starts.count(start) > 1 and name != start else start)
    listing = f"The columns found are {', '.join(map(repr, shown))}{', ...' if len(names) > _LISTED else '.'}"
    return f"{nearest} {listing}" if nearest.startswith("Did you mean") else listing


def _usual_columns(finder: LayoutFinder, present: set[str]) -> list[str]:
    """The columns that a table with these headings would need."""
    headings = finder.headings
    long_roles = [role for role in ("item", "query", "rating") if role in headings]
    is_long = any(role in finder.declared or fold(headings[role]) in present for role in long_roles)
    if finder.items and not is_long:
        return list(finder.study.items)[:3]
    roles = finder.task.needed_columns()
    if finder.items and not any(fold(headings.get(role, role)) in present for role in roles):
        roles = ["item"]
    return [headings.get(role, role) for role in (*roles, "mean" if "mean" in present else "rating")]


def _elsewhere(name: str, rows: list[list[str]], header: int) -> str:
    """Where a column's name stands, if it is not in the header; or ""."""
    label = re.compile(rf"\W*{re.escape(fold(name))}\s*([:=]|$)")
    field = re.compile(rf"""["']{re.escape(fold(name))}\\?["']\s*:""")
    if any(field.search(cell.casefold()) for row in rows for cell in row):
        return f"{name!r} is nested inside JSON, and is no column. Flatten the records, as pandas.json_normalize does."
    labelled = [position for position, row in enumerate(rows) if any(label.match(fold(cell)) for cell in row)]
    if header - 1 in labelled or header + 1 in labelled:
        side = "above" if header - 1 in labelled else "under"
        return f"its column names are spread over two rows, with {name!r} in the one {side} the rest. Put them in one."
    if labelled and labelled[0] < header:
        return (
            f"{name!r} is in the rows above the header, and is no column of the table. Add it as one. If it is the id, "
            "and each file is one person, just remove its line under [columns]: the file's name then serves."
        )
    return ""


def complaint(finder: LayoutFinder, rows: list[list[str]]) -> str:
    """Why none of `rows` is a header, judged by the one that comes closest."""
    expected = {fold(name) for name in finder.headings.values()}
    filled = [[tidy(cell) for cell in row if cell.strip()] for row in rows]
    closest = max(filled, key=lambda row: (len(expected & set(map(fold, row))), len(row)), default=[])
    if not closest:
        return EMPTY
    present = set(map(fold, closest))
    if not present & expected and closest[0].startswith(('{"', "[{")):
        return "it holds JSON, but with other text before it. Delete that text."
    wanted = [*finder.declared.values(), *_usual_columns(finder, present)]
    missing = [name for name in dict.fromkeys(wanted) if fold(name) not in present] or wanted
    for name in missing:
        if place := _elsewhere(name, filled, filled.index(closest)):
            return f"{place} {WAY_OUT}"
    if not present & expected and any(number(cell) is not None for cell in closest):
        return f"it seems to have no header row, and needs one. {WAY_OUT}"  # its cells may be ids, and are not shown
    start = f"no header row has the column(s) {', '.join(map(repr, missing))}. {columns_found(missing[0], closest)}"
    if RuleColumn(missing[0]) in finder.declared and (place := where_it_belongs(missing[0])):
        return f"{start} If it is no column, then {place}"
    return (
        f"{start} Name your columns under [columns], or under [items] if each question has its own. "
        f"{'' if finder.items else finder.task.advice}If the file has no header, it needs one. {WAY_OUT}"
    )
