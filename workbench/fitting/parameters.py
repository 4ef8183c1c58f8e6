"""The parameter table: each parameter's range, and whether it is fixed, free or shared."""

from collections.abc import Iterable

import pandas as pd

from analysis.errors import InputError
from analysis.models.interface import Model
from workbench.reading.study import ROLES, Study
from workbench.tasks.task import FREE, Setting, setting

PULL = "pull_weight"
"""The parameter that every model gains in the second reading."""
# Parameters and models become columns of the result tables, beside these.
_FIT_COLUMNS = (
    *("condition", "participant", "model", "held_out", "rmse", "r", "bic", "delta_bic", "n", "free", "at_bound"),
    *("unidentified", "cv_structure_rmse", "best_model", "source", "settings", "converged", PULL),
)
_ITEM_COLUMNS = (*ROLES, "low", "high", "reading", "observed", "predicted", "model", "outcome", "effect", "gap")


def check_names(study: Study) -> None:
    """Refuse a model or a parameter whose name would clash with another in the results."""
    for model in study.chosen_models:
        if model.name in (*_ITEM_COLUMNS, "source", "settings"):
            raise InputError(f"A model cannot be named {model.name!r}, which is a column of the results. Rename it.")
        for name in (parameter.name for parameter in model.parameters):
            problems = {
                "is not a Python name": not name.isidentifier(),
                f"would clash with the {study.task.name}'s own {name}": name in study.task.reserved,
                "would clash with a column of the results": name in _FIT_COLUMNS,
            }
            for problem in filter(problems.get, problems):
                raise InputError(f"{model.name}: the parameter {name!r} {problem}. Rename it.")


def own_settings(study: Study, model: Model) -> dict[str, Setting]:
    """For each of a model's own parameters, its fixed value or "free"."""
    from_task = study.task.settings_for(model)
    return {
        p.name: setting(study.parameters[p.name], p)
        if p.name in study.parameters
        else from_task.get(p.name, FREE if p.default is None else float(p.default))
        for p in model.parameters
    }


def departures(study: Study, model: Model, with_freed: bool = True) -> str:
    """How the study's settings differ from the model's usual ones, such as "prior_m0 = 0.5"; "" if they do not."""
    settings, texts = own_settings(study, model), []
    for parameter in model.parameters:
        value = settings[parameter.name]
        if value == FREE:
            if with_freed and parameter.default is not None:
                texts.append(f"{parameter.name} free")
        elif parameter.default is None or abs(float(value) - parameter.default) > 1e-5:
            texts.append(f"{parameter.name} = {value:.4g}")
    return ", ".join(texts)


def unusual_settings(study: Study, models: Iterable[str]) -> str:
    """All departures of these models and of the task, for every saved figure and table to state."""
    changed = {model: departures(study, study.offered_models[model]) for model in models}
    return "; ".join([*(f"{model}: {text}" for model, text in changed.items() if text), *study.task.departures()])


def parameter_table(study: Study, models: Iterable[Model]) -> pd.DataFrame:
    """A row for each parameter of the task (whose `model` is "all") and of each model."""

    def text(value: Setting) -> str:
        return value if isinstance(value, str) else f"{value:.10g}"

    rows: list[list[object]] = [
        ["all", name, text(value), None, None, ""] for name, value in study.task.given().items()
    ]
    for model in models:
        for parameter, value in zip(model.parameters, own_settings(study, model).values(), strict=True):
            spacing = "geometric" if parameter.geometric else "linear"
            rows.append([model.name, parameter.name, text(value), parameter.low, parameter.high, spacing])
    table = pd.DataFrame(rows, columns=["model", "parameter", "setting", "low", "high", "spacing"])
    return table.astype({"low": float, "high": float})
