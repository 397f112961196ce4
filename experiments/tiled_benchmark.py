"""SSD and RetinaNet fits: their scores, and their time beside a YOLO fit's and differential evolution's."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import differential_evolution

import anchorjax as aj
from anchorjax.fitting.making import make_problem
from anchorjax.search.metrics import tally
from experiments.measure import label_paths, machine, print_table, timed

MODELS = ("ssd300", "retinanet")
SAME = 0.001  # Scores this close count as the same.


def evolve(data: aj.Dataset, model: str, score: float, limit: float) -> tuple[float, float]:
    """Return the seconds that SciPy takes to reach `score`, or `limit`, and the score that it has by then.

    It searches the same parameters, in logs, and scores them with the same compiled kernel on the same boxes.
    """
    problem = make_problem(data, aj.PRESETS[model], {"from_scratch": True})
    space, best, start = problem.detector.space(), [0.0], time.perf_counter()
    bounds = np.log(np.where(space.aspects[:, None], space.bounds.clip(1 / 64, 64), space.bounds))

    def loss(logs: np.ndarray) -> float:
        found = tally(problem.goal, problem.boxes, (space, space.admit(np.exp(logs))))[0].objective
        best[0] = max(best[0], found)
        if best[0] >= score - SAME or time.perf_counter() - start > limit:
            raise TimeoutError
        return -found

    try:
        differential_evolution(loss, bounds, seed=0, tol=0, polish=False)
    except TimeoutError:
        return time.perf_counter() - start, best[0]
    return np.inf, best[0]


def compare(path: Path, patience: float) -> Iterator[list[object]]:
    """Yield a row for each model."""
    data = aj.load(path)
    yolo_seconds, _ = timed(partial(aj.fit, data), repeats=5, warm_up=True)
    for model in MODELS:
        seconds, result = timed(
            partial(aj.fit, data, model=model, from_scratch=True), repeats=3, warm_up=True
        )
        scores = (
            f"{100 * a.metrics.mean_iou:.1f} / {100 * a.metrics.recall:.1f}"
            for a in (result.baseline, result)
        )
        rival = ""
        if patience:
            taken, reached = evolve(data, model, result.score, patience * seconds)
            short = f", still {result.score - reached:.3f} short" if reached < result.score - SAME else ""
            rival = f"{taken / seconds:.0f}×{short}"
        yield [
            path.name.partition(".")[0],
            model,
            *scores,
            f"{seconds:.2f}",
            f"{seconds / yolo_seconds:.1f}×",
            rival,
        ]


def main(arguments: list[str] | None = None) -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", type=Path, help="label sets; by default a generated one")
    parser.add_argument(
        "--patience", type=float, default=150, help="stop evolution after this many fits' time"
    )
    options = parser.parse_args(arguments)
    print(machine("scipy"))
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            row for path in label_paths(options.labels, folder) for row in compare(path, options.patience)
        )
        header = ["Labels", "Model", "Stock IoU / recall", "Fitted", "Seconds", "Of a YOLO fit", "Evolution"]
        print_table(header, rows)


if __name__ == "__main__":
    main()
