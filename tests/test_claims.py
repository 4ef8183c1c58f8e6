"""The papers' fit, and the committed ledger of their claims."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import DATA, InputError, Network, fit, marchant
from analysis.models.induction import with_factors
from analysis.output.folders import FIGURES
from workbench.tasks.anova import two_way_anova

MEANS = marchant.read_means()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chain": [0.5, 1, 0]}, r"chain = \[0.5, 1, 0\]: Query 'X1 \| Y=., X2=.' has an impossible .* Change a 0 to"),
        ({"chain": [0.5, 1]}, r"chain must be \[c, m, b\]"),
        ({"p_h": "high"}, 'p_h must be "fit", or a number'),
    ],
)
def test_values_that_cannot_be_used_are_named(options, message):
    with pytest.raises(InputError, match=message):
        marchant.Fit(MEANS, **options)


def test_a_null_base_rate_of_0_is_named():
    with pytest.raises(InputError, match="null_base_rate must be"):
        marchant.Fit(MEANS, 0)
    with pytest.raises(InputError, match="null_base_rate above 0"):
        Network("A -> B", 0.5, 0.5, 0.1).predict("B | A=1", p_h=0, null_base_rate=0)


def test_the_papers_fit_by_scipy_is_the_workbenchs():
    statistics, group = marchant.statistics(marchant.Fit(MEANS)), fit(DATA / "kolvoort_2022.toml").group
    bounds = pd.read_csv(FIGURES / "08_claims/marchant_reading_bounds.csv", index_col=0)[["value", "low", "high"]]
    ours = statistics[["Pr(H)", "RMSE, uncertainty", "r, uncertainty", "cross-validated RMSE"]]
    theirs = group.loc["uncertainty", ["p_h", "rmse", "r", "cv_structure_rmse"]]
    assert ours.tolist() == pytest.approx(theirs.tolist(), abs=1e-6)
    assert statistics["log10 Bayes factor"] == pytest.approx(group["delta_bic"].max() / 2 / 2.302585)
    # The range that came with the digitised data, from another program.
    assert bounds.loc["Pr(H)"].tolist() == pytest.approx([0.591, 0.556, 0.632], abs=5e-4)


def test_the_committed_ledger_sets_the_models_size_beside_peoples():
    ledger = pd.read_csv(FIGURES / "claims.csv", dtype=str)
    third = ledger[ledger["claim"].str.startswith("Exp. 3: diagnosis falls")].iloc[0]
    # People's is (5.31 - 4.25) / 7, from the paper's Table 4.
    assert (third["kind"], third["ours"][:5], third["people"][:5]) == ("model prediction", "0.015", "0.151")
    assert third["status"] == "direction only"
    assert ledger["claim"].is_unique


def test_the_floors_under_f_are_below_what_any_ratings_give():
    """Ratings are made to have Experiment 3's means and SEMs, with as little as possible owed to the person."""
    cells = with_factors(pd.read_csv(DATA / "meder_2009_means.csv")).query(
        "experiment == 3 and question == 'diagnostic'"
    )
    ledger = pd.read_csv(FIGURES / "claims.csv").set_index("claim")
    floor = float(ledger["ours"]["Exp. 3, diagnostic ratings by P(e+|c+)"].removeprefix("at least "))
    # Everyone's deviations follow the contrast itself, which puts nearly all of them into its error term.
    z = stats.zscore(np.arange(32.0), ddof=1)[:, None] * np.where(cells["P(e+|c+)"] > 0.5, 1, -1)
    ratings = cells["mean"].to_numpy() + z * cells["sem"].to_numpy() * np.sqrt(32)
    worst = two_way_anova(cells, ratings).set_index("term")["F"]["P(e+|c+)"]
    assert floor <= worst < 1.05 * floor


def test_the_ledger_is_as_its_notebook_and_the_readme_sum_it_up():
    ledger = pd.read_csv(FIGURES / "claims.csv").set_index("claim")
    assert "differs" not in set(ledger["status"]) and ledger["status"]["Pr(H)"] == "reproduced"
    meanings = ledger["rule"][ledger["status"] == "bounded"].str.split("; ").str[1].value_counts()
    assert meanings["significant whatever the raw data"] == 4 and meanings["its significance needs the raw data"] == 3
    assert ledger["published"][ledger["status"] == "needs raw data"].tolist() == ["40 of 43", "no effect", "no effect"]
    assert not ledger[["ours", "people"]].stack().astype(str).str.contains(";").any()


def test_a_given_pr_h_is_not_refitted_and_the_printed_m_is_not_called_untaught():
    given = marchant.Fit(MEANS, p_h=0.1, chain=[0.5, 0.67, 0.25])
    assert set(marchant.cross_validation(given)["p_h"]) == {0.1}
    assert given.settings == "chain = [0.5, 0.67, 0.25], what people were taught, rounded; p_h = 0.1, not fitted"
