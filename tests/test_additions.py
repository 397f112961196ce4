"""A new framework or label format is one module and one line, shown on a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

FRAMEWORK = """
from anchorjax.detectors.trainer import Trainer
from anchorjax.frameworks.common.framework import Framework, Paste
from anchorjax.frameworks.common.stock import yolo

FRAMEWORK = Framework(
    "toy",
    paste=lambda result: Paste("Anywhere", f"toy({len(result.anchors)})"),
    adapt=lambda detector: detector,
    presets=(yolo("toynet", Trainer(name="toy", resize="stretch"), 200, (8,), "10,10 40,20"),),
)
"""
FORMAT = """
from anchorjax.labels.reading import Collector


def read(path):
    into = Collector()
    image = into.add_image("toy.jpg", 100, 100)
    for line, text in enumerate(open(path), 1):
        into.add_box(image, line, "toy", (0, 0, *text.split("by")))
    return into.reading([path])
"""


def test_a_toy_of_each(tmp_path):
    package = shutil.copytree(Path(__file__).parents[1] / "anchorjax", tmp_path / "anchorjax")
    for module, text, registry, start, line in [
        ("frameworks/toy.py", FRAMEWORK, "frameworks/registry.py", "_PLACES = (", '"toy:FRAMEWORK",'),
        (
            "labels/formats/toy.py",
            FORMAT,
            "labels/recognise.py",
            "FORMATS = {",
            '"toy": Format("toy", ("toy",)),',
        ),
    ]:
        (package / module).write_text(text)
        (package / registry).write_text((package / registry).read_text().replace(start, start + line))
    (tmp_path / "boxes.toy").write_text("8 by 9\n30 by 12\n")
    words = "fit boxes.toy --labels-format toy --model toynet --scale-jitter 0 --from-scratch --json"
    done = subprocess.run(
        [sys.executable, "-m", "anchorjax", *words.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)},
        capture_output=True,
        check=True,
    )
    record = json.loads(done.stdout)
    assert (record["paste"], record["anchors"]) == ("toy(2)", [[16, 18], [60, 24]])
