"""A study file's text as keys, or an error that shows the line and says what to change in it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from workbench.reading.sources import TABLE_SUFFIXES, read_text

BACKSLASH = "Inside double quotes a backslash starts an escape. Write paths with /, or in single quotes."
_VALUE = r"[=\[,]\s*"
_ADVICE = {
    "[“”„‘’]": 'Use straight quotes, ", and not curly ones.',
    r"[^\S \t]|\u200b": "It holds a no-break or invisible space. Type its spaces again.",
    r"^\s*scale\s*=\s*[^\s\[]": "Give the lowest and highest rating in square brackets, as in scale = [0, 100].",
    r"^\s*\[[\w.]+ +\w": 'A name with a space needs quotes, as in [networks."common cause"], or an underscore.',
    _VALUE + r"-?\.\d": "A number needs a digit before its point, as in 0.5.",
    _VALUE + r"(True|False|TRUE|FALSE)\b": "Write true and false in small letters.",
    _VALUE + r"\d+\s*/\s*\d": 'A fraction needs quotes, as in "2/3".',
    r"=\s*\d+,\d+\s*$": "Write a decimal with a point, as in 0.5, and a list in square brackets.",
    r'"[^"]*\\': BACKSLASH,
    r"""^\s*[^"'=\[]*[^\w\s."'=\[-][^=]*=|^\s*\w+ +\w[^=]*=""": "A name with spaces or signs needs quotes.",
    r"=\s*\[?\s*(?!true|false)[^\W\d]": "Text needs quotes around it.",
    r"^[^=\[]*$": "A line is name = value, or a [section]. A comment starts with #.",
}
"""By a pattern in the line. The first that fits is given."""


def read_toml(file: Path) -> dict[str, Any]:
    """The keys of a study file."""
    text = re.sub(r"\r\n?", "\n", read_text(file))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).rpartition(" (at ")
    if file.suffix.lower() in TABLE_SUFFIXES:
        raise InputError(
            f"{file.name} is a data file. Give the study file first, such as study.toml, and then the data."
        )
    lines = text.rstrip().split("\n")
    number = min(int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines), len(lines))
    line = lines[number - 1]
    advice = next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, line.partition(" #")[0])), "")
    if "twice" in problem or "overwrite" in problem:
        advice = "This is given twice. Keep one, or merge the two."
    may_hold_ids = line.lstrip().startswith(("exclude", '"')) and ("exclude" in line or "=" not in line)
    shown = "" if may_hold_ids else f" `{line.strip()[:200]}`"
    raise InputError(f"{file.name}, line {number}{shown} is not valid TOML. {advice or problem + '.'}")
