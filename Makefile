PYTHON ?= $(shell scripts/find-python)
BIN := $(CURDIR)/.venv/bin
UV := .tools/uv/bin/uv
OUT := $(or $(DAYDREAM_OUTPUT_DIR),benchmark-report)
export PATH := $(BIN):$(PATH)
export UV_SYSTEM_CERTS ?= true

.PHONY: report test lint install sample pins

report: install  ## Render the report on data/, or on the sample, through papermill
	@$(BIN)/python -c 'from daydream.support.paths import output_folder; output_folder(None, "tmp")'
	$(BIN)/papermill notebooks/benchmark.ipynb "$(OUT)/tmp/benchmark.ipynb"
	@echo "Open $$(ls -t "$(OUT)"/reports/*.html | head -n 1)"

test: install  ## Run the tests
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: install  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

sample: install  ## Write data/sample again from the simulator
	$(BIN)/python -m daydream.simulate data/sample

pins: $(UV)  ## Resolve constraints.txt again after editing the dependencies
	$(UV) pip compile --quiet --python "$(PYTHON)" --python-version 3.11 --universal --all-extras \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(UV):
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv==0.13.15

.venv/installed: pyproject.toml constraints.txt | $(UV)
	test -x .venv/bin/python || $(UV) venv --quiet --python "$(PYTHON)" .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv/bin/python -c constraints.txt \
		-e '.[benchmark,cluster,hub,dev]'
	$(BIN)/python -m compileall -q daydream
	touch $@
