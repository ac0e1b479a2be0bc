PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# Airflow starts two to three times slower without compiled bytecode.
SYNC := $(UV) sync --quiet --frozen --compile-bytecode --python $(PYTHON)

.PHONY: run ui test lint setup setup-dev

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check 'uv>=0.14,<0.15'

setup: $(UV)
	@$(SYNC) --no-dev --inexact --extra pretrained
	@$(BIN)/python -m compileall -q plugins

setup-dev: $(UV)
	@$(SYNC)
	@$(BIN)/python -m compileall -q plugins
