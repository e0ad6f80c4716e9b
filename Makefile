PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test lint slow bench long

demo: .venv/.matcher
	$(BIN)/sthog demo

# Many tests wait on servers and live video, so there are more workers than cores.
test: .venv/.dev
	$(BIN)/pytest -n 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# .ci/run shows how to install Home Assistant, whose test is skipped without it.
slow: .venv/.dev
	PATH="$$PATH:$(CURDIR)/.venv-homeassistant/bin" $(BIN)/pytest -m "slow and not alone" -n 2
	$(BIN)/pytest -m alone

# PEER is the command of a system to compare with, and EMBEDDER another embedder's ONNX file. Both are optional.
bench: .venv/.dev
	$(BIN)/python -m tools.bench $(if $(PEER),--peer "$(PEER)") $(if $(EMBEDDER),--embedder "$(EMBEDDER)")
	$(BIN)/python -m tools.bench.accuracy --thorough $(if $(EMBEDDER),--embedder "$(EMBEDDER)")
	$(BIN)/python -m tools.bench.scenes --cues appearance
	$(BIN)/python -m tools.bench.zones
	$(BIN)/python -m tools.bench.viper
	$(BIN)/python -m tools.bench.casia

long: .venv/.fuzz bench
	$(BIN)/pytest -m long
	$(BIN)/python -m tools.bench --only page_left_open

.venv/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
