PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet $(PIP_FLAGS)

export NIPYPE_NO_ET := 1

.PHONY: demo test test-slow lint docs benchmark

demo: $(VENV)/.installed
	$(BIN)/nipype-power demo -o demo

test: $(VENV)/.installed-test
	$(BIN)/pytest -n auto --dist worksteal -m "not slow" $(TESTS)

test-slow: $(VENV)/.installed-test
	$(BIN)/pytest -n auto --dist worksteal -m slow $(TESTS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/sphinx-build -W --quiet docs site

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(BIN)/python
	$(PIP_INSTALL) --editable .
	touch $@

$(VENV)/.installed-%: setup.cfg | $(BIN)/python
	$(PIP_INSTALL) --editable ".[$*]"
	touch $@
