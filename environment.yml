# The direct dependencies, as in pyproject.toml. Create it from the top of a checkout.
name: causal-reasoning
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - beautifulsoup4>=4.12
  - ipykernel>=6.29
  - ipython>=8.20
  - ipywidgets>=8.1
  - jinja2>=3.1.2
  - jupyter_client>=8.6
  - jupyter_core>=5.7
  - jupyterlab>=4.2
  - matplotlib>=3.10
  - nbformat>=5.10
  - networkx>=3.3
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=2.2.2
  - papermill>=2.6
  - pillow>=10.0
  - pydantic>=2.8
  - scipy>=1.13
  - seaborn>=0.13
  - statsmodels>=0.14.4
  - threadpoolctl>=3.5
  - tomli-w>=1.0
  - tqdm>=4.66
  - xlrd>=2.0
  - pip
  - pip:
      - -e .
