BIN := .venv/bin
CORPUS ?=

.PHONY: setup demo test test-install lint bench

setup:
	@sh scripts/setup.sh

demo: setup
	@$(BIN)/donegate demo

test: setup
	$(BIN)/pytest -q -n 3 --dist loadfile

test-install: setup
	$(BIN)/pytest -q tests/installed.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks $(CORPUS)
