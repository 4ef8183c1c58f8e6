"""The claims ledger: a paper's statement, our value, and a status that follows from a stated rule."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.papers.ledger_key import (
    CONSISTENT,
    DIFFERS,
    KINDS,
    NEEDS_RAW_DATA,
    NIL,
    NOT_CHECKABLE,
    REPRODUCED,
    STATISTIC,
)

Bounds = tuple[float, float] | None


def sizes(values: Any, decimals: int = 3) -> str:
    return "" if values is None else "; ".join(f"{round(value, 9):z.{decimals}f}" for value in np.ravel(values))


class Ledger:
    """Rows take the current `kind`. `bounds` is the range that reading or rounding error allows for our value."""

    def __init__(self, paper: str) -> None:
        self.paper, self.kind = paper, STATISTIC
        self._rows: list[list[str]] = []

    def table(self) -> pd.DataFrame:
        rows = sorted(self._rows, key=lambda row: KINDS.index(row[1]))
        return pd.DataFrame(rows, columns=["paper", "kind", "claim", "published", "ours", "people", "status", "rule"])

    def add(self, claim: str, published: str, ours: str, people: Any, status: str | bool, rule: str) -> None:
        status = status if isinstance(status, str) else REPRODUCED if status else DIFFERS
        self._rows.append([self.paper, self.kind, claim, published, ours, sizes(people), status, rule])

    def number(self, claim: str, published: str, ours: float, bounds: Bounds = None) -> None:
        """Reproduced if our value rounds to the printed one."""
        decimals = len(published.partition(".")[2])
        half, shown, (low, high) = 0.5 * 10**-decimals, decimals + bool(decimals), bounds or (ours, ours)
        status = CONSISTENT if low - half <= float(published) <= high + half else DIFFERS
        rule = "must round to it" + f"; error in the data allows {low:.{shown}f} to {high:.{shown}f}" * bool(low < high)
        self.add(
            claim,
            published,
            sizes(ours, shown),
            None,
            REPRODUCED if abs(ours - float(published)) <= half else status,
            rule,
        )

    def effect(self, claim: str, published: str, ours: Any = None, people: Any = None) -> None:
        """A claim about direction: the model's effects if it has any, and otherwise people's."""
        self.add(
            claim, published, sizes(ours), people, bool(np.min(people if ours is None else ours) > NIL), f"above {NIL}"
        )

    def no_effect(self, claim: str, published: str, ours: Any = None, people: Any = None) -> None:
        holds = bool(np.abs(people if ours is None else ours).max() <= NIL)
        self.add(claim, published, sizes(ours), people, holds, f"within {NIL} of 0")

    def not_checkable(self, claim: str, published: str, needs: str, ours: Any = None, people: Any = None) -> None:
        self.add(claim, published, sizes(ours), people, NOT_CHECKABLE, f"would take {needs}")

    def needs_raw_data(self, claim: str, published: str) -> None:
        self.add(claim, published, "", None, NEEDS_RAW_DATA, "depends on each participant's answers")


def readable(claims: pd.DataFrame) -> pd.DataFrame:
    """The ledger grouped by kind, with the status in sight."""
    return claims.set_index(["kind", "claim"])[["status", "published", "ours", "people", "rule"]]
