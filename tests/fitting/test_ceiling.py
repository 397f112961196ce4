import itertools

import numpy as np
import pytest

import anchorjax as aj
from anchorjax.search import bound, bound_supremum
from anchorjax.search.bound_grid import BEND, condense
from anchorjax.search.points import Points
from anchorjax.search.space import Boxes
from tests import reference


def exhaustive(wh, k, weights=None):
    """The best of every k anchors that take their sides from boxes, or from half-way between two."""
    sides = [np.unique(np.sqrt(np.outer(side, side)) if k < 3 else side) for side in wh.T]
    ious = reference.shape_iou(wh, list(itertools.product(*sides))).T
    return max(
        np.average(np.maximum(ious[list(some)].max(0, initial=0), ious), axis=1, weights=weights).max()
        for some in itertools.combinations(range(len(ious)), k - 1)
    )


@pytest.mark.parametrize("seed", range(24))
def test_never_below_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    k, n = seed % 3 + 1, rng.integers(4, 8)
    wh = np.exp(rng.normal(3, rng.choice([0.05, 0.5, 2]), (n, 2)))
    wh, weights = (np.ceil(wh), None) if seed % 2 else (wh, rng.random(n))
    best = exhaustive(wh, k, weights)
    assert best <= aj.ceiling(wh, k, weights=weights) <= best + 0.03


@pytest.mark.parametrize(("n", "k"), [(300, 9), (5000, 5), (150_000, 9)])
def test_just_above_a_fit(n, k):
    wh = reference.boxes(n, seed=n)
    reached = reference.metrics(wh, aj.fit(wh, k, model=None, recall_weight=0).anchors)[0]
    found = aj.ceiling(wh, k)
    assert type(found) is float
    assert reached <= found <= reached + 0.004


@pytest.mark.parametrize("unit", [1e-200, 1e-3, 1e200, (1e-9, 1e9)])
def test_any_unit(unit):
    wh = reference.boxes(60)
    assert aj.ceiling(wh * unit, 3) == pytest.approx(aj.ceiling(wh, 3), abs=1e-3)


@pytest.mark.parametrize(
    ("wh", "k", "best"),
    [
        ([[5, 7]] * 100, 1, 1),
        ([[5, 7], [9, 9]], 9, 1),
        ([[10, 10], [10, 20], [10, 40]], 1, 2 / 3),
        ([[10, 10]] * 8 + [[1e-300, 1e300], [1e300, 1e300]], 2, 0.9),
        (np.array([[200, 200], [100, 200]], np.uint8), 1, 0.75),
    ],
)
def test_degenerate_sets(wh, k, best):
    assert best <= aj.ceiling(wh, k) <= min(best + 0.005, 1)


def test_iou_bends_no_more_than_the_proof_allows():
    logs, step = np.random.default_rng(0).uniform(-3, 3, (100_000, 2)), np.array([0.01, 0])
    logs = logs[np.abs(logs[:, 0]) > 0.01]
    left, middle, right = (reference.shape_iou(np.exp(logs + i * step), [[1, 1]]) for i in (-1, 0, 1))
    assert -BEND <= ((left - 2 * middle + right) / 0.01**2).min() < -0.95 * BEND


@pytest.mark.parametrize("lines", [2, 5, 30])
def test_a_grid_loses_no_more_than_it_says(lines):
    rng = np.random.default_rng(lines)
    wh, weights = reference.boxes(40, lines), rng.random(40) ** 4
    sizes = wh / np.exp(np.median(np.log(wh), axis=0))
    for k in (1, 3, 40):
        nodes, loss = condense(Boxes(*wh.T, weights), lines, k)
        anchors = sizes[np.argsort(-weights)[:k]]
        real = reference.metrics(sizes, anchors, weights)[0]
        spread = reference.metrics(np.exp(nodes.logs.T), anchors, nodes.weights)[0]
        assert real <= spread + loss
    assert spread < real


def test_chunks_of_unequal_weight_and_a_box_that_no_sample_holds():
    wh, weights = reference.boxes(400_000), np.repeat([0, 0, 1, 30.0], 100_000)
    wh[250_000], weights[250_000] = (9000, 0.5), 1e-3
    nodes, loss = condense(Boxes(*wh.T, weights), 256, 9)
    logs = np.log(wh[weights > 0]).T
    offsets = logs - np.average(logs, axis=1, weights=weights[weights > 0])[:, None]
    spread = nodes.logs - (nodes.logs @ nodes.weights)[:, None]
    np.testing.assert_allclose([spread[0].max(), spread[1].min()], [offsets[0].max(), offsets[1].min()])
    assert 0 < loss < 0.002


def test_it_holds_on_a_coarse_grid(monkeypatch):
    monkeypatch.setattr(bound, "_MOST_POINTS", 4)
    monkeypatch.setattr(bound, "_PROOF_LINES", 8)
    wh = np.repeat(reference.boxes(12), [200] * 6 + [1] * 6, axis=0)
    assert aj.ceiling(wh, 6) >= reference.metrics(wh, wh[:1200:200])[0]


@pytest.mark.parametrize("work", [10, 1 << 22])
@pytest.mark.parametrize("seed", range(4))
def test_the_supremum_holds_for_any_prices_and_when_cut_short(monkeypatch, seed, work):
    monkeypatch.setattr(bound_supremum, "_MOST_PAIRS", work)
    points = Points.of(Boxes(*reference.boxes(700, seed).T))
    prices, wh = np.random.default_rng(seed).uniform(0.3 * seed, 1, 700), np.exp(points.logs.T)

    def gains(anchors):
        return points.weights @ np.maximum(reference.shape_iou(wh, anchors) - prices[:, None], 0)

    near = wh[gains(wh).argmax()] * np.exp(np.random.default_rng(0).normal(0, 0.05, (4000, 2)))
    found, sampled = bound_supremum.greatest_gain(points, prices, 1e-5), gains(np.vstack([wh, near])).max()
    assert sampled <= found
    assert work == 10 or found <= sampled + 2e-4


def test_other_boxes_and_k_compile_nothing(compilations):
    aj.ceiling(reference.boxes(20), 2)
    compilations.clear()
    aj.ceiling(reference.boxes(700), 4)
    assert not compilations


@pytest.mark.parametrize(("wh", "k"), [([[1, 0]], 1), ([[1, 2]], 0), ([], 1), ([[1, np.nan]], 1)])
def test_bad_input(wh, k):
    with pytest.raises(aj.InputError):
        aj.ceiling(wh, k)


def test_the_yolov2_papers_setting(shared_data):
    data = aj.load(shared_data / "tables" / "voc2007_trainval.csv.gz")
    assert 0.6942 <= aj.ceiling(data, 9, size=416, resize="stretch") <= 0.6970
