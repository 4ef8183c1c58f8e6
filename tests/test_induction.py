from itertools import product
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import InputError, structure_induction

REFERENCE = pd.read_csv(Path(__file__).parent / "reference/structure_induction.csv")
counts = st.one_of(st.integers(0, 6), st.integers(0, 500), st.integers(0, 250_000))
tables = st.tuples(counts, counts, counts, counts)
shapes = st.tuples(*[st.one_of(st.sampled_from([0.5, 1, 100]), st.floats(0.5, 100))] * 2)


def assert_matches_beta_mixture(table, **priors):
    expected = oracles.link_and_background(table, **priors)
    ours = structure_induction(table, (0, 1, 0), **priors).iloc[0]
    assert ours[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6, rel=0)


def test_matches_the_reference_on_the_papers_conditions():
    columns = REFERENCE.columns[4:]
    assert structure_induction(REFERENCE)[columns].to_numpy() == pytest.approx(REFERENCE[columns].to_numpy(), abs=1e-9)


def test_support_matches_griffiths_and_tenenbaum():
    support = structure_induction([(36, 4, 8, 32), (22, 18, 4, 36)])["support"]
    assert support.tolist() == pytest.approx([20.27, 8.31], abs=0.03)


def test_one_case_by_hand():
    assert structure_induction([1, 0, 0, 0]).iloc[0, :3].tolist() == pytest.approx([2 / 7, 3 / 7, 2 / 7])


@pytest.mark.parametrize(
    "table", [*product([0, 3, 250_000], repeat=4), (1738, 0, 296839, 103284), (649, 0, 66082, 695), (0, 10**6, 0, 0)]
)
def test_extreme_tables(table):
    assert_matches_beta_mixture(table)


def test_the_largest_table():
    assert_matches_beta_mixture((2_000_000, 3_000_000, 1_999_000, 3_001_000))


@given(tables)
def test_any_table(table):
    assert_matches_beta_mixture(table)


@given(tables, shapes, shapes, shapes)
def test_any_supported_beta_priors(table, prior_bc, prior_c, prior_a):
    assert_matches_beta_mixture(table, prior_bc=prior_bc, prior_c=prior_c, prior_a=prior_a)


def test_beta_priors_reach_m0_and_m2_as_sampling_says():
    rng, priors = np.random.default_rng(0), {"prior_bc": (2, 3), "prior_c": (4, 1.5), "prior_a": (0.7, 2)}
    _, strength, background = (rng.beta(*shape, 400_000) for shape in priors.values())
    structures = [(background, background), (1 - (1 - strength) * (1 - background), background), (strength, 0)]
    evidence = np.array([np.mean(p**3 * (1 - p) ** 2 * (1 - q) ** 2) for p, q in structures]) * [0.5, 0.3, 0.2]
    ours = structure_induction([3, 2, 0, 2], (0.5, 0.3, 0.2), **priors)
    assert ours.iloc[0, :3].tolist() == pytest.approx(evidence / evidence.sum(), abs=3e-3)


def test_a_table_does_not_depend_on_its_batch():
    many = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (2100, 4)), columns=["n11", "n10", "n01", "n00"])
    many.index += 100
    some = many.iloc[::300]
    pd.testing.assert_frame_equal(structure_induction(many).loc[some.index], structure_induction(some), atol=1e-12)


def test_only_a_naive_zero_over_zero_is_nan():
    row = structure_induction([0, 0, 0, 0]).iloc[0]
    assert row.index[row.isna()].tolist() == ["naive_diagnostic", "naive_predictive"]
    assert structure_induction(REFERENCE.iloc[:0]).shape == (0, 12)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([1, -2, 3, 4], {}, "n10 is -2"),
        ([1, 2, 3.5, 4], {}, "n01 is 3.5"),
        ([1, 2, 3, np.nan], {}, "n00 is nan"),
        ({"n11": [1], "n10": ["two"], "n01": [3], "n00": [4]}, {}, "n10 is two"),
        ({"n11": [1]}, {}, "check n10, n01, n00"),
        ([1, 2, 3], {}, "rows of n11"),
        ([10**7, 1, 0, 0], {}, "limit of 10,000,000"),
        ([1, 2, 3, 4], {"structure_prior": (0, 0, 1)}, "impossible under M2"),
        ([1, 2, 3, 4], {"structure_prior": (0.5, 0.5, 0.5)}, "sum to 1"),
        ([1, 2, 3, 4], {"prior_c": (0.1, 1)}, "prior_c must lie between 0.5 and 100"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(InputError, match=message):
        structure_induction(table, **options)


def test_one_link_matches_the_reference():
    expected = pd.read_csv(Path(__file__).parent / "reference/one_link.csv")
    power = structure_induction(expected, (0, 1, 0))
    ours = np.column_stack([structure_induction(expected, (0.5, 0.5, 0))["p_link"], power[["strength", "predictive"]]])
    assert ours == pytest.approx(expected[["p_link", "w_c", "predictive"]].to_numpy(), abs=1e-9, rel=0)


@given(tables, shapes, shapes)
def test_prevention_is_generation_with_the_effect_swapped(table, prior_c, prior_a):
    n11, n10, n01, n00 = table
    for c, a in ((prior_c, prior_a), ((1, 1), (1, 1))):
        expected = oracles.link_and_background((n10, n11, n00, n01), prior_c=c, prior_a=a[::-1])
        ours = structure_induction(table, (0, 1, 0), direction="preventive", prior_c=c, prior_a=a).iloc[0]
        assert [ours["support"], ours["strength"], 1 - ours["predictive"]] == pytest.approx(
            [expected["support"], expected["strength"], expected["predictive"]], abs=1e-6, rel=0
        )


def test_a_preventive_diagnosis_matches_a_plain_grid_and_m2_gives_way():
    nodes, weights = np.polynomial.legendre.leggauss(80)
    base, strength, background = np.meshgrid(*[(nodes + 1) / 2] * 3, indexing="ij")
    effect = background * (1 - strength)
    mass = np.einsum("i,j,k->ijk", *[weights] * 3) * base**9 * (1 - base) ** 8
    mass *= effect**2 * (1 - effect) ** 7 * background**6 * (1 - background) ** 2
    expected = np.average(base * effect / (base * effect + (1 - base) * background), weights=mass)
    assert structure_induction([2, 7, 6, 2], (0, 1, 0), direction="preventive")["diagnostic"][0] == pytest.approx(
        expected
    )
    three, two = (structure_induction([0, 8, 0, 8], p, direction="preventive") for p in ((1 / 3,) * 3, (0.5, 0.5, 0)))
    pd.testing.assert_frame_equal(three, two)
