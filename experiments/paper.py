"""Reproduce the YOLOv2 paper's table and curve of mean IoU, and show what each part of the search adds.

    python -m experiments.paper VOC2007/Annotations --curve curve.png

The paper (arXiv 1612.08242) used VOC 2007. Images are stretched to 416 px. Without labels it runs on
generated ones, for which the published figures do not hold.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
lazy from matplotlib.figure import Figure

import anchorjax as aj
from anchorjax.detectors.numbers import parse_anchors
from anchorjax.fitting.making import make_problem
from anchorjax.labels.resizing import at_input
from anchorjax.search import kmeans
from anchorjax.synthetic import write_street_scenes
from experiments.measure import machine, print_table

INPUT = aj.Resize("stretch", (416, 416))
# Three sizes by three ratios, as py-faster-rcnn rounds them. They belong to an input of its own.
FASTER_RCNN = parse_anchors("184,96 368,192 736,384  128,128 256,256 512,512  88,176 176,352 352,704")
FASTER_RCNN_INPUT = aj.Resize("short-side", (600, 600), max_size=1000)
COUNTS = (5, 9)
PUBLISHED = {("Euclidean clusters", 5): 58.7, ("IoU clusters", 5): 61.0, ("IoU clusters", 9): 67.2}
PUBLISHED_FASTER_RCNN = 60.9

Method = Callable[[np.ndarray, int, int], np.ndarray]


def from_random_boxes(wh: np.ndarray, k: int, seed: int, *, distance: str, update: str) -> np.ndarray:
    """Run Lloyd's iteration once, from `k` boxes that are drawn at random."""
    problem = make_problem(wh, aj.PRESETS["yolov2"], {"scale_jitter": 0, "from_scratch": True})
    cells = problem.stages(problem.detector.space())[-1]
    start = np.random.default_rng(seed).choice(wh, k, replace=False).astype(np.float32)
    rule = kmeans.Rule(distance, update, max_iterations=300, tolerance=1e-4)
    return np.asarray(kmeans.iterate(cells, kmeans.ranks(cells), start, rule).centres_wh)


def seeded(wh: np.ndarray, k: int, seed: int, **options: int) -> np.ndarray:
    """Cluster by K-means++."""
    return aj.kmeans(wh, k, seed=seed, **options).anchors


def ascended(wh: np.ndarray, k: int, seed: int, **options: tuple[float, float]) -> np.ndarray:
    """Refine the clusters of K-means++."""
    return aj.refine(wh, seeded(wh, k, seed), recall_weight=0, **options).anchors


def fitted(wh: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Run the whole search."""
    return aj.fit(wh, k, model=None, recall_weight=0, seed=seed).anchors


METHODS: dict[str, Method] = {
    "Euclidean clusters": partial(from_random_boxes, distance="euclidean", update="mean"),
    "IoU clusters": partial(from_random_boxes, distance="iou", update="mean"),
    "K-means++": seeded,
    "Refined": fitted,
}
ABLATION: dict[str, Method] = {
    "IoU clusters: random start, means": METHODS["IoU clusters"],
    "+ medians": partial(from_random_boxes, distance="iou", update="median"),
    "+ K-means++ seeding": partial(seeded, restarts=1),
    "+ 32 restarts": seeded,
    "+ ascent at the last temperature": partial(ascended, temperatures=(0.001, 0.001)),
    "+ annealing": ascended,
    "+ ascent from many starts (`fit`)": fitted,
}


def mean_ious(method: Method, wh: np.ndarray, k: int, seeds: int) -> np.ndarray:
    """Return a method's mean IoU on all the boxes, in percent, for each seed."""
    return 100 * np.array([aj.evaluate(wh, method(wh, k, seed)).mean_iou for seed in range(seeds)])


def table_rows(data: aj.Dataset, seeds: int, *, published: bool) -> Iterator[tuple[object, ...]]:
    """Yield the paper's table, with our methods and the ceiling added."""
    wh = at_input(data, INPUT).wh
    for k in COUNTS:
        for name, method in METHODS.items():
            paper = PUBLISHED.get((name, k), "") if published else ""
            yield name, k, paper, f"{mean_ious(method, wh, k, seeds).mean():.2f}"
        yield "Ceiling", k, "", f"{100 * aj.ceiling(wh, k):.2f}"
    for resize in (FASTER_RCNN_INPUT, INPUT):
        score = 100 * aj.evaluate(at_input(data, resize).wh, FASTER_RCNN).mean_iou
        yield (
            f"Faster R-CNN's anchors, {resize}",
            9,
            PUBLISHED_FASTER_RCNN if published else "",
            f"{score:.2f}",
        )


def ablation_rows(wh: np.ndarray, seeds: int) -> Iterator[tuple[str, ...]]:
    """Yield each step's mean and worst seed, at each of `COUNTS`."""
    for name, method in ABLATION.items():
        scores = [mean_ious(method, wh, k, seeds) for k in COUNTS]
        yield name, *(f"{value:.2f}" for each in scores for value in (each.mean(), each.min()))


def draw_curve(counts: Sequence[int], curves: dict[str, list[float]], path: Path) -> None:
    """Save mean IoU against the number of anchors."""
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    panel = figure.subplots()
    for name, curve in curves.items():
        panel.plot(counts, curve, "k:" if name == "Ceiling" else ".-", label=name)
    panel.set(xlabel="anchors", ylabel="mean IoU (%)", xticks=counts)
    panel.legend(frameon=False)
    figure.savefig(path, dpi=80)


def curves_of(wh: np.ndarray, counts: Sequence[int], seeds: int) -> dict[str, list[float]]:
    """Return the paper's curve, ours and the ceiling."""
    names = ("IoU clusters", "Refined")
    curves = {name: [mean_ious(METHODS[name], wh, k, seeds).mean() for k in counts] for name in names}
    return curves | {"Ceiling": [100 * aj.ceiling(wh, k) for k in counts]}


def _load(labels: Path | None, images: int) -> aj.Dataset:
    if labels:
        return aj.load(labels)
    print("No labels were given, so this runs on generated ones.")
    with tempfile.TemporaryDirectory() as folder:
        return aj.load(write_street_scenes(Path(folder) / "labels.csv", images=images))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the script."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", nargs="?", type=Path, help="VOC 2007 trainval, in any format")
    parser.add_argument("--seeds", type=int, default=20, help="figures are means of so many (default: 20)")
    parser.add_argument("--curve", type=Path, metavar="FILE.png", help="draw the curve for 1 to 15 anchors")
    parser.add_argument("--quick", action="store_true", help="one seed, and only 5 and 9 anchors")
    options = parser.parse_args(arguments)
    seeds, counts = (1, COUNTS) if options.quick else (max(options.seeds, 1), range(1, 16))
    try:
        data = _load(options.labels, 100 if options.quick else 1500)
        wh = at_input(data, INPUT).wh
    except aj.InputError as error:
        parser.error(str(error))
    print(f"{len(wh):,} boxes, {INPUT}; seeds 0 to {seeds - 1}; {machine()}")
    print_table(("Method", "k", "Paper", "Here"), table_rows(data, seeds, published=bool(options.labels)))
    header = ("Search", *(title for k in COUNTS for title in (f"k = {k}", "worst seed")))
    print_table(header, ablation_rows(wh, seeds))
    if options.curve:
        draw_curve(counts, curves_of(wh, counts, seeds), options.curve)


if __name__ == "__main__":
    main()
