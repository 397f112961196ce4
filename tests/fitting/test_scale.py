"""Very many boxes: a sample steers the search, and all of them are scored, in bounded memory."""

import tracemalloc

import jax
import numpy as np
import pytest

import anchorjax as aj
from anchorjax.search import device, metrics
from anchorjax.search.objective import Goal
from anchorjax.search.sampling import thinned
from anchorjax.search.shapes import Shapes
from anchorjax.search.space import Boxes
from tests import reference


def test_a_sample_keeps_the_weights_shares():
    w = np.arange(3_000_000, dtype=np.float32)
    weights = np.where(w % 1000 == 7, 999.0, 1.0) * (w >= 1_200_000)
    picked = thinned(Boxes(w, w, weights)).w
    assert picked.min() >= 1_200_000
    assert np.mean(picked % 1000 == 7) == pytest.approx(0.5, abs=0.01)
    assert picked.mean() == pytest.approx(2_100_000, rel=1e-3)


@pytest.mark.parametrize(("model", "weighted"), [(None, False), ("yolov5", True), ("faster-rcnn", False)])
def test_memory_does_not_grow_with_a_mapped_array(tmp_path, monkeypatch, model, weighted):
    monkeypatch.setattr(
        metrics, "chunk_length", lambda _: 1 << 14
    )  # An accelerator's are as long as these arrays.
    block, peaks = reference.boxes(1000), []
    for copies in (1, 1100, 2200):
        wh = np.memmap(tmp_path / f"{copies}.bin", np.float32, "w+", shape=(1000 * copies, 2))
        wh.reshape(copies, 1000, 2)[:] = block
        tracemalloc.start()
        result = aj.fit(wh, model=model, weights=wh[:, 0] if weighted else None)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2e6
    assert result.boxes == 2_200_000
    assert result.metrics[2:4] == pytest.approx(
        reference.metrics(block, result.anchors, block[:, 0] if weighted else None)[2:4], abs=2e-3
    )


@pytest.mark.parametrize("work", [aj.ceiling, aj.verdict, lambda wh: aj.sweep(wh, [3, 6])])
def test_nor_does_it_in_judging_one(monkeypatch, work):
    monkeypatch.setattr(metrics, "chunk_length", lambda _: 1 << 14)
    peaks = []
    for copies in (600, 600, 2400):
        wh = np.tile(np.float32(reference.boxes(1000, sizes=(4, 10))), (copies, 1))
        tracemalloc.start()
        work(wh)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2e6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_threads_that_feed_an_accelerator_keep_every_box_in_order(monkeypatch, dtype):
    for module in (device, metrics):
        monkeypatch.setattr(module, "on_cpu", lambda: False)
    wh, anchors = reference.boxes(200_000).astype(dtype), np.array([[20.0, 30], [90, 70]])
    assert aj.evaluate(wh, anchors) == pytest.approx(reference.metrics(wh, anchors), abs=1e-5)
    matches = metrics.match_each(Goal.checked("iou", 0), Boxes(*wh.T), (Shapes.free(2), anchors))
    overlap = np.minimum(wh[:, None], anchors).prod(axis=2)
    best = (overlap / (wh.prod(axis=1)[:, None] + anchors.prod(axis=1) - overlap)).max(axis=1)
    np.testing.assert_allclose(matches.iou, best, rtol=1e-5)


def test_the_results_of_many_chunks_hold_no_memory_of_the_device():
    results = device.fetch_each(jax.jit(lambda job: job + np.arange(3)), range(8))
    assert [result.tolist() for result in results] == [[job, job + 1, job + 2] for job in range(8)]
    assert all(result.flags.owndata for result in results)


@pytest.mark.parametrize("side", [np.nan, 0, np.inf])
def test_one_bad_box_among_very_many_is_found(side):
    wh = np.ones((1_200_000, 2), np.float32)
    wh[1_199_999, 1] = side
    with pytest.raises(aj.InputError, match="row 1199999"):
        aj.fit(wh, model=None)


@pytest.mark.parametrize("model", ["retinanet", "ssd300"])
def test_placed_anchors_score_the_same_compiled_and_share_their_programs(monkeypatch, compilations, model):
    wh = reference.boxes(500)
    fitted = aj.fit(wh, model=model)
    monkeypatch.setattr(metrics, "_FEW", 0)
    before = aj.check(wh, model)
    compilations.clear()
    after = aj.check(wh, fitted.detector)
    assert not compilations
    for found, expected in ((before, fitted.baseline), (after, fitted)):
        assert (*found.metrics, found.score) == pytest.approx((*expected.metrics, expected.score), abs=1e-5)
