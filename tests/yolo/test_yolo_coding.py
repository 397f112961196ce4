import jax
import jax.numpy as jnp
import numpy as np
import pytest

from anchorjax import InputError, yolo

ANCHORS = np.array([[10.0, 13.0], [16.0, 30.0], [33.0, 23.0]])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize(
    ("style", "options", "centre", "growth"),
    [
        ("v2", {"anchor_unit": "cells"}, sigmoid, lambda t: 8 * np.exp(t)),
        ("v2", {"anchor_unit": "pixels"}, sigmoid, np.exp),
        ("v3", {}, sigmoid, np.exp),
        ("v4", {"scale_x_y": 1.2}, lambda t: 1.2 * sigmoid(t) - 0.1, np.exp),
        ("v4", {"new_coords": True}, sigmoid, lambda t: 4 * sigmoid(t) ** 2),
        ("v5", {}, lambda t: 2 * sigmoid(t) - 0.5, lambda t: 4 * sigmoid(t) ** 2),
    ],
)
def test_decode_follows_the_formulas_on_an_oblong_grid(style, options, centre, growth):
    raw = np.random.default_rng(0).normal(size=(2, 4, 5, 3, 8))
    found = jax.device_get(yolo.decode(raw, ANCHORS.tolist(), 8, style, **options))
    for slot in np.ndindex(raw.shape[:-1]):
        t, (_, row, column, anchor) = raw[slot], slot
        xy, wh = (centre(t[:2]) + np.array([column, row])) * 8, growth(t[2:4]) * ANCHORS[anchor]
        classes = np.exp(t[5:]) / np.exp(t[5:]).sum() if style == "v2" else sigmoid(t[5:])
        np.testing.assert_allclose(found.boxes[slot], [*(xy - wh / 2), *(xy + wh / 2)], rtol=1e-5, atol=1e-4)
        np.testing.assert_allclose(found.scores[slot], sigmoid(t[4]) * classes, rtol=1e-5)


def test_flat_channels_first_and_vmapped_heads_give_the_same():
    raw = np.random.default_rng(0).normal(size=(2, 4, 5, 3, 8))
    flat, expected = raw.reshape(2, 4, 5, 24), yolo.decode(raw, ANCHORS, 8)
    for found in (
        yolo.decode(flat, ANCHORS, 8),
        yolo.decode(yolo.channels_last(np.moveaxis(flat, 3, 1)), ANCHORS, (8, 8)),
        jax.jit(jax.vmap(yolo.decode, (0, None, None)))(raw, ANCHORS, 8),
    ):
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=1e-4)
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 13, 13, 5, 18), (1, 75, 13, 13), (13, 13, 74), (1, 3, 20, 20, 85)])
def test_a_head_that_does_not_fit_is_refused_with_both_shapes(shape):
    with pytest.raises(InputError, match=r"\(\.\.\., H, W, 3, 5 \+ C\)") as error:
        yolo.decode(np.zeros(shape), ANCHORS, 8)
    assert str(shape) in str(error.value)


def test_the_number_of_classes_is_checked_and_settles_a_doubtful_shape():
    assert yolo.decode(np.zeros((2, 3, 3, 75)), ANCHORS, 8, num_classes=20).boxes.shape == (2, 3, 3, 3, 4)
    with pytest.raises(InputError, match=r"255\); got \(13, 13, 75\)"):
        yolo.decode(np.zeros((13, 13, 75)), ANCHORS, 8, num_classes=80)


@pytest.mark.parametrize("style", ["v2", "v5"])
def test_extreme_logits_decode_finitely(style):
    def total(raw):
        return sum(part.sum() for part in yolo.decode(raw, ANCHORS / 8, 8, style))

    raw = np.random.default_rng(0).choice([-1e30, -200, 200, 1e30], (2, 2, 3, 7))
    value, gradient = jax.jit(jax.value_and_grad(total))(raw)
    assert np.isfinite(value) and np.isfinite(gradient).all()


def test_nms_equals_a_plain_greedy_search():
    rng = np.random.default_rng(0)
    corner = rng.uniform(0, 20, (4, 60, 2))
    boxes = np.concatenate([corner, corner + rng.uniform(10, 20, corner.shape)], axis=-1)
    scores, labels, mask = (
        rng.random((4, 60)).round(1),
        rng.integers(3, size=(4, 60)),
        rng.random((4, 60)) < 0.8,
    )
    mask[3] = False
    found = yolo.nms(boxes, scores, labels, mask=mask, score_threshold=0.15, max_detections=18)

    def iou(a, b):
        overlap = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
        return overlap / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - overlap)

    for box, score, label, real, indices in zip(boxes, scores, labels, mask, found.indices, strict=True):
        kept = []
        for i in np.argsort(-score, kind="stable"):
            rivals = [j for j in kept if label[j] == label[i] and iou(box[i], box[j]) > 0.45]
            kept += [i] if real[i] and score[i] > 0.15 and not rivals else []
        assert indices.tolist() == (kept + [-1] * 18)[:18]
    assert not yolo.nms([], []).mask.any()


def test_detect_finds_the_one_confident_slot():
    heads = [
        jnp.full((4, 4, 3, 7), -9.0),
        jnp.full((2, 2, 3, 7), -9.0).at[1, 0, 2].set(jnp.array([0, 0, 0, 0, 9, -9, 9.0])),
    ]
    found = yolo.detect([yolo.decode(heads[0], ANCHORS, 8), yolo.decode(heads[1], ANCHORS, 16)])
    assert (found.mask.sum(), found.labels[0], found.indices[0]) == (1, 1, 48 + 8)
    np.testing.assert_allclose(found.boxes[0], [-8.5, 12.5, 24.5, 35.5])


@pytest.mark.parametrize("passing", [0, 200, 256, 257, 900])
def test_detect_is_nms_on_every_slot_however_many_pass(passing):
    rng, levels = np.random.default_rng(passing), []
    for side in (24, 6):
        slots = side * side * 3
        scores = rng.integers(1, 5, (2, slots, 4)) / 4 * (rng.permutation(slots) < passing)[:, None]
        corner = rng.uniform(0, 200, (2, side, side, 3, 2))
        boxes = np.concatenate([corner, corner + 30], axis=-1)
        levels.append(yolo.Decoded(boxes, boxes[..., 0], scores.reshape(2, side, side, 3, 4)))
    boxes, scores = (np.hstack([level[part].reshape(2, -1, 4) for level in levels]) for part in (0, 2))
    expected = yolo.nms(boxes, scores.max(-1), scores.argmax(-1), score_threshold=0.1)
    jax.tree.map(np.testing.assert_array_equal, yolo.detect(levels, score_threshold=0.1), expected)
    assert expected.mask.any() == (passing > 0)


@pytest.mark.parametrize(
    ("resize", "expected"),
    [
        ("letterbox", [[20, 10, 200, 100], [0, 60, 100, 180]]),
        ("stretch", [[20, 30, 200, 90], [10, 60, 100, 180]]),
        ("short-side", [[10, 30, 100, 90]] * 2),
    ],
)
def test_boxes_map_back_to_each_image(resize, expected):
    found = yolo.to_image([[[10, 30, 100, 90]]] * 2, [[200, 100], [100, 200]], 100, resize)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)
