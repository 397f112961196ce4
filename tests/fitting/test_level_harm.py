"""Under the side ratio, a coarse level with too few boxes, or too small ones, is lifted beyond them."""

import numpy as np
import pytest

import anchorjax as aj
from tests import reference


def around(size, count=2000):
    return size * np.exp(np.random.default_rng(count).normal(0, 0.15, (count, 2)))


def trained_share(wh, level, threshold=0.25):
    return (reference.side_ratio(wh, level.anchors) > threshold).any(axis=1).mean()


@pytest.mark.parametrize(("threshold", "size"), [(0.25, 21), (0.35, 27)])
def test_no_box_too_small_for_a_starved_level_trains_it_after_a_fit(threshold, size):
    wh = around(size)
    result = aj.fit(wh, threshold=threshold)
    assert 0 < trained_share(wh, result.baseline.levels[2], threshold) < 0.1
    assert trained_share(np.array([[63.9, 64], [200, 63.9]]), result.levels[2], threshold) == 0
    assert trained_share(np.array([[65, 65], [640, 640]]), result.levels[2], threshold) == 1
    np.testing.assert_array_equal(result.anchors[:6], result.baseline.anchors[:6])
    assert aj.verdict(wh, result.detector, threshold=threshold).verdict == "keep"


def test_a_starved_level_is_reason_enough_to_replace_and_the_score_is_the_stated_one():
    wh, model = around(17), aj.PRESETS["yolov5"].with_strides([16, 32])
    model = model.with_anchors("10,14 23,27 37,58 105,82 135,169 344,319")
    result = aj.fit(wh, model=model)
    assert result.baseline.metrics.best_possible_recall == 1
    assert aj.verdict(wh, model).verdict == "replace"
    assert "Large anchors on stride 32 keep" in aj.verdict(wh, model).reason
    for scored in (result, result.baseline):
        expected = reference.trained(wh, scored.levels, "v5", least_side=2)
        assert scored.score == pytest.approx(expected, abs=5e-3)


def test_the_interval_covers_the_spread_of_a_starved_level_between_samples():
    model = (
        aj.PRESETS["yolov5"].with_strides([16, 32]).with_anchors("10,14 23,27 37,58 105,82 135,169 344,319")
    )
    found = [aj.verdict(around(19, count), model) for count in range(100, 112)]
    spread, margin = (
        np.std([each.gain for each in found]),
        np.mean([np.ptp(each.interval) / 2 for each in found]),
    )
    assert spread < margin < 4 * spread


def test_clusters_that_put_small_boxes_on_coarse_levels_are_replaced():
    wh = around(14)
    clusters = aj.fit(wh, model=None).anchors
    assert aj.verdict(wh, anchors=clusters).verdict == "replace"
    assert [trained_share(wh, level) for level in aj.fit(wh, anchors=clusters).levels] == [1, 0, 0]


@pytest.mark.parametrize(
    "wh",
    [around(100), np.vstack([around(12), around(150, 100)])],
    ids=["its boxes suit it", "lifted it would starve too"],
)
def test_a_level_stays_where_lifting_gains_nothing(wh):
    result = aj.fit(wh)
    np.testing.assert_array_equal(result.anchors[6:], result.baseline.anchors[6:])


@pytest.mark.parametrize("options", [{"model": "yolov4"}, {"from_scratch": True}])
def test_other_objectives_lift_nothing(options):
    assert aj.fit(around(21), **options).levels[2].anchors.min() < 256


def test_a_level_whose_few_boxes_are_a_class_of_their_own_is_not_starved():
    wh = np.vstack([around(13), around(38, 100)])
    data = aj.Dataset.from_arrays(wh, classes=np.repeat([0, 1], [2000, 100]))
    found, weights = aj.fit(data, resize="none"), np.repeat([1 / 2000, 1 / 100], [2000, 100])
    assert found.levels[2].anchors.min() < 256 <= aj.fit(wh).levels[2].anchors.min()
    expected = reference.trained(wh, found.levels, "v5", weights=weights, least_side=2)
    assert found.score == pytest.approx(expected, abs=5e-3)


def test_a_pinned_anchor_is_not_lifted():
    result = aj.fit(around(21), model=aj.PRESETS["yolov5"].with_pinned([[116, 90]]))
    assert [116, 90] in result.anchors.tolist()
    reference.assert_usable(result.anchors, 9)
