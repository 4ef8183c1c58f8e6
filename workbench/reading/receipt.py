"""What was read, and what became of it."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Receipt:
    """The account of one reading of a study's files. Its `lines` name no person and no file."""

    lines: dict[str, int | str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Participants with no usable answer, and why."""
    files_left_out: dict[str, str] = field(default_factory=dict)

    def count(self, what: str, how_many: int) -> None:
        """Add to a line that is shown only if it is not zero."""
        if how_many:
            self.lines[what] = int(self.lines.get(what, 0)) + int(how_many)

    def close(self) -> None:
        for what, reasons in (("Files", self.files_left_out), ("Participants", self.left_out)):
            for reason, count in Counter(reasons.values()).items():
                self.count(f"{what} left out: {reason}", count)

    def table(self, with_names: bool = False) -> pd.DataFrame:
        """The counts and, if asked, the files left out, whose names may serve as ids."""
        rows = [(entry, f"{value:,}" if isinstance(value, int) else value) for entry, value in self.lines.items()]
        rows += [(f"Left out, {why}", name) for name, why in self.files_left_out.items() if with_names]
        return pd.DataFrame(rows, columns=["entry", "value"])

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A notebook may be mailed, so it shows the counts alone."""
        table = self.table()
        return {
            "text/html": table.to_html(index=False, header=False, border=0),
            "text/plain": table.to_string(index=False, header=False),
        }

    def __str__(self) -> str:
        return "\n".join(f"{entry}: {value}" for entry, value in self.table(with_names=True).to_numpy())
