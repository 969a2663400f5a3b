# Each target creates .venv if needed, and installs again when pyproject.toml changes.
PYTHON ?= python3
# The extras for `test` and `lint`. Tests that need another extra, such as neural, skip without it.
EXTRAS ?= dev,demo
# Requirements to install before the extras, such as a CPU build of torch.
FIRST ?=

BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed-demo
	$(BIN)/python -m experiments demo

test: .venv/installed-$(EXTRAS)
	$(BIN)/python -m pytest

lint: .venv/installed-$(EXTRAS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(if $(FIRST),$(BIN)/pip install --quiet $(FIRST))
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch '$@'

$(BIN)/pip:
	$(PYTHON) -m venv .venv
