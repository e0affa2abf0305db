PYTHON ?= python3
BIN := .venv/bin
UV := .uv/bin/uv

.PHONY: install demo test lint bench

install: .venv/installed

# uv has an environment of its own, so any python3 will do. It finds or downloads the Python of .python-version.
$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

.venv/installed: pyproject.toml uv.lock .python-version | $(UV)
	$(UV) sync --locked --all-extras --compile-bytecode
	touch $@

demo: install
	@set -e; run=outputs/demo-$$(date +%Y%m%d-%H%M%S); \
	sample=$$($(BIN)/python -c 'from painting2photo.data.builtin import *; print(ensure_builtin_dataset() / SAMPLE_FILE_NAME)'); \
	$(BIN)/python -m painting2photo.translate input="$$sample" model=landscape output=$$run/pretrained compare=true; \
	$(BIN)/python -m painting2photo.train output=$$run/run; \
	$(BIN)/python -m painting2photo.translate input="$$sample" model=$$run/run output=$$run/trained compare=true; \
	echo "That tiny model only shows that training runs: expect it to score worse than the raw paintings."; \
	echo "Before and after, with the pretrained landscape model: $$run/pretrained/sample.compare.jpg"

test: install
	$(BIN)/python -m pytest -n 2 --dist loadfile -rs

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	set -e; for name in commands train translate sand search evaluate browser crowd; do $(BIN)/python -m benchmarks.$$name; done
