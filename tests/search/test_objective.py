import jax
import numpy as np
import pytest

import anchorjax as aj
from anchorjax.search.objective import Goal
from tests import reference

WH, ANCHORS = reference.boxes(300), reference.boxes(15, seed=1).reshape(3, 5, 2)
WEIGHTS = np.random.default_rng(0).random(300)


@pytest.mark.parametrize("match", ["iou", "ratio"])
def test_value_and_gradient_match_float64_under_jit_and_vmap(match):
    ours = jax.value_and_grad(lambda anchors, t: aj.soft_objective(anchors, WH, WEIGHTS, match, t, 0.3))
    values, slopes = jax.jit(jax.vmap(ours, (0, None)))(ANCHORS, 0.02)

    def expected(anchors):
        return reference.soft_objective(anchors, WH, WEIGHTS, match, 0.02, 0.3)

    for anchors, value, slope in zip(ANCHORS, values, slopes, strict=True):
        assert value == pytest.approx(expected(anchors), abs=1e-5)
        np.testing.assert_allclose(
            slope, reference.finite_differences(expected, anchors), rtol=2e-3, atol=1e-7
        )


def test_it_tends_to_the_hard_objective():
    cold = aj.soft_objective(ANCHORS[0], WH, temperature=1e-6)
    assert cold == pytest.approx(reference.objective(WH, ANCHORS[0]), abs=1e-4)


def test_degenerate_boxes_give_finite_gradients():
    wh = np.array([[0.0, 0.0], [0, 4], [1e30, 1e30], [5, 5]])
    assert np.isfinite(jax.grad(aj.soft_objective)(wh, wh)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": "giou"}, "iou, ratio"),
        ({"weights": np.ones(3)}, "one for each box"),
        ({"temperature": 0}, "temperature"),
        ({"wh": np.ones((0, 2))}, "wh is empty"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(aj.InputError, match=message):
        aj.soft_objective(**{"anchors": ANCHORS[0], "wh": WH} | arguments)


@pytest.mark.parametrize(("match", "threshold", "passes"), [("iou", 0.5, True), ("ratio", 0.25, False)])
def test_an_iou_must_reach_its_threshold_and_a_ratio_must_exceed_it(match, threshold, passes):
    best = threshold + np.array([-0.01, 0, 0.01])
    assert Goal.checked(match, 0.1).passes(best).tolist() == [False, passes, True]
