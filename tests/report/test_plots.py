import io

import numpy as np
import pytest

import anchorjax as aj
from tests import reference

WH = reference.boxes(2000)


@pytest.fixture(scope="module")
def result():
    return aj.fit(WH)


def test_density_shows_the_boxes_and_both_sets_of_anchors(result):
    (axes,) = aj.plots.density(WH, result).axes
    mesh, old, new, *_ = axes.collections
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert mesh.get_array().sum() == len(WH)
    np.testing.assert_array_equal(old.get_offsets(), result.baseline.anchors)
    np.testing.assert_array_equal(new.get_offsets(), result.anchors)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("match", ["iou", "ratio"])
def test_region_borders_lie_where_two_anchors_tie(match, old):
    result = aj.fit(WH, objective=match)
    borders = aj.plots.density(WH, result, old_regions=old).axes[0].collections[3:]
    points = np.vstack([border.get_paths()[0].vertices for border in borders])
    matches = np.sort(reference.MATCHES[match](points, (result.baseline if old else result).anchors))
    assert len(borders) == 9
    assert (matches[:, -2] > 0.96 * matches[:, -1]).all()


def test_anchors_are_drawn_to_scale_by_level(result):
    for axes, level in zip(aj.plots.anchors(result).axes, result.levels, strict=True):
        drawn = [[patch.get_width(), patch.get_height()] for patch in axes.patches]
        assert drawn[3:] == [*level.anchors.tolist(), [level.stride] * 2]
        assert axes.get_aspect() == 1


def test_curves_and_bars_hold_the_results_numbers(result):
    found, swept = aj.breakdown(WH, result.detector), aj.sweep(WH, [6, 9])
    assert list(aj.plots.ascent(result).axes[0].lines[0].get_ydata()) == list(result.history)
    assert aj.plots.scores(swept).axes[0].lines[1].get_xydata().tolist() == [
        [trial.k, trial.held_out] for trial in swept.trials
    ]
    bars = [bar.get_width() for bar in aj.plots.classes(found).axes[0].patches]
    assert bars == sorted(part.mean_iou for part in found.shapes)
    shares, edges, _ = aj.plots.best_iou(found).axes[0].patches[0].get_data()
    assert shares @ (edges[1:] + edges[:-1]) / 2 == pytest.approx(result.metrics.mean_iou, abs=0.005)


@pytest.mark.parametrize("wh", [[[3, 4]], [[0.1, 0.2]] * 2000, [[1e-12, 1e12], [5, 5]]])
def test_degenerate_boxes_draw_without_a_warning(wh):
    result = aj.fit(wh, 9, model=None)
    for figure in (aj.plots.density(wh, result), aj.plots.anchors(result)):
        figure.savefig(image := io.BytesIO(), format="png", dpi=30)
        assert image.getvalue().startswith(b"\x89PNG")
