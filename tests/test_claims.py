import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import InputError, fit
from workbench.fitting.planning import Plan
from workbench.locations import DATA, FIGURES
from workbench.papers import marchant
from workbench.papers.ledger import Ledger
from workbench.papers.marchant_claims import marchant_claims
from workbench.papers.reading_bounds import reading_bounds


def test_a_status_follows_from_its_rule():
    ledger = Ledger("paper")
    ledger.number("rounds to it", ".59", 0.594)
    ledger.number("only within the bounds", ".59", 0.61, (0.58, 0.63))
    ledger.number("outside both", ".59", 0.61, (0.6, 0.63))
    ledger.effect("no effect is no rise", "rises", 0.0, people=0.2)
    ledger.effect("every step must rise", "rises", [0.2, -0.1])
    ledger.no_effect("too far", "equal", -0.06)
    assert ledger.table()["status"].tolist() == ["reproduced", "consistent", *["differs"] * 4]


def test_raw_data_fill_in_the_ledger(tmp_path):
    study = (
        (DATA / "kolvoort_2022.toml").read_text().replace('"digitised"', '"simulated"').replace("[0, 1]", "[0, 100]")
    )
    (tmp_path / "raw.toml").write_text(study)
    rows = Plan(tmp_path / "raw.toml").simulate("uncertainty", 7, 0.1)
    rows.to_csv(tmp_path / "raw.csv")
    data = marchant.kolvoort_data(str(tmp_path / "raw.toml"), str(tmp_path / "raw.csv"))
    results = fit(data, resamples=0)
    claims = marchant_claims(results, reading_bounds(data)).set_index("claim")
    assert "needs raw data" not in set(claims["status"])
    assert claims.loc["Participants", ["ours", "status"]].tolist() == ["7", "differs"]
    pooled = rows.query("structure == 'common_effect' and query in ['X1 | Y=1', 'X2 | Y=1']")
    people = pooled.groupby("participant")["rating"].mean() / 100
    bar = marchant.figure3(results).numbers.query("panel == 'D' and other == 'unknown'")
    assert bar[["mean", "sem"]].iloc[0].tolist() == pytest.approx([people.mean(), people.sem()])


def test_raw_data_need_a_declared_scale():
    with pytest.raises(InputError, match="needs raw_study"):
        marchant.kolvoort_data(raw_data="raw.csv")


@given(st.floats(-0.1, 0.1))
def test_no_value_passes_as_both_none_and_an_effect(size):
    ledger = Ledger("paper")
    ledger.effect("drops", "drops", size)
    ledger.no_effect("none", "none", size)
    assert ledger.table()["status"].eq("reproduced").sum() < 2


def test_the_committed_ledger_sets_the_models_size_beside_peoples():
    claims = pd.read_csv(FIGURES / "claims.csv", dtype=str)
    third = claims[claims["claim"].str.startswith("Exp. 3: diagnosis falls")].iloc[0]
    # People's is (5.31 - 4.25) / 7, from the paper's Table 4.
    assert (third["kind"], third["ours"][:5], third["people"][:5]) == ("model prediction", "0.015", "0.151")
    assert claims["claim"].is_unique
    assert claims[claims["claim"].str.startswith("Slightly")]["status"].item() == "not checkable"


def test_another_null_model_does_not_change_the_ledger():
    data = marchant.kolvoort_data(null_base_rate=0.3)
    results = fit(data)
    assert results.group.loc["uncertainty", "null_base_rate"] == 0.3
    claims = marchant_claims(results, reading_bounds(data)).set_index("claim")
    assert claims.loc["Pr(H)", "ours"] == "0.591" and "differs" not in set(claims["status"])
