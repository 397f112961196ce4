"""Measure the ceiling, the sweep and the report on a folder of box tables, or draw the README's plot.

python -m experiments.ceiling_and_sweep ceiling|sweep|report TABLE.csv.gz ...
python -m experiments.ceiling_and_sweep picture docs/images/demo.png
"""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import anchorjax as aj
from anchorjax.labels.resizing import at_input
from anchorjax.synthetic import write_street_scenes
from experiments.measure import command_seconds, machine, print_table, timed

Rows = Iterator[list[str]]


def _boxes(table: Path) -> np.ndarray:
    return at_input(aj.load(table), aj.Resize("letterbox", (640, 640))).wh


def ceiling_rows(table: Path) -> Rows:
    """The ceiling beside the best of five fits, and its time beside a warm fit's."""
    wh = _boxes(table)
    for k in (5, 9):
        fit = partial(aj.fit, wh, k, model=None, recall_weight=0)
        best = max(fit(seed=seed).metrics.mean_iou for seed in range(5))
        aj.ceiling(wh[:50], k)
        (warm, _), (seconds, bound) = timed(fit, repeats=5), timed(partial(aj.ceiling, wh, k))
        gap = 100 * (bound - best)
        yield [
            str(k),
            f"{best:.2%}",
            f"{bound:.2%}",
            f"{gap:.2f}",
            f"{seconds:.2f}",
            f"{seconds / warm:.0f}×",
        ]


def sweep_rows(table: Path) -> Rows:
    """A sweep of k = 1 to 15 beside a fit for each k, and its time beside a warm fit's at k = 9."""
    wh = _boxes(table)
    own = np.array([aj.fit(wh, k, model=None).score for k in range(1, 16)])
    found, works = aj.sweep(wh, model=None), [partial(each, wh, model=None) for each in (aj.sweep, aj.fit)]
    seconds, warm = np.median([[timed(work, repeats=3)[0] for work in works] for _ in range(5)], axis=0)
    scores = np.array([trial.score for trial in found.trials])
    rises, behind = "yes" if (np.diff(scores) >= 0).all() else "no", 100 * (own - scores).max()
    yield [rises, f"{behind:.2f}", f"{seconds:.2f}", f"{seconds / warm:.1f}×"]


def report_rows(table: Path) -> Rows:
    """The whole `fit` command, without a page and with one."""
    with tempfile.TemporaryDirectory() as folder:
        page, command = Path(folder, "page.html"), ["-m", "anchorjax", "fit", table.resolve()]
        _, _, without, seconds = (
            command_seconds(words, Path(folder)) for words in [command, [*command, "--report", page]] * 2
        )
        yield [f"{without:.1f}", f"{seconds - without:.1f}", f"{page.stat().st_size / 1e6:.2f}"]


def draw_demo(target: Path) -> None:
    """Save the first plot of `anchorjax demo --report`."""
    with tempfile.TemporaryDirectory() as folder:
        data = aj.load(write_street_scenes(Path(folder, "labels.csv")))
    aj.plots.density(data, aj.fit(data)).savefig(target, dpi=110)


MEASURES = {
    "ceiling": (ceiling_rows, ["k", "Best found", "Ceiling", "Gap, points", "Seconds", "Warm fits"]),
    "sweep": (sweep_rows, ["Never falls", "Most behind, points", "Seconds", "Warm fits"]),
    "report": (report_rows, ["Seconds without", "Seconds added", "MB"]),
}


def main() -> None:
    """Print one table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=[*MEASURES, "picture"])
    parser.add_argument("paths", nargs="+", type=Path)
    arguments = parser.parse_args()
    if arguments.what == "picture":
        draw_demo(arguments.paths[0])
        return
    measure, header = MEASURES[arguments.what]
    print(machine())
    rows = ([path.name.partition(".")[0], *row] for path in arguments.paths for row in measure(path))
    print_table(["Table", *header], rows)


if __name__ == "__main__":
    main()
