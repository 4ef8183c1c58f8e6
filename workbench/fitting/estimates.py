"""Tables of parameter estimates, with blanks where the data cannot give one."""

import numpy as np
import pandas as pd

from analysis.models.interface import Array
from workbench.fitting.predictor import Predictor

NEAR_END = 0.03
"""An estimate within this share of its range from an end is taken to sit there."""
NO_EFFECT = 0.001


def _ends(predictor: Predictor, values: Array) -> dict[str, float]:
    """The parameters that sit at an end of their range, and that end."""
    ends = {}
    for parameter, value in zip(predictor.free, values, strict=True):
        if value <= parameter.spread(NEAR_END):
            ends[parameter.name] = parameter.low
        elif value >= parameter.spread(1 - NEAR_END):
            ends[parameter.name] = parameter.high
    return ends


def moot_parameters(predictor: Predictor, values: Array) -> dict[str, str]:
    """The parameters that mean nothing at these values because another sits on a bound, each with that reason."""
    ends = _ends(predictor, values)
    if predictor.links and all(ends.get(name) == 0 for name in predictor.links):
        # A model's own parameters say how people reason with links, and here there are none.
        return {parameter.name: f"{predictor.links[0]} is near 0" for parameter in predictor.own}
    moot: dict[str, str] = {}
    count = len(values)
    for name, end in ends.items():
        # Hold this one at its end, and move each of the others from low to high.
        at_end = np.where(np.equal(predictor.names, name), end, values).clip(predictor.low, predictor.high)
        low, high = predictor.values_at(np.repeat([[0.1], [0.9]], count, axis=1))
        is_moved = np.eye(count, dtype=bool)
        changes = predictor(np.where(is_moved, high, at_end)) - predictor(np.where(is_moved, low, at_end))
        is_idle = (np.abs(changes).max(axis=1) < NO_EFFECT) & predictor.affects.any(axis=1)
        moot |= dict.fromkeys(np.array(predictor.names)[is_idle].tolist(), f"{name} is near {end:g}")
    return moot


def with_interval(predictor: Predictor, name: str, estimate: Array, margin: Array) -> pd.DataFrame:
    """By parameter, an estimate and an interval that stays in range. A parameter that moves no prediction has none."""
    estimate = np.where(predictor.affects.any(axis=1), estimate, np.nan)
    columns = {name: estimate, "low": estimate - margin, "high": estimate + margin}
    table = {column: np.clip(values, predictor.low, predictor.high) for column, values in columns.items()}
    return pd.DataFrame(table, pd.Index(predictor.names, str, name="parameter"))


def both_readings(
    predictor: Predictor, as_rated: pd.DataFrame, second: pd.DataFrame, *also: pd.DataFrame
) -> pd.DataFrame:
    """Two tables `with_interval` side by side, and the range that spans both, and any that are given `also`.

    If the second reading cannot estimate a parameter, any value holds there.
    """
    name = as_rated.columns[0]
    table = as_rated.join(second.add_suffix("_pulled"))
    ends = pd.concat([each[[name, "low", "high"]] for each in (as_rated, second, *also)], axis=1).loc[table.index]
    is_open = table[f"{name}_pulled"].isna()
    table["range_low"] = np.where(is_open, [parameter.low for parameter in predictor.free], ends.min(axis=1))
    table["range_high"] = np.where(is_open, [parameter.high for parameter in predictor.free], ends.max(axis=1))
    moot = moot_parameters(predictor, table[name].fillna(pd.Series(predictor.middle[0], table.index)).to_numpy())
    table.loc[table[name].isna() | table.index.isin(moot)] = np.nan
    return table.assign(moot_because=[moot.get(parameter, "") for parameter in table.index])
