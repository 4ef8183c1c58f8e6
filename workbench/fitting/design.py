"""A study's models, made ready for one list of items."""

from itertools import compress

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.interface import Array
from analysis.rivals.baselines import CONSTANT_NAME
from workbench.fitting.least_squares import Search, jacobian, unidentified
from workbench.fitting.parameters import check_names
from workbench.fitting.predictor import Predictor, Unanswered, build_predictor, with_pull
from workbench.reading.study import Study

FEWEST_QUESTIONS = 10
"""With fewer, a cubic fits anything, and intervals over questions cover far less often than they claim."""


def enough_to_bend(questions: Array) -> bool:
    """Whether the second reading may bend the scale. Items that ask the same question share a number."""
    return len(set(questions)) >= FEWEST_QUESTIONS


class Design:
    """The `predictors` of the models that can be fitted, the `items` that all of them answer, and `notes` on the rest.

    `kept` marks those items among the ones given. Conditions with the same items share one design.
    """

    def __init__(self, study: Study, items: pd.DataFrame) -> None:
        check_names(study)
        if any(model.name in study.task.models.keys() - {CONSTANT_NAME} for model in study.chosen_models):
            study.task.check_scale(study.scale, items)
        self.study = study
        self.items = items
        self.kept = np.ones(len(items), bool)
        self.notes: list[str] = []
        while not (answered := self._bind_models()).all():
            self.kept[self.kept] = answered
            self.items = self.items[answered].reset_index(drop=True)
        self.notes = list(dict.fromkeys(self.notes))
        if not self.predictors:
            raise InputError(" ".join(["No model can be fitted.", *self.notes]))
        self.labels = {name: predictor.label for name, predictor in self.predictors.items()}
        self.simplest_first = sorted(self.predictors, key=lambda name: len(self.predictors[name].free))
        self.questions = study.task.same_question(self.items)
        """A number for each item, which repeats and mirror images share."""
        self.may_bend = enough_to_bend(self.questions)
        self._searches: dict[tuple[str, bool], Search] = {}

    def _bind_models(self) -> np.ndarray:
        """Make the predictors, and mark the items that the models which were asked for by name can all answer."""
        self.predictors: dict[str, Predictor] = {}
        asked = self.study.task.questions(self.items)
        answered = np.ones(len(self.items), bool)
        for model in self.study.chosen_models:
            is_named = model.name in (self.study.models or ())
            others = asked - set(model.questions) if model.questions else set()
            if others and others == asked and not is_named:
                continue  # a model of other questions, which nobody asked for
            try:
                if others:
                    raise InputError(f"it does not answer the {' or '.join(sorted(others))} question.")
                self.predictors[model.name] = build_predictor(self.study, self.items, model)
            except Unanswered as error:
                may_drop_items = model.has_gaps and error.items.mean() < 0.5
                if may_drop_items and is_named:
                    answered &= ~error.items
                    self.notes.append(f"{model.label} was asked for, but {error} All models are fitted to the others.")
                else:
                    advice = (
                        " To fit every model without those items, list it under `models`." if may_drop_items else ""
                    )
                    self.notes.append(f"The {model.name} model was left out: {error}{advice}")
            except InputError as error:
                self.notes.append(f"The {model.name} model was left out: {error}")
            else:
                self.predictors[model.name].check_rows()
        return answered

    def predictor(self, model: str) -> Predictor:
        """The predictor of a model that a user has named."""
        if model not in self.predictors:
            raise InputError(f"There is no model {model!r} here. {suggest(str(model), self.predictors)}")
        return self.predictors[model]

    def search(self, model: str, pull: bool = False) -> Search:
        """The least-squares search for a model, or for that model with a pull to the middle."""
        if (model, pull) not in self._searches:
            predictor = self.predictor(model)
            self._searches[model, pull] = Search(with_pull(predictor) if pull else predictor)
        return self._searches[model, pull]

    def undone_with_pull(self, model: str) -> list[str]:
        """The parameters that trade off once a pull is fitted, as shrinkage's own weight and the pull's do."""
        predictor = with_pull(self.predictor(model))
        values = predictor.values_at(np.linspace(0.4, 0.7, len(predictor.free))[None])
        is_open = unidentified(predictor, jacobian(predictor, values, predictor(values)))[0]
        return list(compress(predictor.names, is_open))
