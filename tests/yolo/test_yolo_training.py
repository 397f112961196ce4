import jax
import numpy as np
import pytest

from anchorjax import InputError, pairwise_iou, yolo
from anchorjax.yolo.records import read_once

ANCHORS = np.array([[[8.0, 10.0], [16.0, 12.0]], [[20.0, 30.0], [44.0, 28.0]]])
STRIDES, SIZE = (8, 16), (96, 64)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def random_batch(seed):
    """Return boxes, labels and a mask. The last image is empty, and each has two boxes on one slot."""
    rng = np.random.default_rng(seed)
    centre, wh = rng.uniform(0, SIZE, (3, 8, 2)), rng.uniform(5, 40, (3, 8, 2))
    centre[:, 1], wh[:, 1] = centre[:, 0], wh[:, 0] * 1.01
    mask = np.array([[True] * 8, [True, True, False] * 2 + [True, False], [False] * 8])
    boxes = np.where(mask[..., None], np.concatenate([centre - wh / 2, centre + wh / 2], -1), np.nan)
    return boxes, np.tile(np.arange(8) % 3, (3, 1)), mask


def random_heads(seed):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(3, SIZE[1] // stride, SIZE[0] // stride, 2, 8)) for stride in STRIDES]


def slots(level):
    cell, box, anchor = np.nonzero(level.claims)
    return set(
        zip(box.tolist(), *np.asarray(level.cells)[cell, box].T.tolist(), anchor.tolist(), strict=True)
    )


@pytest.mark.parametrize(
    ("style", "options"),
    [
        ("v2", {}),
        ("v3", {}),
        ("v4", {"scale_x_y": 1.2}),
        ("v4", {"new_coords": True}),
        ("v5", {}),
        ("v7", {}),
    ],
)
def test_decode_inverts_encode(style, options):
    anchors, strides = (ANCHORS[1:] / 16, [16]) if style == "v2" else (ANCHORS, STRIDES)
    for seed in range(10):
        boxes, labels, mask = random_batch(seed)
        targets = yolo.encode(boxes, labels, anchors, strides, SIZE, style, mask=mask, **options)
        seen = np.zeros_like(mask)
        for level, *rest in zip(jax.device_get(targets.dense()), anchors, strides, strict=True):
            head, held = np.pad(level.offsets, [(0, 0)] * 4 + [(0, 2)]), level.box_index >= 0
            source = np.nonzero(held)[0], level.box_index[held]
            decoded = np.asarray(yolo.decode(head, *rest, style, **options).boxes)
            np.testing.assert_allclose(decoded[held], boxes[source], atol=1e-3)
            np.testing.assert_array_equal(level.labels[held], labels[source])
            seen[source] = True
        assert seen.any() and not targets.unmatched.any()
        np.testing.assert_array_equal(targets.displaced, mask & ~seen)


def test_yolov5_takes_near_neighbours_and_has_no_fallback():
    boxes = [[14, 16, 22, 26], [0, 0, 6, 6], [30, 30, 62, 40], [5, 5, 5, 9]]
    targets = yolo.encode(boxes, [0] * 4, [[8, 10]], [8], SIZE, "v5")
    assert slots(targets.levels[0]) == {(0, 2, 2, 0), (0, 1, 2, 0), (0, 2, 3, 0), (1, 0, 0, 0)}
    assert targets.unmatched.tolist() == [False, False, True, True]


def test_darknet_follows_masks_and_iou_thresh():
    boxes, flat = [[0, 0, 8, 10], [40, 20, 60, 50]], ANCHORS.reshape(4, 2)
    masked = yolo.encode(boxes, [0, 0], flat, [16, 8], SIZE, anchor_masks=[[2, 3], [1, 2]])
    assert [slots(level) for level in masked.levels] == [{(1, 3, 2, 0)}, {(1, 6, 4, 1)}]
    assert masked.unmatched.tolist() == [True, False]
    loose = yolo.encode(boxes, [0, 0], flat, [16, 8], SIZE, iou_thresh=0.4)
    assert [slots(level) for level in loose.levels] == [
        {(1, 3, 2, 0), (1, 3, 2, 1)},
        {(0, 0, 0, 0), (0, 0, 0, 1)},
    ]


def darknet_deltas(heads, boxes, labels):
    """Return the gradient for one image, written slot by slot as Darknet's layer does."""
    deltas = [np.zeros_like(head) for head in heads]
    for head, delta, anchors, stride in zip(heads, deltas, ANCHORS, STRIDES, strict=True):
        predicted = yolo.decode(head, anchors, stride).boxes.reshape(-1, 4)
        ignored = (np.asarray(pairwise_iou(predicted, boxes)) > 0.4).any(axis=1).reshape(head.shape[:-1])
        delta[..., 4] = np.where(ignored, 0, sigmoid(head[..., 4]))
    for box, label in zip(boxes, labels, strict=True):
        wh = box[2:] - box[:2]
        overlap = np.minimum(ANCHORS, wh).prod(-1)
        level, anchor = divmod((overlap / (ANCHORS.prod(-1) + wh.prod() - overlap)).argmax(), 2)
        (column, row), inside = divmod((box[:2] + wh / 2) / STRIDES[level], 1)
        t, delta = (array[level][int(row), int(column), anchor] for array in (heads, deltas))
        errors = [*(sigmoid(t[:2]) - inside), *(t[2:4] - np.log(wh / ANCHORS[level, anchor]))]
        delta[:4], delta[4] = (2 - (wh / SIZE).prod()) * np.array(errors), sigmoid(t[4]) - 1
        if not delta[5:].any():
            delta[5:] = sigmoid(t[5:])
        delta[5 + label] = sigmoid(t[5 + label]) - 1
    return deltas


def test_the_v3_gradient_is_darknets():
    heads, (boxes, labels, mask) = random_heads(0), random_batch(0)
    targets = yolo.encode(boxes, labels, ANCHORS, STRIDES, SIZE, mask=mask)
    found = jax.jit(jax.grad(lambda heads: yolo.loss_v3(heads, targets, ignore_thresh=0.4).total))(heads)
    assert (np.asarray(found[0])[..., 4] == 0).any()
    for image, real in enumerate(mask):
        expected = darknet_deltas([head[image] for head in heads], boxes[image, real], labels[image, real])
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours[image] * 3, theirs, atol=2e-5)


def test_the_v5_loss_of_one_box_by_hand():
    # In one 16 px cell, an 8×8 box at the centre is predicted as 16×8.
    targets = yolo.encode([[4, 4, 12, 12]], [1], [[16, 8]], [16], 16, "v5")
    skew = (2 / np.pi * (np.arctan(2) - np.arctan(1))) ** 2
    ciou = 0.5 - skew**2 / (0.5 + skew)
    parts = [
        0.05 * (1 - ciou),
        4 * (np.log1p(np.e) - ciou),
        0.5 * (np.log1p(np.exp(-6)) + np.log1p(np.exp(-5))) / 2,
    ]
    np.testing.assert_allclose(
        yolo.loss_v5([[[[0, 0, 0, 0, 1, -6, 5]]]], targets), [sum(parts), *parts], rtol=2e-4
    )


@pytest.mark.parametrize(("style", "loss"), [("v3", yolo.loss_v3), ("v5", yolo.loss_v5)])
def test_empty_images_empty_boxes_and_extreme_logits_stay_finite(style, loss):
    def total(head, anchors, boxes, labels, mask):
        return loss([head], yolo.encode(boxes, labels, anchors, [8], SIZE, style, mask=mask)).total

    boxes, labels, mask = random_batch(0)
    boxes[0, 2, 2:] = boxes[0, 2, :2]
    head, each = random_heads(0)[0], jax.jit(jax.vmap(jax.value_and_grad(total, (0, 1)), (0, None, 0, 0, 0)))
    for scale in (100, 1e30):
        assert all(
            np.isfinite(x).all() for x in jax.tree.leaves(each(head * scale, ANCHORS[0], boxes, labels, mask))
        )
    np.testing.assert_allclose(
        total(head[2], ANCHORS[0], [], [], None), each(head, ANCHORS[0], boxes, labels, mask)[0][2], rtol=1e-5
    )


def test_bad_training_input_names_its_cause():
    (boxes, labels, mask), heads = random_batch(0), random_heads(0)
    targets = yolo.encode(boxes, labels + 1, ANCHORS, STRIDES, SIZE, mask=mask)
    with pytest.raises(InputError, match=r"3 classes.*label 3"):
        yolo.loss_v3(heads, targets)
    with pytest.raises(InputError, match=r"\(3, 8, 12, 2, 5 \+ C\).*got \(3, 4, 6, 2, 8\)"):
        yolo.loss_v5(heads[::-1], targets)
    with pytest.raises(InputError, match="cannot share 3 anchors"):
        yolo.encode(boxes, labels, np.ones((3, 2)), STRIDES, SIZE)
    with pytest.raises(InputError, match="anchors must be finite and above 0"):
        yolo.encode(boxes, labels, ANCHORS * 0, STRIDES, SIZE)


@pytest.mark.parametrize("count", [0, 1, 60])
def test_an_accelerator_reads_the_same_logits_with_the_same_gradient(count):
    rng = np.random.default_rng(count)
    corners = rng.uniform(0, 50, (count, 2))
    boxes = np.hstack([corners, corners + 12])
    (level,) = yolo.encode(boxes, np.zeros(count, int), [[8, 8], [16, 16]], [16], (96, 64), "v5").levels
    head, pull = rng.random((4, 6, 2, 7), np.float32), rng.random((5, count, 2, 7), np.float32)
    column, row = np.moveaxis(np.asarray(level.cells), -1, 0)
    expected = np.zeros_like(head)
    np.add.at(expected, (row, column), pull)

    def both(head):
        logits, pull_back = jax.vjp(lambda head: read_once(head, level), head)
        return logits, *pull_back(pull)

    logits, slope = jax.jit(both)(head)
    np.testing.assert_array_equal(logits, head[row, column])
    np.testing.assert_allclose(slope, expected, rtol=1e-5)


def test_padding_changes_neither_the_v5_loss_nor_its_gradient():
    """With much padding a CPU picks the claims out, and without it does not."""
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 40, (2, 6, 2))
    boxes, labels = np.concatenate([corners, corners + 20], axis=-1), rng.integers(3, size=(2, 6))
    heads = [rng.standard_normal((2, 64 // s, 96 // s, 2, 8), np.float32) for s in STRIDES]
    results = []
    for more in (0, 50):
        padded = (np.pad(each, [(0, 0), (more, 0), (0, 0)][: each.ndim]) for each in (boxes, labels))
        mask = np.pad(labels >= 0, [(0, 0), (more, 0)])
        targets = yolo.encode(*padded, ANCHORS, STRIDES, SIZE, "v5", mask=mask)
        assert all((level.claims.mean() < 0.1) == bool(more) for level in targets.levels)
        results.append(jax.jit(jax.value_and_grad(lambda x, t: yolo.loss_v5(x, t).total))(heads, targets))
    for pair in zip(*map(jax.tree.leaves, results), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(("style", "loss"), [("v3", yolo.loss_v3), ("v5", yolo.loss_v5)])
def test_an_accelerators_form_of_a_loss_agrees_with_a_cpus(style, loss, monkeypatch):
    rng = np.random.default_rng(1)
    corners = rng.uniform(0, 40, (2, 14, 2))
    boxes, labels = np.concatenate([corners, corners + 20], axis=-1), rng.integers(3, size=(2, 14))
    heads = [rng.standard_normal((2, 64 // s, 96 // s, 2, 8), np.float32) / 4 for s in STRIDES]

    def run(length):  # Each length is traced anew.
        mask = np.tile(np.arange(length) < 12, (2, 1))
        targets = yolo.encode(boxes[:, :length], labels[:, :length], ANCHORS, STRIDES, SIZE, style, mask=mask)
        options = {"ignore_thresh": 0.3} if style == "v3" else {}
        return jax.jit(jax.value_and_grad(lambda heads: loss(heads, targets, **options).total))(heads)

    expected = run(13)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *given, cpu, default: default(*given))
    for pair in zip(*map(jax.tree.leaves, (run(14), expected)), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-6)
