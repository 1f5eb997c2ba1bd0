PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
DEMO := heap_double_free

.PHONY: help demo test test-gpu lint format bench bench-gpu screenshot schema

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "%-12s %s\n", $$1, $$2}' Makefile

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: $(READY) ## Triage a double free, and write out/demo.html
	@if $(BIN)/sanitize-runner doctor >/dev/null; then \
	  $(BIN)/sanitize-runner run fixtures/programs/$(DEMO).cu --html out/demo.html; \
	else \
	  echo "There is no usable GPU here, so this is the recorded log of the same program."; echo; \
	  $(BIN)/sanitize-runner parse fixtures/logs/$(DEMO)/memcheck-deep.log \
	    --source-root fixtures/programs --html out/demo.html; \
	fi; test $$? = 1
	@echo; echo "The report is out/demo.html"

test: $(READY) ## Run the tests that need no GPU
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8

test-gpu: $(READY) ## Run the fixture programs on a real GPU
	$(BIN)/python -m pytest -m gpu --numprocesses auto --maxprocesses 12 tests/gpu

lint: $(READY) ## Check style, types and the one-way layout
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY) ## Format the code
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: $(READY) ## Time the log reader beside CTest's, and on jobs of two sizes
	$(BIN)/python -m compileall -q sanitize_runner  # as an installation would
	$(BIN)/python benchmarks/parse.py
	$(BIN)/python benchmarks/scaling.py

bench-gpu: $(READY) ## Time `run` beside the plain sanitizer
	$(BIN)/python -m compileall -q sanitize_runner
	$(BIN)/python benchmarks/gpu.py

screenshot: $(READY) ## Redraw the README's picture
	$(BIN)/python scripts/screenshot.py

schema: $(READY) ## Accept a deliberate addition to the JSON
	$(BIN)/sanitize-runner schema report > docs/report.schema.json
	$(BIN)/sanitize-runner schema history > docs/history.schema.json
