PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL ?= PIP_BUILD_CONSTRAINT=constraints.txt $(BIN)/python -m pip install
DEPENDENCY_FILES := pyproject.toml requirements.txt constraints.txt

.PHONY: run test bench assets frontend constraints

run: .venv/run
	$(BIN)/toponymy app

test: .venv/dev frontend/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	npm run check --prefix frontend
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

bench: .venv/dev .venv/cloud
	$(BIN)/python -m benchmarks.end_to_end_speed
	$(BIN)/python -m benchmarks.locate_speed
	$(BIN)/python -m benchmarks.page_speed
	$(BIN)/python -m benchmarks.atlas_costs
ifdef DATA
	$(BIN)/python -m benchmarks.tag_speed $(DATA)
	$(BIN)/python -m benchmarks.derivation_paper speed $(DATA)
endif
	$(BIN)/python -m benchmarks.cloud_load --python .venv/cloud/bin/python

assets: .venv/dev
	$(BIN)/python -m scripts.assets

frontend: frontend/node_modules
	npm run build --prefix frontend

# Pin every dependency at its latest release, for all platforms.
constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --upgrade --no-annotate --quiet \
		--python $(BIN)/python --custom-compile-command "make constraints" -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run: $(DEPENDENCY_FILES) | $(BIN)/python
	$(INSTALL) --constraint constraints.txt -e .
	touch $@

# What Streamlit Community Cloud installs.
.venv/cloud: requirements.txt
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install -r requirements.txt
	touch $@

.venv/dev: $(DEPENDENCY_FILES) | $(BIN)/python
	$(INSTALL) --constraint constraints.txt -e ".[train,dev]"
	touch $@ .venv/run

frontend/node_modules: frontend/package-lock.json
	npm ci --prefix frontend
	touch $@
