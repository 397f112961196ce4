"""Time and memory on millions of boxes, and whole commands beside JAX's import and a YOLOv5 script."""

import argparse
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import anchorjax as aj
from anchorjax.synthetic import write_street_scenes
from experiments import rivals
from experiments.label_speed import BOXES, IMAGES
from experiments.label_writers import WRITERS, generate, write_pictures
from experiments.measure import command_seconds, keep_peers_offline, label_paths, machine, print_table, timed

_MILLION = 10**6
_YOLOV5_SCRIPT = """
import sys, types, pathlib, numpy as np, PIL.Image
from yolov5.utils.autoanchor import kmean_anchors
files = sorted(pathlib.Path(sys.argv[1], "labels").iterdir())
labels = [np.array([row.split() for row in file.read_text().splitlines()], np.float32) for file in files]
shapes = np.array([PIL.Image.open(file.parents[1] / "images" / f"{file.stem}.jpg").size for file in files])
kmean_anchors(types.SimpleNamespace(shapes=shapes, labels=labels), verbose=False)
"""


def peak_allocated(work: Callable[[], object]) -> float:
    """Return the most GB that the whole process holds during some work, mapped files aside. Linux only."""
    done, peak = threading.Event(), [0.0]

    def watch() -> None:
        while not done.wait(0.002):
            status = Path("/proc/self/status").read_text().split()
            peak[0] = max(peak[0], int(status[status.index("RssAnon:") + 1]) * 1024 / 1e9)

    (watcher := threading.Thread(target=watch)).start()
    work()
    done.set()
    watcher.join()
    return peak[0]


def array_rows(millions: list[int], folder: Path) -> Iterator[list[str]]:
    """Yield the warm fit of each number of boxes. Past 10 million they are mapped from a file."""
    rng, anchors = np.random.default_rng(0), np.float32(np.concatenate(aj.PRESETS["yolov5"].anchors))
    for count in millions:
        mapped, shape = count > 10, (count * _MILLION, 2)
        wh = (
            np.memmap(folder / "wh", np.float32, "w+", shape=shape) if mapped else np.empty(shape, np.float32)
        )
        for part in np.split(wh, count):
            part[:] = np.exp(rng.normal(3.7, 0.8, (_MILLION, 1)) + rng.normal(0, 0.35, (_MILLION, 2)))
        seconds, _ = timed(partial(aj.fit, wh), repeats=1 if mapped else 5, warm_up=not mapped)
        memory = peak_allocated(partial(aj.fit, wh))
        numpy = (
            ""
            if mapped
            else f"{timed(lambda wh=wh: rivals.shape_ious(wh, anchors).max(axis=1).mean())[0]:.2f}"
        )
        yield [f"{count} million{', mapped' * mapped}", f"{seconds:.3f}", f"{memory:.2f}", numpy]


def import_rows(labels: Path, folder: Path) -> Iterator[list[str]]:
    """Yield the whole `fit` beside the import of JAX: with no cache, and with one filled by other labels."""
    cache, fit = Path(tempfile.mkdtemp(dir=folder)), ["-m", "anchorjax", "fit"]
    command_seconds([*fit, write_street_scenes(folder / "other.csv", images=99, seed=1)], cache)
    runs = {
        "`import jax, optax`": lambda: command_seconds(["-c", "import jax, optax"], cache),
        "`fit`, the first ever": lambda: command_seconds([*fit, labels], Path(tempfile.mkdtemp(dir=folder))),
        "`fit`, cache filled by other labels": lambda: command_seconds([*fit, labels], cache),
    }
    medians = np.median([[run() for run in runs.values()] for _ in range(5)], axis=0)
    for name, seconds in zip(runs, medians, strict=True):
        yield [name, f"{seconds:.2f}", f"{seconds / medians[0]:.2f}×"]


def folder_rows(counts: list[int], folder: Path) -> Iterator[list[str]]:
    """Yield the time from YOLO labels and images on disk to anchors, for the command and for a script."""
    keep_peers_offline()
    for count in counts:
        images, root = generate(count, count * BOXES // IMAGES), folder / str(count)
        write_pictures(WRITERS["yolo"](root, images), images)
        ours = np.median([command_seconds(["-m", "anchorjax", "fit", root], folder) for _ in range(4)][1:])
        theirs = command_seconds(["-c", _YOLOV5_SCRIPT, root], folder)
        yield [f"{count:,}", f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"]


def main(arguments: list[str] | None = None) -> None:
    """Print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["arrays", "import", "folders"], help="folders needs `make peers`")
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10, 100], help="of boxes, for arrays")
    parser.add_argument("--labels", type=Path, nargs=1, default=[], help="for import; by default generated")
    parser.add_argument("--images", type=int, nargs="+", default=[5000, 120_000], help="for folders")
    options = parser.parse_args(arguments)
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        if options.part == "arrays":
            header = ["Generated boxes", "Warm fit, s", "Process, GB", "NumPy scores them once, s"]
            print_table(header, array_rows(options.millions, Path(name)))
        elif options.part == "import":
            (labels,) = label_paths(options.labels, name)
            print_table(["Process", "Seconds", "Of the import"], import_rows(labels.resolve(), Path(name)))
        else:
            header = ["Generated images", "`anchorjax fit`, s", "YOLOv5 script, s", "Lead"]
            print_table(header, folder_rows(options.images, Path(name)))


if __name__ == "__main__":
    main()
