"""Causal graphs written as text, and the noisy-OR joint distribution on them."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from analysis.errors import InputError, suggest
from analysis.models.interface import Array

MAX_VARIABLES = 16
_NAME = re.compile(r"\w+(?:[ .'-]\w+)*")
_ARROW = re.compile(r"(->|<-|→|←|-\||\|-)")
_PATH_END = re.compile(r"[,;\n]")


class Action(NamedTuple):
    """An intervention, as bit masks: the variables that it sets, and those of them that it makes present."""

    done: int
    present: int


NO_ACTION = Action(0, 0)


def parse_paths(text: str) -> tuple[list[str], dict[tuple[str, str], str]]:
    """The variables of "A -> B <- C, C -| D" in the order written, and each link's name by (cause, effect)."""
    if not isinstance(text, str) or not text.strip(" ,;\n"):
        raise InputError(f'A graph is text such as "A -> B <- C", not {text!r}.')
    written: list[str] = []
    links: dict[tuple[str, str], str] = {}
    for path in filter(str.strip, _PATH_END.split(text)):
        parts = _ARROW.split(path)
        names = [name.strip() for name in parts[::2]]
        for name in names:
            if not _NAME.fullmatch(name):
                raise InputError(
                    f"Graph {text!r}: {name!r} is not a variable name. Join names with ->, <- or -|, and "
                    'separate paths with commas: "A -> B -> D, A -> C".'
                )
        written += names
        for left, arrow, right in zip(names, parts[1::2], names[1:], strict=False):
            cause, effect = (left, right) if arrow in ("->", "→", "-|") else (right, left)
            link = f"{cause} {'-|' if '|' in arrow else '->'} {effect}"
            if links.setdefault((cause, effect), link) != link:
                raise InputError(f"Graph {text!r}: {cause} both causes and inhibits {effect}. Keep one link.")
    return list(dict.fromkeys(written)), links


class Graph:
    """A directed acyclic graph. A state is a number, in which the bit `mask[name]` says whether `name` is present."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.variables, self.links = parse_paths(text)
        self.inhibitory = {pair for pair, link in self.links.items() if "|" in link}
        if len(self.variables) > MAX_VARIABLES:
            raise InputError(
                f"The graph has {len(self.variables)} variables; the limit is {MAX_VARIABLES}. "
                "Leave out variables that are neither asked about nor causes of those that are."
            )
        self.parents: dict[str, list[str]] = {name: [] for name in self.variables}
        for cause, effect in self.links:
            self.parents[effect].append(cause)
        try:
            causes_first = list(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise InputError(f"Graph {text!r} has a cycle: {cycle}. Remove or reverse a link.") from None
        self.mask = {name: 2**bit for bit, name in enumerate(causes_first)}
        self.places = {
            "c": [name for name in self.variables if not self.parents[name]],
            "m": list(self.links.values()),
            "b": [name for name in self.variables if self.parents[name]],
        }
        """Where each of c, m and b applies: roots, links and effects."""

    def names(self, mask: int) -> list[str]:
        """The variables whose bits are set in `mask`."""
        return [name for name in self.variables if self.mask[name] & mask]

    def variable(self, name: str) -> str:
        """The graph's own spelling of `name`; letter case matters only where it tells variables apart."""
        if name in self.mask:
            return name
        matches = [known for known in self.variables if known.casefold() == name.casefold()]
        if len(matches) != 1:
            raise InputError(f"unknown variable {name!r}. {suggest(name, self.variables)}")
        return matches[0]

    def joint(
        self, c: dict[str, Any], m: dict[str, Any], b: dict[str, Any], rows: int = 1, action: Action = NO_ACTION
    ) -> Array:
        """The probability of every state, for `rows` parameter sets at once (Marchant et al., Eq. 5).

        P(root) = c, and P(effect | causes) = 1 - (1 - b) * prod(1 - m) over the causes that are present.
        Each inhibitor that is present multiplies that by 1 - m. An action cuts a variable's links and sets it.

        The code fills in many states at a time. It equals this plain loop, here for A -> B:

        >>> c, m, b, plain = 0.3, 0.8, 0.1, []
        >>> for B, A in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        ...     p_B = 1 - (1 - b) * (1 - m) ** A
        ...     plain.append((c if A else 1 - c) * (p_B if B else 1 - p_B))
        >>> np.allclose(Graph("A -> B").joint({"A": c}, {"A -> B": m}, {"B": b}), plain)
        True
        """
        joint = np.empty((2 ** len(self.mask), rows))
        joint[0] = 1
        for name, mask in self.mask.items():
            # The first `mask` states cover the variables before this one. Each now splits in two.
            if action.done & mask:
                present: Any = float(action.present & mask > 0)
            elif self.parents[name]:
                present = self._noisy_or(name, m, b[name], rows)
            else:
                present = c[name]
            np.multiply(joint[:mask], present, out=joint[mask : 2 * mask])
            joint[:mask] *= 1 - present
        return joint.T

    def joint_over(
        self, other: "Graph", c: dict[str, Any], m: dict[str, Any], b: dict[str, Any], rows: int, action: Action
    ) -> Array:
        """`joint`, with the `action` and the states as another graph numbers them. Extra variables are summed out."""
        if missing := [name for name in other.variables if name not in self.mask]:
            raise InputError(f"Graph {self.text!r} lacks the variable {missing[0]}. Add it, with or without links.")
        own_action = Action(*(sum(self.mask[name] for name in other.names(mask)) for mask in action))
        joint = self.joint(c, m, b, rows, own_action).reshape(rows, *[2] * len(self.mask))
        # Each variable now has an axis, and the highest bit comes first.
        axis = {name: len(self.mask) - bit for bit, name in enumerate(self.mask)}
        kept = [axis[name] for name in reversed(other.mask)]
        return np.einsum(joint, range(joint.ndim), [0, *kept]).reshape(rows, -1)

    def _noisy_or(self, effect: str, m: dict[str, Any], b: Any, rows: int) -> Array:
        """P(effect present) in each state of the variables before it."""

        def where_present(by_state: Array, cause: str) -> Array:
            return by_state.reshape(-1, 2, self.mask[cause], rows)[:, 1]

        probability = np.full((self.mask[effect], rows), 1.0 - b)  # of absence, so far
        inhibitors = [cause for cause in self.parents[effect] if (cause, effect) in self.inhibitory]
        for cause in self.parents[effect]:
            if cause not in inhibitors:
                where_present(probability, cause)[:] *= 1 - m[self.links[cause, effect]]
        np.subtract(1, probability, out=probability)
        for cause in inhibitors:
            where_present(probability, cause)[:] *= 1 - m[self.links[cause, effect]]
        return probability

    def by_place(self, kind: str, given: Any) -> dict[str, Any]:
        """Spread c, m or b (`kind`) over its places, from one value or a mapping with a value for each.

        A link is named "A -> B" or ("A", "B"). Naming an effect instead covers the links into it.
        """
        places = self.places[kind]
        if given is None and places:
            raise InputError(f"Graph {self.text!r} needs {kind}, for {', '.join(places)}.")
        if not hasattr(given, "items"):
            return dict.fromkeys(places, given)
        named = {self._place_name(key): value for key, value in given.items()}
        into = {place: _ARROW.split(place)[-1].strip() for place in places}  # each link's effect
        for name in named:
            if name not in into and name not in into.values():
                raise InputError(f"{kind} does not apply to {name!r}. {suggest(name, places)}")
        if missing := [place for place in places if place not in named and into[place] not in named]:
            raise InputError(f"{kind} has no value for {', '.join(missing)}. Give one for each.")
        return {place: named[place if place in named else into[place]] for place in places}

    def _place_name(self, key: str | tuple[str, str]) -> str:
        if isinstance(key, tuple):
            return self.links.get(key, " -> ".join(key))
        names, links = parse_paths(key)
        return ", ".join(links.values() or names)
