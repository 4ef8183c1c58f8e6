"""Which row of a sheet is the header, and which of its columns the study names."""

from dataclasses import dataclass
from typing import Literal

from analysis.errors import InputError, suggest
from analysis.models.queries import parse_queries
from analysis.studies.exports import EXPORT_COLUMNS
from analysis.studies.study import ROLES, Study
from analysis.studies.text import fold, number, tidy

Kind = Literal["long", "wide", "means"]
READING_COLUMNS = ("low", "high", "reading", "reading_id")
_LIKELY_IDS = (
    "responseid", "subject", "subject_id", "subjectid", "subject_nr", "subj", "participant_id", "participantid",
    "participant id", "subject id", "prolific_pid", "workerid", "run_id", "pid", "id", "s",
)  # fmt: skip


@dataclass(frozen=True)
class Layout:
    """A table's shape, and the position of each column that is read. No other column is ever loaded.

    Keys are roles, or "item:NAME", "keep:NAME", "export:NAME" and "likely id:NAME".
    """

    kind: Kind
    positions: dict[str, int]
    header: list[str]


class LayoutFinder:
    """Recognises headers by the column names that one study expects."""

    def __init__(self, study: Study) -> None:
        self.study = study
        unused = {"n11", "n10", "n01", "n00", "question"} if study.networks else {"structure"}
        self.names = {role: study.columns.get(role, role) for role in ROLES if role not in unused}
        # A column is fitted apart only if the study says so.
        if "condition" not in study.columns:
            del self.names["condition"]
        self.names |= {f"keep:{name}": name for name in study.keep}
        self.names |= {f"item:{name}": name for name in study.items}
        self.names |= {f"export:{name}": name for name in EXPORT_COLUMNS}
        if study.source == "digitised":
            self.names |= {name: name for name in READING_COLUMNS}
        self._seen: dict[tuple[str, ...], Layout] = {}

    def layout(self, row: list[str]) -> Layout | None:
        """The layout, if `row` is a complete header."""
        if tuple(row) in self._seen:
            return self._seen[tuple(row)]
        folded = [fold(cell) for cell in row]
        found = {key: folded.index(fold(name)) for key, name in self.names.items() if fold(name) in folded}
        kind = self._kind(found, row)
        if kind is None or any(key not in found for key in self._declared()):
            return None
        if kind != "wide":
            found = {key: position for key, position in found.items() if not key.startswith("item:")}
        elif not self.study.items:
            others = [(i, cell) for i, cell in enumerate(row) if i not in found.values()]
            found |= {f"item:{tidy(cell)}": i for i, cell in others if "|" in cell or self._is_query(cell)}
        for position in found.values():
            if folded.count(folded[position]) > 1:
                raise InputError(f"two columns are headed {row[position]!r}. Rename or remove one.")
        if "participant" not in found:
            likely = [folded.index(name) for name in _LIKELY_IDS if name in folded]
            found |= {f"likely id:{tidy(row[i])}": i for i in likely if i not in found.values()}
        self._seen[tuple(row)] = Layout(kind, found, row)
        return self._seen[tuple(row)]

    def _declared(self) -> list[str]:
        return [key for key in self.names if key in self.study.columns or key.startswith("keep:")]

    def _asking(self) -> list[str]:
        if not self.study.networks:
            return self.study.item_columns
        return ["query"] if len(self.study.networks) == 1 or self.study.items else ["structure", "query"]

    def _kind(self, found: dict[str, int], row: list[str]) -> Kind | None:
        named = bool(self.study.items) and ("item" in found or "query" in found)
        asked = named or all(role in found for role in self._asking())
        if asked and ("rating" in found or "mean" in found):
            return "long" if "rating" in found else "means"
        if any(key.startswith("item:") for key in found):
            return "wide" if not any(number(cell) is not None for cell in row) or self._numbered_items() else None
        if "rating" in found and "export:trial_type" in found and self.study.items:
            return "long"
        queries = {cell for cell in row if "|" in cell and self._is_query(cell)}
        is_data = any(number(cell.strip()) is not None for cell in row)
        return "wide" if len(queries) > 1 and not is_data and not self.study.items else None

    def _numbered_items(self) -> bool:
        return any(number(name) is not None for name in self.study.items)

    def _is_query(self, cell: str) -> bool:
        for network in self.study.networks.values():
            try:
                parse_queries(network.parsed, [cell])
            except InputError:
                continue
            return True
        return False

    def complaint(self, rows: list[list[str]]) -> str:
        """Why none of `rows` is a header, judged by the one that comes closest."""
        expected = {fold(name) for name in self.names.values()}
        filled = [[tidy(cell) for cell in row if cell.strip()] for row in rows]
        closest = max(filled, key=lambda row: (len(expected & set(map(fold, row))), len(row)), default=[])
        if not closest:
            return "it is empty."
        present = set(map(fold, closest))
        is_wide = any(fold(name) in present for name in self.study.items)
        usual = [] if is_wide else [*self._asking(), "mean" if "mean" in present else "rating"]
        needed = dict.fromkeys([*self._declared(), *usual])
        missing = [self.names[key] for key in needed if fold(self.names[key]) not in present]
        hint = f" {suggest(missing[0], closest)}" if missing and expected & present else ""
        networks = "" if self.study.networks or is_wide else " Judgments on a network need a [networks.NAME] section."
        return (
            f"no header row has the column(s) {', '.join(map(repr, missing))}.{hint} Name your columns under "
            f"[columns], or under [items] if each question has its own.{networks}"
        )
