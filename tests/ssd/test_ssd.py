import subprocess
import sys

import jax
import numpy as np
import pytest

from anchorjax import InputError, convert_boxes, pairwise_iou, ssd

SCALING = (0.1, 0.15, 0.2, 0.35)
SMALL = ssd.Parameters(
    image_size_wh=(100, 60), feature_shapes_wh=[(7, 5), 2], sizes=[[17, 31], [43]], ratios=[[2], [0.4]]
)


def random_batch(seed, images=4):
    rng = np.random.default_rng(seed)
    wh = rng.uniform(0.2, 0.6, (images, 6, 2))
    corner = rng.uniform(0, 1 - wh)
    mask = rng.random((images, 6)) < 0.7
    mask[-1] = False
    return np.concatenate([corner, corner + wh], -1), rng.integers(1, 4, (images, 6)), mask


def test_the_published_priors():
    counts = {"ssd300": 8732, "ssd512": 24564, "caffe-ssd512": 24564, "ssdlite320": 3234}
    assert {name: len(ssd.priors(name)) for name in counts} == counts
    mean, long, short = (21 * 45) ** 0.5, 21 * 2**0.5, 21 / 2**0.5
    first = [[4, 4, 21, 21], [4, 4, mean, mean], [4, 4, long, short], [4, 4, short, long], [12, 4, 21, 21]]
    np.testing.assert_allclose(ssd.priors("ssd300")[:5] * 300, first, rtol=1e-6)
    assert [pair[0] for pair in ssd.preset("caffe-ssd300").sizes] == [30, 60, 111, 162, 213, 264]


def test_both_ways_to_clip():
    priors = np.asarray(ssd.priors(SMALL))
    np.testing.assert_allclose(priors[-1], [0.75, 0.75, 0.43 * 0.4**0.5, 43 / 60 / 0.4**0.5], rtol=1e-6)
    np.testing.assert_allclose(ssd.priors(SMALL.replace(clip="sizes")), np.minimum(priors, 1))
    corners = convert_boxes(ssd.priors(SMALL.replace(clip="corners")), "cxcywh", "xyxy")
    np.testing.assert_allclose(corners, convert_boxes(priors, "cxcywh", "xyxy").clip(0, 1), atol=1e-6)


def test_cell_shapes_have_a_gradient_in_sizes_and_ratios():
    by_size, by_ratio = jax.grad(lambda *both: ssd.cell_shapes(*both)[:, 0].sum(), (0, 1))(
        [10.0, 40.0], [4.0]
    )
    np.testing.assert_allclose([*by_size, *by_ratio], [1 + 1 + 2, 0.25, 2.5], rtol=1e-6)


def test_settings_need_no_jax():
    code = "import sys, anchorjax as aj; aj.ssd.preset('ssd300'); aj.pyramid.preset('retinanet').grids(800)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'jax' not in sys.modules"], check=True)


def test_offsets_and_their_scaling_are_x_y_w_h():
    found = ssd.encode([[0.1, 0.2, 0.9, 0.4]], [[0.4, 0.5, 0.2, 0.4]], SCALING)
    np.testing.assert_allclose(found[0], np.divide([0.5, -0.5, np.log(4), np.log(0.5)], SCALING), rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_decode_inverts_encode(seed):
    rng, priors = np.random.default_rng(seed), ssd.priors("ssd300")
    corner, scaling = rng.random((2, 8732, 2)), tuple(rng.uniform(0.05, 1, 4))
    boxes = np.concatenate([corner, corner + 10 ** rng.uniform(-4, 0.7, corner.shape)], -1)
    np.testing.assert_allclose(
        ssd.decode(ssd.encode(boxes, priors, scaling), priors, scaling), boxes, atol=1e-5
    )


def test_empty_boxes_and_extreme_offsets_stay_finite():
    prior = [[0.5, 0.5, 0.1, 0.1]]
    for function, values in [(ssd.encode, [[0.3] * 4]), (ssd.decode, [[1e30, -1e30, 1e30, -1e30]])]:
        result, pull_back = jax.vjp(lambda x, function=function: function(x, prior), np.array(values))
        assert np.isfinite(result).all() and np.isfinite(pull_back(np.ones((1, 4), "f"))[0]).all()


@pytest.mark.parametrize("force_best", [True, False])
def test_matching_equals_the_whole_matrix(force_best):
    # Priors of different sizes, so that no two tie for a box.
    priors = np.random.default_rng(9).uniform(0.1, 0.9, (40, 4))
    for seed in range(10):
        boxes, labels, mask = random_batch(seed)
        found = ssd.targets(boxes, labels, priors, SCALING, mask=mask, force_best=force_best)
        for image, (index, classes, offsets, unmatched) in enumerate(
            zip(*jax.device_get(found), strict=True)
        ):
            iou = (
                np.asarray(pairwise_iou(boxes[image], convert_boxes(priors, "cxcywh", "xyxy")))
                * mask[image, :, None]
            )
            expected = np.where(iou.max(0) >= 0.5, iou.argmax(0), -1)
            for box in np.flatnonzero(mask[image] & force_best):
                expected[iou[box].argmax()] = box
            hit = expected >= 0
            np.testing.assert_array_equal(index, expected)
            np.testing.assert_array_equal(classes, labels[image, expected] * hit)
            np.testing.assert_array_equal(unmatched, mask[image] & ~np.isin(range(6), expected))
            decoded = np.asarray(ssd.decode(offsets, priors, SCALING))
            np.testing.assert_allclose(decoded[hit], boxes[image, expected[hit]], atol=1e-5)


def test_images_together_as_on_a_gpu_match_as_they_do_in_turn():
    (boxes, _, mask), priors = random_batch(0), ssd.priors(SMALL)
    together = jax.vmap(lambda boxes, mask: ssd.match(boxes, priors, mask=mask, force_best=False))(
        boxes, mask
    )
    np.testing.assert_array_equal(together, ssd.match(boxes, priors, mask=mask, force_best=False))
    assert (ssd.match([], priors) == -1).all()


@pytest.mark.parametrize(("spread", "ratio"), [(2, 3), (0, 3), (2, 0.5), (2, 1000), (1e30, 3)])
def test_the_loss_equals_mining_by_a_sort(spread, ratio):
    (boxes, labels, mask), rng = random_batch(0), np.random.default_rng(0)
    targets = jax.device_get(ssd.targets(boxes, labels, ssd.priors(SMALL), mask=mask))
    offsets, logits = rng.normal(0, spread, (2, *targets.offsets.shape))
    found = ssd.loss(offsets, logits, targets, negative_ratio=ratio)
    gradients = jax.grad(lambda *x: ssd.loss(*x, targets, negative_ratio=ratio).total, (0, 1))(
        offsets, logits
    )
    assert all(np.isfinite(x).all() for x in (*found, *gradients))
    if spread < 1e9:
        hit = targets.labels > 0
        entropy = (
            np.log(np.exp(logits).sum(-1)) - np.take_along_axis(logits, targets.labels[..., None], -1)[..., 0]
        )
        mined = [
            np.sort(e[~h])[::-1][: int(np.ceil(ratio * h.sum()))].sum()
            for e, h in zip(entropy, hit, strict=True)
        ]
        error = np.abs(offsets - targets.offsets)[hit]
        parts = np.array(
            [np.where(error < 1, error**2 / 2, error - 0.5).sum(), entropy[hit].sum() + sum(mined)]
        )
        np.testing.assert_allclose(found[1:], parts / hit.sum(), rtol=1e-5)


def test_the_estimated_scaling_gives_unit_variance():
    (boxes, labels, mask), priors = random_batch(0, images=50), ssd.priors(SMALL)
    scaling = ssd.estimate_prior_scaling(boxes, priors, mask=mask)
    found = jax.device_get(ssd.targets(boxes, labels, priors, scaling, mask=mask))
    np.testing.assert_allclose(found.offsets[found.box_index >= 0].var(axis=0), 1, rtol=1e-3)
    with pytest.raises(InputError, match="no spread"):
        ssd.estimate_prior_scaling(boxes, priors, mask=mask & False)


def test_l2_normalisation_on_any_axis_and_of_zeros():
    features, scale = np.random.default_rng(0).normal(size=(2, 3, 4)), np.array([1.0, 2.0, 3.0])
    expected = scale[:, None] * features / np.linalg.norm(features, axis=1, keepdims=True)
    np.testing.assert_allclose(ssd.l2_normalize(features, scale, axis=1), expected, rtol=1e-5)
    assert np.isfinite(jax.grad(lambda x: ssd.l2_normalize(x).sum())(np.zeros((2, 3)))).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ssd.priors("ssd301"), "ssd300, ssd512"),
        (lambda: SMALL.replace(steps=[8]), "steps must have 2 entries"),
        (lambda: SMALL.replace(ratios=[[2], [-1]]), "above 0"),
        (lambda: ssd.sizes_from_bounds([0.9, 0.2], 6), "lower one first"),
        (lambda: ssd.decode(np.zeros((5, 4)), np.ones((6, 4))), r"\(5, 4\) and \(6, 4\)"),
        (lambda: ssd.encode(np.ones((6, 4)), np.ones((6, 4)), (0.1, 0.2)), "4 numbers"),
        (lambda: ssd.targets([[0, 0, 1, 1]], [0], np.ones((6, 4))), "0 is the background"),
        (lambda: ssd.pad([[0, 0, 1, 1]], [1, 2], [0]), "must have shapes"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
