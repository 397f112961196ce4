"""What the checks in other people's trainers share: their options, their sets and their scores."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import anchorjax as aj
from experiments.training.prepare import add_generated
from experiments.training.runs import parser_for
from experiments.training.scores import MOST_DETECTIONS, Found, all_scores
from experiments.training.sets import ImageSet, Packed
from experiments.training.trials import Trial, print_trials


def peer_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the sets."""
    parser = parser_for(description)
    parser.add_argument("sets", nargs="*", help="sets from experiments.training.prepare")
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
    trials: Callable[[Packed, dict[str, Any], argparse.Namespace], Iterable[Trial]],
    *packages: str,
) -> list[dict[str, Any]]:
    """Do each set's trials with `print_trials`, and return their records."""
    options = parser.parse_args()
    try:
        names = options.sets or [add_generated(options.store, quick=options.quick)]
        sets = zip(names, map(options.store.read_set, names), strict=True)
        work = ((name, packed, trials(packed, chosen, options)) for name, (packed, chosen) in sets)
        return print_trials(options, work, *packages)
    except aj.InputError as error:
        parser.error(str(error))
