"""SSD and pyramid fits, against brute force over anchors that are built here from the settings alone."""

import math

import jax
import numpy as np
import pytest

import anchorjax as aj
from anchorjax.base.grid import Grid
from anchorjax.detectors.numbers import parse_rows
from tests import reference

IMAGE = (500, 300)


def corners(n=300, seed=0, sizes=(15, 150)):
    """Boxes all over the image, some of them across its borders."""
    wh = reference.boxes(n, seed, sizes=sizes)
    centres = np.random.default_rng(seed).random((n, 2)) * IMAGE
    return np.hstack([centres - wh / 2, centres + wh / 2])


def tiled(shapes, cells, stride, offset):
    x, y = (
        (np.arange(n) + o) * s
        for n, s, o in zip(cells, *np.broadcast_to([stride, offset], (2, 2)), strict=True)
    )
    centres = np.stack(np.meshgrid(x, y), -1).reshape(-1, 1, 2)
    return np.concatenate([centres - np.array(shapes) / 2, centres + np.array(shapes) / 2], -1).reshape(-1, 4)


def best_iou(boxes, anchors):
    areas, best = (anchors[:, 2:] - anchors[:, :2]).prod(1), []
    for x0, y0, x1, y1 in boxes:
        across = (np.minimum(x1, anchors[:, 2]) - np.maximum(x0, anchors[:, 0])).clip(0)
        overlap = across * (np.minimum(y1, anchors[:, 3]) - np.maximum(y0, anchors[:, 1])).clip(0)
        best.append((overlap / ((x1 - x0) * (y1 - y0) + areas - overlap)).max())
    return np.array(best)


def shape(size, width_to_height):
    return size * math.sqrt(width_to_height), size / math.sqrt(width_to_height)


def ssd_anchors(settings, framework, side, cells, steps):
    layers = []
    for index, (n, step) in enumerate(zip(cells, steps or [side / n for n in cells], strict=True)):
        if framework == "tensorflow":
            low, high = np.array([*settings["scales"], 1][index : index + 2]) * side
            shapes = [shape(low, r) for r in settings["ratios"]] + [shape(math.sqrt(low * high), 1)]
            shapes = shapes if index else [shape(0.1 * side, 1), shape(low, 2), shape(low, 0.5)]
        else:
            chained = framework == "torchvision"
            low, high = (
                np.array(settings["scales"][index : index + 2]) * side
                if chained
                else settings["sizes"][index]
            )
            ratios = settings["ratios"][index]
            ratios = ratios if framework == "ssd-tensorflow" else [*ratios, *(1 / r for r in ratios)]
            shapes = [shape(low, 1), shape(math.sqrt(low * high), 1), *(shape(low, r) for r in ratios)]
            shapes = np.minimum(shapes, side if chained else np.inf)
        layers.append(tiled(shapes, (n, n), (step, step), (0.5, 0.5)))
    return np.vstack(layers)


def pyramid_anchors(settings, framework, frame):
    levels, centred = [], framework in ("tensorflow", "keras-retinanet")
    padded = np.array(frame) if centred else np.ceil(np.array(frame) / 32) * 32
    for stride, sizes in zip(settings["strides"], settings["sizes"], strict=True):
        shapes = np.array(
            [shape(s, r if framework == "tensorflow" else 1 / r) for s in sizes for r in settings["ratios"]]
        )
        cells, step, offset = np.ceil(padded / stride), np.full(2, stride), np.full(2, centred / 2)
        if framework == "torchvision":
            shapes, step = 2 * np.round(shapes / 2), padded // cells
        levels.append(
            tiled(
                shapes, cells, step, offset * (padded % stride == 0) if framework == "tensorflow" else offset
            )
        )
    return np.vstack(levels)


VGG = (300, (38, 19, 10, 5, 3, 1), (8, 16, 32, 64, 100, 300))
SSDS = [
    ("ssd300", "ssd-tensorflow", VGG, 8732),
    ("ssd300", "torchvision", VGG, 8732),
    ("ssd512", "mmdetection", (512, (64, 32, 16, 8, 4, 2, 1), (8, 16, 32, 64, 128, 256, 512)), 24564),
    ("ssdlite320", "torchvision", (320, (20, 10, 5, 3, 2, 1), None), 3234),
    ("tf-ssd-mobilenet", "tensorflow", (300, (19, 10, 5, 3, 2, 1), None), 1917),
]


def in_framework(model, framework):
    from anchorjax.configs.paste import for_framework

    return for_framework(aj.PRESETS[model], framework)


def assert_true_and_better(result, boxes, build):
    for scored in (result.baseline, result):
        best = best_iou(boxes, build(scored.parameters))
        assert scored.metrics[:2] == pytest.approx((best.mean(), (best >= 0.5).mean()), abs=1e-4)
    assert result.score > result.baseline.score + 0.005
    assert [len(level.anchors) for level in result.levels] == [
        len(level.anchors) for level in result.baseline.levels
    ]
    reference.assert_usable(result.anchors, len(result.baseline.anchors))
    assert result.anchors.min() >= 1
    assert result.detector.fault() is None


def test_placed_iou_equals_brute_force_and_has_its_gradient():
    boxes, anchors, grid = corners(100), reference.boxes(4, 1), Grid((9, 5), (48, 50), 0.5)

    def expected(shapes):
        return np.array([best_iou(boxes, tiled([wh], (9, 5), (48, 50), (0.5, 0.5))) for wh in shapes]).T

    np.testing.assert_allclose(aj.placed_iou(boxes, anchors, grid), expected(anchors), atol=1e-5)
    slope = jax.jit(jax.grad(lambda shapes: aj.placed_iou(boxes, shapes, grid).sum()))(anchors)
    numeric = reference.finite_differences(lambda shapes: expected(shapes).sum(), anchors)
    np.testing.assert_allclose(slope, numeric, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("model", "framework", "layout", "priors"), SSDS)
def test_ssd_scores_are_those_of_its_settings(model, framework, layout, priors):
    data = aj.Dataset.from_arrays(corners(), image_size=IMAGE)
    result = aj.fit(data, model=in_framework(model, framework))
    assert len(ssd_anchors(result.parameters, framework, *layout)) == priors
    boxes = corners() * layout[0] / np.tile(IMAGE, 2)
    assert_true_and_better(result, boxes, lambda settings: ssd_anchors(settings, framework, *layout))
    assert aj.check(data, result.detector).metrics == pytest.approx(result.metrics, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "framework"),
    [
        ("retinanet", "torchvision"),
        ("retinanet", "keras-retinanet"),
        ("faster-rcnn", "mmdetection"),
        ("tf-fpnlite", "tensorflow"),
    ],
)
def test_pyramid_scores_are_those_of_its_settings(model, framework):
    data, detector = aj.Dataset.from_arrays(corners(), image_size=IMAGE), in_framework(model, framework)
    result = aj.fit(data, model=detector.with_settings(max_size=400), size=320)
    frame = (320, 320) if model == "tf-fpnlite" else (400, 240)  # The cap binds.
    boxes = corners() * np.tile(np.divide(frame, IMAGE), 2)
    assert_true_and_better(result, boxes, lambda settings: pyramid_anchors(settings, framework, frame))
    assert aj.check(data, result.detector).metrics == pytest.approx(result.metrics, abs=1e-4)


def test_the_suggested_scaling_gives_offsets_unit_variance():
    result = aj.fit(aj.Dataset.from_arrays(corners(), image_size=IMAGE), model="ssd300")
    priors, offsets = ssd_anchors(result.parameters, "ssd-tensorflow", *VGG), []
    for box in corners() * 300 / np.tile(IMAGE, 2):
        ious = np.asarray(aj.pairwise_iou([box], priors))[0]
        matched = priors[(ious >= 0.5) | (np.arange(len(ious)) == ious.argmax())]
        sides = matched[:, 2:] - matched[:, :2]
        shift = ((box[:2] + box[2:]) - (matched[:, :2] + matched[:, 2:])) / 2 / sides
        offsets.append(np.hstack([shift, np.log((box[2:] - box[:2]) / sides)]))
    np.testing.assert_allclose(np.vstack(offsets).std(0), result.parameters["prior_scaling"], rtol=0.05)


def test_ratios_have_no_fixed_bound():
    lines = np.random.default_rng(0).uniform(0.8, 1.25, (500, 2)) * [600, 15]
    result = aj.fit(lines, model="retinanet")
    assert np.median(result.parameters["ratios"]) < 1 / 20
    assert result.metrics.recall > 0.8 > 0.1 > result.baseline.metrics.recall


@pytest.mark.parametrize("model", ["ssd300", "retinanet"])
@pytest.mark.parametrize("wh", [[[30, 40]], [[2, 2]] * 99, [[1e7, 1e7], [1e30, 1e-3]], [[250, 0.01]] * 9])
def test_awkward_sets_give_usable_anchors(model, wh):
    result = aj.fit(wh, model=model)
    reference.assert_usable(result.anchors, len(result.baseline.anchors))
    assert result.anchors.min() >= 1


@pytest.mark.parametrize("model", ["ssd300", "ssdlite320"])
def test_no_two_of_torchvisions_priors_are_clipped_into_one(model):
    detector = aj.configs.paste.for_framework(aj.PRESETS[model], "torchvision")
    for seed, largest in enumerate([48, 100, 200, 300]):
        anchors = aj.fit(reference.boxes(500, seed, sizes=(largest / 3, largest)), model=detector).anchors
        reference.assert_usable(anchors, len(anchors))


def test_the_users_settings_are_the_baseline():
    own = aj.PRESETS["retinanet"].with_settings(
        sizes="16,32,64,128,256", scales=[1, 1.25, 1.5], ratios="1/4,1,4"
    )
    data = aj.Dataset.from_arrays(corners(), image_size=IMAGE)
    sizes = np.outer([16, 32, 64, 128, 256], [1, 1.25, 1.5])
    anchors = pyramid_anchors(
        {"strides": own.strides, "sizes": sizes, "ratios": [0.25, 1, 4]}, "torchvision", (500, 300)
    )
    assert aj.evaluate(data, model=own, resize="none").mean_iou == pytest.approx(
        best_iou(corners(), anchors).mean(), abs=1e-4
    )


def test_counts_change_only_when_asked():
    assert len(aj.PRESETS["retinanet"].with_count(15).parametrisation().ratios[0]) == 5
    assert aj.PRESETS["ssd300"].with_count(5).space().generator.counts == (5,) * 6


def test_weights_the_verdict_and_refinement_work_here_too():
    wh = np.vstack([reference.boxes(980, sizes=(40, 200)), np.full((20, 2), [200.0, 40])])
    data = aj.Dataset.from_arrays(wh, classes=["common"] * 980 + ["rare"] * 20)
    options = {"model": "retinanet", "resize": "none"}
    equal = np.ones(len(wh))
    plain, balanced = aj.fit(data, weights=equal, **options), aj.fit(data, weights="balanced", **options)
    rare = [aj.breakdown(data, result.detector).classes[1].mean_iou for result in (plain, balanced)]
    assert rare[1] > rare[0] + 0.02
    assert (
        aj.verdict(data, weights="balanced", **options).gain
        > aj.verdict(data, weights=equal, **options).gain + 0.02
    )
    assert aj.verdict(data, plain.detector, weights=equal).verdict == "keep"
    refined = aj.refine(data, steps=30, **options)
    assert refined.score > refined.start.score


@pytest.mark.parametrize("text", ["2; 2,3", "[[2], [2, 3]]", "((2,), (2, 3))", "2 2,3", " 2 ; 2 , 6/2 ;"])
def test_groups_as_people_type_them(text):
    assert parse_rows(text, "ratios") == ((2,), (2, 3))


@pytest.mark.parametrize(
    ("model", "settings", "options", "message"),
    [
        ("retinanet", {"sizes": "32,64"}, {}, "each of the 5 levels"),
        ("retinanet", {"ratios": "1;2"}, {}, "each of the 5 levels"),
        ("retinanet", {"ratios": "wide"}, {}, "must be numbers"),
        ("retinanet", {"scales": [1, -1]}, {}, "above 0"),
        ("retinanet", {"strides": "16,8"}, {}, "rising"),
        ("retinanet", {}, {"k": 7}, "multiple of 3"),
        ("retinanet", {}, {"anchors": "10,13"}, "--sizes"),
        ("retinanet", {}, {"group_by": "level"}, "needs a YOLO"),
        ("ssd300", {"sizes": "10,20,30"}, {}, "7 rising sizes"),
        ("ssdlite320", {}, {"k": 5}, "even"),
    ],
)
def test_bad_settings_are_named(model, settings, options, message):
    with pytest.raises(aj.InputError, match=message):
        aj.fit(reference.boxes(10), model=aj.PRESETS[model].with_settings(**settings), **options)


def test_a_fit_leaves_what_is_held():
    wh = reference.boxes(300, sizes=(15, 150)) * [1.7, 0.6]
    mine = aj.PRESETS["faster-rcnn"].with_settings(sizes=[20, 50, 100, 300, 500], ratios=[1, 0.7, 2])
    result = aj.fit(wh, model=mine.with_settings(hold="scales"))
    assert result.parameters["sizes"] == [[20], [50], [100], [300], [500]]
    assert result.parameters["ratios"][0] < 0.5 and result.score > result.baseline.score


@pytest.mark.parametrize("model", ["ssd300", "ssdlite320", "tf-ssd-mobilenet", "tf-fpnlite", "retinanet"])
@pytest.mark.parametrize(
    ("hold", "held", "free"), [("ratios", "ratios", "sizes"), ("scales", "sizes", "ratios")]
)
def test_no_parameter_moves_what_is_held(model, hold, held, free):
    detector = aj.PRESETS[model].with_settings(hold=hold)
    before, after = (
        detector.settings(*detector.current()),
        detector.settings(detector.space(), 1.1 * detector.start()),
    )
    assert after[held] == before[held] and after[free] != before[free]


def test_held_ratios_cannot_change_in_number():
    with pytest.raises(aj.InputError, match="cannot be held"):
        aj.PRESETS["retinanet"].with_settings(hold="ratios").with_count(15).space()
