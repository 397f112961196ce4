"""What the checks in other people's trainers share: their options, their loop over runs, and their table."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

import anchorjax as aj
from experiments.measure import machine, print_table
from experiments.training.prepare import add_generated
from experiments.training.report import mean_and_spread
from experiments.training.runs import Store, parser_for
from experiments.training.scores import MOST_DETECTIONS, Found, all_scores
from experiments.training.sets import ImageSet, Packed

_COLUMNS = {"ap": "AP", "ap50": "AP50", "small_recall": "Small recall"}


class Trial(NamedTuple):
    """One way to train: all that decides its runs, and a function from a seed to the run's outcome."""

    name: str
    definition: dict[str, Any]
    run: Callable[[int], dict[str, Any]]


def peer_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the sets and the seeds."""
    parser = parser_for(description)
    parser.add_argument("sets", nargs="*", help="sets from experiments.training.prepare")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each kind (default: 3)")
    return parser


def score(data: ImageSet, detections: Iterable[np.ndarray]) -> dict[str, Any]:
    """Score each held-out image's rows of corners, score and class, best first."""
    table = np.full((len(data.held_out.images), MOST_DETECTIONS, 6), -1.0)
    for row, found in zip(table, detections, strict=True):
        row[: len(found)] = found[:MOST_DETECTIONS]
    found = Found(
        table[..., :4].clip(0, data.held_out.images.shape[1]), table[..., 4], table[..., 5].astype(int)
    )
    return all_scores(Found.truth(*data.held_out[1:]), found)


def compare(
    parser: argparse.ArgumentParser,
    trials: Callable[[Packed, dict[str, Any], argparse.Namespace], list[Trial]],
    *packages: str,
) -> list[dict[str, Any]]:
    """Do the runs that are not kept yet, print a table of them all, and return their records."""
    options, rows, records = parser.parse_args(), [], []
    try:
        for name in options.sets or [add_generated(options.store, quick=options.quick)]:
            packed, chosen = options.store.read_set(name)
            for trial in trials(packed, chosen, options):
                seeds = range(1 if options.quick else options.seeds)
                runs = [_kept(options.store, packed, trial, seed, packages) for seed in seeds]
                rows.append([name, trial.name, *(mean_and_spread(runs, column) for column in _COLUMNS)])
                records += runs
    except aj.InputError as error:
        parser.error(str(error))
    print(*{record["machine"] for record in records}, sep="\n")
    print_table(("Set", "Anchors", *_COLUMNS.values()), rows)
    return records


def _kept(store: Store, packed: Packed, trial: Trial, seed: int, packages: Iterable[str]) -> dict[str, Any]:
    run = {"set": packed.fingerprint, **trial.definition, "seed": seed}
    if not store.find(run):
        store.keep(run, trial.run(seed) | {"machine": machine(*packages)})
    return store.find(run)
