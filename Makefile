VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = -m pip install --quiet --only-binary=:all:
IS_OUR_VERSION = -c 'import sys; sys.exit(not sys.version.startswith("$(VERSION)."))' 2>/dev/null

.PHONY: run test lint bench install h100
.DELETE_ON_ERROR:

run: install
	$(BIN)/lqcd-gan study --flagfile=experiments/quick.flags --out=runs/quick

# Workers, and the commands that tests start, share what XLA has compiled.
test: export JAX_COMPILATION_CACHE_DIR = $(abspath $(VENV))/compiled
test: export JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS = 0.1
test: $(VENV)/tools $(VENV)/oracle/installed
	ORACLE_PYTHON=$(abspath $(VENV))/oracle/bin/python \
		$(BIN)/pytest --numprocesses=auto --dist=loadfile --no-loadscope-reorder --ignore=tests/sharded $(PYTEST_FLAGS)
	JAX_PLATFORMS=cpu JAX_NUM_CPU_DEVICES=4 $(BIN)/pytest --numprocesses=auto tests/sharded

lint: $(VENV)/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

h100: $(VENV)/cuda/installed
	JAX_PLATFORMS=cpu PYTHONPATH=$(<D) $(BIN)/pytest --numprocesses=auto tests/stencil/h100.py

bench: install
	$(BIN)/python -m benchmarks.run $(BENCH_FLAGS)

install: $(VENV)/installed

$(VENV)/installed: .python-version setup.cfg pyproject.toml
	@if test -e $(BIN)/python; then $(BIN)/python $(IS_OUR_VERSION) \
		|| { echo "$(VENV) holds another Python than $(VERSION); delete that folder and run make again."; exit 1; }; \
	elif $(PYTHON) $(IS_OUR_VERSION); then $(PYTHON) -m venv $(VENV); \
	else echo "$(PYTHON) is missing or is not Python $(VERSION); get it with 'uv python install $(VERSION)' or 'pyenv install $(VERSION)', or give make PYTHON=/its/path."; exit 1; fi
	$(BIN)/python $(INSTALL) --editable .
	$(BIN)/python -m pip freeze --exclude-editable > $@

# The list of what users get is a constraint, so that no tool can hold a library back.
$(VENV)/tools: $(VENV)/installed
	$(BIN)/python $(INSTALL) --constraint $< --editable '.[dev]'
	touch $@

# latqcdtools needs an older NumPy than users get.
$(VENV)/oracle/installed: $(VENV)/installed
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/python $(INSTALL) 'latqcdtools>=1.3.4'
	touch $@

# XLA's CUDA compiler, without the libraries that only a GPU needs. It stays apart, so that JAX does not look for one.
$(VENV)/cuda/installed: $(VENV)/tools
	$(BIN)/python $(INSTALL) --no-deps --upgrade --target $(@D) \
		$$(sed -n 's/^jaxlib==\(.*\)/jax-cuda13-pjrt==\1 jax-cuda13-plugin==\1/p' $(VENV)/installed) nvidia-cuda-nvcc nvidia-nvvm
	touch $@
