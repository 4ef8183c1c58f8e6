"""A plan's answers, in sentences."""

from typing import TYPE_CHECKING

from workbench.planning.power import Power
from workbench.report.words import parameter_words

if TYPE_CHECKING:
    from workbench.planning.plan import Plan


def sample_sizes(plan: "Plan") -> str:
    """How many people it takes to rule out each of the two models, if the other is true."""
    each = plan.simulator.items_each
    share = f"{each} of the" if each < len(plan.items) else "all"
    sentences = [
        f"For {plan.wanted_power:.0%} power, with each participant rating {share} {len(plan.items)} questions:"
    ]
    for reverse, true, rival in ((False, plan.true_model, plan.rival), (True, plan.rival, plan.true_model)):
        needed = plan.people_to_tell(reverse)
        sentences.append(
            f"If people follow {plan.labels[true]}, you need {needed} participants to call {plan.labels[rival]} worse. "
            + needed.remark
            + ("" if needed.people else _next_step(plan))
        )
    return "\n\n".join(sentence.strip() for sentence in sentences)


def _next_step(plan: "Plan") -> str:
    if plan.is_improved:
        return " Either it contains the true model, or the search found no teachable design that rules it out."
    return " Unless it contains the true model, plan.improved() may find a design that rules it out."


def change(plan: "Plan", as_rated: Power, in_both: Power) -> str:
    """The same, for finding a difference between two conditions."""
    who = "participants, each in both conditions," if plan.within_subjects else "participants a condition"
    return (
        f"You need {as_rated} {who} for {plan.wanted_power:.0%} power to find a change of {plan.change:g} in "
        f"{parameter_words(plan.parameter)}. To also rule out a difference in how people use the scale takes "
        f"{in_both}. {in_both.remark}"
    ).strip()


def assumptions(plan: "Plan") -> str:
    """What a plan takes for granted."""
    people = plan.simulator
    typical = people.typical(plan.true_model) | (people.typical(plan.rival) if plan.rival else {})
    sentences = [plan.known.origin, plan.study.task.description()]
    if typical:
        values = ", ".join(f"{name} = {value:.2g}" for name, value in typical.items())
        sentences.append(
            f"The typical person has {values}, and people differ with an SD of {people.spread:g} of each range."
        )
    sentences.append(
        f"Answers have noise with an SD of {people.noise:g}, and {people.lapses:.0%} lapse to the midpoint."
    )
    if plan.known.scatter > 1.5 * people.noise:
        sentences.append(
            f"But in the study's own data, ratings of one item have an SD of {plan.known.scatter:.2f}, so these "
            "sample sizes are probably far too small. Raise `noise`."
        )
    if plan.is_improved:
        sentences.append("This assumes that people's trust and noise do not change with what they are taught.")
    sentences.append(f"{len(plan.labels)} models are compared.")
    return " ".join([*sentences, *plan.design.notes])
