"""The claims ledger: a paper's statement, our value, and a status that follows from a stated rule."""

import pandas as pd

REPRODUCED, CONSISTENT, DIFFERS, NEEDS_RAW_DATA = "reproduced", "consistent", "differs", "needs raw data"
CLOSE = 0.05
"""Our reading of "equal", "small" and "almost" on the probability scale."""
EXACT = 1e-9
Bounds = tuple[float, float] | None


class Ledger:
    """`bounds` is the range that reading or rounding error in the data allows for our value."""

    def __init__(self, paper: str) -> None:
        self.paper = paper
        self._rows: list[list[str]] = []

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=["paper", "claim", "published", "ours", "status", "rule"])

    def _add(
        self,
        claim: str,
        published: str,
        ours: float,
        shown: str,
        allowed: tuple[float, float],
        bounds: Bounds,
        rule: str,
    ) -> None:
        low, high = bounds or (ours, ours)
        status = DIFFERS
        if allowed[0] <= ours <= allowed[1]:
            status = REPRODUCED
        elif low <= allowed[1] and allowed[0] <= high:
            status = CONSISTENT
        if low < high:
            rule += f"; error in the data allows {low:{shown}} to {high:{shown}}"
        self._rows.append([self.paper, claim, published, f"{ours:{shown}}", status, rule])

    def number(self, claim: str, published: str, ours: float, bounds: Bounds = None) -> None:
        """Reproduced if our value rounds to the printed one."""
        decimals = len(published.partition(".")[2])
        half = 0.5 * 10**-decimals
        allowed = float(published) - half, float(published) + half
        shown = f"z.{decimals + 1 if decimals else 0}f"
        self._add(claim, published, ours, shown, allowed, bounds, f"within {half:.{decimals + 1}f}")

    def above(self, claim: str, published: str, ours: float, limit: float = 0, bounds: Bounds = None) -> None:
        """A claim about direction; `ours` is the size of the effect."""
        self._add(claim, published, ours, "z.3f", (limit + EXACT, float("inf")), bounds, f"above {limit:g}")

    def close(self, claim: str, published: str, ours: float, tolerance: float = CLOSE, bounds: Bounds = None) -> None:
        """A claim that a difference is nil or small."""
        self._add(claim, published, ours, "z.3f", (-tolerance, tolerance), bounds, f"within {tolerance:g} of 0")

    def p_value(self, claim: str, published: str, ours: float, bounds: Bounds = None) -> None:
        """`published` is "< .001", "> .05" or a rounded value."""
        if published[0] not in "<>":
            self.number(claim, published, ours, bounds)
            return
        limit = float(published[1:])
        allowed = (0.0, limit) if published[0] == "<" else (limit, 1.0)
        self._add(claim, published, ours, ".2g", allowed, bounds, f"p {published}")

    def needs_raw_data(self, claim: str, published: str) -> None:
        self._rows.append([self.paper, claim, published, "", NEEDS_RAW_DATA, "depends on each participant's answers"])
