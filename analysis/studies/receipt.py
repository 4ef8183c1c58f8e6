"""What was read, and what became of it."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Receipt:
    """The account of one reading of a study's files."""

    lines: dict[str, int | str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Participants with no usable answer, and why."""

    def count(self, what: str, how_many: int) -> None:
        """Add to a line that is shown only if it is not zero."""
        if how_many:
            self.lines[what] = int(self.lines.get(what, 0)) + int(how_many)

    def table(self) -> pd.DataFrame:
        values = [f"{value:,}" if isinstance(value, int) else value for value in self.lines.values()]
        return pd.DataFrame({"entry": list(self.lines), "value": values})

    def __str__(self) -> str:
        return "\n".join(f"{entry}: {value}" for entry, value in self.table().to_numpy())
