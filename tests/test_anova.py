import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

from analysis import DATA, fit, meder
from analysis.models.induction import FACTORS, with_factors

MEANS = pd.read_csv(DATA / "meder_2009_means.csv")


def simulated(experiment, people):
    cells = with_factors(MEANS.query("experiment == @experiment and question == 'diagnostic'"))
    rows = cells.rename(columns=dict(zip(FACTORS, "ab", strict=True))).merge(
        pd.DataFrame({"participant": range(people)}), how="cross"
    )
    return rows.assign(rating=np.random.default_rng(0).normal(rows.pop("mean"), 1.5) + rows["participant"] % 3 + 40)


def test_within_subjects_matches_anova_rm(read):
    rows = simulated(1, 12).iloc[1:]
    expected = AnovaRM(rows.query("participant > 0"), "rating", "participant", ["a", "b"]).fit().anova_table
    ours = fit(read(rows.to_csv(), networks=""), resamples=0).anova
    assert ours[["F", "df1", "df2", "p"]].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-6)
    assert ours.loc[0, ["design", "participants", "incomplete"]].tolist() == ["within subjects", 11, 1]


def test_unbalanced_between_subjects_matches_type_three_sums(read):
    rows = simulated(2, 10).iloc[3:].assign(participant=range(37))
    expected = anova_lm(ols("rating ~ C(a, Sum) * C(b, Sum)", rows).fit(), typ=3).iloc[1:4]
    ours = fit(read(rows.to_csv(), networks=""), resamples=0).anova
    assert ours[["F", "p"]].to_numpy() == pytest.approx(expected[["F", "PR(>F)"]].to_numpy(), rel=1e-6)
    assert ours["df2"].tolist() == [33] * 3


def test_a_mixed_design_gets_a_note_and_no_test(read):
    rows = simulated(2, 6)
    results = fit(read(rows.assign(participant=rows["participant"] + rows["a"]).to_csv(), networks=""), resamples=0)
    assert results.anova.empty and "neither within nor between" in results.notes[0]


def test_experiment_2_follows_from_table_4():
    tests = meder.experiment2_tests(with_factors(MEANS)).set_index(["question", "term"])
    published = {
        ("predictive", "P(e+|c+)"): 53.45,
        ("diagnostic", "P(c+|e+)"): 12.18,
        ("diagnostic", "P(e+|c+) at P(c+|e+) = 0.8"): 1.89,
    }
    for key, value in published.items():
        assert tests.loc[key, "low"] < value < tests.loc[key, "high"] < 1.06 * value
    assert tests.loc[("diagnostic", "interaction"), ["value", "p"]].tolist() == pytest.approx([1.6, 0.21], abs=0.005)
