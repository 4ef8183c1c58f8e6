"""What a report's folder holds. Apart from report.py, so that a command can check a folder without loading pandas."""

import re
from os import PathLike
from pathlib import Path

from analysis.writing import check_free
from workbench.locations import CAPTIONS, REPORT, results_folder

NOTEBOOK = "fit.ipynb"
TABLES = {
    "receipt": "What was read, and what became of it.",
    "left_out": "Participants with no usable answer.",
    "parameters": "Each parameter's setting and range.",
    "comparison": "The models from best to worst on held-out data, with a 95% interval on each gap.",
    "population": "Each parameter's mean over people, with its 95% interval, and its SD between people.",
    "weighted_fits": "Parameters fitted to the weighted means, with 95% intervals over questions; none at a bound.",
    "contrasts": "Each population mean in the second condition minus that in the first, with its 95% interval. "
    "'Paired' counts the people who were in both.",
    "absolute_fit": "How near each model's expected ratings come to the item means. The ceiling is what sampling "
    "error would leave to the true model.",
    "effect_checks": "Each effect in the means, with its 95% interval, and in the best model's expected ratings. "
    "A borderline miss could be chance, given the number of effects.",
    "expected": "Item means on the 0-1 scale, and the mean rating that each model expects.",
    "response_shares": "The share of answers at each rating, observed and expected.",
    "group_fits": "Least-squares fits to the item means. cv is the error on held-out items or structures. "
    "Distrust a flagged estimate. BIC on means is no guide to which model people follow.",
    "intervals": "95% bootstrap intervals over participants for the least-squares fits; unreliable at a bound.",
    "structure_folds": "Estimates without each structure, and the error on that structure.",
    "best_models": "How often each model has the lowest BIC in one person's fits; = joins ties. These are not "
    "shares of people who follow a model: simple models win most such counts even when nobody follows them.",
    "at_group_estimates": "Participants whom each model fits better or worse than the baseline (by RMSE), with "
    "both held at the group's estimates.",
    "effects": "Effects in the means (observed, with a 95% interval if resampled) and in each least-squares fit. "
    "'Given present' and 'given absent' are the states of the variables that should screen off.",
    "anova": "Two-way ANOVAs of the ratings. Within-subject tests assume sphericity, and leave out participants "
    "with incomplete ratings.",
    "predictions": "Item means on the 0-1 scale, and each model's predictions at its least-squares estimates.",
    "participant_fits": "Least-squares fits to each participant.",
    "participant_summary": "The individual fits in brief, with how many have an estimate at a bound or not identified.",
    "ratings": "Mean ratings (SEM) on the study's scale.",
}
FIGURES = {
    "best_model": "The best model's expected ratings beside the data. Dashed: identity. Solid: regression (95% band).",
    "conditions": "The conditions overlaid: their item means, and the models' own parameters.",
    "models_against_means": "Item means (± SEM) against the least-squares fits. Dashed: identity. "
    "Solid: regression (95% band).",
    "item_means": "Each item's mean (± SEM) and the least-squares predictions.",
    "effect_sizes": "Effects in the data and in each least-squares fit.",
    "individual_fits": "The spread of individual fits, without estimates that a person's answers do not identify.",
}
_OURS = re.compile(
    rf"({'|'.join(TABLES)})(_\d+)?\.(csv|md|tex)|({'|'.join(FIGURES)})(_\d+)?\.(csv|png|pdf)", re.IGNORECASE
)


def check_report_folder(output: str | PathLike[str] | None, *more: str) -> None:
    """Refuse, before any fitting, a folder that cannot be written or that holds a name which a report may need."""
    folder = Path(output) if output else None
    taken = [file.name for file in folder.glob("*") if _OURS.fullmatch(file.name)] if folder else []
    check_free(folder or results_folder(), [REPORT, CAPTIONS, *more, *taken] if folder else [])
