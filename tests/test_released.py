"""Study files of format 1, and the numbers that release 0.1.0 gave for them."""

from pathlib import Path

import pandas as pd
import pytest

from analysis import DATA, fit

RELEASED = pd.read_csv(Path(__file__).parent / "reference/release_0.1.0.csv")


@pytest.mark.parametrize("study", RELEASED["study"].unique())
def test_group_fits_are_as_released(study):
    expected = RELEASED[RELEASED["study"] == study].drop(columns="study").dropna(axis=1, how="all")
    expected = expected.drop(columns="cv_rmse").reset_index(drop=True)
    ours = fit(DATA / study).group_fits.query("model != 'constant'").reset_index(drop=True)[expected.columns]
    quality = ["rmse", "r", "bic"]
    pd.testing.assert_frame_equal(ours[quality], expected[quality], atol=1e-6, rtol=0)
    # The Bayesian mutation sampler's two parameters trade off, so the error settles only their first four digits.
    pd.testing.assert_frame_equal(ours, expected, check_dtype=False, atol=2e-5, rtol=1e-4)
