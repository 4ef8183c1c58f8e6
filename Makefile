# Thin wrappers: docs/rebuilding.md gives the same steps without make.
PYTHON ?= python3
RUN := .venv/bin/python -m

.PHONY: rebuild test lint lab bench calibrate

rebuild: .venv/ready
	.venv/bin/causal-reasoning rebuild

test: .venv/ready
	$(RUN) pytest

lint: .venv/ready
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

lab: .venv/ready
	$(RUN) jupyterlab notebooks/00_start.ipynb --notebook-dir .

bench: .venv/ready
	$(RUN) pip install --quiet --constraint requirements.txt pgmpy pymc nutpie python-calamine
	$(RUN) benchmarks

calibrate: .venv/ready
	$(RUN) benchmarks.calibration

.venv/ready: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --requirement requirements.txt
	$(RUN) pip install --quiet --no-deps --editable .
	touch $@
