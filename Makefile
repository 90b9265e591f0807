BIN := .venv/bin
CORPUS ?=

.PHONY: setup demo test lint bench

setup:
	@sh scripts/setup.sh

demo: setup
	@$(BIN)/donegate demo

test: setup
	$(BIN)/pytest -q -n 3 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks $(CORPUS)
