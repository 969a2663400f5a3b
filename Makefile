# Each target creates .venv if needed, and installs again when pyproject.toml changes.
PYTHON ?= python3
# The extras for every target but `demo`. Tests that need another, such as neural, skip without it.
EXTRAS ?= dev,demo
# Requirements to install before the extras, such as a CPU build of torch.
FIRST ?=

BIN := .venv/bin
OLDEST := build/oldest

.PHONY: demo test lint wheel oldest

demo: .venv/installed-demo
	$(BIN)/python -m experiments demo

test: .venv/installed-$(EXTRAS)
	$(BIN)/python -m pytest

lint: .venv/installed-$(EXTRAS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The wheel is built from the source archive, so that a file missing from either is noticed.
wheel: .venv/installed-$(EXTRAS)
	rm -rf dist
	$(BIN)/python -m build --quiet
	PYTHON='$(CURDIR)/$(BIN)/python' .ci/check-wheel dist/*.whl

# The oldest releases have wheels only for the oldest Python, and use deprecated parts of their own
# dependencies, so warnings are no errors here.
oldest: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python 3.11 $(OLDEST)
	$(BIN)/uv pip install --python $(OLDEST) --resolution lowest-direct --only-binary :all: --editable '.[$(EXTRAS)]'
	NUMBA_CACHE_DIR='$(CURDIR)/$(OLDEST)/kernels' $(OLDEST)/bin/python -m pytest -o filterwarnings=

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(if $(FIRST),$(BIN)/pip install --quiet $(FIRST))
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch '$@'

$(BIN)/pip:
	$(PYTHON) -m venv .venv
