PYTHON ?= python3
# Apart from the launcher's .venv, whose CUDA swap an install here would undo.
BIN = .venv-dev/bin

.PHONY: test test-training lint
test: $(BIN)/.installed
	$(BIN)/python -m memeapp bundles pull
	$(BIN)/python -m memeapp bundles pull descriptions multilingual
	$(BIN)/python -m pytest

test-training: $(BIN)/.training
	$(BIN)/python -m pytest tests/recipes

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

# torch comes through pip, so that a CPU build is taken wherever pip is set up to find one. timm
# gets no torchvision, which would replace that build; the tests stand in for it.
$(BIN)/.training: $(BIN)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile "torch==2.13.0"
	echo torchvision > $@.without
	$(BIN)/uv pip install --quiet --python $(BIN)/python --excludes $@.without --editable ".[dev,train]"
	touch $@
