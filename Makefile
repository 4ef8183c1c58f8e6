# Thin wrappers: docs/rebuilding.md gives the same steps without make.
PYTHON ?= python3
RUN := .venv/bin/python -m

.PHONY: rebuild test lint lab bench calibrate install

rebuild: install
	$(RUN) analysis rebuild

test: install
	$(RUN) pytest -n auto --maxprocesses 4 --dist worksteal

lint: install
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

lab: install
	$(RUN) jupyterlab notebooks/00_start.ipynb --notebook-dir .

bench: install
	$(RUN) pip install --quiet --constraint requirements.txt pgmpy pymc nutpie python-calamine
	$(RUN) benchmarks

calibrate: install
	$(RUN) benchmarks.calibration

# A copied or renamed clone brings along an install that still points to where it came from.
install: .venv/ready
	@pwd -P | cmp -s - .venv/clone || { $(RUN) pip install --quiet --no-deps --editable . && pwd -P > .venv/clone; }

.venv/ready: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --requirement requirements.txt
	rm -f .venv/clone
	touch $@
