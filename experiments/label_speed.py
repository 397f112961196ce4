"""Time the label readers on generated sets: against the usual readers, and at ten times the size.

Run `python -m experiments.label_speed [yolo] [coco] [scaling]`. `coco` needs pycocotools (`make peers`).
Every rival runs in a fresh process, and its time includes its imports other than NumPy.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from anchorjax.labels import load
from experiments.label_writers import WRITERS, generate, write_pictures
from experiments.measure import machine, print_table, timed

IMAGES, BOXES = 120_000, 860_000  # As in COCO's training set.

# Each leaves the number of boxes in `boxes`.
OURS = "from anchorjax import load; boxes = len(load(path))"
_LOOP = """
import glob
boxes = len(np.concatenate([{} for file in sorted(glob.glob(path + "/labels/*.txt"))]))
"""
LOADTXT = _LOOP.format("np.loadtxt(file, ndmin=2)")
SPLIT = _LOOP.format("np.array([line.split() for line in open(file).read().splitlines()], np.float32)")
SPLIT_AND_PILLOW = f"""{SPLIT}
from PIL import Image
for file in sorted(glob.glob(path + "/images/*.jpg")):
    with Image.open(file) as image:
        image.size, image.getexif().get(274)
"""
PYCOCOTOOLS = "from pycocotools.coco import COCO; boxes = len((coco := COCO(path)).anns)"
_HARNESS = """
import json, re, sys, time
import numpy as np
path, start = sys.argv[2], time.perf_counter()
exec(sys.argv[1])
seconds = time.perf_counter() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([boxes, seconds, peak]))
"""


def _in_a_process(code: str, path: Path, repeats: int) -> tuple[float, float]:
    """Return the median seconds and peak MiB of reading `path`."""
    runs = []
    for _ in range(repeats):
        output = subprocess.check_output([sys.executable, "-c", _HARNESS, code, path], text=True)
        runs.append(json.loads(output.splitlines()[-1]))
    found, seconds, peak = map(statistics.median, zip(*runs, strict=True))
    if found != BOXES:
        raise SystemExit(f"{found} boxes were read, not {BOXES}")
    return seconds, peak


def _race(work: str, path: Path, rivals: dict[str, tuple[str, int]]) -> None:
    """Print our time and memory beside each rival's, given its code and how often to run it."""
    ours, our_peak = _in_a_process(OURS, path, 3)
    rows = [["anchorjax", f"{ours:.2f}", "", f"{our_peak:,.0f}"]]
    for name, (code, repeats) in rivals.items():
        seconds, peak = _in_a_process(code, path, repeats)
        rows.append([name, f"{seconds:.2f}", f"{seconds / ours:.1f}×", f"{peak:,.0f}"])
    print_table([work, "Seconds", "Times ours", "Peak MiB"], rows)


def yolo(folder: Path) -> None:
    """Race loops over a file for each image: without the images, and with their headers."""
    images = generate(IMAGES, BOXES)
    path = WRITERS["yolo"](folder, images)
    loops = {"`np.array` of split lines": (SPLIT, 3), "`np.loadtxt`": (LOADTXT, 1)}
    _race(f"{IMAGES:,} YOLO files", path, loops)
    write_pictures(folder, images)
    _race("The same, with image sizes", path, {"split lines and Pillow": (SPLIT_AND_PILLOW, 1)})


def coco(folder: Path) -> None:
    """Race pycocotools on one file with polygons."""
    path = WRITERS["coco"](folder, generate(IMAGES, BOXES))
    _race(f"COCO JSON, {path.stat().st_size / 1e6:.0f} MB", path, {"pycocotools": (PYCOCOTOOLS, 1)})


def scaling(folder: Path) -> None:
    """Time every reader, warm, at a usual size and at ten times that."""
    sets = generate(2_000, 14_000), generate(20_000, 140_000)

    def rows() -> Iterator[list[str]]:
        for name, write in WRITERS.items():
            paths = [write(folder / f"{name}-{len(images)}", images) for images in sets]
            rounds = [[timed(partial(load, path))[0] for path in paths] for _ in range(6)][1:]
            usual, large = map(statistics.median, zip(*rounds, strict=True))
            yield [name, f"{usual * 1000:.0f}", f"{large * 1000:.0f}", f"{large / usual:.1f}×"]

    print_table(["Format", "2,000 images, 14,000 boxes (ms)", "Ten times that (ms)", "Growth"], rows())


def main() -> None:
    """Run the parts that the command line names, or all."""
    parts = {part.__name__: part for part in (yolo, coco, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    names = parser.parse_args().parts or list(parts)
    if not set(names) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    print(machine("numpy", "polars", "msgspec", "lxml"))
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
