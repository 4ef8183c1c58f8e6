"""Write the example data files beside this script: 24 simulated participants each."""

from pathlib import Path

from analysis.fitting.planning import Plan

for name, model in (("network", "uncertainty"), ("tables", "three_structures")):
    study = Path(__file__).with_name(f"{name}.toml")
    ratings = Plan(study, seed=1).simulate(model, participants=24, noise=0.1)
    ratings.to_csv(study.with_suffix(".csv"), index=False, float_format="%g", lineterminator="\n")
