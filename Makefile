PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint bench faults

run: .venv/.product  ## Serve the dashboard with the demo factory. Options: ARGS="--port 8080"
	$(BIN)/python manage.py serve --demo $(ARGS)

test: .venv/.test  ## Run the tests, on PostgreSQL if TEST_DATABASE_URL names a server
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	HEADRACE_HOME=.venv/home DATABASE_URL= $(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/.test  ## See docs/performance.md
	$(BIN)/python -m tests.benchmarks $(ARGS)

faults: .venv/.test  ## The long form of the kill test
	FAULTS=long $(BIN)/python -m pytest tests/e2e/test_kills.py --timeout 3600 --capture no $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Headrace needs Python 3.11 or later.")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[test]'
	@touch $@

.venv/.lint: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[test,lint]'
	@touch $@
