"""What counts as the same output on another machine, and what as a change."""

import base64
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from analysis.output.plotting import styled
from workbench.rebuild.sameness import is_current


def same(folder, name, committed, fresh, from_search=False):
    (folder / name).write_bytes(committed)
    return is_current(folder / name, fresh, from_search)


def notebook(output, *tags):
    return json.dumps({"cells": [{"metadata": {"tags": tags}, "outputs": [output]}]}).encode()


@styled
def picture(marker="o", x=0.5):
    figure = Figure((2, 2))
    figure.subplots().plot(x, 0.5, marker, markersize=3)[0].axes.set(xlim=(0, 1))
    figure.savefig(png := io.BytesIO(), dpi=150)
    return png.getvalue()


def shaded(png, by=4):
    pixels = np.array(Image.open(io.BytesIO(png)))
    pixels[:20, :10, :3] -= by
    Image.fromarray(pixels).save(other := io.BytesIO(), "png")
    return other.getvalue()


@pytest.mark.parametrize(
    ("committed", "fresh"),
    [("60.41", "60.42"), ("11.74", "11.73"), ("1", "0.999"), ("−0.001", "0.000"), ("1.25e-11", "1.26e-11")],
)
def test_a_number_from_a_search_may_differ_in_its_last_place(tmp_path, committed, fresh):
    assert same(tmp_path, "a.csv", f"rmse,{committed}\r\n".encode(), f"rmse,{fresh}\n".encode(), True)
    assert same(tmp_path, "a.ipynb", notebook(committed, "search"), notebook(fresh, "search"))


@pytest.mark.parametrize("name", ["a.csv", "a.md", "a.tex", "a.ipynb"])
@pytest.mark.parametrize(("committed", "fresh"), [("5.67", "5.68"), ("0.049", "0.050"), ("0.05055", "0.05056")])
def test_any_other_number_must_be_the_same(tmp_path, name, committed, fresh):
    assert not same(tmp_path, name, notebook(committed), notebook(fresh))


@pytest.mark.parametrize(("committed", "fresh"), [("0.591201", "0.5912"), ("27.55548", "27.55549")])
def test_a_full_precision_file_may_differ_in_its_last_place(tmp_path, committed, fresh):
    assert same(tmp_path, "a.csv", committed.encode(), fresh.encode())
    assert not same(tmp_path, "a.md", committed.encode(), fresh.encode())


@pytest.mark.parametrize(
    ("committed", "fresh"),
    [
        ("0.05210", "0.05050"),
        ("60.41", "60.43"),
        ("0.6", "0.5"),
        ("0.51", "0.5"),
        ("0.59", "0.60"),
        ("3", "4"),
        ("1000", "1001"),
        ("0.016", "-0.016"),
        ("tied", "worse"),
        ("0.5", ""),
        ("0.5", "0.5,0.5"),
    ],
)
def test_a_changed_number_or_word_is_caught(tmp_path, committed, fresh):
    assert not same(tmp_path, "a.csv", f"rmse,{committed}".encode(), f"rmse,{fresh}".encode(), True)


@given(st.integers(0, 10**6), st.integers(-3, 3))
def test_four_decimals_may_be_one_step_apart_and_no_more(tmp_path_factory, steps, apart):
    texts = [f"r = {value / 10**4:.4f}.".encode() for value in (steps, steps + apart)]
    assert same(tmp_path_factory.mktemp("text"), "a.md", *texts, True) == (abs(apart) <= 1)


@pytest.mark.parametrize("name", ["a.png", "a.ipynb"])
def test_pictures_are_compared_by_pixels_inside_notebooks_too(tmp_path, name):
    def saved(png):
        return png if name == "a.png" else notebook(base64.b64encode(png).decode())

    committed = saved(picture())
    assert same(tmp_path, name, committed, saved(shaded(picture())))
    assert not same(tmp_path, name, committed, saved(shaded(picture(), 20)))
    assert not same(tmp_path, name, committed, saved(picture("s")))
    assert not same(tmp_path, name, committed, saved(picture(x=0.51)))
    assert not same(tmp_path, name, committed[:200], committed)
