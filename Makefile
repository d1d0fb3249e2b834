# make demo | test | lint | test-all | test-lowest | reproduce | bench | manuals.
# The first three need nothing set up.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: demo test test-all test-lowest lint bench manuals reproduce

PYTHON ?= python3
VENV ?= .venv
RESULTS ?= results
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
WORKERS := --numprocesses auto --maxprocesses 8 --dist worksteal
QUICK := -m 'not full' $(WORKERS)
INSTALLED := $(VENV)/installed
INSTALLED_DEV := $(VENV)/installed-dev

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

test-lowest: | $(INSTALLED_DEV)
	uv venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	python scripts/lowest.py > $(VENV)/lowest/pins.txt
	uv pip install --quiet --compile-bytecode --python $(VENV)/lowest \
	  --constraint $(VENV)/lowest/pins.txt --editable '.[dev]'
	$(VENV)/lowest/bin/pytest $(QUICK) $(PYTEST_ARGS)

lint: | $(INSTALLED_DEV)
	ruff check .
	ruff format --check .
	mypy
	lint-imports

bench: | $(INSTALLED_DEV)
	python -m benchmarks.peers $(if $(LADEC),--ladec '$(LADEC)') $(if $(BLUEHAT),--bluehat '$(BLUEHAT)') $(BENCH_ARGS)

manuals: | $(INSTALLED_DEV)
	python scripts/manuals.py

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(INSTALLED_DEV): pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(INSTALLED)

include reproduce/reproduce.mk
