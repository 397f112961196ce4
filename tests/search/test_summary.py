import numpy as np
import pytest

import anchorjax as aj
from anchorjax.search import summary
from tests import reference

ANCHORS = reference.boxes(9, seed=7)


def error(wh, cells, weights=None):
    pooled = aj.summarize(wh, weights, cells=cells)
    assert pooled.wh.shape == (cells, 2)
    assert pooled.weights.sum() == pytest.approx(1)
    return abs(
        reference.metrics(pooled.wh, ANCHORS, pooled.weights)[0] - reference.metrics(wh, ANCHORS, weights)[0]
    )


@pytest.mark.parametrize("seed", range(3))
def test_cells_score_as_their_boxes_do(seed):
    wh = reference.boxes(50_000, seed)
    assert error(wh, 8192) < 2e-4
    assert error(wh, 8192, np.random.default_rng(seed).exponential(size=len(wh)) * (wh[:, 0] > 30)) < 2e-4
    assert error(wh, 256) < 6e-3


def test_outliers_do_not_coarsen_the_cells():
    assert error(np.vstack([reference.boxes(50_000), [[1e30, 1e-30], [1e9, 1e9], [1e-9, 1e-9]]]), 1024) < 1e-3


def test_few_sizes_are_kept_as_they_are():
    wh, weights = aj.summarize([[10, 20], [300, 5], [10, 20], [10, 21]])
    found = {tuple(size.round(2)): weight for size, weight in zip(wh, weights, strict=True) if weight}
    assert found == {(10, 20): 0.5, (300, 5): 0.25, (10, 21): 0.25}


def test_neither_order_nor_chunks_matter(monkeypatch):
    wh = reference.boxes(20_000)
    whole = aj.summarize(wh)
    monkeypatch.setattr(summary, "_CHUNK", 3000)
    for ours, expected in zip(aj.summarize(wh[::-1]), whole, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-6)
