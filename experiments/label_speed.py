"""Time the label readers on generated sets: against the usual readers, and at ten times the size.

Run `python -m experiments.label_speed [yolo] [coco] [scaling] [growth]`. `coco` needs pycocotools.
Every rival runs in a fresh process, and its time includes its imports other than NumPy.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from anchorjax.base.resize import Resize
from anchorjax.labels import load
from anchorjax.labels.diagnosis import diagnose
from anchorjax.report.inspection import inspection_text
from experiments.label_writers import WRITERS, Image, generate, write_pictures
from experiments.measure import machine, print_table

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
path, start = sys.argv[2], time.process_time()
exec(sys.argv[1])
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([boxes, seconds, peak]))
"""


def _in_a_process(code: str, path: Path, repeats: int) -> tuple[float, float]:
    """Return the median CPU seconds and peak MiB of reading `path`."""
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
    print_table([work, "CPU seconds", "Times ours", "Peak MiB"], rows)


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


def _cpu_times(paths: list[Path], work: Callable[[Path], object] = load) -> list[float]:
    """Return the least CPU seconds of three runs on each path. The paths take turns."""

    def seconds(path: Path) -> float:
        start = time.process_time()
        work(path)
        return time.process_time() - start

    return list(map(min, zip(*[list(map(seconds, paths)) for _ in range(3)], strict=True)))


def scaling(folder: Path) -> None:
    """Time every reader at a usual size and at ten times that, beside COCO's reader or LabelMe's."""
    sets = generate(2_000, 14_000), generate(20_000, 140_000)
    usual = {name: WRITERS[name](folder / f"usual-{name}", sets[1]) for name in ("coco", "labelme")}

    def rows() -> Iterator[list[str]]:
        for name, write in WRITERS.items():
            paths = [write(folder / name / str(len(images)), images) for images in sets]
            other = "labelme" if paths[0].is_dir() else "coco"
            small, large, beside = _cpu_times([*paths, usual[other]])
            shutil.rmtree(folder / name)
            yield [name, f"{large * 1000:.0f}", f"{large / small:.1f}×", f"{large / beside:.1f}× {other}"]

    print_table(["Format", "140,000 boxes (CPU ms)", "Growth from 14,000", "Beside"], rows())


def growth(folder: Path) -> None:
    """Time `inspect`'s work on ten times the depth of folders, and ten times the number of image sizes."""

    def deep(depth: int) -> Path:
        WRITERS["yolo"](folder / f"deep-{depth}" / ("d/" * depth), generate(1, 7))
        return folder / f"deep-{depth}"

    def sized(count: int) -> Path:
        images = [
            Image(str(at), 300 + at % 1000, 300 + at // 1000, [(0, 1, 2, 200, 150)]) for at in range(count)
        ]
        return WRITERS["tensorflow-csv"](folder / f"sizes-{count}", images)

    def inspect(path: Path) -> str:
        return inspection_text(diagnose(load(path), Resize("letterbox", (640, 640))))

    cases = {"80 folders deep": [deep(80), deep(800)], "20,000 image sizes": [sized(20_000), sized(200_000)]}
    times = {name: _cpu_times(paths, inspect) for name, paths in cases.items()}
    rows = ([name, f"{small * 1000:.0f}", f"{large / small:.1f}×"] for name, (small, large) in times.items())
    print_table(["Input", "CPU ms", "Ten times that"], rows)


def main() -> None:
    """Run the parts that the command line names, or all."""
    parts = {part.__name__: part for part in (yolo, coco, scaling, growth)}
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
