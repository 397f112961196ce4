"""Train YOLOv3 from scratch with each policy's anchors, and print what each scores on held-out images.

    python -m experiments.training.compare bccd tiny --recipe gpu --seeds 5 --jobs 4

Sets come from experiments.training.prepare; without one, it renders scenes from generated labels. Finished
runs are kept, so a second call resumes, or only prints.
"""

import argparse
import multiprocessing
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
lazy import jax

import anchorjax as aj
from experiments.measure import machine
from experiments.training import report
from experiments.training.layers import yolov3
from experiments.training.prepare import add_generated
from experiments.training.runs import RULES, Schedule, Store, parser_for, positive
from experiments.training.scores import Found, all_scores, average_precision
from experiments.training.sets import Packed
from experiments.training.weights import starting_weights
lazy from experiments.training import trainer


def _score(
    store: Store, run: dict[str, Any], truth: Found, found: list[Found], notes: dict[str, Any]
) -> None:
    final = all_scores(truth, found[-1])
    curve = [*(average_precision(truth, earlier) for earlier in found[:-1]), final["ap"]]
    store.keep(run, {"scores": final, "curve": curve, **notes})


def _missing(options: argparse.Namespace, arms: Iterable[report.Arm]) -> list[list[dict[str, Any]]]:
    """Return the distinct runs that are still to do, in the groups that train together."""
    groups = []
    for runs in zip(*(arm.runs for arm in arms), strict=True):
        runs = [
            run for index, run in enumerate(runs) if run not in runs[:index] and not options.store.find(run)
        ]
        groups += [runs[start : start + options.together] for start in range(0, len(runs), options.together)]
    return groups


def _train(
    options: argparse.Namespace,
    name: str,
    groups: list[list[dict[str, Any]]],
    images: Future,
    scorers: Executor,
) -> list[Future]:
    """Train the groups of one set and rule, and hand their detections to the scorers."""
    data, scorings = images.result(), []
    data = data._replace(train=jax.device_put(data.train))
    truth, device = Found.truth(*data.held_out[1:]), machine("optax", "pycocotools")
    for runs in groups:
        start, rule, seed = time.perf_counter(), runs[0]["rule"], runs[0]["seed"]
        anchors = np.array([run["anchors"] for run in runs])
        layers = yolov3(len(data.class_names), *runs[0]["scaling"])
        plan = trainer.Plan.of(aj.PRESETS[RULES[rule]], layers, Schedule(**runs[0]["schedule"]))
        found = list(trainer.train(data, plan, starting_weights(layers, seed), anchors, seed))
        notes = {"machine": device, "seconds": time.perf_counter() - start, "together": len(runs)}
        print(
            f"{name}, {rule}, seed {seed}: {len(runs)} trained in {notes['seconds']:.0f} s", file=sys.stderr
        )
        for run, *own in zip(runs, *found, strict=True):
            scorings.append(scorers.submit(_score, options.store, run, truth, own, notes))
    return scorings


def run_missing(options: argparse.Namespace) -> None:
    """Do every run that is not kept yet. Threads share the device, and processes paint and score."""
    work = [(name, _missing(options, arms.values())) for name, _, arms in report.selected(options)]
    work = [(name, groups) for name, groups in work if groups]
    with (
        ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as scorers,
        ThreadPoolExecutor(options.jobs) as trainers,
    ):
        images = {name: scorers.submit(Packed.unpack, options.store.read_set(name)[0]) for name in dict(work)}
        jobs = [(options, name, groups, images[name], scorers) for name, groups in work]
        each = map if options.jobs == 1 else trainers.map  # Only the main thread hears an interruption.
        for scoring in chain(*each(lambda job: _train(*job), jobs)):
            scoring.result()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the script."""
    parser = parser_for(__doc__)
    report.add_selection(parser)
    parser.add_argument(
        "--together", type=positive(int), default=1, help="networks in one program (default: 1)"
    )
    parser.add_argument(
        "--jobs", type=positive(int), default=1, help="sets and rules in progress at once (default: 1)"
    )
    options = parser.parse_args(arguments)
    try:
        options.sets = options.sets or [add_generated(options.store, quick=options.quick)]
        run_missing(options)
        report.print_scores(report.gather(options))
    except aj.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
