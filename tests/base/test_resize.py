import numpy as np
import pytest

from anchorjax import InputError
from anchorjax.base.resize import Resize, parse_size, scale_index
from anchorjax.frameworks.registry import PRESETS, for_framework
from anchorjax.labels import Dataset
from anchorjax.labels.resizing import at_input

IMAGES = np.array([[1920, 1080], [300, 600]])
BOXES = np.array([[192, 108], [30, 120]])


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize(
    ("rule", "size", "expected"),
    [
        ("letterbox", (640, 640), [[64, 36], [32, 128]]),
        ("letterbox", (640, 384), [[64, 36], [19.2, 76.8]]),
        ("stretch", (640, 384), [[64, 38.4], [64, 76.8]]),
        ("short-side", (540, 540), [[96, 54], [54, 216]]),
        ("none", (640, 640), BOXES),
    ],
)
def test_each_image_is_resized_by_the_rule(rule, size, expected, normalised):
    data = Dataset.from_arrays(BOXES / IMAGES if normalised else BOXES, image_size=IMAGES)
    np.testing.assert_allclose(at_input(data, Resize(rule, size)).wh, expected)


def test_only_boxes_under_two_pixels_on_both_sides_are_left_out():
    data = Dataset.from_arrays([[5, 5], [6, 1], [3000, 3000]], image_size=1920)
    boxes = at_input(data, Resize("letterbox", (640, 640)))
    assert (boxes.index.tolist(), boxes.too_small) == ([1, 2], 1)
    with pytest.raises(InputError, match="no box is left"):
        at_input(data, Resize("letterbox", (1, 1)))


@pytest.mark.parametrize(("box", "rule"), [([0.1, 0.2], "stretch"), ([10, 20], "none")])
def test_an_unknown_size_is_never_guessed(box, rule):
    data = Dataset.from_arrays([box, box], images=["a", "b"], image_size=[[100, 100], [0, 0]])
    with pytest.raises(InputError, match=f"1 of 2 images.*first is b.*--image-size.*--resize {rule}"):
        at_input(data, Resize("letterbox", (100, 100)))
    np.testing.assert_allclose(at_input(data, Resize(rule, (100, 100))).wh, [[10, 20]] * 2)
    assert len(at_input(data.take([0]), Resize("letterbox", (100, 100))).wh) == 1


def test_parse_size():
    assert [parse_size(size) for size in (640, "640", " 640 X 384", (640, 384))] == [(640, 640)] * 2 + [
        (640, 384)
    ] * 2
    for size in (0, -1, 1.5, "big", "640x", (1, 2, 3)):
        with pytest.raises(InputError, match="whole pixels"):
            parse_size(size)


def test_bare_sizes_are_not_told_to_find_their_images():
    with pytest.raises(InputError, match=r"no image size is given in the arrays.*\. Give .*--resize none"):
        at_input(Dataset.from_arrays([[10, 20]]), Resize("letterbox", (100, 100)))


def test_the_scales_are_cocos():
    sides = np.array([31.9, 32, 95.9, 96])
    assert scale_index(sides * 2, sides / 2).tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("framework", "resized"),
    [("torchvision", 1066), ("detectron2", 1067), ("mmdetection", 1067), ("keras-retinanet", 3200 / 3)],
)
def test_boxes_follow_an_image_that_is_cut_to_whole_pixels(framework, resized):
    data = Dataset.from_arrays([[640, 480], [480, 640]], image_size=[[640, 480], [480, 640]])
    resize = for_framework(PRESETS["retinanet"], framework).with_settings(max_size=1200).resize
    np.testing.assert_allclose(at_input(data, resize).wh, [[resized, 800], [800, resized]])
