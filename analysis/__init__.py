"""Bayesian models of human causal reasoning, and what two papers need to be reproduced. Start at models/."""

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.4.0"

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (_PACKAGE / "bundled").is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "bundled"
DATA = ROOT / "data"

# Each name loads on first use, so that nobody waits for libraries that they do not need.
_HOMES = {
    "InputError": "analysis.errors",
    "Model": "analysis.models.interface",
    "Parameter": "analysis.models.interface",
    "Network": "analysis.models.network",
    "Hypotheses": "analysis.models.hypotheses",
    "structure_induction": "analysis.models.induction",
    "Outputs": "analysis.outputs",
    "Text": "analysis.outputs",
    "to_latex": "analysis.typesetting",
    "to_markdown": "analysis.typesetting",
    # Lent by the second package, which fits a lab's own experiment.
    "load_study": "workbench.reading.study",
    "read_judgments": "workbench.reading.trials",
    "fit": "workbench.fitting.pipeline",
    "Plan": "workbench.planning.plan",
    "NoBetterDesign": "workbench.planning.search",
    "write_report": "workbench.report.page",
    "report_folder": "workbench.report.page",
    "summary": "workbench.report.sentences",
    "interval": "workbench.report.words",
    "effect_sizes": "workbench.report.figures",
    "locate": "workbench.paths",
}
_MODULES = {"scoreboard": "workbench.scoreboard", "explorer": "workbench.explorer"}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name not in _HOMES:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
