"""The printed settings of SSD and pyramid models, read back as each framework's parser would."""

import ast
import configparser
import re
from types import SimpleNamespace

import numpy as np
import pytest
from ruamel.yaml import YAML

import anchorjax as aj
from anchorjax.base.resize import Resize
from anchorjax.cli.model_flags import ModelFlags
from anchorjax.configs.paste import for_framework, paste
from tests.configs.models import result_for


def printed(model, framework, **suggested):
    """Return the text for the stock settings, as far as a fit could express them."""
    detector = for_framework(aj.PRESETS[model], framework)
    parameters = detector.settings(detector.space(), detector.start()) | suggested
    return paste(SimpleNamespace(parameters=parameters, setting=SimpleNamespace(detector=detector)))


def keywords(code):
    call = ast.parse(code).body[-1].value
    return {word.arg: eval(ast.unparse(word.value)) for word in call.keywords}


def numbers(text, name):
    return [float(value) for value in re.findall(rf"\b{name}: (\S+)", text)]


def test_torchvision():
    assert keywords(printed("ssd300", "torchvision").text) == {
        "aspect_ratios": [[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        "scales": [0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05],
        "steps": [8, 16, 32, 64, 100, 300],
    }
    assert "steps" not in keywords(printed("ssdlite320", "torchvision").text)
    assert keywords(printed("faster-rcnn", "torchvision").text) == {
        "sizes": ((32,), (64,), (128,), (256,), (512,)),
        "aspect_ratios": ((0.5, 1, 2),) * 5,
    }


def test_mmdetection():
    retinanet = keywords(printed("retinanet", "mmdet").text)
    assert retinanet["scales"] == pytest.approx([4, 4 * 2 ** (1 / 3), 4 * 2 ** (2 / 3)])
    assert retinanet["octave_base_scale"] is None
    ssd = keywords(printed("ssd300", "mmdet").text)
    assert (ssd["min_sizes"][0], ssd["max_sizes"][-1], ssd["scale_major"]) == (21, 315, False)
    assert keywords(printed("ssd512", "mmdet").text)["min_sizes"] == [20, 51, 133, 215, 296, 378, 460]


def test_detectron2():
    generator = YAML(typ="safe").load(printed("faster-rcnn", "detectron2").text)["MODEL"]["ANCHOR_GENERATOR"]
    assert generator == {"SIZES": [[32], [64], [128], [256], [512]], "ASPECT_RATIOS": [[0.5, 1, 2]]}


def test_tensorflow():
    mobilenet, fpnlite = (printed(model, "tensorflow").text for model in ("tf-ssd-mobilenet", "tf-fpnlite"))
    assert numbers(mobilenet, "scales") == pytest.approx(np.linspace(0.2, 0.95, 6))
    assert numbers(mobilenet, "aspect_ratios") == [0.3333, 0.5, 1, 2, 3]
    names = ("min_level", "max_level", "anchor_scale", "scales_per_octave")
    assert [numbers(fpnlite, name) for name in names] == [[3], [7], [4], [2]]


def test_ssd_tensorflow_gets_a_scaling_that_its_encoder_and_decoder_agree_on():
    _, text, notes = printed("ssd300", "ssd-tensorflow", prior_scaling=[0.1, 0.2, 0.3, 0.5])
    assert keywords(f"SSDParams({text})")["anchor_sizes"][:2] == [(21, 45), (45, 99)]
    assert "prior_scaling=[0.15, 0.15, 0.4, 0.4]" in notes[-1]


def test_tensorflow_has_its_own_retinanet_and_faster_rcnn_unless_the_user_says_otherwise():
    stock = ModelFlags("retinanet", format="tensorflow").detector()
    assert (stock.resize, stock.values()[0][0]) == (Resize("stretch", (640, 640)), (32, 32 * 2**0.5))
    mine = ModelFlags("retinanet", format="tf", size=["800"], resize="short-side").detector()
    assert (mine.resize.rule, mine.resize.size_wh) == ("short-side", (800, 800))
    text = printed("faster-rcnn", "tensorflow").text
    assert (numbers(text, "scales"), numbers(text, "height_stride")) == ([0.25, 0.5, 1, 2], [16])


def test_efficientdet():
    sizes = [aj.PRESETS[f"efficientdet-d{number}"].resize.size_wh[0] for number in range(8)]
    assert sizes == [512, 640, 768, 896, 1024, 1280, 1280, 1536]
    _, text, notes = printed("efficientdet-d7", "effdet")
    assert YAML(typ="safe").load(text) == {"anchor_scale": 5, "num_scales": 3, "aspect_ratios": [0.5, 1, 2]}
    assert "anchors_scales: '[1.0, 1.2599, 1.5874]'" in notes[1]


def test_paddle():
    head = YAML(typ="safe").load(printed("retinanet", "paddle").text)["RetinaHead"]["anchor_generator"]
    assert (head["octave_base_scale"], head["scales_per_octave"]) == (4, 3)
    assert "min_sizes: [30.0, 60.0, 111.0, 162.0, 213.0, 264.0]" in printed("ssd300", "paddle").text


def test_mmyolo_has_its_own_key_and_starts_with_the_finest_level():
    result = result_for(ModelFlags("yolov5", trainer="mmyolo").detector())
    generator = eval(f"dict({paste(result).text})")["prior_generator"]
    assert generator["strides"] == [8, 16, 32]
    assert np.array_equal(np.concatenate(generator["base_sizes"]), result.anchors)


def test_the_text_of_current_settings_keeps_each_level():
    def text(framework, **settings):
        model = for_framework(aj.PRESETS["faster-rcnn"], framework).with_settings(strides=[8, 16], **settings)
        parameters = model.settings_of(*model.values())
        return paste(SimpleNamespace(parameters=parameters, setting=SimpleNamespace(detector=model))).text

    assert keywords(text("torchvision", ratios="1; 2"))["aspect_ratios"] == ((1,), (2,))
    generator = keywords(text("mmdet", sizes=[20, 90]))
    assert np.outer(generator["base_sizes"], generator["scales"]).tolist() == [[20], [90]]


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("yolact", "retinanet --format mmdetection"),
        ("efficientdet", "efficientdet-d"),
        ("yolov5s", "yolov5$"),
    ],
)
def test_an_unknown_model_is_pointed_to_the_nearest(name, nearest):
    with pytest.raises(aj.InputError, match=f"nearest is: --model {nearest}"):
        ModelFlags(name).detector()


def test_keras_retinanet():
    config = configparser.ConfigParser()
    config.read_string(printed("retinanet", "keras-retinanet").text)
    assert config["pyramid_levels"]["P"] == "3 4 5 6 7"
    entries = {name: value.split(" ") for name, value in config["anchor_parameters"].items()}
    assert list(map(int, entries["sizes"] + entries["strides"])) == [
        32,
        64,
        128,
        256,
        512,
        8,
        16,
        32,
        64,
        128,
    ]
    assert list(map(float, entries["scales"])) == pytest.approx([1, 2 ** (1 / 3), 2 ** (2 / 3)])
