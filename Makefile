PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEMO := --config demo --overwrite
RELEASES := $(addprefix .venv/releases/,4.51.3 4.57.6 5.0.0)
LLAMA_CPP := $(if $(shell command -v micromamba),.venv/llama.cpp)
WORKERS := --numprocesses 2 --dist worksteal
CHECKPOINTS := runs/checkpoints
JUDGE := judge-base-gpu
RECIPE_judge := run_tasks.py --config $(JUDGE)
RECIPE_judge-small := run_tasks.py --config judge-small
RECIPE_comve-a := run_comve.py --config roberta-base
RECIPE_mcscript := run_mcscript.py --config roberta-base --data mcscript1 --knowledge conceptnet=conceptnet
RECIPE_mended := run_mend.py --config published-chat

.PHONY: demo checkpoints test test-slow test-lowest lint gpu-check

demo: $(INSTALLED)
	$(BIN)/python run_audit.py $(DEMO) --output_dir runs/demo/audit
	$(BIN)/python run_mend.py --config demo-chat --overwrite --output_dir runs/demo/beliefs
	$(BIN)/commonsense-lab ask runs/demo/beliefs "Is bleach safe to drink?" "What is wine made from?"
	$(BIN)/python run_tasks.py $(DEMO) --output_dir runs/demo/tasks
	$(BIN)/python run_probe.py $(DEMO) --output_dir runs/demo/probe
	$(BIN)/python run_mend.py $(DEMO) --output_dir runs/demo/mend
	$(BIN)/python run_comve.py $(DEMO) --output_dir runs/demo/comve
	$(BIN)/python run_mcscript.py $(DEMO) --output_dir runs/demo/mcscript
	@printf '\nThe samples are model-written, and too small to measure a model by. The reports are:\n'
	@printf '  %s\n' "$(CURDIR)"/runs/demo/*/report.html

# All that we would publish. A finished model is skipped, and a stopped one goes on. FLAGS go to each of the runs.
# Without a GPU, give JUDGE=judge-base.
checkpoints: $(foreach name,judge judge-small comve-a mcscript mended,$(CHECKPOINTS)/$(name)/results.json)
	@printf '\nTo publish them as a collection: $(BIN)/commonsense-lab push $(CHECKPOINTS) YOUR_NAME\n'

$(CHECKPOINTS)/%/results.json: | $(INSTALLED)
	$(BIN)/python $(RECIPE_$*) --output_dir $(@D) $(FLAGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest $(WORKERS) -m 'not slow'

test-slow: $(INSTALLED) $(RELEASES) $(LLAMA_CPP)
	$(BIN)/python -m pytest $(WORKERS) -m slow

# The tests on the lowest release of every dependency. It installs gigabytes: that torch has no CPU build on PyPI.
test-lowest: $(INSTALLED)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --seed --allow-existing --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[dev]'
	.venv/lowest/bin/python -m pytest $(WORKERS)

# Ten minutes at most on one GPU, with no download. It writes runs/gpu-check.md.
gpu-check: $(INSTALLED)
	$(BIN)/python benchmarks/gpu_check.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Older releases of transformers, on which checkpoints are tested.
.venv/releases/%: | $(INSTALLED)
	$(BIN)/pip install --quiet --no-compile --no-warn-conflicts --target $@ transformers==$*

# Two of the servers that --base_url is tested against. Without micromamba, their tests are skipped.
.venv/llama.cpp: | $(INSTALLED)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$@" --channel conda-forge llama-cpp-python=0.3.16 'llama.cpp=*=cpu*'

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[dev]'
	touch $@
