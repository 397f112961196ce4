"""The quality and the time of plain clusters beside other tools', on the same boxes in one run."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import anchorjax as aj
from anchorjax.labels.resizing import at_input
from experiments import rivals
from experiments.measure import label_paths, machine, print_table, timed

_FIRST_CALL = """
import sys, time, numpy as np
from anchorjax import fit
wh, start = np.load(sys.argv[1]), time.perf_counter()
fit(wh)
print(time.perf_counter() - start)
"""


def ours(wh: np.ndarray, k: int, objective: str) -> np.ndarray:
    """Return anchorjax's plain clusters for one score."""
    return aj.fit(wh, k, model=None, objective=objective, recall_weight=0).anchors


def compare(path: Path, k: int, others: dict[str, rivals.Method]) -> Iterator[list[object]]:
    """Yield a row for each method. The last column is its time over that of the slower of our two fits."""
    wh = at_input(aj.load(path), aj.Resize("letterbox", (rivals.SIZE, rivals.SIZE))).wh
    name, fit_seconds = f"{path.name.partition('.')[0]} ({len(wh):,})", 0.0
    methods = {f"anchorjax, {match}": partial(ours, objective=match) for match in ("iou", "ratio")}
    for method, find in (methods | others).items():
        warm = method in methods
        seconds, anchors = timed(partial(find, wh, k), repeats=9 if warm else 1, warm_up=warm)
        fit_seconds = max(fit_seconds, seconds * warm)
        scores = (f"{100 * score:.2f}" for score in rivals.scores(wh, anchors))
        yield [name, method, *scores, f"{seconds:.3f}", "" if warm else f"{seconds / fit_seconds:.1f}×"]
        name = ""


def default_fit(path: Path, folder: str) -> list[str]:
    """Return the default fit's seconds, in a new process and warm, each with YOLOv5's time over it."""
    wh = at_input(aj.load(path), aj.Resize("letterbox", (rivals.SIZE, rivals.SIZE))).wh
    np.save(file := Path(folder, "wh.npy"), wh)
    runs = (subprocess.check_output([sys.executable, "-c", _FIRST_CALL, file]) for _ in range(5))
    first, (warm, _) = (
        statistics.median(map(float, runs)),
        timed(partial(aj.fit, wh), repeats=9, warm_up=True),
    )
    theirs, _ = timed(partial(rivals.yolov5, wh, 9), repeats=3)
    return [
        path.name.partition(".")[0],
        f"{theirs:.2f}",
        *(f"{ours:.3f} ({theirs / ours:.1f}×)" for ours in (first, warm)),
    ]


def main(arguments: list[str] | None = None) -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", type=Path, help="label sets; by default a generated one")
    parser.add_argument("-k", type=int, default=9)
    parser.add_argument(
        "--evolve", action="store_true", help="add MMDetection's evolution, which takes minutes"
    )
    options = parser.parse_args(arguments)
    others = rivals.available(evolve=options.evolve)
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            row for path in label_paths(options.labels, folder) for row in compare(path, options.k, others)
        )
        print_table(["Boxes", "Method", "Mean IoU", "Ratio fitness", "Seconds", "Slower by"], rows)
        if "YOLOv5" in others:
            first = label_paths(options.labels, folder)[0]
            print_table(["Default fit", "YOLOv5, s", "First call", "Warm"], [default_fit(first, folder)])


if __name__ == "__main__":
    main()
