"""A plan's answers in sentences, from plain values."""

from workbench.planning.power import Power
from workbench.planning.simulator import Simulator
from workbench.report.words import parameter_words

KEEP = "Keep the present design: the search found none that needs fewer people."


def sample_sizes(simulator: Simulator, wanted: float, needs: dict[tuple[str, str], Power], is_searched: bool) -> str:
    """How many people it takes to rule out each rival, by (true model, rival)."""
    labels, total = simulator.design.labels, len(simulator.design.items)
    share = f"{simulator.items_each} of the" if simulator.items_each < total else "all"
    next_step = "Unless it contains the true model, plan.improved() may find a design that rules it out."
    if is_searched:
        next_step = "Either it contains the true model, or the search found no teachable design that rules it out."
    paragraphs = [
        f"For {wanted:.0%} power, with each participant rating {share} {total} questions, and noise with an SD of "
        f"{simulator.noise:g}:"
    ]
    for (true, rival), needed in needs.items():
        size = f"If people follow {labels[true]}, you need {needed} participants to call {labels[rival]} worse."
        paragraphs.append(" ".join(filter(None, [size, needed.remark, "" if needed.people else next_step])))
    return "\n\n".join(paragraphs)


def change(parameter: str, size: float, within: bool, wanted: float, as_rated: Power, in_both: Power) -> str:
    """The same, for finding a difference between two conditions."""
    who = "participants, each in both conditions," if within else "participants a condition"
    return (
        f"You need {as_rated} {who} for {wanted:.0%} power to find a change of {size:g} in "
        f"{parameter_words(parameter)}. To also rule out a difference in how people use the scale takes "
        f"{in_both}. {in_both.remark}"
    ).strip()


def about_people(simulator: Simulator, models: list[str], scatter: float) -> list[str]:
    """What is assumed about people. `scatter` is the SD of real ratings of one item, or 0."""
    sentences = []
    for model in models:
        values = simulator.typical(model) | simulator.design.predictors[model].fixed
        if values:
            stated = ", ".join(f"{name} = {value:.3g}" for name, value in values.items())
            sentences.append(f"Under {simulator.design.labels[model]}, the typical person has {stated}.")
    if any(map(simulator.typical, models)):
        sentences.append(f"People's free parameters differ with an SD of {simulator.spread:g} of each range.")
    sentences.append(
        f"Answers have noise with an SD of {simulator.noise:g}, and {simulator.lapses:.0%} lapse to the midpoint."
    )
    if scatter > 1.5 * simulator.noise:
        sentences.append(
            f"But in the study's own data, ratings of one item have an SD of {scatter:.2f}, so these "
            "sample sizes are probably far too small. Raise `noise`."
        )
    return sentences
