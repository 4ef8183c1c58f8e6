"""One kind of progress bar, which appears only once the work has taken a while."""

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

BATCH = "CAUSAL_REASONING_BATCH"
"""Set in the kernels that `rebuild` starts, whose standard error reaches the terminal."""
Step = TypeVar("Step")


def progress(label: str, steps: Iterable[Step]) -> Iterable[Step]:
    """The steps, counted as they are done. They differ in length, so no time is promised."""
    # JupyterLab paints standard error red, and keeps the strip after the bar has gone.
    in_jupyter = "ipykernel" in sys.modules and BATCH not in os.environ
    bar = "{desc}: {n_fmt} of {total_fmt} |{bar:20}| {elapsed}"
    return tqdm(steps, label, delay=3, mininterval=1, file=sys.stdout if in_jupyter else sys.stderr, bar_format=bar)
