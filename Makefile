PYTHON ?= python3
# Which torch to install, such as TORCH=torch==2.13.0. By default pip picks one for this machine.
TORCH ?= torch
# The tested versions of everything else. `make CONSTRAINTS= ...` takes the newest instead.
CONSTRAINTS ?= constraints.txt
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet $(addprefix --constraint=,$(CONSTRAINTS))

.PHONY: demo studio test test-papers test-comfyui table-decorstory table-sdec
.PHONY: lint lint-workflows constraints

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

lint: .venv/.lint-installed node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent lint

# Apart from `lint`, because it needs micromamba: actionlint's makers publish no Python package.
lint-workflows: .venv-actionlint/bin/actionlint
	$< .github/workflows/*.yml

.venv-actionlint/bin/actionlint:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv-actionlint" --channel conda-forge actionlint

node_modules/.installed: package.json package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

# Records what .venv holds, but for the packages whose versions follow from the build of torch.
TORCH_PACKAGES := torch|torchvision|sympy|([a-z]+-)?triton.*|nvidia-.*|cuda-.*
constraints:
	@test -f .venv/.lint-installed || { echo "Run make lint test first."; exit 1; }
	{ echo "# The tested versions, written by 'make constraints'. torch is chosen for each machine."; \
	  $(BIN)/pip list --format=freeze --exclude-editable --exclude=pip --exclude=setuptools \
	  | grep -Eiv '^($(TORCH_PACKAGES))==' | cut -d+ -f1; } > constraints.txt

.venv/.lint-installed: .venv/.test-installed
	$(INSTALL) --editable ".[lint]"
	@touch $@

.venv/.test-installed: .venv/.installed
	$(INSTALL) --editable ".[test]"
	@# Without its torchvision, which must match torch's build. The tests use no part that needs it.
	$(INSTALL) --no-deps spandrel
	@touch $@

.venv/.installed: pyproject.toml $(CONSTRAINTS)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("storyloom needs Python 3.11 or newer: make PYTHON=python3.12 ...")'
	@echo "Installing into .venv. The first time, torch is a large download."
	$(PYTHON) -m venv .venv
	$(INSTALL) "$(TORCH)" --editable ".[int8,plots,studio]"
	@touch $@
