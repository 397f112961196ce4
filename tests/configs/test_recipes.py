"""Every command of the recipes, the tutorial and the README, on files of the names that it uses."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import anchorjax as aj
from anchorjax.cli import runtime
from anchorjax.cli.app import app
from tests.configs import checkpoints, samples
from tests.configs.models import SIX, saved, two_heads, yaml

PAGE = "".join(
    (Path(__file__).parents[2] / name).read_text()
    for name in ("docs/recipes.md", "docs/tutorial.md", "README.md")
)
COMMANDS = [
    shlex.split(line.partition("||")[0], comments=True)[1:]
    for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    for line in block.splitlines()
    if line.startswith("anchorjax")
]
MODELS = {
    "yolov5s.yaml": yaml(),
    "hyp.yaml": "anchor_t: 4\nscale: 0.5\n",
    "yolov4.cfg": two_heads(),
    "yolo_anchors.txt": SIX,
    "pipeline.config": samples.TF_MULTISCALE,
    "config.yaml": samples.D2,
    "retinanet_config.py": samples.MM,
    "yolov5_config.py": samples.MMYOLO,
    "ppyolo.yml": samples.PADDLE,
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    samples.write_samples(tmp_path)
    for name, text in MODELS.items():
        saved(tmp_path, name, text)
    checkpoints.save(tmp_path / "best.pt", {"model": checkpoints.model()})
    boxes = np.random.default_rng(0).integers([0, 0, 60, 10], [200, 200, 190, 30], (60, 4)).tolist()
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    Image.new("L", (400, 400)).save(tmp_path / "images/a.png")
    rows = (f"0 {(x + w / 2) / 400} {(y + h / 2) / 400} {w / 400} {h / 400}\n" for x, y, w, h in boxes)
    corners = [f"{x},{y},{x + w},{y + h}" for x, y, w, h in boxes]
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 400, "height": 400}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": box} for box in boxes],
        "categories": [{"id": 1, "name": "car"}],
    }
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    for name, text in {
        "labels/a.txt": "".join(rows),
        "data.yaml": "train: images\nnames: [car]\n",
        "list.txt": "./images/a.png\n",
        "obj.data": "classes = 1\ntrain = list.txt\n",
        "train.txt": "images/a.png " + " ".join(f"{box},0" for box in corners) + "\n",
        "train.json": json.dumps(coco),
        "train.csv": header + "".join(f"a.png,400,400,car,{box}\n" for box in corners),
        "annotations.csv": "".join(f"images/a.png,{box},car\n" for box in corners),
    }.items():
        saved(tmp_path, name, text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runtime, "start_jax", lambda *_: None)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_each_framework_with_a_file_has_one_command():
    written = {command[command.index("--model") + 1] for command in COMMANDS if "--write" in command}
    assert written == MODELS.keys() - {"hyp.yaml"} | {"config.ini"}


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_runs_as_written(run, command):
    done = run(*command)
    assert done.exit_code in ((0, 1, 3) if command[0] == "check" else (0,)), done.output
    assert "60 boxes" in done.stdout or json.loads(done.stdout)["boxes"] == 60


def test_a_written_file_scores_as_its_fit(run):
    (command,) = (each for each in COMMANDS if "pipeline.config" in each)
    fitted = json.loads(run(*command, "--force", "--json").stdout)
    checked = aj.check(aj.load(command[1]), command[-1])
    assert checked.parameters["ratios"] == pytest.approx(fitted["parameters"]["ratios"])
    assert checked.metrics.mean_iou == pytest.approx(fitted["metrics"]["mean_iou"], abs=0.002)
    assert checked.metrics.mean_iou > aj.check(aj.load(command[1]), "pipeline.config").metrics.mean_iou + 0.05
