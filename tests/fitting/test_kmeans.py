import jax
import numpy as np
import pytest

import anchorjax as aj
from anchorjax.search import kmeans
from anchorjax.search.space import Boxes
from tests import reference


def blobs():
    rng = np.random.default_rng(0)
    return [
        centre * rng.uniform(0.8, 1.3, (101, 2)) for centre in np.array([[10, 12], [150, 30], [200, 400]])
    ]


@pytest.mark.parametrize(
    ("options", "middle"),
    [({}, np.median), ({"update": "mean"}, np.mean), ({"distance": "euclidean"}, np.mean)],
)
def test_separate_blobs_give_their_middles(options, middle):
    result = aj.kmeans(np.vstack(blobs()), 3, **options)
    np.testing.assert_allclose(result.anchors, [middle(blob, axis=0) for blob in blobs()], rtol=3e-3)
    assert result.converged


def test_the_result_is_a_fixed_point_of_lloyds_step():
    wh = reference.boxes(3000)
    result = aj.kmeans(wh, 3)
    owner = reference.shape_iou(wh, result.anchors).argmax(1)
    np.testing.assert_allclose(
        result.anchors, [np.median(wh[owner == i], axis=0) for i in range(3)], rtol=5e-3
    )
    assert result.metrics == pytest.approx(reference.metrics(wh, result.anchors), abs=1e-5)


def test_iou_beats_euclidean_distance():
    wh = reference.boxes(3000)
    assert aj.kmeans(wh, 3).metrics.mean_iou > aj.kmeans(wh, 3, distance="euclidean").metrics.mean_iou + 0.01


def test_weights_act_as_repeats():
    wh, repeats = reference.boxes(400), np.random.default_rng(0).integers(0, 5, 400)
    repeated = aj.kmeans(np.repeat(wh, repeats, axis=0), 3).anchors
    np.testing.assert_allclose(aj.kmeans(wh, 3, weights=repeats).anchors, repeated, rtol=1e-3)


def test_the_cap_stops_the_iteration():
    result = aj.kmeans(reference.boxes(3000), 3, max_iterations=1)
    assert (result.iterations, result.converged) == (1, False)


def test_an_empty_cluster_is_reseeded():
    cells = Boxes(*np.float32([[10, 50, 200], [10, 50, 200], [0.4, 0.3, 0.3]]))
    start = np.float32([[10, 10], [10, 10], [1e-3, 1e6]])
    found = kmeans.iterate(cells, kmeans.ranks(cells), start, kmeans.Rule("iou", "median", 20, 0.0))
    assert sorted(found.centres_wh[:, 0].tolist()) == [10, 50, 200]


def test_seeds_are_drawn_by_squared_distance():
    # After the heavy cell, the others are at distances 1/2 and 3/4: odds of 4 to 9.
    cells = Boxes(*jax.numpy.array([[10, 20, 40], [10, 10, 10], [1, 1e-6, 1e-6]]))
    uniforms = np.random.default_rng(0).random((4000, 2, 1), dtype=np.float32)
    _, seeds = kmeans.seeds(cells, uniforms)
    assert np.mean(seeds[:, 1, 0] == 40) == pytest.approx(9 / 13, abs=0.025)


@pytest.mark.parametrize("wh", [[[7, 9]], [[7, 9]] * 50 + [[70, 20]] * 3])
def test_fewer_sizes_than_clusters(wh):
    result = aj.kmeans(wh, 3)
    reference.assert_usable(result.anchors, 3)
    assert result.metrics.mean_iou == pytest.approx(1)
