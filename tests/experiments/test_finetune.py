import re

import numpy as np
import pytest
from PIL import Image

import anchorjax as aj
from experiments.training import finetune, trainer
from experiments.training.layers import Layer
from experiments.training.runs import Schedule
from experiments.training.scores import Found
from experiments.training.sets import GREY, ImageSet, Split
from experiments.training.trainer import Plan
from experiments.training.weights import starting_weights

ANCHORS = "anchors=12,12, 90,90 \n num=2 \n classes=80"
CFG = f"""[net] \n width=32 \n height=32
[convolutional] \n filters=16 \n size=8 \n stride=8 \n batch_normalize=1 \n activation=leaky
[convolutional] \n filters=16 \n size=3 \n pad=1 \n batch_normalize=1 \n activation=leaky
[convolutional] \n filters=170 \n activation=linear
[yolo] \n mask=0,1 \n {ANCHORS}
"""


@pytest.fixture
def squares():
    corners = np.random.default_rng(0).integers(2, 17, (40, 1, 2))
    images = np.full((40, 32, 32, 3), GREY, np.uint8)
    for image, ((x, y),) in zip(images, corners, strict=True):
        image[y : y + 13, x : x + 13] = 255
    boxes = np.float32(np.concatenate([corners, corners + 13], 2))
    return Split(images, boxes, np.zeros((40, 1), int), np.ones((40, 1), bool))


@pytest.fixture
def arguments(squares, tmp_path):
    rows = ["image,image_width,image_height,label,xmin,ymin,xmax,ymax"]
    for index, (image, (box,)) in enumerate(zip(squares.images, squares.boxes, strict=True)):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
        rows.append(f"{index}.png,32,32,square,{','.join(map(str, box))}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "a.cfg").write_text(CFG.replace("12,12", "2,60"))
    kernel = np.random.default_rng(0).normal(0, 0.04, 16 * 3 * 8 * 8)
    np.float32([0, 0, 0, 0, *np.repeat([0, 1, 0, 1], 16), *kernel]).tofile(tmp_path / "a.weights")
    return [*(str(tmp_path / name) for name in ("labels.csv", "a.cfg", "a.weights")), f"--results={tmp_path}"]


def test_the_command_learns_with_both_sets_of_anchors_and_resumes(arguments, capsys, monkeypatch):
    finetune.main(words := [*arguments, "--seeds=1", "--steps=160", "--rate=0.02"])
    out = capsys.readouterr().out
    current, fitted = re.findall("The (?:current|fitted) anchors: (.*)", out)
    ap50 = dict(re.findall(r"\| (current|fitted) \| \S+ \| (\S+) \|", out))
    assert (
        current.startswith("2.00,60.00")
        and current != fitted
        and float(ap50["fitted"]) > 80
        and "current" in ap50
    )

    monkeypatch.setattr(finetune, "train", None)
    finetune.main(words)
    assert capsys.readouterr().out == out


@pytest.mark.parametrize(
    ("words", "cfg", "message"),
    [
        (["--size=100"], CFG, "multiple of the largest stride, 8"),
        (["--rate=nan"], CFG, "above 0"),
        ([], CFG.replace("filters=16", "filters=12"), "does not hold the weights"),
        ([], CFG.replace("classes=80", "classes=1"), "correct the cfg first"),
    ],
)
def test_bad_input_gets_a_message(words, cfg, message, arguments, tmp_path, capsys):
    (tmp_path / "a.cfg").write_text(cfg)
    with pytest.raises(SystemExit, match="2"):
        finetune.main([*arguments, *words])
    assert message in capsys.readouterr().err


def test_a_plan_has_the_rule_of_the_model_and_the_order_of_its_heads():
    plans = (Plan.of(aj.PRESETS[name], (), None)[1:4] for name in ("yolov3", "yolov4", "yolov5"))
    assert list(plans) == [((32, 16, 8), "v3", 1), ((8, 16, 32), "v3", 0.213), ((32, 16, 8), "v5", 1)]


def test_networks_that_train_together_each_have_their_own_anchors(squares, monkeypatch):
    def shifts(weights, *_):
        """Stand in for detection, which is slow to compile: give each head's shifts as its boxes."""
        return Found(*[weights.convolutions[0].shift[:, None]] * 3)

    monkeypatch.setattr(trainer, "_detect", shifts)
    layers = (Layer("convolutional", 6, size=8, stride=8), Layer("yolo", 6, mask=(0,)))
    plan = Plan(layers, (8,), "v5", 1, Schedule(steps=4, batch=2, rate=0.02, checkpoints=2))
    data, anchors = ImageSet(squares, squares, ("square",)), np.array([[[12, 12]], [[99, 99]]])
    _, (suited, unsuited) = trainer.train(data, plan, starting_weights(layers, 0), anchors, 0)
    # Under YOLOv5's rule, an anchor that is over four times too large learns no box.
    assert suited.boxes[0, :4].all() and not unsuited.boxes[0, :4].any()
