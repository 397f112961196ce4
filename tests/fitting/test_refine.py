import numpy as np
import optax
import pytest

import anchorjax as aj
from tests import reference

WH = reference.boxes(2000)
START = np.geomspace(15, 200, 9)[:, None] * [1, 1]


@pytest.mark.parametrize("optimizer", [None, optax.adam(0.03), optax.sgd(2.0, momentum=0.8), optax.lbfgs()])
def test_any_optimiser_climbs(optimizer):
    result = aj.refine(WH, START, optimizer=optimizer, steps=45)
    assert result.score == pytest.approx(reference.objective(WH, result.anchors), abs=1e-4)
    assert result.score > reference.objective(WH, START) + 0.03
    assert result.history.shape == (45,)
    assert result.history[0] == pytest.approx(float(aj.soft_objective(START, WH, temperature=0.03)), abs=1e-3)


@pytest.mark.parametrize("optimizer", [optax.sgd(1e9), optax.scale(np.nan)])
def test_a_wild_optimiser_loses_nothing(optimizer):
    start = aj.fit(WH, model=None).anchors * 1.0001
    result = aj.refine(WH, start, optimizer=optimizer, steps=10)
    assert reference.objective(WH, result.anchors) >= reference.objective(WH, start) - 1e-7


@pytest.mark.parametrize("seed", range(8))
def test_the_score_never_falls(seed):
    wh = reference.boxes(30 * 2**seed, seed)
    start = aj.refine(wh, reference.boxes(9, seed + 100)).anchors
    assert reference.objective(wh, aj.refine(wh, start).anchors) >= reference.objective(wh, start) - 1e-7


def test_a_model_keeps_its_levels_in_range():
    tiny = reference.boxes(2000, sizes=(4, 12))
    result = aj.refine(tiny, aj.fit(tiny, model=None).anchors, model="yolov3", from_scratch=True)
    reference.assert_in_range(result.levels)
    reference.assert_usable(result.anchors, 9)


def test_twins_are_parted():
    result = aj.refine(WH, np.full((9, 2), 50.0))
    reference.assert_usable(result.anchors, 9)
    assert result.score > result.start.score + 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"optimizer": "adam"}, "optax"), ({"steps": 0}, "steps"), ({"anchors": None}, "no anchors")],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(aj.InputError, match=message):
        aj.refine(WH, **{"anchors": START} | options)
