# Thin wrappers: docs/rebuilding.md gives the same steps without make. Each target installs only what it needs.
PYTHON ?= python3
RUN := .venv/bin/python -m
INSTALL := $(RUN) pip install --quiet --no-compile --disable-pip-version-check
PINNED := $(INSTALL) --constraint requirements.txt
# The install compiles nothing, so Python must keep what it compiles on import. Many containers turn that off.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: rebuild test lint lab bench calibrate install linked

rebuild: linked
	$(RUN) analysis rebuild

test: linked .venv/with-tests
	$(RUN) pytest -n auto --maxprocesses 4 --dist worksteal

lint: linked .venv/with-tests
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

# PYTHONPATH, because Python skips the install's .pth file if iCloud has marked it as hidden.
lab: linked .venv/with-lab
	PYTHONPATH="$$PWD$${PYTHONPATH:+:$$PYTHONPATH}" $(RUN) jupyterlab notebooks/00_start.ipynb --notebook-dir .

bench: linked .venv/with-tests
	$(PINNED) pgmpy pymc nutpie python-calamine
	$(RUN) benchmarks

calibrate: linked .venv/with-tests
	$(RUN) benchmarks.calibration

install: linked .venv/with-lab .venv/with-tests

# A copied or renamed clone brings along an install that still points to where it came from.
linked: .venv/ready
	@pwd -P | cmp -s - .venv/clone || { $(INSTALL) --no-deps --no-build-isolation --editable . && pwd -P > .venv/clone; }

# Prints the packages in one of pyproject.toml's lists, a line each, apart from JupyterLab.
LISTED = .venv/bin/python -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; print("\n".join(name for name in project$(1) if not name.startswith("jupyterlab")))'

.venv/ready: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@$(call LISTED,["dependencies"]) > .venv/basic.txt
	$(PINNED) --requirement .venv/basic.txt hatchling editables
	rm -f .venv/clone
	touch $@

.venv/with-lab: .venv/ready
	$(PINNED) jupyterlab
	touch $@

.venv/with-tests: .venv/ready
	@$(call LISTED,["optional-dependencies"]["dev"]) > .venv/tests.txt
	$(PINNED) --requirement .venv/tests.txt
	touch $@
