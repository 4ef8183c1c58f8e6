import re

import numpy as np
import pandas as pd
import pytest
from test_network import CHAIN
from test_report import command

from analysis import (
    DATA,
    ROOT,
    Hypotheses,
    InputError,
    Model,
    Network,
    Parameter,
    Plan,
    fit,
    load_study,
    read_judgments,
    write_report,
)
from analysis.models.induction import COUNTS
from analysis.rivals.baselines import shrinkage
from workbench.reading.study import study_from

EXAMPLE, MINE = DATA / "examples/network.toml", DATA / "examples/my_models.py"


def test_the_manuals_example_runs_as_written(tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-models.md").read_text(encoding="utf-8"), re.DOTALL)
    assert blocks[0] in MINE.read_text()
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks), names := {})
    assert set(names["results"].comparison["model"]) == {"uncertainty", "all_or_none"}
    assert names["tallied"].best == "tally"
    assert CHAIN.predict("X2=0 | Y=1, X1=1", model=names["TALLY"], step=0.1).item() == pytest.approx(0.3)
    assert names["tables"].population["parameter"].tolist() == ["cases"]
    # At pull = .5, "all present" gains .25 beside half of the chain's 9/32, and Y=1, X1=1 beside half of 3/8.
    answer = CHAIN.predict("X2 | Y=1, X1=1", model=names["ALL_OR_NONE"], pull=0.5).item()
    assert answer == pytest.approx((9 / 64 + 0.25) / (3 / 16 + 0.25))

    queries = ["X2 | X1=1", "X1 | do(Y=1), X2=0", "X2 | do(X1=0)", "Y | X1=0, X2=1"]
    strengths = [{"X1 -> Y": first, "Y -> X2": second} for first in (2 / 3, 0) for second in (2 / 3, 0)]
    networks = [Network("X1 -> Y -> X2", 0.5, m, 0.25) for m in strengths]
    each_link = CHAIN.predict(queries, model=names["EACH_LINK"], p_link=[0.7, 1]).iloc[0]
    assert each_link.tolist() == pytest.approx(Hypotheses(networks, [49, 21, 21, 9]).predict(queries).tolist())
    m = {"X1 -> Y": 2 / 3, "Y -> X2": 2 / 3, "H -> X1": 0.4, "H -> Y": 0.4, "H -> X2": 0.4}
    wider = Network(", ".join(m), 0.5, m, {"X1": 0.5, "Y": 0.25, "X2": 0.25})
    hidden = CHAIN.predict(queries, model=names["HIDDEN_CAUSE"], strength=0.4)
    assert hidden.tolist() == pytest.approx(wider.predict(queries).tolist())
    free = load_study(EXAMPLE).changed(networks={"chain": {"graph": "X1 -> Y -> X2", "c": 0.5, "m": "free", "b": 0.25}})
    means = wider.predict([*CHAIN.queries(), *queries[1:3]]).mul(100).rename("mean").reset_index()
    found = fit(free, means, models=[names["HIDDEN_CAUSE"], names["EACH_LINK"]]).group.loc["hidden_cause"]
    assert found[["strength", "m"]].tolist() == pytest.approx([0.4, 2 / 3], abs=1e-4)

    signed = pd.DataFrame(
        [(8, 2, 2, 8, "generative", 30), (1, 9, 9, 1, "preventive", -40)], columns=[*COUNTS, "direction", "mean"]
    )
    two_way = fit(study_from({"scale": [-100, 100], "question": "strength"}), signed, models=[names["TWO_WAY"]])
    assert two_way.group.loc["two_way", ["gain", "rmse"]].tolist() == pytest.approx([0.5, 0], abs=1e-6)


def test_a_copy_of_a_built_in_model_is_its_equal(tmp_path):
    copy = Model("copy", "network", shrinkage, [Parameter("weight")], label="My <copy>")
    results = fit(EXAMPLE, models=["shrinkage", copy], resamples=20)
    for name, table in results.tables().items():
        if "model" in table and {"copy", "shrinkage"} <= set(table["model"]):
            theirs, ours = (table[table["model"] == model].select_dtypes("number") for model in ("copy", "shrinkage"))
            same = [column for column in theirs if name != "effects"]
            assert theirs[same].to_numpy() == pytest.approx(ours[same].to_numpy(), nan_ok=True), name
    assert results.comparison["verdict"].tolist() == ["best", "tied"]
    assert "My &lt;copy&gt;" in write_report(results, tmp_path).shown["comparison"].table


def test_the_command_and_planning_add_a_files_models(tmp_path):
    done = command("fit", EXAMPLE, "--models", MINE, "--resamples", 0, "--output", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(models := set(pd.read_csv(tmp_path / "out/comparison.csv")["model"])) == 7 and "all_or_none" in models
    plan = Plan(EXAMPLE, models=["uncertainty", MINE])
    assert plan.recover(20, 2).loc[("all_or_none", "all_or_none"), "best"] == 2


def test_five_parameters_are_fitted():
    def polynomial(joint, queries, **terms):
        x = np.divide(*queries.masses(joint)) - 0.5
        return np.clip(0.5 + sum(value * x**power for power, value in enumerate(terms.values())), 0, 1)

    model = Model("polynomial", "network", polynomial, [Parameter(f"k{power}", -20, 20) for power in range(5)])
    results = fit(DATA / "kolvoort_2022.toml", models=["normative", model])
    table = results.predictions
    line = np.linalg.lstsq(np.vander(table["normative"] - 0.5, 5), table["mean"])[1].item()
    assert results.group.loc["polynomial", "rmse"] == pytest.approx(np.sqrt(line / 81), abs=1e-6)


def first_row_only(joint, queries, weight):
    return shrinkage(joint, queries, weight[0, 0])


def test_a_sweep_refuses_a_model_that_ignores_its_rows():
    model = Model("mine", "network", first_row_only, [Parameter("weight")])
    with pytest.raises(InputError, match="ignores the rows"):
        CHAIN.predict("X2 | Y=1", model=model, weight=[0.2, 0.8])


@pytest.mark.parametrize(("low", "high", "middle"), [(1e-4, 1e-2, 1e-3), (2, 32, 8), (0, 0.011, 0.001), (0, 11, 1)])
def test_geometric_spacing_does_not_depend_on_the_unit(low, high, middle):
    assert Parameter("x", low, high, geometric=True).spread([0, 0.5, 1]) == pytest.approx([low, middle, high])


def with_a_hole(joint, queries, weight):
    return np.where((weight > 0.7) & (weight < 0.8), np.nan, shrinkage(joint, queries, weight))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: Model("mine", "network", shrinkage, [Parameter("b")]), "'b' would clash with the network's own b"),
        (lambda: Model("mine", "network", shrinkage, [Parameter("r")]), "'r' would clash with a column"),
        (lambda: Model("mean", "network", shrinkage), "cannot be named 'mean'"),
        (lambda: Model("normative", "network", shrinkage), "name of a built-in model"),
        (lambda: Model("mine", "table", shrinkage), "this is a network study"),
        (lambda: Model("mine", "networks", shrinkage), 'task "network" or "table"'),
        (lambda: Model("mine", "network", shrinkage, [Parameter("weight", 1, 0)]), "low below high"),
        (lambda: Model("mine", "network", shrinkage, [Parameter("weight", 0, 9)]), "outside 0 to 1"),
        (lambda: Model("mine", "network", with_a_hole, [Parameter("weight")]), "predicts NaN at weight = 0.7"),
        (lambda: Model("mine", "network", first_row_only, [Parameter("weight")]), "ignores the rows"),
        (lambda: Model("mine", "network", lambda joint, queries: joint), "by 27 items"),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(InputError, match=message):
        fit(EXAMPLE, models=[model()], resamples=0)


def test_one_file_may_serve_both_tasks_and_build_on_our_models(tmp_path):
    lines = ["from dataclasses import replace", "from workbench.tasks.table_models import CAUSAL_POWER"]
    (tmp_path / "mine.py").write_text(
        "\n".join([MINE.read_text(), *lines, "MINE = replace(CAUSAL_POWER, name='mine')"])
    )
    for study, names in ((EXAMPLE, ["normative", "all_or_none"]), (DATA / "meder_2009.toml", ["naive_bayes", "mine"])):
        chosen = load_study(study, [names[0], tmp_path / "mine.py"]).changed(title="Another").chosen_models
        assert [model.name for model in chosen] == names


def test_a_broken_file_names_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("x = 1\nModel()")
    with pytest.raises(InputError, match=r"mine\.py, line 2: NameError"):
        load_study(EXAMPLE, tmp_path / "mine.py")


def test_a_study_file_sets_the_parameters_of_any_model(tmp_path):
    (tmp_path / "own.toml").write_text(EXAMPLE.read_text() + "\n[parameters]\npull = 0.25")
    data = read_judgments(tmp_path / "own.toml", EXAMPLE.with_suffix(".csv"), MINE)
    assert fit(data, models=["all_or_none"]).group_fits[["pull", "free"]].to_numpy().tolist() == [[0.25, 0]]
    group = fit(load_study(DATA / "meder_2009.toml").changed(parameters={"prior_m0": 0})).group
    assert group.loc["two_structures", "rmse"] == pytest.approx(group.loc["causal_power", "rmse"])
