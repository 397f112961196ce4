"""Each trainer against a transcription of its own rule; finding it; rotated boxes; and tiles."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import anchorjax as aj
from anchorjax.cli.app import app
from anchorjax.configs.read import read_model, with_hyp
from anchorjax.configs.write import write_config
from anchorjax.frameworks.registry import TRAINERS
from anchorjax.labels.slicing import sliced
from tests import reference
from tests.configs.models import SIX, saved, two_heads, yaml

WH = reference.boxes(600, sizes=(6, 200)).clip(max=380)
FILES = {"my.cfg": two_heads(), "my.yaml": yaml(), "anchors.txt": SIX}

# The file that it reads, whether it stretches, and its match.
RULES = {
    "darknet": ("my.cfg", True, "iou"),
    "darknet-hank": ("my.cfg", True, "iou"),
    "darknet-pjreddie": ("my.cfg", False, "iou"),
    "pytorch-yolov3": ("my.cfg", False, "ratio"),
    "yolor": ("my.cfg", False, "ratio"),
    "yolov3-archive": ("my.cfg", False, "iou"),
    "yolov5": ("my.yaml", False, "ratio"),
    "yolov7": ("my.yaml", False, "ratio"),
    "keras-yolo3": ("anchors.txt", True, "iou"),
    "bubbliiiing-yolov4": ("anchors.txt", False, "iou"),
    "bubbliiiing-yolov5": ("anchors.txt", False, "ratio"),
}


def labels(wh, image_wh):
    return aj.Dataset.from_arrays(
        np.hstack([wh * 0 + 5, wh + 5]), images=np.arange(len(wh)) // 5, image_size=image_wh
    )


@pytest.mark.parametrize("image_wh", [(400, 400), (1600, 400)])
@pytest.mark.parametrize("trainer", RULES)
def test_the_matched_share_is_the_trainers_own(tmp_path, trainer, image_wh):
    name, stretches, match = RULES[trainer]
    model = saved(tmp_path, name, FILES[name])
    found = aj.check(labels(WH, image_wh), model, trainer=trainer, size=416)
    wh = WH * 416 / (np.array(image_wh) if stretches else max(image_wh))
    best = reference.MATCHES[match](wh[wh.max(axis=1) >= 2], found.anchors).max(axis=1)
    share = found.metrics.recall if match == "iou" else found.metrics.best_possible_recall
    assert found.setting.objective == match
    assert share == pytest.approx((best >= 0.5 if match == "iou" else best > 0.25).mean(), abs=2e-3)


@pytest.mark.parametrize(
    ("name", "files", "trainer"),
    [
        ("my.cfg", {"src/yolo_layer.c": ""}, "darknet"),
        ("my.cfg", {"src/yolo_layer.c": "", "examples/detector.c": ""}, "darknet-pjreddie"),
        ("my.cfg", {"pytorchyolo/models.py": ""}, "pytorch-yolov3"),
        ("my.yaml", {"utils/augmentations.py": "", "utils/rboxs_utils.py": ""}, "yolov5-obb"),
        ("my.yaml", {"utils/datasets.py": "uniform(1 - scale, 1.1 + scale)"}, "yolov7"),
        ("anchors.txt", {"nets/yolo_training.py": ""}, "bubbliiiing-yolov4"),
        ("anchors.txt", {"nets/yolo_training.py": "self.threshold = 4"}, "bubbliiiing-yolov5"),
    ],
)
def test_the_checkout_shows_the_trainer(tmp_path, name, files, trainer):
    for path, text in {**files, f"config/mine/{name}": FILES[name]}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    model = read_model(tmp_path / "config/mine" / name)
    assert (model.trainer, model.other_trainers) == (TRAINERS[trainer], ())
    (tmp_path / "config/.git").mkdir()
    assert read_model(model.config).other_trainers


def test_a_key_that_one_program_reads_shows_it_unless_it_is_a_comment(tmp_path):
    assert read_model(saved(tmp_path, "a.yaml", yaml().replace("Detect", "IDetect"))).trainer.name == "yolov7"
    assert read_model(saved(tmp_path, "b.yaml", yaml() + "# IDetect\n")).trainer.name == "yolov5"


def test_a_guess_that_matters_is_asked_about_and_nothing_is_written(tmp_path):
    model = saved(tmp_path, "my.cfg", two_heads())
    wh = np.random.default_rng(0).uniform(0.9, 1.1, (300, 2)) * [240, 30]

    def run(image_wh, *flags):
        rows = "".join(f"{n // 5}.jpg,5,5,{w + 5},{h + 5},car\n" for n, (w, h) in enumerate(wh))
        words = [
            "fit",
            saved(tmp_path, "boxes.csv", rows),
            "--image-size",
            image_wh,
            "--model",
            model,
            *flags,
        ]
        return CliRunner().invoke(
            app, [*map(str, words), "--json", "--force", "--write", str(tmp_path / "new.cfg")]
        )

    asked = run("1600x400")
    assert (asked.exit_code, asked.stdout, (tmp_path / "new.cfg").exists()) == (2, "", False)
    assert all(word in asked.stderr for word in ("--trainer", "darknet", "pytorch-yolov3"))
    assert json.loads(run("1600x400", "--trainer", "PyTorch_YOLOv3").stdout)["trainer"] == "pytorch-yolov3"
    assert run("1600x400", "--resize", "letterbox").exit_code == 0
    assert json.loads(run("400x400").stdout)["trainer"] == "darknet"


@pytest.mark.parametrize(("trainer", "whole"), [(None, True), ("pytorch-yolov3", True), ("darknet", False)])
def test_whole_numbers_wherever_a_program_might_need_them(tmp_path, trainer, whole):
    result = aj.fit(WH / 9, model=saved(tmp_path, "my.cfg", two_heads()), trainer=trainer)
    written = write_config(result, tmp_path / "new.cfg").path
    for text in (written.read_text(), aj.configs.paste.paste(result).text):
        assert {"." in line for line in text.splitlines() if line.startswith("anchors")} == {not whole}
    np.testing.assert_array_equal(np.concatenate(read_model(written).anchors), result.anchors)


@pytest.mark.parametrize(
    ("model", "options", "size"),
    [
        ("yolov5", {"size": "640x384"}, (640, 640)),
        ("yolov5", {"size": "640x384", "resize": "letterbox"}, (640, 384)),
        ("yolov5-p6", {"size": 1000}, (1024, 1024)),
        ("yolov3", {"size": "600x340"}, (608, 352)),
        ("yolov3", {"size": "608x352", "trainer": "pytorch-yolov3"}, (352, 352)),
        (None, {"size": "600x340"}, (600, 340)),
    ],
)
def test_the_input_is_one_that_the_trainer_takes(model, options, size):
    assert (
        aj.check(WH, model, anchors=None if model else WH[:3], **options).setting.detector.resize.size_wh
        == size
    )


def test_yolov7_discards_long_boxes_and_scales_further(tmp_path):
    wh = np.vstack([WH, [[400, 10]] * 20])
    assert aj.breakdown(wh, "yolov7").discarded - aj.breakdown(wh, "yolov5").discarded == 20
    assert with_hyp(aj.PRESETS["yolov7"], saved(tmp_path, "hyp.yaml", "scale: 0.5")).scale_jitter == 0.55
    assert aj.check(wh, "yolov7").setting.scale_jitter == 0.95


def test_rotated_boxes(tmp_path):
    rng = np.random.default_rng(0)
    sides = rng.uniform(0.7, 1.3, (200, 2)) * [120, 20]
    corners = sides[:, None] * [[-1, -1], [1, -1], [1, 1], [-1, 1]] / 2 @ [1, 1j]
    corners = corners * np.exp(1j * rng.uniform(0, 7, (200, 1))) + 320 + 320j
    (tmp_path / "labelTxt").mkdir()
    for image, boxes in enumerate(corners.reshape(20, 10, 4)):
        rows = (" ".join(f"{point.real} {point.imag}" for point in box) + " ship 0\n" for box in boxes)
        (tmp_path / "labelTxt" / f"{image}.txt").write_text("".join(rows))
    data = aj.load(tmp_path / "labelTxt", image_size=640)
    found = aj.check(data, saved(tmp_path, "my.yaml", yaml()))
    assert (found.setting.detector.trainer.name, found.setting.detector.notes) == ("yolov5-obb", ())
    assert found.metrics == pytest.approx(reference.metrics(sides, found.anchors), abs=1e-4)
    assert "upright" in aj.check(data, "yolov5").setting.detector.notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_tiles_show_what_real_slices_do(seed):
    rng = np.random.default_rng(seed)
    size, tile = rng.integers(300, 2000, 2), int(rng.integers(200, 700))
    wh = WH.clip(max=size)
    corner = rng.random(wh.shape) * (size - wh)
    boxes, pieces = np.hstack([corner, corner + wh]), []
    columns, rows = (sorted({max(min(at, side - tile), 0) for at in range(0, side, tile)}) for side in size)
    for x in columns:
        for y in rows:
            cut = (boxes - [x, y, x, y]).clip(0, tile)
            pieces += cut[(cut[:, 2:] - cut[:, :2]).prod(axis=1) >= 0.1 * wh.prod(axis=1)].tolist()
    data = aj.Dataset.from_arrays(boxes, image_size=tuple(size))
    np.testing.assert_allclose(sorted(sliced(data, tile).boxes_xyxy.tolist()), sorted(pieces), atol=1e-9)
    really = aj.Dataset.from_arrays(pieces, image_size=tuple(np.minimum(size, tile)))
    assert aj.check(data, tile=tile).metrics == pytest.approx(aj.check(really).metrics, abs=1e-5)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (WH, {"tile": 100}, "Dataset"),
        (labels(WH, 400), {"tile": 2}, "larger"),
        (replace(labels(WH, 400), image_size_wh=np.full((120, 2), np.nan)), {"tile": 100}, "unknown"),
        (WH, {"trainer": "caffe"}, "pytorch-yolov3"),
        (WH, {"trainer": "darknet", "model": "ssd300"}, "trains YOLOs"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(aj.InputError, match=message):
        aj.check(source, **options)
