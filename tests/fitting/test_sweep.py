import itertools
from dataclasses import replace

import jax
import numpy as np
import pytest

import anchorjax as aj
from anchorjax.fitting.sweep_plans import counts_to_try
from anchorjax.search import incremental
from tests import reference

WH = reference.boxes(3000)


def dataset(wh):
    corner = np.random.default_rng(0).uniform(0, 300, wh.shape)
    boxes = np.hstack([corner, corner + wh])
    return aj.Dataset.from_arrays(boxes, image_size=(640, 640), images=np.arange(len(wh)) // 5)


@pytest.fixture(scope="module")
def plain():
    return aj.sweep(WH, model=None)


def test_scores_are_those_of_the_anchors_and_rise(plain):
    assert [trial.k for trial in plain.trials] == list(range(1, 16))
    assert (np.diff([trial.score for trial in plain.trials]) > 0).all()
    for trial in plain.trials:
        reference.assert_usable(trial.anchors, trial.k)
        assert trial.parameters == {"anchors": [trial.anchors.tolist()]}
        assert trial.metrics == pytest.approx(reference.metrics(WH, trial.anchors), abs=1e-3)
        assert trial.score == pytest.approx(reference.objective(WH, trial.anchors), abs=1e-4)
        assert trial.held_out == pytest.approx(trial.score, abs=0.015)


@pytest.mark.parametrize("k", [9, 15])
def test_close_to_a_fit_of_its_own(plain, k):
    assert plain.trials[k - 1].score >= aj.fit(WH, k, model=None).score - 0.0015


def test_it_compiles_once(compilations):
    aj.sweep(WH[:500], range(1, 8), model=None)
    assert len(compilations) <= 2  # The ascent and the score.
    compilations.clear()
    aj.sweep(WH[:777], [2, 7], model=None, seed=1)
    assert not compilations


def test_the_same_seed_gives_the_same_sweep(plain):
    jax.tree.map(np.testing.assert_array_equal, aj.sweep(WH, model=None).trials[-1], plain.trials[-1])


def test_a_model_gets_anchors_per_level_in_range():
    found = aj.sweep(WH / 3, model=aj.PRESETS["yolov3"].with_counts([4, 3, 2]))
    assert [trial.k for trial in found.trials] == [3, 6, 9, 12, 15]
    for trial in found.trials:
        reference.assert_in_range(trial.levels)
        assert [len(level.anchors) for level in trial.levels] == [trial.k // 3] * 3
        assert trial.score == pytest.approx(reference.objective(WH / 3, trial.anchors, jitter=0.5), abs=2e-3)


def test_it_recommends_as_many_anchors_as_there_are_kinds():
    rng = np.random.default_rng(0)
    kinds = np.array([[10, 10], [20, 80], [90, 25], [200, 200]])
    found = aj.sweep(kinds[rng.integers(4, size=600)] * rng.uniform(0.98, 1.02, (600, 2)), model=None)
    assert found.recommended.k == 4
    assert "held-out" in found.reason


def test_held_out_boxes_show_overfitting():
    last = aj.sweep(reference.boxes(60), model=None).trials[-1]
    assert last.held_out < last.score - 0.04


def test_the_validation_split_is_what_is_held_out():
    other = WH[:400] * [3, 0.5]
    data = replace(dataset(WH), read_validation=lambda: dataset(other))
    last = aj.sweep(data, model=None).trials[-1]
    assert last.held_out == pytest.approx(reference.objective(other, last.anchors), abs=0.06)
    assert last.held_out < last.score - 0.2


@pytest.mark.parametrize("model", [None, "yolov3"])
@pytest.mark.parametrize("wh", [[[30, 40]], [[30, 40], [30.3, 40.2], [200, 9]] * 3])
def test_fewer_boxes_than_anchors(wh, model):
    found = aj.sweep(wh, model=model)
    assert (np.diff([trial.score for trial in found.trials]) >= 0).all()
    assert "too few" in found.reason
    for trial in found.trials:
        assert trial.held_out is None
        reference.assert_usable(trial.anchors, trial.k)


def test_the_score_does_not_fall_when_the_search_fails(monkeypatch):
    climb = incremental.IncrementalSearch.climb

    def spoiled(self, space, *hints):
        return space.settle(climb(self, space, *hints) * (5 if len(space.levels) == 15 else 1))

    monkeypatch.setattr(incremental.IncrementalSearch, "climb", spoiled)
    before, after = aj.sweep(WH[:40], [6, 15], model="yolov3").trials
    assert after.score >= before.score
    assert set(map(tuple, before.anchors)) < set(map(tuple, after.anchors))
    reference.assert_usable(after.anchors, 15)
    reference.assert_in_range(after.levels)


def test_tiny_objects_need_a_larger_input():
    wh = reference.boxes(400, sizes=(5, 10))
    found = aj.sweep(dataset(wh), model="yolov3", input_sizes="2560, 320,640 x 640")
    assert [trial.size for trial in found.trials] == [(320, 320), (640, 640), (2560, 2560)]
    assert [trial.tiny for trial in found.trials] == [((wh * s).prod(1) < 64).mean() for s in (0.5, 1, 4)]
    assert found.recommended.size == (2560, 2560)


def test_a_grid_model_sweeps_its_input():
    data = dataset(reference.boxes(45, sizes=(20, 40)))
    small, large = aj.sweep(data, model="tf-fpnlite", input_sizes=[128, 320]).trials
    assert large.metrics == aj.fit(data, model="tf-fpnlite", from_scratch=True).metrics
    assert large.score > small.score + 0.1


def test_large_objects_need_no_larger_input():
    data = dataset(reference.boxes(400, sizes=(30, 150)))
    assert aj.sweep(data, model="yolov3", input_sizes=[640, 800]).recommended.size == (640, 640)


@pytest.mark.parametrize("k", ["2..4", "2-4", " 4, 3 2", range(2, 5), np.array([4, 2, 3, 3])])
def test_ways_to_say_k(k):
    assert counts_to_try(k, aj.PRESETS["yolov2"]) == [2, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": "many"}, "such as 1..15"),
        ({"k": "0..4"}, "at least 1"),
        ({"k": "1..999999999"}, "at most 128"),
        ({"k": []}, "from 1 to"),
        ({"k": [4, 5]}, "multiple of 3"),
        ({"model": "retinanet"}, "--input-sizes"),
        ({"k": "3..9", "input_sizes": [640]}, "not both"),
        ({"input_sizes": "big"}, "whole pixels"),
        ({"input_sizes": [640], "resize": "none"}, "changes nothing"),
        ({"data": WH, "input_sizes": [640]}, "needs a Dataset"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(aj.InputError, match=message):
        aj.sweep(**{"data": dataset(WH[:9])} | arguments)


def test_an_input_that_shows_no_box_is_left_out():
    data = aj.Dataset.from_arrays(reference.boxes(40).clip(8, 60), image_size=(20_000, 12_000))
    found = aj.sweep(data, input_sizes=[320, 5120])
    assert ([trial.size for trial in found.trials], "320x320" in found.reason) == ([(5120, 5120)], True)
    with pytest.raises(aj.InputError, match=r"even when letterboxed to 320x320.*--input-sizes"):
        aj.sweep(data, input_sizes=[160, 320])


def test_anchors_of_levels_without_boxes_do_not_gather_in_a_corner():
    rng = np.random.default_rng(1)
    wh = (rng.lognormal(1.6, 0.4, (5000, 1)) * rng.lognormal(0, 0.3, (5000, 2))).clip(2)
    for trial in aj.sweep(wh, [6, 9]).trials:
        for one, other in itertools.combinations(np.log(trial.anchors), 2):
            assert np.abs(one - other).max() > 0.2
