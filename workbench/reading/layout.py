"""Which row of a sheet is the header, and which of its columns the study reads."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from analysis.errors import InputError
from workbench.reading.cells import WAY_OUT
from workbench.reading.columns import AFTER_QUERY, Column, ItemColumn, MarkColumn, RuleColumn, mark_name
from workbench.reading.study import MEANS_ROLES, Study
from workbench.text import fold, number, tidy, toml

Kind = Literal["long", "wide", "means"]
Found = dict[Column, list[int]]
"""The positions at which a row has each column's heading."""
READING_COLUMNS = ("low", "high", "reading", "reading_id")
_ABOUT_A_WHOLE_ROW = ("participant", "condition", "structure", "direction")
QUOTES = "A cell that holds the separator, such as a query or a decimal comma, needs quotes around it."


@dataclass(frozen=True)
class Layout:
    """A table's shape, and the position of each column that is read. No other column is ever loaded."""

    kind: Kind
    positions: dict[Column, int]


def _roles(study: Study) -> list[str]:
    roles = ["participant", "condition", "item", "query", "rating", *study.task.item_columns, *MEANS_ROLES]
    return [*roles, *READING_COLUMNS] if study.source == "digitised" else roles


def _declared_headings(study: Study) -> dict[Column, str]:
    """The columns that the study names, which every header must have."""
    headings: dict[Column, str] = {role: name for role, name in study.columns.items() if role in _roles(study)}
    for name, rule in [*study.keep.items(), *study.require.items()]:
        headings |= {RuleColumn(column): column for column in (name, *rule.where)}
    return headings


def _usual_headings(study: Study) -> dict[Column, str]:
    """A role goes by its own name, unless the study has another use for that name."""
    used = {fold(name) for name in (*study.columns.values(), *study.items)}
    used -= {"structure", *study.task.item_columns}  # these may also serve as the condition
    used |= set(map(fold, study.ignore_columns))
    if study.one_person_per_row:
        used.add("participant")
    return {role: role for role in _roles(study) if role not in used}


def _marks(row: list[str]) -> dict[Column, int]:
    """The export's own columns. One that still has its name is the only one: later namesakes are embedded data."""
    by_name = defaultdict(list)
    for position, cell in enumerate(row):
        by_name[mark_name(cell) if len(cell) < 30 else ""].append(position)
    marks: dict[Column, int] = {}
    for name, positions in by_name.items():
        unchanged = [position for position in positions if fold(row[position]) == fold(name)]
        for count, position in enumerate(unchanged[:1] or positions if name else []):
            marks[MarkColumn(name, count)] = position
    return marks


def _is_read(column: Column, kind: Kind) -> bool:
    if isinstance(column, RuleColumn):
        return True
    if isinstance(column, ItemColumn):
        return kind == "wide"
    if column in (*MEANS_ROLES, *READING_COLUMNS):
        return kind == "means"
    return kind != "wide" or column in _ABOUT_A_WHOLE_ROW


class LayoutFinder:
    """Recognises headers by the column names that one study expects."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.task = study.task
        self.declared = _declared_headings(study)
        self.items: dict[Column, str] = {ItemColumn(name): name for name in study.items}
        self.headings = _usual_headings(study) | self.declared | self.items
        self.ignored = set(map(fold, study.ignore_columns))
        self.reads_query_headers = all(name == item.query for name, item in study.items.items())
        """False if [items] does more than confirm bare headers, since it then chooses the columns."""
        self.headers: dict[tuple[str, ...], Layout] = {}
        """The headers found so far."""

    def layout(self, row: list[str]) -> Layout | None:
        """The layout, if `row` is a complete header."""
        if tuple(row) in self.headers:
            return self.headers[tuple(row)]
        found = self._found(row)
        kind = self._kind(found, row) if self.declared.keys() <= found.keys() else None
        if not kind:
            return None
        positions = {column: self._only(column, at, row) for column, at in found.items() if _is_read(column, kind)}
        positions |= _marks(row)
        if kind == "wide":
            positions |= self._query_columns(row, set(positions.values()))
        else:
            positions |= self._after_query(positions, row)
        self._check_n(positions, row)
        self.headers[tuple(row)] = Layout(kind, positions)
        return self.headers[tuple(row)]

    def heads_answers(self, row: list[str]) -> bool:
        """Whether `row` is a header that lacks at most the columns that say whose the answers are."""
        found = self._found(row)
        return self.declared.keys() - found.keys() <= {"participant", "condition"} and self.holds_answers(row)

    def holds_answers(self, row: list[str]) -> bool:
        """Whether these headings say what was asked and what was answered."""
        return self._kind(self._found(row), row) is not None

    def _found(self, row: list[str]) -> Found:
        places = defaultdict(list)
        for position, cell in enumerate(row):
            places[fold(cell) if cell else ""].append(position)
        return {column: places[fold(name)] for column, name in self.headings.items() if fold(name) in places}

    def _kind(self, found: Found, row: list[str]) -> Kind | None:
        if self._says_what_was_asked(found) and "rating" in found:
            return "long"
        if self._says_what_was_asked(found) and "mean" in found:
            return "means"
        if self._heads_items(found, row):
            return "wide"
        # jsPsych's surveys name the items inside the cell that holds their answers.
        return "long" if self.items and "rating" in found and MarkColumn("trial_type") in _marks(row) else None

    def _says_what_was_asked(self, found: Found) -> bool:
        names_items = bool(self.items) and ("item" in found or "query" in found)
        return names_items or all(role in found for role in self.task.needed_columns())

    def _heads_items(self, found: Found, row: list[str]) -> bool:
        count = len(found.keys() & self.items.keys())
        if self.reads_query_headers:
            count += sum("|" in cell and self.task.spells_item(cell) for cell in set(row) - set(self.study.items))
        # A long table's data row names one item too, but beside a number.
        is_data = any(number(cell.strip()) is not None and cell not in self.study.items for cell in row)
        return count > 1 or (count == 1 and bool(self.items) and not is_data)

    def _only(self, column: Column, positions: list[int], row: list[str]) -> int:
        """Among columns of one name, the one that the study spells exactly."""
        exact = [position for position in positions if tidy(row[position]) == self.headings[column]]
        is_chosen = len(exact) == 1 and (column in self.declared or column in self.items)
        if len(positions) > 1 and not is_chosen:
            raise InputError(f"two columns or fields are named {tidy(row[positions[0]])!r}. Rename one. {WAY_OUT}")
        return (exact or positions)[0]

    def _after_query(self, positions: dict[Column, int], row: list[str]) -> dict[Column, int]:
        after = positions.get("query", len(row)) + 1
        return {AFTER_QUERY: after} if after < len(row) and fold(row[after]) not in self.ignored else {}

    def _check_n(self, positions: dict[Column, int], row: list[str]) -> None:
        """A capital N is as often the number of cases in a table."""
        heading = tidy(row[positions["n"]]) if "n" in positions and "n" not in self.declared else "n"
        if heading != "n":
            raise InputError(
                f"is the column {heading!r} the number of people behind each mean? If so, add n = {toml(heading)} "
                f"under [columns]; if not, add ignore_columns = {toml([heading])}."
            )

    def _query_columns(self, row: list[str], taken: set[int]) -> dict[Column, int]:
        """Columns headed by their queries."""
        if not self.reads_query_headers:
            return {}
        for query, after in pairwise(row):
            if self.is_cut(query, after) and fold(after) not in self.ignored:
                raise InputError(f"the header {query!r} seems to go on in the next column, {after!r}. {QUOTES}")
        columns: dict[Column, int] = {}
        for position, cell in enumerate(map(tidy, row)):
            is_query = cell and (self.task.spells_item(cell) or self.task.spells_item(cell.partition("|")[0]))
            if not is_query or position in taken or fold(cell) in self.ignored:
                continue
            if not set(cell) & set("|(="):
                raise InputError(
                    f"does the column {cell!r} hold answers about that variable? If so, add "
                    f"{toml(cell)} = {toml(cell)} under [items]; if not, add ignore_columns = {toml([cell])}."
                )
            if columns.setdefault(ItemColumn(cell), position) != position:
                raise InputError(f"two columns are headed {cell!r}. Rename or remove one.")
        return columns

    def is_cut(self, query: str, after: str) -> bool:
        """Whether a comma without quotes has split one query over two cells."""
        closed = query.count("(") == query.count(")")
        goes_on = "|" in query and "|" not in after and (not closed or bool(set(after) & set("=~!¬")))
        return goes_on and self.task.spells_item(f"{query},{after}")
