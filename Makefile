PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-slow lint bench setup

demo: setup
	$(BIN)/hw-sim demo --folder demo

test: setup
	$(BIN)/pytest -q -n 2 -m "not slow"

test-slow: setup
	$(BIN)/pytest -q -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks

setup: .venv/.synced

.venv/.synced: .uv/bin/uv pyproject.toml uv.lock $(wildcard hw_sim/camera/*.[ch])
	.uv/bin/uv sync --locked --compile-bytecode --python $(PYTHON) --reinstall-package sortd
	@touch $@

.uv/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "sortd needs Python 3.11 or newer. Name one with: make PYTHON=python3.11"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { \
		echo "Python's venv module is missing. On Debian or Ubuntu: sudo apt install python3-venv"; \
		exit 1; }
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet "uv>=0.14,<0.15"
