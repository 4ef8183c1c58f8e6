"""One kind of progress bar, with an estimate, that appears only once the work has taken a while."""

import os
import sys
from typing import Any

from tqdm import tqdm

BATCH = "CAUSAL_REASONING_BATCH"
"""Set in the kernels that the commands start, whose standard error reaches the terminal."""


def progress(label: str, total: float) -> Any:
    # JupyterLab paints standard error red, and keeps the strip after the bar has gone.
    in_jupyter = "ipykernel" in sys.modules and BATCH not in os.environ
    return tqdm(
        desc=label,
        total=total,
        delay=3,
        mininterval=1,
        smoothing=0,
        file=sys.stdout if in_jupyter else sys.stderr,
        bar_format="{desc}: {percentage:3.0f}% |{bar:20}| {elapsed} gone, about {remaining} left",
    )
