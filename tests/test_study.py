import pytest
from conftest import CHAIN

from analysis import DATA, InputError, load_study


def load(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8-sig")
    return load_study(tmp_path / "study.toml")


def test_numbers_fractions_and_free(tmp_path):
    graph = '[networks.a]\ngraph = "A -> C <- B"\nc = "Free"\nm = {"A -> C" = "2/3", "C <- B" = 1}\nb = 0'
    settings = load(tmp_path, f"scale = [0, 1]\n{graph}").networks["a"].settings
    assert settings == {"c": {"A": "free", "B": "free"}, "m": {"A -> C": 2 / 3, "B -> C": 1}, "b": {"C": 0}}


def test_a_scale_alone_is_a_2x2_study(tmp_path):
    assert load(tmp_path, "scale = [0, 7]").task.name == "table"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHAIN, "scale: give the lowest and highest"),
        ("scale = [7, 0]", r"scale must be \[low, high\]"),
        ("scael = [0, 7]", "unknown key 'scael'. Did you mean 'scale'"),
        (CHAIN + "scale = [0, 7]", "belongs at the top"),
        ("scale = [0, 7]\n" + CHAIN.replace("b = 0.25", ""), "networks.chain: .* needs b"),
        ("scale = [0, 7]\n" + CHAIN.replace("0.25", "25"), "b must lie between 0 and 1, not 25"),
        ("scale = [0, 7]\n" + CHAIN.replace('"2/3"', "2/3"), "line 5.*quotes"),
        ("scale = [0, 7]\n" + CHAIN.replace('"2/3"', '"2/0"'), "m must be a number"),
        ('scale = [0, 7]\nmodels = ["uncertanty"]\n' + CHAIN, "Did you mean 'uncertainty'"),
        ('scale = [0, 7]\n[columns]\nratings = "y"', "Did you mean 'rating'"),
        ("scale = [0, 7]\n[parameters]\np_h = 2\n" + CHAIN, "p_h must lie"),
        ('scale = [0, 7]\n[items]\nQ1 = "Z | Y=1"\n' + CHAIN, "items.Q1: .*unknown variable 'Z'"),
        ("scale = [0, 7]\nstructure_prior = [0.5, 0.6, 0]", "sum to 1"),
        ('scale = [0, 7]\ndirection = "preventative"', "Did you mean 'preventive'"),
        ("scale = [0, 7]\nprior_c = [0, 1]", "prior_c must lie"),
        ('scale = [0, 7]\ndirection = "preventive"\n' + CHAIN, "direction belongs to 2x2"),
        ("scale = [0, 7]\n[keep]\nrt = { atleast = 3 }", "Did you mean 'at_least'"),
        ('scale = [0, 7]\nmodels = ["mine.py"]', "unknown model 'mine.py'"),
        ('scale = [0, 7]\nfiles = ["C:\\Users\\me.csv"]', "backslash"),
        ('scale = [0, 7]\ncondition = "domain"', r"condition belongs under \[columns\]"),
        ('scale = [0, 7]\n[columns]\nrating = "y"\naverage_repeats = true', "average_repeats belongs at the top"),
        ('scale = [0, 7]\n[columns]\ntitle = "Mine"', "title belongs at the top"),
        ("scale = [0, 7]\n" + CHAIN + "p_h = 0.5", r"p_h belongs under \[parameters\]"),
        ("scale = [0, 7]\nm = 0.5", r"m belongs under \[networks.NAME\]"),
        ("scale = [0, 7]\n" + CHAIN + '[items]\nQ1 = "Y"\ntitle = "Mine"', "title belongs at the top"),
        ("scale = [0, 7]\n" + CHAIN + '[items]\nQ1 = "Y"\nconfirm_scale = true', "confirm_scale belongs at the top"),
        ("scale = [0, 7]\n" + CHAIN.replace(".chain", ""), "needs a name after a dot"),
        ('scale = [0, 7]\n[keep]\ntrial.type = "test"', '"trial.type" = '),
        ("scale = [0, 7]\n" + CHAIN.replace("0.5", ".5"), r"line 4 `c = \.5` .* a digit before its point, as in 0.5.$"),
        ("scale = [0, 7]\naverage_repeats = True", "in small letters.$"),
        ("scale\u00a0= [0, 7]", "no-break"),
        ("scale = [0, 7]\ntitle = “Mine”", "straight quotes"),
        ("scale = [0, 7]\ntitle = Mine", "Text needs quotes"),
        ('scale = [0, 7]\n[keep]\ntrial type = "a"', "A name with spaces"),
        ("scale = [0, 7]\nscale = [0, 7]", "given twice"),
        ('scale = [0, 7]\ndirection = "negative"', "direction 'negative'. A cause that produces"),
        ("scale = [0, 7]\nformat = 2", "reads format 1"),
        ('scale = [0, 7]\nencoding = "klingon"', "not an encoding"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"study.toml.*{message}"):
        load(tmp_path, text)


def test_a_data_file_is_no_study_file():
    with pytest.raises(InputError, match=r"network\.csv is a data file"):
        load_study(DATA / "examples/network.csv")


def test_a_key_that_strays_under_keep_is_told_where_it_goes(read):
    with pytest.raises(InputError, match="average_repeats belongs at the top"):
        read("participant,query,rating\na,Y,60", '[keep]\nquery = "Y"\naverage_repeats = true')


NETWORK_LINES = 'graph = "A -> B"\nc = 0.5\nm = 0.5\nb = 0.1\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'scale = [0, 1]\n[parameters]\nprior_m0 = "free"\n[networks.a]\n{NETWORK_LINES}', "other kind.* are p_h, "),
        ("scale = [0, 1]\n[parameters]\np_h = 0.5", "other kind of study, of networks.* are prior_m0, "),
        (f"scale = [0, 1]\n[networks.common cause]\n{NETWORK_LINES}", r'\[networks."common cause"\]'),
        ("scale = 0-100", r"scale = \[0, 100\]"),
        (f"scale = [0, 1]\n{NETWORK_LINES}", r"Add a line such as \[networks.fork\]"),
        (f'scale = [0, 1]\n[columns]\nrating = "y"\n{NETWORK_LINES}', r"Add a line such as \[networks.fork\]"),
    ],
)
def test_a_slip_gets_its_fix(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "study.toml")


def test_a_wrong_name_among_the_given_models_is_not_blamed_on_the_file(tmp_path):
    (tmp_path / "study.toml").write_text("scale = [0, 1]")
    with pytest.raises(InputError, match=r"^In the `models` that you gave: unknown model 'naive'"):
        load_study(tmp_path / "study.toml", ["naive"])
