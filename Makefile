PYTHON ?= python3
MODEL ?= head
SIZE ?= default

BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
export ORT_DISABLE_TELEMETRY := 1

.NOTPARALLEL:
.PHONY: setup demo test lint train export bench image image-test flash update

setup: .venv/device.stamp

demo: .venv/device.stamp
	$(BIN)/stroke-eit demo

test: lint $(if $(shell $(PYTHON) -c 'import sys; sys.version_info[:2] == (3, 11) and print(1)'),build/tflite-runtime/stamp)
	$(BIN)/pytest

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

train: .venv/train.stamp
	$(BIN)/stroke-eit train --model $(MODEL) --size $(SIZE) \
		$(if $(PROFILE),--profile "$(PROFILE)") $(if $(SCHEDULER),--scheduler "$(SCHEDULER)")

export: .venv/train.stamp
	$(BIN)/stroke-eit export --model $(MODEL)

bench: .venv/dev.stamp
	$(BIN)/python -m tests.benchmarks $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/device.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/train.stamp .venv/dev.stamp: .venv/%.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	touch $@

# tflite-runtime needs NumPy 1 and Python 3.11, so it is tested in an environment of its own.
build/tflite-runtime/stamp: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[tflite-runtime]'
	touch $@
