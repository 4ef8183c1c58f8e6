"""Which row of a sheet is the header, and which of its columns the study reads."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from analysis.errors import InputError, suggest
from workbench.reading.cells import WAY_OUT
from workbench.reading.study import MEANS_ROLES, Study
from workbench.text import fold, number, tidy, toml

Kind = Literal["long", "wide", "means"]
READING_COLUMNS = ("low", "high", "reading", "reading_id")
AFTER_QUERY = "after query"
_EXPORTED = ("Status", "Finished", "DistributionChannel", "ResponseId", "trial_type")  # by Qualtrics and jsPsych
_LISTED = 40
QUOTES = "A cell that holds the separator, such as a query or a decimal comma, needs quotes around it."


def columns_found(header: list[str]) -> str:
    """A sentence that lists a file's columns."""
    names = [repr(tidy(cell)[:30]) for cell in header if cell.strip()]
    return f"The columns found are {', '.join(names[:_LISTED])}{', ...' if len(names) > _LISTED else '.'}"


@dataclass(frozen=True)
class Layout:
    """A table's shape, and the position of each column that is read. No other column is ever loaded.

    Keys are roles, AFTER_QUERY, or "item:NAME", "rule:NAME" and "export:NAME".
    """

    kind: Kind
    positions: dict[str, int]


class LayoutFinder:
    """Recognises headers by the column names that one study expects."""

    def __init__(self, study: Study) -> None:
        self.study, self.task = study, study.task
        roles = ["participant", "condition", "item", "query", "rating", *self.task.item_columns, *MEANS_ROLES]
        roles += READING_COLUMNS if study.source == "digitised" else ()
        rules = [*study.keep.items(), *study.require.items()]
        self.declared = {role: name for role, name in study.columns.items() if role in roles}
        self.declared |= {f"rule:{column}": column for name, rule in rules for column in (name, *rule.where)}
        self.items = {f"item:{name}": name for name in study.items}
        self.reads_query_headers = all(name == item.query for name, item in study.items.items())
        """False if [items] does more than confirm bare headers, since it then chooses the columns."""
        self.ignored = set(map(fold, study.ignore_columns))
        # A column that the study gives one role does not also take the role of its own name.
        taken = self.ignored | {fold(name) for name in (*study.columns.values(), *study.items)} - {"structure"}
        if study.one_person_per_row:
            taken.add("participant")
        self.names = {role: role for role in roles if role not in taken or role in self.task.item_columns}
        self.names = {role: name for role, name in self.names.items() if name not in self.ignored}
        self.names |= self.declared | self.items
        self.names |= {f"export:{name}": name for name in _EXPORTED}
        self.headers: dict[tuple[str, ...], Layout] = {}
        """The headers found so far."""

    def layout(self, row: list[str]) -> Layout | None:
        """The layout, if `row` is a complete header."""
        if tuple(row) in self.headers:
            return self.headers[tuple(row)]
        found = self._found(row)
        if not self.declared.keys() <= found.keys() or not (kind := self._kind(found, row)):
            return None
        positions = {key: self._only(key, at, row) for key, at in found.items() if self._is_read(key, kind)}
        if kind == "wide":
            positions |= self._query_columns(row, set(positions.values()))
        elif "query" in positions and positions["query"] + 1 < len(row):
            after = positions["query"] + 1
            positions |= {} if fold(row[after]) in self.ignored else {AFTER_QUERY: after}
        if "n" in positions and "n" not in self.declared and (header := tidy(row[positions["n"]])) != "n":
            raise InputError(
                f"is the column {header!r} the number of people behind each mean? If so, add n = {toml(header)} "
                f"under [columns]; if not, add ignore_columns = {toml([header])}."
            )
        self.headers[tuple(row)] = Layout(kind, positions)
        return self.headers[tuple(row)]

    def _found(self, row: list[str]) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for position, cell in enumerate(row):
            places.setdefault(fold(cell) if cell else "", []).append(position)
        return {key: places[fold(name)] for key, name in self.names.items() if fold(name) in places}

    def heads_answers(self, row: list[str]) -> bool:
        """Whether `row` is a header that lacks only the columns that say whose the answers are."""
        found = self._found(row)
        return self.declared.keys() - found.keys() <= {"participant", "condition"} and bool(self._kind(found, row))

    def _kind(self, found: dict[str, list[int]], row: list[str]) -> Kind | None:
        named = bool(self.items) and ("item" in found or "query" in found)
        if (named or all(role in found for role in self.task.needed_columns())) and found.keys() & {"rating", "mean"}:
            return "long" if "rating" in found else "means"
        items = len(found.keys() & self.items.keys())
        if self.reads_query_headers:
            items += sum("|" in cell and self.task.spells_item(cell) for cell in set(row) - set(self.study.items))
        # A long table's data row names one item too, but beside a number.
        is_data = any(number(cell.strip()) is not None and cell not in self.study.items for cell in row)
        if items > 1 or (items and self.items and not is_data):
            return "wide"
        return "long" if self.items and found.keys() >= {"rating", "export:trial_type"} else None

    def _is_read(self, key: str, kind: Kind) -> bool:
        if key in self.items:
            return kind == "wide"
        if key in (*MEANS_ROLES, *READING_COLUMNS):
            return kind == "means"
        return kind != "wide" or key in ("participant", "condition", "structure", "direction") or ":" in key

    def _only(self, key: str, positions: list[int], row: list[str]) -> int:
        """Among columns of one name, the one with its exact spelling. An export's own columns come first."""
        exact = [position for position in positions if tidy(row[position]) == self.names[key]]
        is_chosen = len(exact) == 1 and (key in self.declared or key in self.items)
        if len(positions) > 1 and not is_chosen and not key.startswith("export:"):
            raise InputError(f"two columns or fields are named {tidy(row[positions[0]])!r}. Rename one. {WAY_OUT}")
        return (exact or positions)[0]

    def _query_columns(self, row: list[str], taken: set[int]) -> dict[str, int]:
        """Columns headed by their queries."""
        if not self.reads_query_headers:
            return {}
        for query, after in pairwise(row):
            if self.is_cut(query, after) and fold(after) not in self.ignored:
                raise InputError(f"the header {query!r} seems to go on in the next column, {after!r}. {QUOTES}")
        columns: dict[str, int] = {}
        for position, cell in enumerate(map(tidy, row)):
            is_query = cell and (self.task.spells_item(cell) or self.task.spells_item(cell.partition("|")[0]))
            if not is_query or position in taken or fold(cell) in self.ignored:
                continue
            if not set(cell) & set("|(="):
                raise InputError(
                    f"does the column {cell!r} hold answers about that variable? If so, add "
                    f"{toml(cell)} = {toml(cell)} under [items]; if not, add ignore_columns = {toml([cell])}."
                )
            if columns.setdefault(f"item:{cell}", position) != position:
                raise InputError(f"two columns are headed {cell!r}. Rename or remove one.")
        return columns

    def is_cut(self, query: str, after: str) -> bool:
        """Whether a comma without quotes has split one query over two cells."""
        closed = query.count("(") == query.count(")")
        goes_on = "|" in query and "|" not in after and (not closed or bool(set(after) & set("=~!¬")))
        return goes_on and self.task.spells_item(f"{query},{after}")

    def complaint(self, rows: list[list[str]]) -> str:
        """Why none of `rows` is a header, judged by the one that comes closest."""
        expected = {fold(name) for name in self.names.values()}
        filled = [[tidy(cell) for cell in row if cell.strip()] for row in rows]
        closest = max(filled, key=lambda row: (len(expected & set(map(fold, row))), len(row)), default=[])
        if not closest:
            return "it is empty."
        present = set(map(fold, closest))
        wanted = [*self.declared.values(), *self._usual_columns(present)]
        missing = [name for name in dict.fromkeys(wanted) if fold(name) not in present] or wanted
        if not present & expected and any(number(cell) is not None for cell in closest):
            return f"it seems to have no header row, and needs one. {WAY_OUT}"  # its cells may be ids
        nearest = suggest(missing[0], closest)
        return (
            f"no header row has the column(s) {', '.join(map(repr, missing))}. "
            f"{nearest + ' ' if nearest.startswith('Did you mean') else ''}{columns_found(closest)} "
            f"Name your columns under [columns], or under [items] if each question has its own. "
            f"{'' if self.items else self.task.advice}If the file has no header, it needs one. {WAY_OUT}"
        )

    def _usual_columns(self, present: set[str]) -> list[str]:
        """The columns that a table with these headings would need."""
        long_roles = [role for role in ("item", "query", "rating") if role in self.names]
        is_long = any(role in self.declared or fold(self.names[role]) in present for role in long_roles)
        if self.items and not is_long:
            return list(self.study.items)[:3]
        roles = self.task.needed_columns()
        if self.items and not any(fold(self.names.get(role, role)) in present for role in roles):
            roles = ["item"]
        return [self.names.get(role, role) for role in (*roles, "mean" if "mean" in present else "rating")]
