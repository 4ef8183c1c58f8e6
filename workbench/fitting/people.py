"""The verdict and the estimates for one group of people."""

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.bends import Readings, fit_both_readings, second_bias, second_estimates
from workbench.fitting.contrasts import BothReadings
from workbench.fitting.design import Design
from workbench.fitting.estimates import both_readings, with_interval
from workbench.fitting.influence import Estimates, t_critical
from workbench.fitting.means import Judged
from workbench.fitting.parameters import PULL
from workbench.fitting.population import Population, is_one_each
from workbench.fitting.verdict import judge_people
from workbench.progress import progress


def has_unplanned_blanks(ratings: pd.DataFrame) -> bool:
    """Under 5% of blank answers can hardly move an estimate, and half or more are blank by design."""
    return bool(0.05 < ratings.isna().to_numpy().mean() < 0.5)


def read_all(design: Design, ratings: Array) -> dict[str, Readings]:
    """Every model's fits, the simplest model first."""
    return {
        model: fit_both_readings(design, model, ratings) for model in progress("Fitting models", design.simplest_first)
    }


def judge_ratings(design: Design, ratings: Array) -> pd.DataFrame:
    """The verdict alone, with no estimates."""
    return judge_people(read_all(design, ratings), int(np.isfinite(ratings).sum()))


def population_table(
    design: Design, model: str, as_rated: Population, second: Estimates, ratings: pd.DataFrame
) -> pd.DataFrame:
    """By parameter, its mean over people in both readings, with intervals where those can be trusted."""
    predictor = design.predictor(model)
    t = t_critical(len(second.people))
    first = with_interval(predictor, "mean", as_rated.mean, np.where(as_rated.on_bound, np.nan, t * as_rated.se))
    first["sd"] = as_rated.sd
    as_found = with_interval(predictor, "mean", second.values.to_numpy(), t * second.se)
    if not second.values.count():
        return both_readings(predictor, first, as_found)
    bias = second_bias(design, model, as_rated, ratings)
    to_correct = second
    if has_unplanned_blanks(ratings):
        # Blanks may be sliders left in the middle. If they fall at random, filling them is only a pull, which is free.
        to_correct, _ = second_estimates(design, model, ratings.fillna(0.5))
    corrected = with_interval(predictor, "mean", to_correct.values.to_numpy() - bias, t * to_correct.se)
    return both_readings(predictor, first, as_found, corrected)


def for_contrasts(table: pd.DataFrame, as_rated: Population, second: Estimates) -> BothReadings:
    """The estimates in a `population_table`. One that means nothing stays, as NaN, so that no contrast hides it."""
    first = Estimates(table["mean"], second.people, as_rated.influence, np.zeros(len(table)))
    return BothReadings(first.only(table.index[table["mean"].notna() | (table["moot_because"] != "")]), second)


def judge_group(design: Design, ratings: pd.DataFrame) -> tuple[Judged, dict[str, BothReadings]]:
    """The verdict's tables, and each model's estimates for contrasts with other groups."""
    readings = read_all(design, ratings.to_numpy())
    comparison = judge_people(readings, ratings.count().sum())
    tables, estimates, pull_weights, converged = {}, {}, [], []
    for model in comparison["model"]:
        fits = readings[model]
        second, second_converged = second_estimates(design, model, ratings)
        tables[model] = population_table(design, model, fits.as_rated, second, ratings)
        estimates[model] = for_contrasts(tables[model], fits.as_rated, second)
        pull_weights.append(np.nan if PULL in design.undone_with_pull(model) else fits.second[0].mean[-1])
        converged.append(fits.converged and second_converged)
    population = pd.concat(tables, names=["model"]).reset_index()
    if is_one_each(ratings.to_numpy()):
        population["sd"] = np.nan
    expected = pd.DataFrame({model: readings[model].as_rated.expected for model in design.predictors})
    judged = Judged(comparison.assign(pull_weight=pull_weights, converged=converged), population, expected)
    return judged, {model: estimates[model] for model in design.predictors}
