import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import anchorjax as aj
from anchorjax.ops import geometry
from tests import reference

SHAPE_KERNELS = [(aj.shape_iou, reference.shape_iou), (aj.side_ratio, reference.side_ratio)]
ONE_BOX = {"xyxy": [10, 20, 40, 80], "xywh": [10, 20, 30, 60], "cxcywh": [25, 50, 30, 60]}


@pytest.mark.parametrize(("source", "target"), list(itertools.product(ONE_BOX, repeat=2)))
def test_layouts_describe_the_same_box(source, target):
    assert aj.convert_boxes([[ONE_BOX[source]]], source, target).tolist() == [[ONE_BOX[target]]]


def test_pairwise_iou_counts_pixels():
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 20, (30, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 12, (30, 2))])
    masks = np.zeros((30, 32, 32), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes, strict=True):
        mask[y0:y1, x0:x1] = True
    a, b = masks[:20, None], masks[None, 20:]
    expected = (a & b).sum((2, 3)) / (a | b).sum((2, 3))
    np.testing.assert_allclose(jax.jit(aj.pairwise_iou)(boxes[:20], boxes[20:]), expected, atol=1e-6)


@pytest.mark.parametrize(("kernel", "expected"), SHAPE_KERNELS)
@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_shape_kernels_match_float64_in_any_unit(kernel, expected, unit):
    wh, anchors = reference.boxes(200) * unit, reference.boxes(7, seed=1) * unit
    np.testing.assert_allclose(kernel(wh, anchors), expected(wh, anchors), rtol=1e-5)


@pytest.mark.parametrize(("kernel", "expected"), SHAPE_KERNELS)
def test_shape_gradients_match_finite_differences(kernel, expected):
    wh, batch = reference.boxes(40), reference.boxes(12, seed=1).reshape(3, 4, 2)
    slopes = jax.jit(jax.vmap(jax.grad(lambda anchors: kernel(wh, anchors).sum())))(batch)
    for slope, anchors in zip(slopes, batch, strict=True):
        numeric = reference.finite_differences(lambda a: expected(wh, a).sum(), anchors)
        np.testing.assert_allclose(slope, numeric, rtol=1e-3, atol=1e-6)


def test_pairwise_gradient_of_a_sliding_box():
    # The overlap is 1 - x and the union 1 + x.
    slope = jax.grad(lambda x: aj.pairwise_iou(jnp.array([[x, 0, x + 1, 1]]), [[0, 0, 1, 1]])[0, 0])(0.5)
    assert slope == pytest.approx(-2 / 1.5**2)


@pytest.mark.parametrize("kernel", [aj.shape_iou, aj.side_ratio, aj.pairwise_iou])
def test_degenerate_boxes_are_finite_and_match_nothing(kernel):
    wh = np.array([[0, 0], [0, 5], [-3, -3], [1e-30, 1e-30], [1e30, 1e30], [4, 4]], np.float32)
    boxes = np.hstack([np.zeros_like(wh), wh]) if kernel is aj.pairwise_iou else wh
    values = kernel(boxes, boxes)
    assert np.isfinite(values).all()
    assert not values[:3].any()
    assert values[5, 5] == pytest.approx(1)
    assert np.isfinite(jax.grad(lambda a, b: kernel(a, b).sum(), (0, 1))(boxes, boxes)).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16])
def test_small_types_do_not_overflow(dtype):
    assert aj.shape_iou(np.array([[250, 250]], dtype), np.array([[250, 125]], dtype)) == pytest.approx(0.5)


def test_a_wrong_shape_or_layout_is_named():
    with pytest.raises(aj.InputError, match=r"\(N, 2\); got \(3, 4\)"):
        aj.shape_iou(np.ones((3, 4)), np.ones((2, 2)))
    with pytest.raises(aj.InputError, match="yxyx"):
        aj.convert_boxes(np.ones(4), "yxyx", "xyxy")


def test_a_tie_at_a_threshold_survives_a_gpus_error_in_dividing():
    for threshold in map(np.float32, (0.25, 0.5, 0.7)):
        near = threshold + np.spacing(threshold) * np.float32([-2, 0, 2])
        assert geometry.reaches(near, threshold).all()
        assert not geometry.exceeds(near, threshold).any()
        assert geometry.exceeds(threshold * 1.00001, threshold)
        assert not geometry.reaches(threshold * 0.99999, threshold)
