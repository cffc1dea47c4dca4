# The embedder of `trust` needs onnxruntime, which has no build for Python 3.15 yet.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin
# Only what is imported gets compiled, and only once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs fuzz bench

demo: .venv/core.installed
	$(BIN)/signoff demo --overwrite

test: .venv/test.installed
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/lint.installed
	$(BIN)/mkdocs build --quiet --strict

fuzz: .venv/fuzz.installed
	for name in gate policy table workbook; do $(BIN)/python -m tests.fuzzing $$name 120 || exit; done

bench: .venv/bench.installed
	for name in speed defaults coverage advice profiles sites explanations panels monitoring service scale cohorts studies shapes validity; do $(BIN)/python -m benchmarks.$$name || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
