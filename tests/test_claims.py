import pytest

from analysis import InputError, fit
from analysis.fitting.planning import Plan
from analysis.fitting.reading_bounds import reading_bounds
from analysis.locations import DATA
from analysis.reporting import marchant
from analysis.reporting.claims import Ledger
from analysis.reporting.marchant_claims import marchant_claims


def test_a_status_follows_from_its_rule():
    ledger = Ledger("paper")
    ledger.number("rounds to it", ".59", 0.594)
    ledger.number("only within the bounds", ".59", 0.61, (0.58, 0.63))
    ledger.number("outside both", ".59", 0.61, (0.6, 0.63))
    ledger.above("no effect is no rise", "rises", 0.0)
    ledger.close("too far", "equal", -0.06)
    ledger.p_value("not significant", "< .05", 0.06)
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
