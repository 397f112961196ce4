import ast
import re
from dataclasses import replace

import numpy as np
import pytest
from ruamel.yaml import YAML

from anchorjax.base.errors import InputError
from anchorjax.configs.paste import for_framework, paste
from anchorjax.configs.read import read_model
from anchorjax.frameworks.plain import CLUSTERS
from anchorjax.frameworks.registry import PRESETS
from tests.configs.models import HALVE, by_stride, darknet_reads, head, net, result_for, saved, two_heads


def pasted(preset, framework):
    result = result_for(for_framework(PRESETS[preset], framework))
    return result, paste(result)


def followed(cfg, text):
    """Return a cfg after doing what each block of the text says, head by head."""
    blocks = iter(text.split("\n\n"))

    def follow(old):
        block = next(blocks)
        return f"filters={re.search(r'filters=(.*)', block)[1]}\n{old[1]}\n{block}\n{old[2]}"

    return re.sub(r"filters=\d+\n\n(\[yolo]|\[region])\n.*?(classes=\d+)\nnum=\d+", follow, cfg, flags=re.S)


@pytest.mark.parametrize(
    ("cfg", "counts"),
    [
        (two_heads(fine=head("1,2,3")), (2, 5)),
        (net(HALVE * 3, head("0,1,2"), HALVE, head("3,4,5")), (4, 1)),
        (net(HALVE * 5, head("", kind="region")), (5,)),
    ],
    ids=["coarsest first", "finest first", "region"],
)
def test_the_darknet_text_alone_gives_a_right_cfg(tmp_path, cfg, counts):
    result = result_for(replace(read_model(saved(tmp_path, "my.cfg", cfg)), counts=counts))
    assert darknet_reads(followed(cfg, paste(result).text)) == by_stride(result)


def test_presets_list_their_heads_as_their_published_cfgs_do():
    assert re.findall("mask = (.*)", pasted("yolov3", "darknet")[1].text) == ["6,7,8", "3,4,5", "0,1,2"]
    assert re.findall("mask = (.*)", pasted("yolov4", "darknet")[1].text) == ["0,1,2", "3,4,5", "6,7,8"]


def test_yolov5_has_a_row_for_each_level():
    result, (_, text, notes) = pasted("yolov5-p6", "yolov7")
    assert YAML(typ="safe").load(text) == {"anchors": result.anchors.reshape(4, 6).tolist()}
    assert "--noautoanchor --img-size 1280" in notes[0]


def test_keras_has_one_line_of_commas():
    result, (_, text, notes) = pasted("yolov3-tiny", "keras")
    assert [float(side) for side in text.split(",")] == result.anchors.ravel().tolist()
    assert "[0,1,2]" in notes[1]


def test_mmdetection_lists_the_coarsest_level_first():
    result, (_, text, _) = pasted("yolov3", "mmdet")
    generator, strides = (keyword.value for keyword in ast.parse(f"dict({text})").body[0].value.keywords)
    entries = {keyword.arg: ast.literal_eval(keyword.value) for keyword in generator.keywords}
    assert entries["strides"] == ast.literal_eval(strides) == [32, 16, 8]
    assert np.array_equal(entries["base_sizes"], result.anchors.reshape(3, 3, 2)[::-1])


@pytest.mark.parametrize(
    ("preset", "name", "framework"),
    [
        ("yolov3", "YOLOv5", "yolov5"),
        ("yolov5", "keras_yolo3", "keras-yolo3"),
        ("yolov5", " Darknet ", "darknet"),
        ("yolov2", "darknet", "darknet-region"),
    ],
)
def test_only_the_framework_changes(preset, name, framework):
    assert for_framework(PRESETS[preset], name) == replace(PRESETS[preset], framework=framework)


@pytest.mark.parametrize(
    ("detector", "name", "cause"),
    [
        (replace(PRESETS["yolov3"], counts=(2, 3, 4)), "yolov5", "same number of anchors"),
        (replace(PRESETS["yolov3"], counts=(2, 3, 4)), "mmdetection", "same number of anchors"),
        (PRESETS["yolov5-p6"], "keras-yolo3", "strides 8, 16, 32, 64"),
        (PRESETS["yolov3"], "region", "has one level"),
        (CLUSTERS, "darknet", "plain clusters have no levels"),
        (PRESETS["yolov3"], "caffe2", "must be one of darknet"),
    ],
)
def test_refuses_what_a_framework_cannot_express(detector, name, cause):
    with pytest.raises(InputError, match=cause):
        for_framework(detector, name)
