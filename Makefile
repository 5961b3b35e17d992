PYTHON ?= python3

# In the environment that environment.yml builds, use it. Anywhere else, build .venv.
ifneq ($(and $(CONDA_PREFIX),$(wildcard $(CONDA_PREFIX)/bin/bmacollin)),)
BIN := "$(CONDA_PREFIX)/bin"
ENV :=
else
BIN := .venv/bin
ENV := .venv/installed
endif
PY := $(BIN)/python

# PARAMS and OUT reach the shell as variables, so that any file name stays a file name.
export PARAMS OUT

.PHONY: all quick answers test lint bench accuracy baseline hashes lab html list clean help

all: $(ENV)  ## Run the notebooks that are out of date (other settings: PARAMS=my.yml OUT=runs/my)
	@$(PY) -m bmacollin reproduce $${PARAMS:+--params="$$PARAMS"} $${OUT:+--out="$$OUT"}

quick: $(ENV)  ## Run the thesis's notebooks on a small grid, into runs/quick
	@$(PY) -m bmacollin reproduce --params params/quick.yml --out runs/quick

answers: $(ENV)  ## Run the worked answers to the exercises
	@$(PY) -m bmacollin reproduce --only answers

html: $(ENV)  ## Render the notebooks as linked pages, with the explorer, into html/
	@$(PY) -m bmacollin html

list: $(ENV)  ## Write docs/figures.md afresh from the notebooks' captions
	@$(PY) -m bmacollin.compendium.catalogue

test: $(ENV)  ## Run the tests
	$(PY) -m pytest -q

lint: $(ENV)  ## Check style, types and the direction of imports
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: $(ENV)  ## Time the public calls, beside R and its packages where they are installed
	$(PY) -m benchmarks

accuracy: $(ENV)  ## Measure the error of intervals, the sampler, credible sets, expect and the diagnostic (slow)
	$(PY) -m benchmarks accuracy rows hard sets

baseline: $(ENV)  ## Store our numbers afresh, over 100 seeds, after a deliberate change
	$(PY) tests/make_baseline.py

hashes: $(ENV)  ## List the present notebooks and results as shipped, before you commit them
	$(PY) -m bmacollin.compendium.shipped

lab: $(ENV)  ## Open the notebooks in JupyterLab
	JUPYTER_PREFER_ENV_PATH=1 $(PY) -m jupyterlab notebooks

clean:  ## Forget what has been run, so that `make all` redoes it. Keeps results and .venv
	rm -rf data/derived html .pytest_cache .mypy_cache .ruff_cache .hypothesis

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"bmacollin needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PY) -m pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@
