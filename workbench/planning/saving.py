"""A planned design as a study file."""

from pathlib import Path

import pandas as pd
import tomli_w

from analysis.errors import InputError
from workbench.placing import place
from workbench.reading.study import ABOUT_MODELS, FORMAT, Study


def save_study(study: Study, items: pd.DataFrame, file: Path) -> None:
    """Write what is taught and asked. Nothing is said about data files, since none exist yet."""
    if file.exists():
        raise InputError(f"{file} already exists, and will not be overwritten. Choose another name.")
    keys = {"format": FORMAT, "title": study.title, "scale": study.scale}
    keys |= study.model_dump(include=ABOUT_MODELS, exclude_unset=True, exclude_none=True)
    keys["items"] = study.task.declared(items)
    place({file: tomli_w.dumps(keys).encode()})
