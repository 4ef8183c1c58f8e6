"""Long work: a progress bar that appears only once it has taken a while, and the threads that it runs on."""

import os
import sys
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

BATCH = "CAUSAL_REASONING_BATCH"
"""Set in the kernels that `rebuild` starts. It shows a bar of its own, so theirs stay silent."""
Step = TypeVar("Step")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def progress(label: str, steps: Collection[Step]) -> Iterable[Step]:
    """The steps, counted as they are done. They differ in length, so no time is promised."""
    if BATCH in os.environ or len(steps) < 2:
        return steps
    # JupyterLab paints standard error red, and keeps the strip after the bar has gone.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    bar = "{desc}: {n_fmt} of {total_fmt} |{bar:20}| {elapsed}"
    return tqdm(steps, label, delay=3, mininterval=1, leave=False, position=0, file=stream, bar_format=bar)


def one_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run with one thread for linear algebra. On matrices as small as ours, more only get in each other's way."""

    @wraps(function)
    def limited(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with threadpool_limits(1):
            return function(*arguments, **options)

    return limited
