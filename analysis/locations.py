"""Where the bundled data and notebooks are, and where a user's runs write."""

from itertools import count
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (_PACKAGE / "bundled").is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "bundled"
DATA = ROOT / "data"
NOTEBOOKS = ROOT / "notebooks"
FIGURES = ROOT / "figures"


def new_results_folder(name: str) -> Path:
    """Create results/NAME, or NAME-2 and so on, so that no run overwrites another.

    results/ is the checkout's when working anywhere inside it, and otherwise the working folder's.
    """
    here = Path.cwd().resolve()
    results = (ROOT if IN_CHECKOUT and here.is_relative_to(ROOT) else here) / "results"
    results.mkdir(exist_ok=True)
    folders = (results / (name if attempt == 1 else f"{name}-{attempt}") for attempt in count(1))
    while True:
        try:
            (folder := next(folders)).mkdir()
        except FileExistsError:
            continue
        return folder
