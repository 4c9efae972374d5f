# Everything is installed into .venv, from any Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmark

demo: .venv/.installed
	$(BIN)/bcsurvey demo -o demo-run

test: .venv/.developing
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 ci --line-width=100 --indent-style=space --error-on-warnings pipeline/bcsurvey/reports/formats/html/*.js

docs: .venv/.installed
	$(BIN)/python docs/generate.py

benchmark: .venv/.installed
	$(BIN)/python benchmarks/corpus.py benchmarks/data/corpus
	$(BIN)/python benchmarks/speed.py benchmarks/data/corpus

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.developing: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
