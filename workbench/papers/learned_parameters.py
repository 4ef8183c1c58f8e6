"""Could slightly mislearned c, m and b give the uncertainty model people's asymmetric Markov violations?"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from analysis.models.network_models import UNCERTAINTY
from workbench import scores
from workbench.fitting.predictor import Predictor
from workbench.fitting.results import Results
from workbench.reading.judgments import Judgments
from workbench.tasks.declarations import FREE, SHARED
from workbench.tasks.effects import ASYMMETRY


def with_learned_parameters(data: Judgments, shared: Sequence[str]) -> Judgments:
    """The same answers with c, m and b free: one set for the `shared` networks, and one for each other."""
    return data.changed(
        networks={
            name: {"graph": section.graph, **dict.fromkeys("cmb", SHARED if name in shared else FREE)}
            for name, section in data.study.networks.items()
        }
    )


def asymmetry_near_taught(results: Results, structure: str, distances: Sequence[float]) -> pd.DataFrame:
    """The largest asymmetry on a grid of c, m and b within each distance of those taught, at the fitted Pr(H).

    Each row also gives the values that reach it, and their RMSE on that structure's means.
    """
    study, section = results.data.study, results.data.study.networks[structure]
    table = results.predictions[results.predictions["structure"] == structure]
    fixed = study.parameters | {"p_h": results.group.loc["uncertainty", "p_h"]}
    freed = with_learned_parameters(results.data, shared=()).study.changed(parameters=fixed)
    observed = study.task.effects(table, table["mean"].to_numpy()[None])[structure, ASYMMETRY].iloc[0]
    predictor = Predictor(freed, table, UNCERTAINTY)
    taught = np.array([np.mean(list(section.settings[kind].values())) for kind in "cmb"])
    rows = []
    for distance in distances:
        offsets = np.array(list(product(np.linspace(-distance, distance, 11), repeat=3)))
        values = np.clip(taught + offsets, predictor.low, predictor.high)
        predictions = predictor(values)
        sizes = freed.task.effects(table, predictions)[structure, ASYMMETRY].to_numpy()
        best = sizes.round(9).argmax()
        error = float(scores.rmse(table["mean"].to_numpy(), predictions[best]))
        rows.append([structure, distance, observed, sizes[best], *values[best], error])
    return pd.DataFrame(rows, columns=["structure", "distance", "observed", "largest", "c", "m", "b", "rmse"])
