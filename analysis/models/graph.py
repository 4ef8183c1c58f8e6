"""Causal graphs written as text, and the noisy-OR joint distribution on them."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from analysis.errors import InputError, suggest
from analysis.models.interface import Array

MAX_VARIABLES = 16
_NAME = re.compile(r"\w+(?:[ .'-]\w+)*")
_ARROW = re.compile(r"(->|<-|→|←)")
_PATH_END = re.compile(r"[,;\n]")


def parse_paths(text: str) -> tuple[list[str], list[tuple[str, str]]]:
    """The variables, in the order written, and the (cause, effect) links of "A -> B <- C, C -> D"."""
    if not isinstance(text, str) or not text.strip(" ,;\n"):
        raise InputError(f'A graph is text such as "A -> B <- C", not {text!r}.')
    written: list[str] = []
    links = []
    for path in filter(str.strip, _PATH_END.split(text)):
        parts = _ARROW.split(path)
        names = [name.strip() for name in parts[::2]]
        for name in names:
            if not _NAME.fullmatch(name):
                raise InputError(
                    f"Graph {text!r}: {name!r} is not a variable name. Join names with -> or <-, and "
                    'separate paths with commas: "A -> B -> D, A -> C".'
                )
        written += names
        for left, arrow, right in zip(names, parts[1::2], names[1:], strict=False):
            links.append((left, right) if arrow in ("->", "→") else (right, left))
    return list(dict.fromkeys(written)), list(dict.fromkeys(links))


class Graph:
    """A directed acyclic graph. Bit `bit[name]` of a state's number says whether `name` is present."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.variables, self.links = parse_paths(text)
        if len(self.variables) > MAX_VARIABLES:
            raise InputError(
                f"The graph has {len(self.variables)} variables; the limit is {MAX_VARIABLES}. "
                "Leave out variables that are neither asked about nor causes of those that are."
            )
        self.parents: dict[str, list[str]] = {name: [] for name in self.variables}
        for cause, effect in self.links:
            self.parents[effect].append(cause)
        try:
            self.bit = {name: i for i, name in enumerate(TopologicalSorter(self.parents).static_order())}
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise InputError(f"Graph {text!r} has a cycle: {cycle}. Remove or reverse a link.") from None
        self.places = {
            "c": [name for name in self.variables if not self.parents[name]],
            "m": [f"{cause} -> {effect}" for cause, effect in self.links],
            "b": [name for name in self.variables if self.parents[name]],
        }
        """Where each of c, m and b applies: roots, links and effects."""

    def variable(self, name: str) -> str:
        """The graph's own spelling of `name`; letter case matters only where it tells variables apart."""
        if name in self.bit:
            return name
        matches = [known for known in self.variables if known.casefold() == name.casefold()]
        if len(matches) != 1:
            raise InputError(f"unknown variable {name!r}. {suggest(name, self.variables)}")
        return matches[0]

    def joint(self, c: dict[str, Array], m: dict[str, Array], b: dict[str, Array], rows: int = 1) -> Array:
        """The probability of every state, for `rows` parameter sets at once (Marchant et al., Eq. 5).

        P(root) = c, and P(effect | causes) = 1 - (1 - b) * prod(1 - m) over the causes that are present.
        """
        joint = np.empty((2 ** len(self.bit), rows))
        joint[0] = 1
        for name, bit in self.bit.items():
            known = 2**bit
            if self.parents[name]:
                absent = np.empty((known, rows))
                absent[:] = 1 - b[name]
                for cause in self.parents[name]:
                    absent.reshape(-1, 2, 2 ** self.bit[cause], rows)[:, 1] *= 1 - m[f"{cause} -> {name}"]
            else:
                absent = 1 - c[name]
            np.multiply(joint[:known], 1 - absent, out=joint[known : 2 * known])
            joint[:known] *= absent
        return joint.T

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
        into = {place: place.rpartition(" -> ")[2] for place in places}
        for name in named:
            if name not in into and name not in into.values():
                raise InputError(f"{kind} does not apply to {name!r}. {suggest(name, places)}")
        if missing := [place for place in places if place not in named and into[place] not in named]:
            raise InputError(f"{kind} has no value for {', '.join(missing)}. Give one for each.")
        return {place: named[place if place in named else into[place]] for place in places}

    @staticmethod
    def _place_name(key: str | tuple[str, str]) -> str:
        names, links = parse_paths(" -> ".join(key) if isinstance(key, tuple) else key)
        return ", ".join(" -> ".join(link) for link in links) or ", ".join(names)
