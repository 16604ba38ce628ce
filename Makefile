# Every target does its own set-up in .venv, from the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench models constraints

demo: .venv/train
	$(BIN)/spectrawatch demo

# Two workers of one thread each: most tests wait on a process of their own.
test: .venv/dev .venv/pysparkplug/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python benchmarks/run.py $(PARTS)

models: .venv/train
	rm -rf .venv/example
	$(BIN)/spectrawatch demo --save .venv/example
	$(BIN)/spectrawatch train .venv/example/reference.csv --recipe models/fermentation.yaml --out models/fermentation

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv/newest
	.venv/newest/bin/python -m pip install --quiet --editable ".[train,sparkplug,dev]"
	.venv/newest/bin/python -m pip freeze --exclude-editable > constraints.txt
	rm -r .venv/newest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/train: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train]"
	touch $@

# The Sparkplug tests' peer needs an older paho than the project does.
.venv/pysparkplug/installed: | $(BIN)/python
	$(BIN)/python -m venv .venv/pysparkplug
	.venv/pysparkplug/bin/python -m pip install --quiet --disable-pip-version-check pysparkplug==0.6.1
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train,sparkplug,dev]"
	touch $@ .venv/train
