PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers/bin/python

# Label sets for the benchmarks, such as LABELS="voc.csv.gz kitti/". Without any, they generate their own.
LABELS ?=

.PHONY: demo test lint peers benchmark speed scale parity

demo: .venv/ready  ## Fit anchors to a generated data set
	$(BIN)/anchorjax demo

test: .venv/ready  ## Run the tests and the examples in the docs
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/ready  ## Check style everywhere, and types and layers in the package
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

peers: .venv-peers/ready  ## Install the tools that the experiments compare with (about 6 GB)

benchmark: peers  ## Quality and time beside other tools
	$(PEERS) -m experiments.benchmark $(LABELS)
	$(PEERS) -m experiments.tiled_benchmark $(LABELS)

speed: peers  ## Every function, command and label reader, cold and warm
	$(PEERS) -m experiments.speed
	$(PEERS) -m experiments.label_speed

scale: peers  ## Millions of boxes, and whole commands
	for part in arrays import folders; do $(PEERS) -m experiments.scale $$part || exit; done

parity: peers  ## Agreement with the real frameworks
	$(PEERS) -m experiments.detector_parity
	$(PEERS) -m experiments.config_round_trip
	$(PEERS) -m experiments.hook_check
	$(PEERS) -m experiments.paste_check

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-peers/ready: pyproject.toml experiments/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement experiments/peers.txt --editable '.[experiments]'
	touch $@

include experiments/training.mk
