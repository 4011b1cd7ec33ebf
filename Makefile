PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests start hundreds of Pythons, and without bytecode each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test providers lint bench soak verdicts

demo: .venv/installed
	$(BIN)/simengine demo

quick: .venv/installed
	$(PYTEST) -m "not sandbox and not slow"

test: .venv/installed
	$(PYTEST)

# Each real harness on each provider that its users could choose, against a mock that refuses what they refuse.
providers: .venv/installed
	$(BIN)/pytest -m sandbox tests/strict

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy -p benchmarks.planted
	$(BIN)/lint-imports

# Every script runs, though one misses its target. They need an idle machine.
bench: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	@missed=0; for script in loop startup selftest quarter office sweep summary report polling hermes step floor firing \
	    "floor nanobot" "hunt hermes" "hunt planted" "hunt clean" "install hermes" "install openclaw"; do \
	  set -- $$script; echo "== $$script"; $(BIN)/python benchmarks/$$1.py $$2 || missed=1; \
	done; exit $$missed

soak: .venv/installed
	$(BIN)/python benchmarks/soak.py hermes
	$(BIN)/python benchmarks/soak.py openclaw --jobs 1 --spinners 1

verdicts: .venv/installed
	$(BIN)/python benchmarks/verdicts.py

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "simengine needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
