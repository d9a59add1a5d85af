PYTHON ?= python3
# Which torch to install, such as TORCH=torch==2.13.0. By default pip picks one for this machine.
TORCH ?= torch
BIN := .venv/bin

.PHONY: demo studio test test-papers test-comfyui table-decorstory table-sdec lint

demo: .venv/.installed
	@$(BIN)/storyloom demo

studio: .venv/.installed
	@$(BIN)/storyloom studio

test: .venv/.test-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=logical --maxprocesses=4 --dist=worksteal

test-papers: .venv-papers/.installed
	.venv-papers/bin/pytest tests/research/evaluate/test_paper_models.py

# These need a GPU and SDXL. FLAGS adds to the command, as in FLAGS="--limit 2".
METHODS_decorstory := decorstory-table1,decorstory-table3
METHODS_sdec := sdec-main,sdec-ablation
SUITE ?= consistory+
table-decorstory table-sdec: table-%: .venv-papers/.installed
	.venv-papers/bin/storyloom bench "$(SUITE)" --methods $(METHODS_$*) --protocol $* --ray local --out build/$* $(FLAGS)

# COMFYUI is the folder of ComfyUI's source.
test-comfyui:
	@test -f "$(COMFYUI)/main.py" || { echo "Say where ComfyUI is: make test-comfyui COMFYUI=FOLDER"; exit 1; }
	$(PYTHON) -m venv .venv-comfyui
	.venv-comfyui/bin/pip install --quiet --requirement "$(COMFYUI)/requirements.txt" --editable . hypothesis playwright pytest "websockets>=15"
	OMP_NUM_THREADS=1 COMFYUI="$(abspath $(COMFYUI))" .venv-comfyui/bin/pytest tests/test_comfyui.py

# An environment of its own, since torchvision must come from the same index as torch.
.venv-papers/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-papers
	.venv-papers/bin/pip install --quiet --editable ".[papers,plots,ray]" hypothesis pytest
	@touch $@

lint: .venv/.lint-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

.venv/.lint-installed: .venv/.test-installed
	$(BIN)/pip install --quiet --editable ".[lint]"
	@touch $@

.venv/.test-installed: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[test]"
	@# Without its torchvision, which must match torch's build. The tests use no part that needs it.
	$(BIN)/pip install --quiet --no-deps spandrel
	@touch $@

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("storyloom needs Python 3.11 or newer: make PYTHON=python3.12 ...")'
	@echo "Installing into .venv. The first time, torch is a large download."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[int8,plots,studio]"
	@touch $@
