PYTHON ?= python3
# Apart from the launcher's .venv, whose CUDA swap an install here would undo.
BIN = .venv-dev/bin

.PHONY: test lint
test: $(BIN)/.installed
	$(BIN)/python -m memeapp bundles pull
	$(BIN)/python -m pytest

lint: $(BIN)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[dev]"
	command -v chromium >/dev/null || $(BIN)/playwright install chromium
	touch $@
