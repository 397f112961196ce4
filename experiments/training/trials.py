"""Do each way of training for several seeds, keep the runs, and print their table."""

import argparse
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from experiments.measure import machine, print_table
from experiments.training.runs import Store
from experiments.training.scores import TITLES, mean_and_spread
from experiments.training.sets import Packed

_COLUMNS = ("ap", "ap50", "small_recall")


class Trial(NamedTuple):
    """One way to train: all that decides its runs, and a function from a seed to the run's outcome."""

    name: str
    definition: dict[str, Any]
    run: Callable[[int], dict[str, Any]]


def print_trials(
    options: argparse.Namespace, sets: Iterable[tuple[str, Packed, Iterable[Trial]]], *packages: str
) -> list[dict[str, Any]]:
    """Do the runs that are not kept yet, print a table of them all, and return their records."""
    rows, records, seeds = [], [], range(1 if options.quick else options.seeds)
    for name, packed, trials in sets:
        for trial in trials:
            runs = [_kept(options.store, packed, trial, seed, packages) for seed in seeds]
            rows.append([name, trial.name, *(mean_and_spread(runs, column) for column in _COLUMNS)])
            records += runs
    print(*{record["machine"] for record in records}, sep="\n")
    print_table(("Set", "Anchors", *map(TITLES.get, _COLUMNS)), rows)
    return records


def _kept(store: Store, packed: Packed, trial: Trial, seed: int, packages: Iterable[str]) -> dict[str, Any]:
    run = {"set": packed.fingerprint, **trial.definition, "seed": seed}
    if not store.find(run):
        start, outcome = time.process_time(), trial.run(seed)
        store.keep(run, outcome | {"machine": machine(*packages), "cpu_seconds": time.process_time() - start})
    return store.find(run)
