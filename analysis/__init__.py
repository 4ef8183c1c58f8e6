"""Bayesian models of human causal reasoning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.errors import InputError
    from analysis.models.induction import structure_induction
    from analysis.models.interface import Model, Parameter
    from analysis.models.network import Network
    from workbench.fitting.pipeline import fit
    from workbench.reading.reading import read_judgments
    from workbench.reading.study import load_study
    from workbench.report.report import write_report

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Model",
    "Network",
    "Parameter",
    "fit",
    "load_study",
    "read_judgments",
    "structure_induction",
    "write_report",
]

# Each name loads on first use, so that `--help` and `rebuild` do not wait for pandas.
_HOMES = {
    "InputError": "analysis.errors",
    "Model": "analysis.models.interface",
    "Network": "analysis.models.network",
    "Parameter": "analysis.models.interface",
    "fit": "workbench.fitting.pipeline",
    "load_study": "workbench.reading.study",
    "read_judgments": "workbench.reading.reading",
    "structure_induction": "analysis.models.induction",
    "write_report": "workbench.report.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
