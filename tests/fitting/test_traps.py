"""What a caller of the library is likely to try."""

from importlib.metadata import version

import jax
import numpy as np
import optax
import pandas as pd
import pytest

import anchorjax as aj
from anchorjax.base.errors import IN_COMMAND
from tests import reference

WH = reference.boxes(500, kinds=30, sizes=(3, 30))


def test_a_key_is_a_seed():
    plain = [
        aj.fit(WH, seed=seed).anchors
        for seed in (5, jax.random.key(5), jax.random.PRNGKey(5), jax.random.key(6))
    ]
    assert [np.array_equal(each, plain[0]) for each in plain] == [True, True, True, False]


def test_a_yolo_of_your_own_fits_as_the_preset_does():
    preset = aj.PRESETS["yolov3"]
    mine = aj.Yolo(name="mine", resize=aj.Resize("stretch", 416), strides=(8, 16, 32), anchors=preset.anchors)
    assert (mine.resize, mine.counts) == (preset.resize, preset.counts)
    np.testing.assert_allclose(
        aj.fit(WH * 3, model=mine).anchors, aj.fit(WH * 3, model=preset).anchors, rtol=0.02
    )
    assert aj.Yolo(name="two", resize=mine.resize, strides=(16, 32)).counts == (3, 3)


def test_results_print_in_a_few_lines_and_are_pytrees():
    for result in (aj.fit(WH), aj.check(WH, "ssd300"), aj.refine(WH, WH[:9], steps=1), aj.sweep(WH, [3, 6])):
        assert len(repr(result)) < 400
        assert jax.tree.structure(jax.tree.map(np.asarray, result)) == jax.tree.structure(result)
        assert repr(jax.tree.map(np.shape, result))


def test_the_version():
    assert aj.__version__ == version("anchorjax")


def test_errors_name_keywords_and_not_flags():
    IN_COMMAND.set(False)
    with pytest.raises(aj.InputError, match=r"with_counts\(\[4,4,3\]\).*model=None") as caught:
        aj.fit(WH, 11, model="yolov3")
    assert "--" not in str(caught.value)


def test_refine_compiles_an_optimiser_once_and_tells_two_apart(compilations):
    first = aj.refine(WH, WH[:9], optimizer=optax.adam(0.02), steps=20)
    compilations.clear()
    np.testing.assert_array_equal(
        aj.refine(WH, WH[:9], optimizer=optax.adam(0.02), steps=20).history, first.history
    )
    assert not compilations
    assert aj.refine(WH, WH[:9], optimizer=optax.adam(0.002), steps=20).score < first.score - 0.01


def test_a_mask_and_the_names_of_columns_count():
    expected = pytest.approx(reference.metrics(WH[100:], WH[:3]), abs=1e-5)
    assert aj.evaluate(np.ma.masked_array(WH, np.arange(1000).reshape(-1, 2) < 200), WH[:3]) == expected
    assert aj.evaluate(pd.DataFrame({"h": WH[100:, 1], "w": WH[100:, 0]}), WH[:3]) == expected


def test_yolov2s_fitted_pixels_are_never_taken_for_cells():
    anchors, head = aj.check(WH, "yolov2").anchors, np.zeros((13, 13, 5, 6), np.float32)
    for work in (
        lambda: aj.yolo.decode(head, anchors, 32, "v2"),
        lambda: aj.yolo.encode([[0, 0, 9, 9]], [0], anchors, [32], 416, "v2"),
    ):
        with pytest.raises(aj.InputError, match='anchor_unit="pixels"'):
            work()
    boxes = aj.yolo.decode(head, anchors, 32, "v2", anchor_unit="pixels").boxes[0, 0]
    np.testing.assert_allclose(boxes[:, 2:] - boxes[:, :2], anchors, rtol=1e-5)
