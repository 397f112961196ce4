"""The pure functions, under a caller's own `jit` and `vmap`."""

import jax
import numpy as np
import optax
import pytest

import anchorjax as aj
from tests import reference

WH = np.float32(reference.boxes(1000, kinds=12))


def test_seeding_and_refinement_over_keys_come_close_to_a_fit():
    def search(key):
        return aj.functional.refine(WH, aj.functional.kmeans(key, WH, 9).anchors, recall_weight=0)

    found = jax.jit(jax.vmap(search))(jax.random.split(jax.random.key(0), 8))
    scores = [reference.metrics(WH, anchors)[0] for anchors in found.anchors]
    np.testing.assert_allclose(found.score, scores, atol=1e-5)
    assert len(set(scores)) > 1
    assert max(scores) > aj.fit(WH, model=None, recall_weight=0).metrics.mean_iou - 0.003


def test_padded_data_sets_give_what_each_gives_alone():
    counts, start = np.array([[1000], [300], [7]]), WH[:3] * 1.5
    weights = (np.arange(1000)[None] < counts) * np.float32(1 + WH[:, 0] // 50)[None]
    padded = np.where(weights[..., None] > 0, WH[None], np.float32([[[0]], [[0]], [[np.nan]]]))

    def work(wh, weights):
        refined = aj.functional.refine(wh, start, weights, optimizer=optax.adam(0.02), steps=20)
        clusters = aj.functional.kmeans(jax.random.key(1), wh, 1, weights, update="mean")
        return aj.functional.evaluate(wh, start, weights), refined, clusters.anchors

    metrics, refined, centres = jax.jit(jax.vmap(work))(padded, weights)
    for index, (count,) in enumerate(counts):
        wh, own = WH[:count], weights[index, :count]
        assert [each[index] for each in metrics] == pytest.approx(reference.metrics(wh, start, own), abs=1e-5)
        best = reference.objective(wh, refined.anchors[index], weights=own)
        assert refined.score[index] == pytest.approx(best, abs=1e-5)
        assert best > reference.objective(wh, start, weights=own)
        np.testing.assert_allclose(centres[index, 0], np.average(wh, axis=0, weights=own), rtol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((WH.T, WH[:2]), "shape"), ((WH, WH[:2], [1]), "weights"), ((WH[:0], WH[:2]), "empty")],
)
def test_bad_shapes_are_named(arguments, message):
    with pytest.raises(aj.InputError, match=message):
        aj.functional.evaluate(*arguments)
