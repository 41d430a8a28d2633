PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CONSTRAINTS ?= constraints.txt
EXTRAS ?= test
PYTEST_FLAGS ?= --numprocesses 2 --dist worksteal
BENCHMARKS ?= classical nonlinear neural audit speedups scale engine reading causalrivers

# The two ends of what the package supports, each tested in an environment of its own.
NEWEST_PYTHON ?= python3.14
NEWEST_VENV ?= $(VENV)/newest
OLDEST_PYTHON ?= python3.11
OLDEST_VENV ?= $(VENV)/oldest

# Without cached bytecode, every worker process compiles the package's modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-newest test-oldest lint docs bench bench-checks board

demo: $(VENV)/.has-torch
	$(BIN)/controlarm audit mamba --preset quick --out runs/demo

test: $(VENV)/.has-$(EXTRAS)
	$(BIN)/python -m pytest $(PYTEST_FLAGS) -m "not slow"

test-all: $(VENV)/.has-$(EXTRAS)
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

test-newest:
	$(MAKE) test PYTHON=$(NEWEST_PYTHON) VENV=$(NEWEST_VENV) EXTRAS=test-without-torch

test-oldest:
	$(MAKE) test PYTHON=$(OLDEST_PYTHON) VENV=$(OLDEST_VENV) EXTRAS=test,finance CONSTRAINTS=$(OLDEST_VENV)/floors.txt

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.has-docs
	$(BIN)/mkdocs build --strict
	@echo "Open build/site/index.html. Search needs a server: $(BIN)/mkdocs serve"

# One at a time, since two busy cores slow each other down.
bench: $(VENV)/.has-test
	$(MAKE) --keep-going --jobs 1 $(BENCHMARKS:%=bench-%)

# These time nothing.
bench-checks: $(VENV)/.has-test
	$(BIN)/python benchmarks/nonlinear.py auroc
	$(BIN)/python benchmarks/kills.py

bench-%: $(VENV)/.has-test
	$(BIN)/python benchmarks/$*.py

board: $(VENV)/.has-test
	$(BIN)/python benchmarks/board.py runs/board-build $(BOARD_FLAGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Each "name>=version" that the package declares becomes name==version.
$(VENV)/floors.txt: pyproject.toml | $(BIN)/python
	grep -v '^requires' $< | grep -oE '"[][a-z0-9_-]+>=[0-9.]+' | sed -E 's/"//; s/\[.*\]//; s/>=/==/' > $@

$(VENV)/.has-%: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS) --editable ".[$*]"
	touch $@
