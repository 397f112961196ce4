"""Say how good any anchors could be: `ceiling`, and a fit's standing under it."""

from typing import NamedTuple

from anchorjax.base.arguments import as_count, seeded
from anchorjax.base.resize import Size
from anchorjax.fitting.making import make_problem
from anchorjax.fitting.models import choose_detector
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.results import Fit
from anchorjax.search.bound import upper_bound
from anchorjax.search.metrics import tally
from anchorjax.search.objective import Goal
from anchorjax.search.shapes import Shapes
from anchorjax.search.solver import solve


class Standing(NamedTuple):
    """A fit's mean IoU beside the best that is possible.

    Attributes:
        ceiling: What no anchors of that number can exceed.
        free: The best found for mean IoU alone, with anchors of any size.
        in_range: The same with each anchor in its level's range, and any pins kept.
        gain_won: The share of the way from the current anchors (or else the start) to the ceiling that the
            fit has come; None if they were there already.
    """

    ceiling: float
    free: float
    in_range: float
    gain_won: float | None


def ceiling(
    wh: object, k: int = 9, *, weights: object = None, size: Size | None = None, resize: str | None = None
) -> float:
    """Return a value that no `k` anchors' mean IoU can exceed on these boxes. It is proven, not estimated.

    Args:
        wh: (N, 2) sizes in any unit, or a `Dataset`, which is resized to the input first.
        k: How many anchors.
        weights: (N,) how much each box counts in the mean.
        size: The input that a data set is resized to: 640 by default.
        resize: The rule for that: "letterbox" by default.

    >>> round(ceiling([[10, 10], [10, 40]], k=1), 2)  # Either box as the anchor scores (1 + 1/4) / 2.
    0.63
    """
    k = as_count(k)
    clusters = choose_detector(None, size=size, resize=resize)
    return upper_bound(make_problem(wh, clusters, {"weights": weights}).boxes, k)


def standing(problem: Problem, result: Fit, seed: int) -> Standing:
    """Return where a YOLO's or plain fit stands. Like its metrics, this counts each box once, as it is."""
    boxes, goal, k = problem.boxes._replace(weights=None), Goal.checked("iou", 0), len(result.anchors)
    spaces = (Shapes.free(k), problem.seeking(closest=True).detector.space())
    stages = spaces[0].summarize(boxes)
    free, in_range = (
        tally(goal, boxes, (space, solve(space, goal, stages, seeded(seed)).parameters))[0].metrics.mean_iou
        for space in spaces
    )
    bound, before = upper_bound(boxes, k), (result.baseline or result.start).metrics.mean_iou
    in_range = max(in_range, result.metrics.mean_iou)
    won = (result.metrics.mean_iou - before) / (bound - before) if bound - before > 1e-3 else None
    return Standing(bound, max(free, in_range), in_range, won)
