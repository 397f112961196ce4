from dataclasses import replace

import numpy as np
import pytest

import anchorjax as aj
from tests import reference

TINY, USUAL = reference.boxes(2000, sizes=(3, 6)), reference.boxes(2000, sizes=(30, 200)).clip(max=600)
RAILS = np.random.default_rng(0).uniform(0.9, 1.1, (400, 2)) * [420, 5]


def dataset(wh, images=None, classes=None):
    return aj.Dataset.from_arrays(
        np.hstack([wh * 0 + 5, wh + 5]), images=images, classes=classes, image_size=640
    )


def test_a_real_gain_says_replace_and_its_interval_holds_the_truth():
    found, result = aj.verdict(TINY), aj.fit(TINY)
    fresh = reference.boxes(20_000, sizes=(3, 6))
    true_gain = np.subtract(
        *(
            reference.trained(fresh, x.levels, "v5", least_side=2, closer=False)
            for x in (result, result.baseline)
        )
    )
    assert (found.verdict, found.new_anchors) == ("replace", True)
    assert found.interval[0] - 0.003 < true_gain < found.interval[1] + 0.003 < found.interval[0] + 0.05


def test_under_the_side_ratio_boxes_that_are_matched_already_gain_nothing():
    wh = np.array([[5.0, 5.0]]) * np.exp(np.random.default_rng(0).normal(0, 0.02, (1000, 2)))
    result = aj.fit(wh, scale_jitter=0)
    assert result.baseline.metrics.best_possible_recall == 1
    assert result.score > result.baseline.score + 0.2
    assert aj.verdict(wh, scale_jitter=0).verdict == "keep"


def test_a_closer_match_alone_is_no_reason():
    cells = 60 * np.exp(np.random.default_rng(0).normal(0, 0.03, (2000, 2)))
    assert aj.fit(cells, model=None).metrics.mean_iou > aj.check(cells).metrics.mean_iou + 0.15
    assert aj.verdict(cells).verdict == aj.verdict(cells, from_scratch=True).verdict == "keep"


@pytest.mark.parametrize("from_scratch", [False, True])
def test_free_clusters_on_coarse_levels_are_replaced_and_a_fit_is_kept(from_scratch):
    options = {"model": "yolov3", "from_scratch": from_scratch}
    assert aj.verdict(TINY, anchors=aj.fit(TINY, model=None).anchors, **options).verdict == "replace"
    assert aj.verdict(TINY, anchors=aj.fit(TINY, **options).anchors, **options).verdict == "keep"


@pytest.mark.parametrize("wh", [TINY[:10], USUAL[:30], RAILS[:1]])
def test_a_tiny_set_says_unknown(wh):
    found = aj.verdict(wh)
    assert (found.verdict, found.new_anchors, "too few" in found.reason) == ("unknown", False, True)


def test_a_gain_that_rests_on_one_image_is_unknown():
    wh = np.vstack([USUAL[:300], RAILS[:80] * [0.2, 0.5]])
    spread, together = np.arange(380) % 60, np.minimum(np.arange(380) // 5, 60)
    assert aj.verdict(dataset(wh, spread), "yolov3", size=640).verdict == "replace"
    assert aj.verdict(dataset(wh, together), "yolov3", size=640).verdict == "unknown"


@pytest.mark.parametrize("model", ["yolov3", "yolov5"])
@pytest.mark.parametrize("others", [1, 99])
def test_a_lost_class_is_named_and_then_matched(model, others):
    classes = [f"thing {n % others}" for n in range(2000)] + ["rail"] * 20
    data = dataset(np.vstack([USUAL, RAILS[:20]]), classes=classes)
    found, fitted = aj.verdict(data, model, size=640), aj.fit(data, model=model, size=640).detector
    assert (found.verdict, "0% of the class rail" in found.reason) == ("replace", True)
    assert aj.breakdown(data, fitted).classes[-1].matched > 0.9
    assert aj.verdict(data, fitted).verdict == "keep"


@pytest.mark.parametrize(("rare", "answer"), [("rail", "replace"), ("thing", "unknown")])
def test_a_few_unmatched_boxes_decide_only_if_they_are_a_whole_class(rare, answer):
    data = dataset(np.vstack([USUAL[:196], RAILS[:4]]), classes=["thing"] * 196 + [rare] * 4)
    found = aj.verdict(data, "yolov5", size=640)
    assert (found.verdict, "class rail" in found.reason) == (answer, rare == "rail")


def test_a_class_that_the_trainer_discards_is_no_reason():
    data = dataset(np.vstack([USUAL, RAILS[:20]]), classes=["thing"] * 2000 + ["rail"] * 20)
    assert aj.verdict(data, "yolov7").verdict == "keep"


def test_anchors_that_autoanchor_would_replace_are_not_kept():
    wh = np.vstack([USUAL, RAILS[:50]])
    found, result = aj.verdict(wh), aj.fit(wh)
    assert (found.verdict, found.gain < 0.1, "AutoAnchor" in found.reason) == ("replace", True, True)
    assert result.baseline.metrics.best_possible_recall < 0.98 < result.metrics.best_possible_recall
    assert aj.verdict(wh, "yolov5", trainer="pytorch-yolov3").verdict == "keep"


@pytest.mark.parametrize("seed", range(6))
def test_names_and_order_never_change_it(seed):
    rng = np.random.default_rng(seed)
    wh = np.vstack([USUAL[:200], TINY[: 15 * seed]])
    images, classes = rng.integers(40, size=len(wh)), rng.integers(3, size=len(wh))
    first = aj.verdict(dataset(wh, images, classes), "yolov3")
    for pattern in ("{}_aug.jpg", "frame_{:05}.png", "one_jpg.rf.{}.jpg"):
        order, image_names, class_names = (
            rng.permutation(len(wh)),
            rng.permutation(40),
            rng.permutation(["c", "b", "a"]),
        )
        names = [pattern.format(image_names[image]) for image in images[order]]
        again = aj.verdict(dataset(wh[order], names, class_names[classes[order]]), "yolov3")
        assert (again.verdict, again.interval) == (first.verdict, pytest.approx(first.interval, abs=1e-4))


@pytest.mark.parametrize("other", [USUAL, TINY[::-1]])
def test_the_training_split_decides_and_a_validation_split_that_differs_is_told(other):
    found = aj.verdict(replace(dataset(TINY[:500]), read_validation=lambda: dataset(other[:500])))
    assert (found.verdict, "validation" in found.reason) == ("replace", other is USUAL)


def test_a_sweep_holds_out_the_validation_split():
    data = replace(dataset(TINY[:500]), read_validation=lambda: dataset(USUAL[:500]))
    (trial,) = aj.sweep(data, [2], model=None).trials
    assert trial.held_out == pytest.approx(reference.objective(USUAL[:500], trial.anchors), abs=0.01)


def test_a_fault_in_the_masks_alone_needs_no_new_anchors():
    found = aj.verdict(
        np.array([[10, 14]]) * np.exp(np.random.default_rng(0).normal(0, 0.1, (500, 2))) * 1.3, "yolov4-tiny"
    )
    assert (found.verdict, found.new_anchors, "mask" in found.reason) == ("replace", False, True)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("visdrone2019_train", "replace"),
        ("sroie_textlines", "replace"),
        ("coco_val2017", "keep"),
        ("voc2007_test", "keep"),
    ],
)
def test_stock_anchors_on_real_labels(shared_data, name, answer):
    data = aj.load(shared_data / "tables" / f"{name}.csv.gz")
    assert [aj.verdict(data, model).verdict for model in ("yolov3", "yolov4", "yolov5")] == [answer] * 3
