PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable

# Libraries are compiled as they are first used. If that is not kept, every process pays seconds.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint

install: .venv/product

demo: .venv/product
	$(BIN)/terraloop demo $(ARGS)

test: .venv/tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/product: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Terraloop needs Python 3.11 or later. Name one with PYTHON=.")'
	@echo "Installing into .venv. With torch, that is a few minutes and about 7 GB."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(INSTALL) '.[studio]'
	touch $@

.venv/tools: .venv/product
	$(INSTALL) '.[studio,assist,servers,dev,peers]'
	# Without its requirements, which pin Flask 1.
	$(BIN)/pip install --quiet --no-deps label-studio-ml==1.0.9 label-studio-tools==0.0.4
	command -v chromium || $(BIN)/playwright install chromium
	touch $@
