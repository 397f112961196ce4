"""Time every public function and command, cold and warm, on few and on many boxes, beside a peer if any.

`aj.yolo`, `aj.ssd` and `aj.pyramid` work on batches of images, and `detector_parity` times them.
"""

import argparse
import importlib.util
import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import polars as pl

import anchorjax as aj
from experiments import rivals
from experiments.measure import command_seconds, machine, print_table, timed, warm_seconds

SIZE = (640, 640)
COMMANDS = (
    "inspect",
    "check",
    "fit",
    "fit --model retinanet",
    "fit --ceiling",
    "fit --report page.html",
    "sweep",
)
ANCHORS = np.float32(np.concatenate(aj.PRESETS["yolov5"].anchors))


class Entry(NamedTuple):
    """A function's work, and the name and the work of its fastest peer, if it has one."""

    ours: Callable[[], Any]
    peer: str = ""
    theirs: Callable[[], Any] | None = None


def write_labels(path: Path, count: int) -> Path:
    """Write heavy-tailed boxes of twelve kinds, unlike those that the search was developed on."""
    rng = np.random.default_rng(count)
    kinds = rng.zipf(1.6, count) % 12
    logs = rng.normal(3.6, 0.9, (12, 2))[kinds] + 0.25 * rng.standard_t(4, (count, 2))
    wh = np.exp(logs).clip(2, SIZE)
    corner = rng.random((count, 2)) * (SIZE - wh)
    columns = dict(
        zip(("xmin", "ymin", "xmax", "ymax"), np.hstack([corner, corner + wh]).round(1).T, strict=True)
    )
    images = {"image": np.arange(count) // 8, "image_width": SIZE[0], "image_height": SIZE[1], "label": kinds}
    pl.DataFrame(images | columns).write_csv(path)
    return path


def kernels(data: aj.Dataset) -> dict[str, Entry]:
    """Return the functions that take boxes to a matrix or a gradient."""
    wh, corners = np.float32(data.wh), np.float32(data.boxes_xyxy)
    slope, grid = jax.jit(jax.grad(aj.soft_objective)), aj.pyramid.preset("retinanet").grids(SIZE)[0]
    box_iou = box_convert = None
    if importlib.util.find_spec("torchvision"):
        from torch import from_numpy as tensor
        from torchvision import ops

        box_iou = partial(ops.box_iou, tensor(corners), tensor(corners[:9]))
        box_convert = partial(ops.box_convert, tensor(corners), "xyxy", "cxcywh")
    return {
        "convert_boxes": Entry(
            lambda: aj.convert_boxes(corners, "xyxy", "cxcywh"), "torchvision", box_convert
        ),
        "pairwise_iou": Entry(lambda: aj.pairwise_iou(corners, corners[:9]), "torchvision", box_iou),
        "shape_iou": Entry(
            lambda: aj.shape_iou(wh, ANCHORS), "NumPy", lambda: rivals.shape_ious(wh, ANCHORS)
        ),
        "side_ratio": Entry(
            lambda: aj.side_ratio(wh, ANCHORS), "NumPy", lambda: rivals.side_ratios(wh, ANCHORS)
        ),
        "placed_iou": Entry(lambda: aj.placed_iou(corners, ANCHORS, grid)),
        "soft_objective's gradient": Entry(lambda: slope(ANCHORS, wh)),
    }


def functions(path: Path) -> dict[str, Entry]:
    """Return every function's work on a label file."""
    data = aj.load(path)
    wh, result = np.float32(data.wh), aj.fit(data)
    lloyd = (lambda: rivals.lloyd(data.wh, 9, np.mean)) if len(wh) < 10**6 else None  # Else minutes.
    return {
        "load": Entry(lambda: aj.load(path)),
        "Dataset.from_arrays": Entry(lambda: aj.Dataset.from_arrays(data.boxes_xyxy, image_size=SIZE)),
        **kernels(data),
        "summarize": Entry(lambda: aj.summarize(wh)),
        "evaluate": Entry(lambda: aj.evaluate(wh, ANCHORS), "NumPy", lambda: rivals.scores(wh, ANCHORS)),
        "kmeans": Entry(lambda: aj.kmeans(wh), "NumPy k-means", lloyd),
        "refine": Entry(lambda: aj.refine(wh, ANCHORS)),
        "fit": Entry(lambda: aj.fit(wh), "NumPy k-means", lloyd),
        "fit, SSD300": Entry(lambda: aj.fit(data, model="ssd300")),
        "check": Entry(lambda: aj.check(data)),
        "verdict": Entry(lambda: aj.verdict(data)),
        "breakdown": Entry(lambda: aj.breakdown(data)),
        "ceiling": Entry(lambda: aj.ceiling(wh)),
        "sweep": Entry(lambda: aj.sweep(data, model=None)),
        "plots.density, saved": Entry(lambda: aj.plots.density(data, result).savefig(io.BytesIO())),
    }


def _two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}"


def library_rows(paths: list[Path]) -> Iterator[list[str]]:
    """Yield each function's first and later time in milliseconds on each set, and its lead over its peer."""
    works = [functions(path) for path in paths]
    for name, (_, peer, _) in works[0].items():
        cells = []
        for ours, _, theirs in (work[name] for work in works):
            jax.clear_caches()
            cold, _ = timed(lambda ours=ours: jax.block_until_ready(ours()))
            warm = warm_seconds(lambda ours=ours: jax.block_until_ready(ours()))
            lead = f" ({_two_digits(warm_seconds(theirs) / warm)}×)" if theirs else ""
            cells.append(f"{1e3 * cold:.0f} / {_two_digits(1e3 * warm)}{lead}")
        yield [name, *cells, peer]


def command_rows(paths: list[Path], folder: Path) -> Iterator[list[str]]:
    """Yield each command's seconds on each set: with an empty compile cache, and then with a full one."""
    for command in COMMANDS:
        cells = []
        for path in paths:
            cache = Path(tempfile.mkdtemp(dir=folder))
            runs = (command_seconds(["-m", "anchorjax", *command.split(), path], cache) for _ in range(2))
            cells.append(" / ".join(f"{seconds:.1f}" for seconds in runs))
        yield [command, *cells]


def main(arguments: list[str] | None = None) -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boxes", type=int, nargs="+", default=[200, 20_000, 2_000_000])
    parser.add_argument("--only", choices=["library", "commands"])
    options = parser.parse_args(arguments)
    print(f"{machine()}. The labels are generated.")
    with tempfile.TemporaryDirectory() as folder:
        paths = [write_labels(Path(folder, f"{count}.csv"), count) for count in options.boxes]
        counts = [f"{count:,} boxes" for count in options.boxes]
        if options.only != "commands":
            print_table(["Cold / warm ms (lead)", *counts, "Peer"], library_rows(paths))
        if options.only != "library":
            print_table(["Cold / warm seconds", *counts], command_rows(paths, Path(folder)))


if __name__ == "__main__":
    main()
