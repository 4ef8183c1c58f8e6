"""The kinds of column that are read. A column with a role, such as `rating`, is keyed by that role alone."""

import re
from dataclasses import dataclass

from workbench.text import fold

AFTER_QUERY = "after query"
"""The column to the right of the queries, read only to see whether a comma has split one."""


@dataclass(frozen=True)
class ItemColumn:
    """Holds the answers to one item."""

    name: str


@dataclass(frozen=True)
class RuleColumn:
    """Named under [keep] or [require]."""

    name: str


@dataclass(frozen=True)
class MarkColumn:
    """One of Qualtrics' or jsPsych's own. After a merge there may be several of one name."""

    name: str
    number: int = 0


Column = str | ItemColumn | RuleColumn | MarkColumn
_MARKS = {name.lower(): name for name in ("Status", "Finished", "DistributionChannel", "ResponseId")}
_MARKS |= {"responsetype": "Status", "trialtype": "trial_type"}
_FROM_A_MERGE = re.compile(r"([._ ]+([xy]|left|right|\d{1,3})|\W*\(\d\))$")


def mark_name(heading: str) -> str:
    """The tool's own name for a column, even after a merge or a tidy-up, as in Status.x or response_id; or ""."""
    return _MARKS.get(re.sub(r"[\W_]", "", _FROM_A_MERGE.sub("", fold(heading))), "")
