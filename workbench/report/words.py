"""Lists, intervals and parameters, as sentences give them."""

from collections.abc import Iterable

import pandas as pd

_MEANINGS = {
    "p_h": "trust in the network",
    "weight": "the share of the normative answer that is kept",
    "chain_length": "the number of imagined cases",
    "prior_m0": "the prior belief in no link",
}


def listed(names: Iterable[str], last_word: str = "and") -> str:
    """Such as "A, B and C"."""
    *first, last = names
    return f"{', '.join(first)} {last_word} {last}" if first else last


def interval(value: float, low: float, high: float, decimals: int = 3) -> str:
    """Such as "0.71 [0.64, 0.78]"; the value alone if it has no interval."""
    ends = "" if pd.isna(low) else f" [{low:z.{decimals}f}, {high:z.{decimals}f}]"
    return "" if pd.isna(value) else f"{value:z.{decimals}f}{ends}".replace("-", "−")


def parameter_words(name: str) -> str:
    """Such as "trust in the network (p_h)"."""
    return f"{_MEANINGS[name]} ({name})" if name in _MEANINGS else name
