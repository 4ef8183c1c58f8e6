import gc
import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from analysis import read_judgments

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

# Tests run side by side, so more threads for linear algebra would only get in each other's way.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)
gc.set_threshold(100_000)  # collecting garbage as often as usual takes a tenth of the time

CHAIN = '[networks.chain]\ngraph = "X1 -> Y -> X2"\nc = 0.5\nm = "2/3"\nb = 0.25\n'


@pytest.fixture
def read(tmp_path):
    """Read a data file's text (or several, by name) under a study with a 0-100 scale and the paper's chain."""

    def read_text(files, keys="", networks=CHAIN, scale="[0, 100]"):
        study = tmp_path / "study.toml"
        study.write_text(f"scale = {scale}\n{keys}\n{networks}", encoding="utf-8")
        files = files if isinstance(files, dict) else {"data.csv": files}
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_judgments(study, [tmp_path / name for name in files])

    return read_text
