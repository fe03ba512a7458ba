PYTHON ?= python3
SIZE ?= default

BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env)
WITH_MODEL := $(if $(MODEL),--model "$(MODEL)")
WITH_PROFILE := $(if $(PROFILE),--profile "$(PROFILE)")
TORCH := $(shell grep '^torch==' constraints.txt)
export ORT_DISABLE_TELEMETRY := 1

.NOTPARALLEL:
.PHONY: setup demo test packages lint docs figures train export ship reproduce bench image image-test flash update

setup: .venv/device.stamp

demo: .venv/device.stamp
	$(BIN)/stroke-eit demo $(WITH_MODEL)

test: packages lint $(if $(shell $(PYTHON) -c 'import sys; sys.version_info[:2] == (3, 11) and print(1)'),build/tflite-runtime/stamp)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

packages:
	@.ci/packages

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/docs.stamp
	$(BIN)/mkdocs build --strict

figures: .venv/docs.stamp
	$(BIN)/python docs/tools/pictures.py
	$(BIN)/python docs/tools/tables.py

train: .venv/train.stamp
	$(BIN)/stroke-eit train $(WITH_MODEL) $(WITH_PROFILE) --size $(SIZE) $(if $(SCHEDULER),--scheduler "$(SCHEDULER)")

export: .venv/train.stamp
	$(BIN)/stroke-eit export $(WITH_MODEL)

# Put the exported model in the package, and its card in the docs.
ship:
	$(if $(MODEL),,$(error Name the model: make ship MODEL=tank))
	cp build/$(MODEL).bundle edge/models/
	cp build/train/$(MODEL)/$(MODEL).md build/train/$(MODEL)/*.png docs/cards/
	$(BIN)/python docs/tools/tables.py

reproduce: .venv/train.stamp
	$(BIN)/stroke-eit reproduce --size $(SIZE)

bench: .venv/bench.stamp
	$(BIN)/python -m tests.benchmarks $(ONLY)

image: .venv/device.stamp | build
	$(SUDO) $(BIN)/python -m stroke_eit.export.image build $(WITH_MODEL) $(WITH_PROFILE)

image-test: .venv/dev.stamp | build
	$(SUDO) $(BIN)/python -m stroke_eit.export.image test

flash: .venv/device.stamp
	$(if $(DEVICE),,$(error Name the card: make flash DEVICE=/dev/sdX))
	$(SUDO) $(BIN)/python -m stroke_eit.export.image flash --device "$(DEVICE)" $(if $(filter 1,$(ERASE_EXAMS)),--erase-exams)

update: .venv/device.stamp
	$(BIN)/python -m stroke_eit.export.image update $(if $(KEYS),--keys "$(KEYS)")

build:
	mkdir $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/device.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/train.stamp .venv/docs.stamp .venv/dev.stamp .venv/bench.stamp: .venv/%.stamp: pyproject.toml constraints.txt .venv/torch.stamp
	$(INSTALL) --editable '.[$*]'
	touch $@

# The usual torch for Linux brings gigabytes of CUDA. Its makers keep the CPU build on an index of their own.
.venv/torch.stamp: constraints.txt | $(BIN)/pip
ifeq ($(shell uname)$(shell nvidia-smi --list-gpus 2>/dev/null | grep ^GPU),Linux)
	$(INSTALL) --no-deps '$(TORCH)+cpu' 2>/dev/null || \
	  $(INSTALL) --no-deps '$(TORCH)+cpu' --index-url https://download.pytorch.org/whl/cpu
endif
	touch $@

# tflite-runtime needs NumPy 1 and Python 3.11, so it is tested in an environment of its own.
build/tflite-runtime/stamp: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[tflite-runtime]'
	touch $@
