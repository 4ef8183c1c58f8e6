"""Bayesian models of human causal reasoning. marchant.py and meder.py reproduce two papers with those in models/."""

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.5.0"

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (_PACKAGE / "bundled").is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "bundled"
DATA = ROOT / "data"

# Each name loads on first use, so that nobody waits for libraries that they do not need.
_PAPERS = ("marchant", "meder")
_HOMES = {
    "InputError": "analysis.errors",
    "Model": "analysis.models.interface",
    "Parameter": "analysis.models.interface",
    "Network": "analysis.models.network",
    "Hypotheses": "analysis.models.hypotheses",
    "structure_induction": "analysis.models.induction",
    "Outputs": "analysis.output.outputs",
    "Text": "analysis.output.outputs",
    # Lent by the second package, which fits a lab's own experiment.
    "load_study": "workbench.reading.study",
    "read_judgments": "workbench.reading.trials",
    "fit": "workbench.fitting.pipeline",
    "Plan": "workbench.planning.plan",
    "NoBetterDesign": "workbench.planning.search",
    "write_report": "workbench.report.page",
    "summary": "workbench.report.sentences",
    "to_latex": "workbench.report.typesetting",
    "to_markdown": "workbench.report.typesetting",
}
__all__ = [*_PAPERS, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _PAPERS:
        return import_module(f"analysis.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
