"""Which notebooks to run, and their parameters, checked before any kernel starts."""

import ast
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import nbformat

from analysis.errors import InputError, from_text, suggest
from analysis.output.folders import digest
from workbench.rebuild.sameness import SEARCH

OUTPUT = "output_dir"
OURS = (
    *("00_start", "01_marchant_2023", "02_meder_2009", "03_fit_your_study", "04_network_contest"),
    *("05_table_contest", "06_plan_experiment", "07_explorer", "08_claims"),
)
_BOOLEANS = {"true": True, "false": False}
_EXPECTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number or a fraction",
    list: "a list such as [1, 2]",
    dict: 'a dict such as {"p_h": 0.7}',
}


@dataclass
class Notebook:
    """A notebook as it was when the run began."""

    path: Path
    saved: bytes
    node: Any
    defaults: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> "Notebook":
        saved = path.read_bytes()
        try:
            node = nbformat.reads(saved.decode(), as_version=4)
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            raise InputError(f"{path} is not a readable notebook: {error}") from None
        cells = [cell.source for cell in node.cells if "parameters" in cell.metadata.get("tags", ())]
        return cls(path, saved, node, _literals("\n".join(cells), path))

    @property
    def code(self) -> str:
        """A checksum of the code cells. Line ends, empty cells, outputs and Markdown do not count."""
        cells = [cell.source.strip().splitlines() for cell in self.node.cells if cell.cell_type == "code"]
        return digest(json.dumps(list(filter(None, cells))).encode())

    @property
    def heading(self) -> str:
        """The heading at the top, or else the notebook's name."""
        first = "".join(cell.source for cell in self.node.cells[:1] if cell.cell_type == "markdown")
        found = re.match(r"# (.+)", first)
        return found[1].strip() if found else self.path.stem

    @property
    def searches(self) -> bool:
        return any(SEARCH in cell.metadata.get("tags", ()) for cell in self.node.cells)


def _parameter_cells(path: Path) -> list[str]:
    """Their text; none if the notebook cannot be read."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", ())]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def opts_in(path: Path) -> bool:
    """Whether a notebook is run without being named: it declares `output_dir`.

    Ours always are, so that damage to one is reported and not passed over.
    """
    declares_output = any(re.search(rf"^{OUTPUT}\s*[=:]", text, re.MULTILINE) for text in _parameter_cells(path))
    return declares_output or path.stem in OURS


def _literals(source: str, path: Path) -> dict[str, Any]:
    defaults = {}
    try:
        for statement in ast.parse(source).body:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    defaults[name] = ast.literal_eval(value)
                case _:
                    raise ValueError
    except (SyntaxError, ValueError):
        raise InputError(
            f"{path.name}: the parameters cell may hold only `name = literal` lines, because a derived value "
            "would go stale after an override. Move the rest to the next cell."
        ) from None
    return defaults


def _converted(text: str, default: Any) -> Any:
    """`text` as the type of `default`."""
    if isinstance(default, bool):
        return _BOOLEANS[text.lower()]
    if isinstance(default, int):
        return int(text)
    if isinstance(default, float):
        if not math.isfinite(value := float(Fraction(text) if "/" in text else text)):
            raise ValueError
        return value
    if isinstance(default, list):
        if not (text.startswith("[") and text.endswith("]")):
            raise ValueError
        if default and isinstance(default[0], list):
            return list(ast.literal_eval(text))
        entries = from_text(text)  # an entry in quotes may hold commas
        if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
            entries = [entry.strip().strip("\"'") for entry in text[1:-1].split(",") if entry.strip()]
        return [_converted(entry, default[0] if default else "") for entry in entries]
    if isinstance(default, dict):
        return dict(ast.literal_eval(text))
    return text


def assign_parameters(notebooks: Sequence[Notebook], overrides: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
    """For each notebook, those of the (name, text) overrides that it declares, converted to its own types."""
    declared = {name for notebook in notebooks for name in notebook.defaults} - {OUTPUT}
    assigned: list[dict[str, Any]] = [{} for _ in notebooks]
    for name, text in overrides:
        if name == OUTPUT:
            raise InputError(f"Use --output DIR instead of -p {OUTPUT}.")
        if name not in declared:
            raise InputError(f"No chosen notebook has a parameter {name!r}. {suggest(name, sorted(declared))}")
        for notebook, values in zip(notebooks, assigned, strict=True):
            if name in values:
                raise InputError(f"-p {name} is given twice. Keep one.")
            if name in notebook.defaults:
                default = notebook.defaults[name]
                try:
                    values[name] = _converted(text, default)
                except (ValueError, KeyError, ZeroDivisionError, SyntaxError, TypeError):
                    raise InputError(
                        f"-p {name}: {notebook.path.name} expects {_EXPECTED[type(default)]} "
                        f"(its default is {default!r}), not {text!r}."
                    ) from None
    return assigned
