from itertools import product

import jax
import numpy as np
import pytest

from anchorjax import InputError, pyramid


@pytest.mark.parametrize("style", ["torchvision", "detectron2", "mmdetection"])
def test_anchors_equal_plain_loops(style):
    sizes, ratios, expected = [[21, 33], [101]], [0.25, 1, 2], []
    # 90x60 is padded to 96x64. torchvision derives its strides from the grid.
    strides = [(16, 16), (48, 64) if style == "torchvision" else (64, 64)]
    for level, (columns, rows), (across, down) in zip(sizes, [(6, 4), (2, 1)], strides, strict=True):
        pairs = (
            list(product(level, ratios))
            if style == "detectron2"
            else [p[::-1] for p in product(ratios, level)]
        )
        for row, column, (size, ratio) in product(range(rows), range(columns), pairs):
            half = np.array([size / ratio**0.5, size * ratio**0.5]) / 2
            half, centre = half.round() if style == "torchvision" else half, (column * across, row * down)
            expected.append([*(centre - half), *(centre + half)])
    settings = pyramid.Parameters(strides=[16, 64], sizes=sizes, ratios=ratios, style=style)
    np.testing.assert_allclose(pyramid.anchors(settings, (90, 60)), expected, atol=1e-4)


def test_only_torchvision_truncates_retinanets_sizes():
    assert pyramid.preset("retinanet").sizes[-1] == (512, 645, 812)
    assert pyramid.preset("retinanet", "detectron2").sizes[0] == pytest.approx(
        (32, 40.3175, 50.7968), abs=1e-4
    )


def test_the_gradient_passes_through_the_rounding():
    grids = pyramid.Parameters(strides=[16], sizes=[32]).grids(32)

    def widths(size):
        corners = pyramid.place([pyramid.cell_shapes([size], [0.25])], grids)
        return (corners[:, 2] - corners[:, 0]).sum()

    assert jax.jit(jax.vmap(jax.grad(widths)))(np.array([20.3, 31.0])).tolist() == [8, 8]


def test_bad_settings_name_their_cause():
    with pytest.raises(InputError, match="each of the 5 strides"):
        pyramid.preset("retinanet").replace(sizes=[32, 64])
    with pytest.raises(InputError, match="at most"):
        pyramid.anchors("retinanet", 500_000)
