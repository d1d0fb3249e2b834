# make demo | test | lint | test-all | reproduce | bench | manuals | static.
# The first three need nothing set up.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: demo test test-all lint bench manuals reproduce static

PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
RESULTS ?= results
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/pip install --quiet
export PATH := $(BIN):$(PATH)
WORKERS := --numprocesses auto --maxprocesses 8 --dist worksteal
QUICK := -m 'not full' $(WORKERS)
INSTALLED := $(VENV)/installed
INSTALLED_DEV := $(VENV)/installed-dev
INSTALLED_GENSIM := $(VENV)/installed-gensim

demo: | $(INSTALLED)
	mkdir -p $(RESULTS)/demo
	cce check "red ball" hot+dog bookstore --format table
	cce data sanc | cce embed | cce compose | cce score -o $(RESULTS)/demo/scores.jsonl
	cce jsdiv $(RESULTS)/demo/scores.jsonl --format table \
	  --fields method,n,rank,cosine,cosine_ci,baseline,js_distance
	cce plot density $(RESULTS)/demo/scores.jsonl -o $(RESULTS)/demo/density.png
	@echo "The figure is $(RESULTS)/demo/density.png. To use cce: source $(VENV)/bin/activate"

test: | $(INSTALLED_DEV)
	pytest $(QUICK) $(PYTEST_ARGS)

test-all: | $(INSTALLED_DEV)
	pytest -m full $(WORKERS) $(PYTEST_ARGS)

lint: | $(INSTALLED_DEV)
	ruff check .
	ruff format --check .
	mypy
	lint-imports

bench: | $(INSTALLED_DEV)
	python -m benchmarks.peers $(if $(LADEC),--ladec '$(LADEC)') $(if $(BLUEHAT),--bluehat '$(BLUEHAT)') $(BENCH_ARGS)

manuals: | $(INSTALLED_DEV)
	python scripts/manuals.py

static: | $(INSTALLED) $(INSTALLED_GENSIM)

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(VENV)/bin/pip
	$(INSTALL) --editable .
	touch $@

$(INSTALLED_GENSIM): | $(VENV)/bin/pip
	$(BIN)/python scripts/install_gensim.py
	touch $@

$(INSTALLED_DEV): pyproject.toml | $(INSTALLED_GENSIM)
	$(INSTALL) --editable '.[dev]'
	touch $@ $(INSTALLED)

include reproduce/reproduce.mk
