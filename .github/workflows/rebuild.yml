name: Rebuild and test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  rebuild:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: The README's commands
        if: runner.os != 'Windows'
        run: |
          make
          make test
      - name: The same without make, as in docs/rebuilding.md
        if: runner.os == 'Windows'
        run: |
          python -m venv .venv
          .venv/Scripts/python -m pip install -r requirements.txt -e .
          .venv/Scripts/causal-reasoning rebuild
          .venv/Scripts/python -m pytest -n auto
      - name: Nothing has changed
        run: |
          git status --short
          test -z "$(git status --porcelain)"
