import itertools

import jax
import numpy as np
import pytest

import anchorjax as aj
from tests import reference

WH = reference.boxes(3000)
YOLOS = [name for name in aj.PRESETS if name.startswith("yolo") and name not in ("yolov7", "yolov4-tiny")]
FLOORS = {"yolov4": [2], "yolov5": [1, 1], "yolov5-p6": [1, 1], "yolov7": [1, 1]}


@pytest.mark.parametrize("n", [1, 777, 40_000])
def test_metrics_match_float64(n):
    wh, anchors, weights = reference.boxes(n), reference.boxes(9, 1), np.arange(n) + 1.0
    assert aj.evaluate(wh, anchors) == pytest.approx(reference.metrics(wh, anchors), abs=1e-4)
    assert aj.evaluate(wh, anchors, weights=weights) == pytest.approx(
        reference.metrics(wh, anchors, weights), abs=1e-4
    )


def test_thresholds_fall_on_the_trainers_side():
    sides = np.arange(1.0, 400)
    for side in sides[::7]:
        metrics = aj.evaluate([[side * 2, 10], [side * 4, 10]], [[side, 10]])
        assert (metrics.recall, metrics.best_possible_recall) == (0.5, 0.5)


@pytest.mark.parametrize("match", ["iou", "ratio"])
@pytest.mark.parametrize("seed", range(4))
def test_two_anchors_are_as_good_as_exhaustive_search(match, seed):
    wh = reference.boxes(25, seed)
    table = reference.MATCHES[match](wh, list(itertools.product(*wh.T))).T
    best = max(np.maximum(row, table).mean(1).max() for row in table)
    assert aj.fit(wh, 2, model=None, objective=match, recall_weight=0, seed=seed).score > best - 2e-3


def test_refinement_improves_on_the_clusters():
    result = aj.fit(WH, model=None, recall_weight=0)
    assert result.metrics.mean_iou > max(result.start.metrics.mean_iou, aj.kmeans(WH).metrics.mean_iou)
    assert (result.levels, result.baseline) == ((), None)


def test_recall_weight_buys_recall():
    wh = reference.boxes(3000, kinds=30)
    low, high = (aj.fit(wh, model=None, recall_weight=weight).metrics for weight in (0, 3))
    assert high.recall > low.recall
    assert high.mean_iou < low.mean_iou


@pytest.mark.parametrize("model", YOLOS)
@pytest.mark.parametrize("sizes", [(3, 10), (12, 250), (300, 600)])
def test_every_preset_gives_usable_levels_and_true_figures(model, sizes):
    wh, detector = reference.boxes(1000, sizes=sizes), aj.PRESETS[model]
    result = aj.fit(wh, model=model, from_scratch=True)
    reference.assert_usable(result.anchors, sum(detector.counts))
    reference.assert_in_range(result.levels, *FLOORS.get(model, [3]))
    np.testing.assert_array_equal(result.anchors, [[float(f"{x:.2f}") for x in wh] for wh in result.anchors])
    assert (np.diff(result.anchors.prod(1)) >= 0).all()
    for scored in (result, result.baseline):
        assert scored.metrics == pytest.approx(reference.metrics(wh, scored.anchors), abs=1e-4)
        expected = reference.objective(wh, scored.anchors, detector.objective, jitter=0.5)
        assert scored.score == pytest.approx(expected, abs=1e-3)
    assert result.score >= result.baseline.score
    owners = reference.MATCHES[detector.objective](wh, result.anchors).argmax(1) // detector.counts[0]
    assert [level.boxes for level in result.levels] == np.bincount(
        owners, minlength=len(result.levels)
    ).tolist()


@pytest.mark.parametrize("model", YOLOS)
def test_stock_anchors_are_within_range(model):
    reference.assert_in_range(aj.check(WH, model).levels)


def test_jitter_spreads_the_anchors_of_one_size():
    wh = np.full((100, 2), 60.0)
    sizes = np.sqrt(aj.fit(wh, model="yolov2", from_scratch=True).anchors.prod(1))
    assert 30 < sizes[0] < 42 < 75 < sizes[-1] < 90
    assert aj.fit(wh, model="yolov2", objective="iou", scale_jitter=0).metrics.mean_iou == pytest.approx(1)


def test_the_anchors_of_an_empty_level_stay_apart():
    top = aj.fit(reference.boxes(1000, sizes=(4, 8)), from_scratch=True).levels[-1].anchors
    assert reference.shape_iou(top, top)[np.triu_indices(3, 1)].max() < 0.7


AWKWARD = {
    "one box": [[30, 40]],
    "identical": [[30, 40]] * 500,
    "three sizes": [[30, 40], [8, 8], [200, 90]] * 50,
    "tiny": np.random.default_rng(0).uniform(1, 2.5, (300, 2)),
    "huge": reference.boxes(300) * 1e7,
    "slivers": reference.boxes(300) * [100, 1e-3],
    "outliers": np.vstack([WH, [[1e9, 1e9], [1e-9, 1e-9], [1e300, 1e-300]]]),
}


@pytest.mark.parametrize("model", [None, "yolov5"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_sets_give_usable_anchors(name, model):
    result = aj.fit(AWKWARD[name], model=model)
    reference.assert_usable(result.anchors, 9)
    assert np.isfinite(result.metrics).all()


def test_outliers_cost_nothing():
    anchors = aj.fit(AWKWARD["outliers"], model=None).anchors
    assert reference.objective(WH, anchors) > aj.fit(WH, model=None).score - 2e-3


@pytest.mark.parametrize("unit", [1e-9, 1 / 640, 1e9])
def test_plain_clusters_work_in_any_unit(unit):
    assert aj.fit(WH * unit, model=None).score == pytest.approx(aj.fit(WH, model=None).score, abs=2e-3)


def test_the_same_boxes_and_seed_give_the_same_anchors():
    before = WH.copy()
    np.testing.assert_array_equal(aj.fit(WH, seed=3).anchors, aj.fit(WH[::-1], seed=3).anchors)
    np.testing.assert_array_equal(WH, before)


@pytest.mark.parametrize(
    "find", [aj.fit, aj.kmeans, lambda wh, seed: aj.sweep(wh, [6], seed=seed).recommended]
)
def test_the_seed_is_used(find):
    wh = reference.boxes(300, kinds=40, sizes=(3, 30))
    assert len({find(wh, seed=seed).anchors.tobytes() for seed in range(3)}) > 1


def test_given_anchors_are_the_baseline_and_are_never_lost():
    first = aj.fit(WH)
    second = aj.fit(WH, anchors=first.anchors, seed=1)
    assert second.baseline.score == first.score <= second.score
    assert len(aj.fit(WH, 6, anchors=first.anchors).baseline.anchors) == 9


def test_new_numbers_compile_nothing(compilations):
    jax.jit(lambda x: x + 1)(1)
    assert compilations
    aj.fit(reference.boxes(40_000))
    aj.refine(WH, model="yolov5")
    compilations.clear()
    aj.fit(reference.boxes(70_001), seed=5, threshold=0.3, recall_weight=1, scale_jitter=0.2, size=320)
    aj.fit(WH[:3].astype(np.int32), model="yolov7", scale_jitter=0, weights=[1, 2, 3])
    aj.refine(WH[:50], model="yolov5", steps=7)
    assert not compilations


@pytest.mark.parametrize("model", ["yolov2", "faster-rcnn"])
def test_double_precision_may_be_on(model):
    with jax.enable_x64():
        result = aj.fit(WH, model=model)
    assert result.score > result.baseline.score


def test_a_plainly_wrong_image_size_is_refused():
    with pytest.raises(aj.InputError, match="wholly outside"):
        aj.fit(aj.Dataset.from_arrays([[900, 700, 950, 760], [10, 10, 50, 50]], image_size=(640, 480)))


def test_results_are_pytrees():
    assert all(
        np.asarray(leaf).dtype.kind in "if" for leaf in jax.tree.leaves([aj.breakdown(WH), aj.verdict(WH)])
    )
    result = aj.fit(WH)
    assert jax.tree.map(lambda leaf: leaf * 2, result).metrics.recall == 2 * result.metrics.recall


def test_a_data_set_is_resized_and_its_specks_are_counted():
    data = aj.Dataset.from_arrays([[0, 0, 200, 100], [0, 0, 3, 3], [0, 0, 3000, 3]], image_size=(1280, 720))
    result = aj.fit(data, 2, model=None)
    assert (result.anchors.tolist(), result.setting.too_small) == ([[1500, 1.5], [100, 50]], 1)


@pytest.mark.parametrize(
    ("wh", "options", "message"),
    [
        ([[1, 2], [np.nan, 3]], {}, "row 1 has a side that is NaN"),
        ([[1, 2], [-1, 3]], {}, "negative"),
        ([[np.inf, 3]], {}, "infinite"),
        ([[0, 3]], {}, "zero"),
        (np.ones((0, 2)), {}, "empty"),
        (np.ones((5, 4)), {}, r"\(N, 2\).*\(5, 4\)"),
        ([[1, 2], [3]], {}, "array of numbers"),
        ("labels.csv", {}, "anchorjax.load"),
        (WH / 2000, {}, "normalised"),
        (WH, {"anchors": WH[:9] / 2000}, "normalised"),
        (WH, {"anchors": "10,13 16"}, "pairs"),
        (WH, {"k": 0}, "k must be"),
        (WH, {"k": 2.5}, "k must be"),
        (WH, {"k": 5}, "3 or 6.*--model none"),
        (WH, {"model": "yolo9000"}, "yolov5"),
        (WH, {"size": "big"}, "size"),
        (WH, {"seed": -1}, "seed"),
        (WH, {"recall_weight": np.nan}, "recall_weight"),
        (WH, {"scale_jitter": 1}, "scale_jitter"),
        (WH, {"weights": np.zeros(3000)}, "weights"),
    ],
)
def test_bad_input_gets_one_message(wh, options, message):
    with pytest.raises(aj.InputError, match=message):
        aj.fit(wh, **options)


@pytest.mark.parametrize(("model", "floor"), [("yolov3", 3), ("yolov4-tiny", 3), ("yolov4", 2)])
def test_small_boxes_stay_on_the_finest_level_where_a_box_trains_one_anchor_alone(model, floor):
    wh = np.exp(np.random.default_rng(0).normal(3.2, 0.5, (2000, 2)))
    second = aj.fit(wh, model=model, from_scratch=True).levels[1]
    assert np.sqrt(second.anchors.prod(axis=1)).min() / second.stride == pytest.approx(floor, rel=0.01)


def test_refine_stays_by_stock_anchors_that_suit_the_boxes():
    stock = np.concatenate(aj.PRESETS["yolov3"].anchors)
    wh = stock.repeat(50, axis=0) * np.exp(np.random.default_rng(0).normal(0, 0.05, (450, 2)))
    assert aj.verdict(wh, "yolov3").verdict == "keep"
    refined = aj.refine(wh, model="yolov3")
    assert refined.score >= refined.start.score
    np.testing.assert_allclose(np.sort(refined.anchors, axis=0), np.sort(stock, axis=0), rtol=0.05)


@pytest.mark.parametrize("aspect", [6, 40, 1 / 40])
def test_long_thin_boxes_get_no_anchor_thinner_than_its_cell_and_levels_that_yolov5_keeps(aspect):
    wh = reference.boxes(2000, sizes=(20, 90)) * np.sqrt([aspect, 1 / aspect])
    result = aj.fit(wh, model="yolov5", from_scratch=True)
    reference.assert_in_range(result.levels, 1, 1)
    first, *_, last = (level.anchors.prod(axis=1).mean() for level in result.levels)
    assert first < last
    assert aj.verdict(wh, result.detector).verdict == "keep"


def test_an_anchor_too_thin_for_the_next_level_stays_on_its_own_whatever_its_area():
    anchors = np.array(
        [[6, 7], [18, 7], [46, 8], [31, 16], [62, 16], [122, 16], [44, 32], [133, 32], [88, 129]]
    )
    wh = anchors.repeat(50, axis=0) * np.exp(np.random.default_rng(0).normal(0, 0.01, (450, 2)))
    np.testing.assert_allclose(
        aj.refine(wh, anchors, model="yolov5", from_scratch=True).anchors, anchors, rtol=0.02
    )
    np.testing.assert_allclose(aj.fit(wh, scale_jitter=0, from_scratch=True).anchors, anchors, rtol=0.02)
