"""The methods paragraph of a report."""

import platform
from importlib.metadata import version

from analysis import __version__
from analysis.fitting.predictor import INSET
from analysis.fitting.resampling import MAX_FOLDS
from analysis.fitting.results import Results
from analysis.fitting.scores import BIC_TIE, SIGMA_FLOOR
from analysis.reporting.style import readable


def _design(results: Results) -> str:
    study = results.data.study
    if not study.networks:
        prior = study.structure_prior
        chosen = (
            "equal weights" if prior is None else "fitted weights" if isinstance(prior, str) else f"weights {prior}"
        )
        return (
            "Structure induction (Meder, Mayrhofer & Waldmann, 2009) used uniform priors on all parameters, and a "
            f"prior over three structures with {chosen}."
        )

    def setting(kind: str, places: dict[str, float | str]) -> str:
        texts = {place: value if isinstance(value, str) else f"= {value:.3g}" for place, value in places.items()}
        if len(set(texts.values())) == 1:
            return f"{kind} {next(iter(texts.values()))}"
        return ", ".join(f"{kind}[{place}] {text}" for place, text in texts.items())

    networks = [
        f"{name} ({section.graph}; {', '.join(setting(*entry) for entry in section.settings.items() if entry[1])})"
        for name, section in study.networks.items()
    ]
    text = f"The noisy-OR networks were {'; '.join(networks)}."
    if not all(section.is_taught for section in study.networks.values()):
        text += f" Free values of c, m and b were kept {INSET:f} inside 0 and 1, so that no condition was impossible."
        text += " Conservatism is measured against the fitted normative model, whose weak links can absorb it."
    if study.parameters:
        text += f" The study set {', '.join(f'{name} = {value}' for name, value in study.parameters.items())}."
    return text


def headline(results: Results) -> str:
    """The outcome of one condition, in a sentence or two."""
    fits = results.group.sort_values("bic", kind="stable")
    tied = fits.index[fits["delta_bic"] <= BIC_TIE]
    text = f"Lowest BIC on the {len(results.predictions)} item means: {' tied with '.join(map(readable, tied))}"
    text += f" (RMSE = {fits['rmse'].iloc[0]:.3f})"
    if len(tied) < len(fits):
        text += f", {fits['delta_bic'].iloc[len(tied)]:.1f} below {readable(fits.index[len(tied)])}"
    for column, words in (("at_bound", "at a bound"), ("unidentified", "not identified")):
        if flagged := [f"{names} ({readable(model)})" for model, names in results.group[column].items() if names]:
            text += f". Group estimates {words}: {'; '.join(flagged)}"
    if len(results.best_models):
        counts = results.best_models[results.best_models["participants"] > 0].to_numpy()
        text += ". Lowest BIC by participant: " + ", ".join(
            f"{' tied with '.join(map(readable, best.split(' = ')))} {count:,}" for best, count in counts
        )
    return text + "."


def summary(results: Results) -> str:
    """A line for each condition's outcome, and for each note."""
    outcomes = [(f"Condition {name}: " if name else "") + headline(part) for name, part in results.parts.items()]
    return "\n".join([*outcomes, *results.notes])


def methods(results: Results) -> str:
    data = results.data
    low, high = data.study.scale
    sentences = [f"The data are {data.source}. Ratings from {low:g} to {high:g} were mapped linearly onto 0-1."]
    fitted = "the item means"
    if data.has_participants:
        people = data.table["participant"].nunique()
        sentences.append(f"The analysis used {people:,} participant(s), with each one's repeated answers averaged.")
        fitted += " and to each participant"
    sentences += [
        _design(results),
        f"Each model was fitted to {fitted} by least squares, from several starts chosen on a grid.",
        f"BIC assumes independent normal errors with one fitted SD (at least {SIGMA_FLOOR}), which counts as a "
        "parameter; n is the number of means fitted.",
        f"Cross-validation held out one item at a time (in at most {MAX_FOLDS} folds).",
    ]
    if len(results.intervals):
        sentences.append(
            f"Intervals are 95% percentile intervals from {results.resamples:,} resamples of participants "
            f"(seed {results.seed})."
        )
    sentences += summary(results).splitlines()
    libraries = ["numpy", "scipy", "pandas"] + ["statsmodels"] * (len(results.anova) > 0)
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    sentences.append(
        f"Software: bayesian-causal-reasoning {__version__}, Python {platform.python_version()}, {versions}."
    )
    return " ".join(sentences)
