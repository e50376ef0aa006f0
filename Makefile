PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

export NIPYPE_NO_ET := 1

.PHONY: demo test test-slow lint benchmark

demo: $(VENV)/.installed
	$(BIN)/nipype-power demo -o demo

test: $(VENV)/.installed-test
	$(BIN)/pytest -n auto -m "not slow"

test-slow: $(VENV)/.installed-test
	$(BIN)/pytest -n auto -m slow

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
