PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint peers

demo: .venv/ready  ## Fit anchors to a generated data set
	$(BIN)/anchorjax demo

test: .venv/ready  ## Run the tests and the examples in the docs
	$(BIN)/pytest -q -n 2

lint: .venv/ready  ## Check style everywhere, and types in the package
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

peers: .venv-peers/ready  ## Install the tools that the experiments compare with (about 6 GB)

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-peers/ready: pyproject.toml experiments/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement experiments/peers.txt --editable .
	touch $@
