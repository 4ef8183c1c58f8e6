"""Write the example data files beside this script: 24 simulated participants each."""

from pathlib import Path

import numpy as np
import pandas as pd

from analysis import Plan

EXAMPLES = {"network": "uncertainty", "tables": "three_structures"}
PEOPLE = 24


def simulated(name: str) -> pd.DataFrame:
    """Each person has their own parameters, and answers with normal noise that the scale's ends cut off."""
    plan, rng = Plan(Path(__file__).with_name(f"{name}.toml")), np.random.default_rng(1)
    predictor = plan.design.predictors[EXAMPLES[name]]
    predictions = predictor(predictor.values_at(rng.uniform(0.15, 0.85, (PEOPLE, len(predictor.free)))))
    people = pd.DataFrame({"participant": [f"simulated-{number:02}" for number in range(1, PEOPLE + 1)]})
    table = people.merge(plan.items.drop(columns="direction", errors="ignore"), how="cross")
    return table.assign(rating=(plan.study.scale[1] * rng.normal(predictions, 0.1).clip(0, 1).ravel()).round())


if __name__ == "__main__":
    for name in EXAMPLES:
        simulated(name).to_csv(
            Path(__file__).with_name(f"{name}.csv"), index=False, float_format="%g", lineterminator="\n"
        )
