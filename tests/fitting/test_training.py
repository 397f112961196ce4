"""The default objective: what the trainer learns."""

import numpy as np
import pytest

import anchorjax as aj
from tests import reference

RULES = {
    "yolov2": {"rule": "v3"},
    "yolov3": {"rule": "v3", "least_side": 1},
    "yolov4": {"rule": "v4", "least_side": 1},
    "yolov5-p6": {"rule": "v5", "least_side": 2, "thinnest": 100},
    "yolov7": {"rule": "v5", "least_side": 2, "thinnest": 20, "scales": (0.1, 2)},
}
LINES = reference.boxes(1500, sizes=(15, 50)) * [3, 1 / 3]


@pytest.mark.parametrize("model", RULES)
@pytest.mark.parametrize("wh", [LINES, reference.boxes(1500, kinds=12, sizes=(4, 500))], ids=["lines", "all"])
def test_the_score_is_the_stated_one_and_a_second_fit_gains_little(model, wh):
    result = aj.fit(wh, model=model)
    reference.assert_usable(result.anchors, len(result.baseline.anchors))
    for scored in (result, result.baseline):
        assert scored.score == pytest.approx(reference.trained(wh, scored.levels, **RULES[model]), abs=5e-3)
    assert result.score >= result.baseline.score
    assert aj.verdict(wh, result.detector, seed=1).verdict == "keep"


def test_anchors_that_are_not_needed_stay_to_the_digit():
    result = aj.fit(reference.boxes(1000, sizes=(3, 6)), model="yolov3")
    assert result.metrics.recall > result.baseline.metrics.recall + 0.4
    np.testing.assert_array_equal(result.anchors[3:], result.baseline.anchors[3:])


@pytest.mark.parametrize("model", ["yolov3", "yolov4", "yolov5"])
def test_boxes_are_given_to_the_levels_that_suit_them(model):
    thin = aj.fit(LINES, model=model)
    assert thin.levels[0].boxes > 0.9 * len(LINES)
    large = aj.fit(reference.boxes(1000, sizes=(400, 600)) * [1.5, 0.6], model=model)
    assert large.levels[0].boxes == 0
    assert large.metrics.recall > large.baseline.metrics.recall + 0.2


def test_free_clusters_score_lower_though_they_match_closer_and_a_fit_undoes_them():
    tiny = reference.boxes(2000, sizes=(6, 14))
    result = aj.fit(tiny, model="yolov4", anchors=aj.fit(tiny, model=None).anchors)
    assert result.metrics.mean_iou < result.baseline.metrics.mean_iou
    assert result.baseline.score < aj.check(tiny, "yolov4").score
    assert result.score == pytest.approx(aj.fit(tiny, model="yolov4").score, abs=0.03)


def test_classes_count_equally_from_twenty_boxes_up():
    parts = [reference.boxes(count, seed, kinds=1, sizes=(4, 90)) for seed, count in enumerate((900, 60, 5))]
    data = aj.Dataset.from_arrays(np.vstack(parts), classes=np.repeat([0, 1, 2], [900, 60, 5]))
    found, weights = (
        aj.check(data, "yolov3", resize="none"),
        np.repeat([1 / 900, 1 / 60, 1 / 20], [900, 60, 5]),
    )
    assert found.score == pytest.approx(
        reference.trained(data.wh, found.levels, "v3", weights=weights), abs=3e-3
    )
    assert found.metrics == pytest.approx(reference.metrics(data.wh, found.anchors), abs=1e-4)


def test_a_pyramid_gains_ever_less_from_a_closer_match():
    wh = 50 * np.exp(np.random.default_rng(0).normal(0, 0.15, (1000, 2)))
    result, closest = (aj.fit(wh, model="retinanet", from_scratch=x) for x in (False, True))
    best = aj.breakdown(wh, result.detector).best_iou
    assert result.score == pytest.approx(np.mean(1 - (1 - best) ** 2 + 0.5 * (best >= 0.5)), abs=1e-3)
    assert result.baseline.metrics.recall > 0.99
    assert result.baseline.metrics.mean_iou + 0.02 < best.mean() < closest.metrics.mean_iou - 0.005


def test_a_model_without_anchors_gets_some_on_every_level():
    result = aj.fit(LINES, 12)
    reference.assert_usable(result.anchors, 12)
    assert result.metrics.best_possible_recall > 0.98
    assert all(np.sqrt(level.anchors.prod(axis=1)).min() > level.stride for level in result.levels[1:])


def test_numpy_and_the_compiled_program_score_alike():
    few, many = (aj.check(np.tile(LINES, (copies, 1)), scale_jitter=0) for copies in (1, 30))
    assert (few.score, *few.metrics) == pytest.approx((many.score, *many.metrics), abs=1e-5)
