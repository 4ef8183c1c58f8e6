"""Bayesian models of human causal reasoning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.errors import InputError
    from analysis.fitting.pipeline import fit
    from analysis.models.induction import structure_induction
    from analysis.models.interface import Model, Parameter
    from analysis.models.network import Network
    from analysis.reporting.report import write_report
    from analysis.studies.reading import read_judgments
    from analysis.studies.study import load_study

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
    "InputError": "errors",
    "Model": "models.interface",
    "Network": "models.network",
    "Parameter": "models.interface",
    "fit": "fitting.pipeline",
    "load_study": "studies.study",
    "read_judgments": "studies.reading",
    "structure_induction": "models.induction",
    "write_report": "reporting.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(f"analysis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
