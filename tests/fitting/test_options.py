"""Weights, inputs, counts, pins and groupings; and who is served badly."""

from dataclasses import astuple, replace

import numpy as np
import pytest

import anchorjax as aj
from tests import reference

WH = reference.boxes(3000, kinds=12, sizes=(8, 300))
V3 = aj.PRESETS["yolov3"]


def test_balance_rescues_a_rare_long_class():
    wh = np.vstack([WH, np.random.default_rng(0).uniform(0.9, 1.1, (20, 2)) * [400, 5]])
    data = aj.Dataset.from_arrays(wh, classes=["common"] * 3000 + ["wire"] * 20, image_size=640)
    plain, balanced = (
        aj.breakdown(data, aj.fit(data, weights=w, from_scratch=True).detector) for w in (None, "balanced")
    )
    assert (plain.classes[1].name, plain.classes[1].boxes) == ("wire", 20)
    assert plain.classes[1].matched < 0.5 < 0.99 < balanced.classes[1].matched
    assert {box.class_name for box in plain.worst} == {"wire"}


def test_weights_count_in_the_score_and_in_the_metrics():
    weights = (WH[:, 0] > 60) * 3.0
    result = aj.fit(WH, model=None, weights=weights)
    assert result.score == pytest.approx(reference.objective(WH, result.anchors, weights=weights), abs=1e-4)
    assert result.score == pytest.approx(aj.fit(WH[weights > 0], model=None).score, abs=2e-3)
    assert result.metrics == pytest.approx(reference.metrics(WH, result.anchors, weights), abs=1e-4)
    checked, found = aj.check(WH, weights=weights), aj.breakdown(WH, weights=weights)
    assert sum(level.boxes for level in checked.levels) == len(WH)
    long = (WH.max(axis=1) >= 3 * WH.min(axis=1)) * weights
    assert found.shapes[-1].mean_iou == pytest.approx(
        reference.metrics(WH, checked.anchors, long)[0], abs=1e-4
    )


@pytest.mark.parametrize(
    ("source", "others"), [(WH, "1920"), (aj.Dataset.from_arrays(WH, image_size=640), np.array([1920]))]
)
def test_several_inputs_share_the_objective(source, others):
    result, both = (
        aj.fit(source, other_sizes=others, scale_jitter=0, from_scratch=True),
        np.vstack([WH, 3 * WH]),
    )
    assert result.score == pytest.approx(reference.objective(both, result.anchors, "ratio"), abs=1e-4)
    assert (
        result.score
        > reference.objective(both, aj.fit(source, scale_jitter=0, from_scratch=True).anchors, "ratio") + 0.01
    )


def test_unequal_counts():
    result = aj.fit(WH, model=V3.with_counts([5, 3, 1]))
    assert [len(level.anchors) for level in result.levels] == [5, 3, 1]
    assert [len(level.anchors) for level in result.baseline.levels] == [3, 3, 3]
    reference.assert_in_range(result.levels)


@pytest.mark.parametrize("group_by", [None, "level"])
def test_pinned_anchors_stay(group_by):
    result = aj.fit(WH, model=V3.with_pinned("300,4 10,13 500,500"), group_by=group_by)
    assert {(300, 4), (10, 13), (500, 500)} <= set(map(tuple, result.anchors.tolist()))
    reference.assert_usable(result.anchors, 9)


@pytest.mark.parametrize(
    ("pins", "message"), [("4,4 5,5 6,6 7,7", "room"), ("20,20 20.1,20.1", "2%"), ("0.5,30", "1 px")]
)
def test_pins_that_cannot_be_kept(pins, message):
    with pytest.raises(aj.InputError, match=message):
        aj.fit(WH, model=V3.with_pinned(pins))


@pytest.mark.parametrize("by", ["level", "quantile"])
def test_each_band_is_fitted_to_its_own_boxes(by):
    sizes = np.sqrt(WH.prod(1))
    cuts = np.sqrt([96 * 48, 192 * 96]) if by == "level" else np.quantile(sizes, [1 / 3, 2 / 3])
    result = aj.fit(WH, model="yolov3", group_by=by, scale_jitter=0)
    assert [group.boxes for group in result.groups] == np.bincount(np.searchsorted(cuts, sizes)).tolist()
    finest = WH[sizes <= cuts[0]]
    alone = aj.fit(finest, 3, model=None).score
    assert reference.objective(finest, result.anchors[:3]) == pytest.approx(alone, abs=5e-3)


def test_a_band_without_boxes_still_gets_anchors():
    result = aj.fit(reference.boxes(500, sizes=(5, 9)), model="yolov3", group_by="level")
    reference.assert_usable(result.anchors, 9)
    reference.assert_in_range(result.levels)


def test_one_fit_for_each_image_size():
    image_size = np.repeat([[640, 480], [1920, 1080]], 1500, axis=0)
    data = aj.Dataset.from_arrays(WH, images=np.arange(3000) // 10, image_size=image_size)
    groups = aj.fit(data, group_by="image-size").groups
    assert (groups[0].name, groups[0].boxes) == ("640x480", 1500)
    assert groups[1].fitted.score == pytest.approx(aj.fit(data.take(slice(1500, None))).score, abs=2e-3)


def test_boxes_that_prefer_an_idle_anchor_are_unmatched():
    tiny = aj.PRESETS["yolov4-tiny"]
    ious = reference.shape_iou(WH, np.concatenate(tiny.anchors))
    expected = (ious.max(1) * (ious.argmax(1) != 0)).mean()
    assert aj.evaluate(WH, model=replace(tiny, idle=(0,))).mean_iou == pytest.approx(expected, abs=1e-5)
    assert expected < ious.max(1).mean() - 0.02


def test_the_breakdown_by_hand():
    corners = [[0, 0, 10, 13], [1, 0, 11, 13], [0, 0, 10, 13], [0, 0, 1, 1], [0, 0, 300, 2], [9, 9, 165, 207]]
    data = aj.Dataset.from_arrays(corners, images=[0, 0, 1, 1, 1, 1], image_size=640)
    found = aj.breakdown(data)
    assert (found.discarded, found.crowded_out) == (2, 1)
    assert [(part.name, part.boxes) for part in found.shapes] == [
        ("small", 4),
        ("large", 1),
        ("elongated", 1),
    ]
    assert astuple(found.levels[-1]) == ("stride 32", 1, pytest.approx(1), 1)
    assert (found.worst[0].where, found.worst[0].wh) == (data.locate(4), (300, 2))


def test_only_resolution_helps_tiny_objects():
    assert "larger input" in aj.breakdown(reference.boxes(500, sizes=(3, 6))).advice
    assert aj.breakdown(WH).advice is None
