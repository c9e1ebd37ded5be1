PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint

# DOCS reaches the shell as a variable, so a folder's name may hold spaces and quotes.
export DOCS
demo: .venv/for-demo
	@exec $(BIN)/vouch demo $${DOCS:+"$$DOCS"}

test: .venv/for-tests
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -ra $(TESTS)

lint: .venv/for-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/for-demo: EXTRAS = charts
.venv/for-tests: EXTRAS = test
.venv/for-lint: EXTRAS = dev
.venv/for-demo .venv/for-tests .venv/for-lint: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Vouch and its libraries into .venv. The first time takes a few minutes."
	$(PIP_INSTALL) '.[$(EXTRAS)]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Vouch needs Python 3.11 or later. Try make PYTHON=python3.12.")'
	$(PYTHON) -m venv .venv
