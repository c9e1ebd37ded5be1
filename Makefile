# The first of these that Vouch supports is used.
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: demo test lint

# DOCS reaches the shell as a variable, so a folder's name may hold spaces and quotes.
export DOCS
demo: .venv/for-demo
	@exec $(BIN)/vouch demo $${DOCS:+"$$DOCS"}

# Tests spend much of their time waiting, so three run at once even on two cores.
test: .venv/for-tests
	$(BIN)/pytest --numprocesses 3 --dist worksteal -ra $(TESTS)

lint: .venv/for-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each set of extras holds the one above it.
.venv/for-demo: EXTRAS = charts
.venv/for-tests: EXTRAS = test
.venv/for-tests: ALSO = .venv/for-demo
.venv/for-lint: EXTRAS = dev
.venv/for-lint: ALSO = .venv/for-demo .venv/for-tests
.venv/for-demo .venv/for-tests .venv/for-lint: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Vouch and its libraries into .venv. The first time takes a few minutes."
	$(PIP_INSTALL) '.[$(EXTRAS)]'
	@# pip would compile on one core. Some libraries ship files that are not meant to compile.
	@$(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib bot graphs infra || true
	@touch $@ $(ALSO)

$(BIN)/pip:
	@for python in $(PYTHON); do \
		$$python scripts/check_python.py 2>/dev/null && exec $$python -m venv .venv; \
	done; $(firstword $(PYTHON)) scripts/check_python.py
