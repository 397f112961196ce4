"""What a search maximises: the closest match, or what a trainer learns; each plus a weight times recall."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array
lazy from jaxtyping import Float

from anchorjax.base.arguments import as_real
from anchorjax.base.errors import InputError, require_choice
from anchorjax.ops.arguments import as_float, as_pairs
from anchorjax.ops.geometry import exceeds, namespace, reaches, shape_iou_of, side_ratio_of, sides_of
from anchorjax.search.space import Boxes, Sides, Space, as_columns
from anchorjax.search.training import ENOUGH, RIVALRY, Training, learned

THRESHOLDS = {"iou": 0.5, "ratio": 0.25}
_SHARP = 1e-7  # The temperature at which a soft objective is the hard one.


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Goal:
    """What to maximise. Its numbers are traced, so new values compile nothing.

    Attributes:
        objective: The match: `"iou"` or `"ratio"`.
        recall_weight: The weight of the share of boxes past the threshold.
        threshold: The IoU that a box must reach, or the ratio that it must exceed.
        training: The trainer's rule; or None, for the closest match.
    """

    objective: str = field(metadata={"static": True})
    recall_weight: Any
    threshold: Any
    training: Training | None = None

    @classmethod
    def checked(cls, objective: str, recall_weight: float, threshold: float | None = None) -> Self:
        """Return the goal that a caller's values describe, with the match's usual threshold by default."""
        require_choice("objective", objective, THRESHOLDS)
        threshold = THRESHOLDS[objective] if threshold is None else threshold
        weight = as_real(recall_weight, "recall_weight", 0, 1e6)
        return cls(objective, weight, as_real(threshold, "threshold", 0, 1))

    def for_verdict(self) -> Self:
        """Return the goal whose gain predicts AP. Under the side ratio, a closer match alone does not."""
        return replace(self, training=self.training and self.training._replace(enough=_SHARP))

    def match(self, space: Space, sides: Sides, boxes: Boxes) -> Float[Array, "anchors boxes"]:
        """Return how well each anchor matches each box."""
        return (space.iou if self.objective == "iou" else ratios)(sides, boxes)

    def passes(self, best: Any) -> Any:
        """Return whether each box's best match is past the threshold."""
        return (reaches if self.objective == "iou" else exceeds)(best, self.threshold)

    def hard(self, best: Array) -> Array:
        """Return each box's worth, from its best match."""
        return best + self.recall_weight * self.passes(best)

    def soft(self, matches: Float[Array, "anchors boxes"], temperature: Any) -> Float[Array, " boxes"]:
        """Return each box's worth, smoothed. It tends to `hard` as the temperature falls."""
        top = jax.lax.stop_gradient(matches.max(axis=0))
        sharpness = 1 / temperature
        best = top + temperature * jnp.log(_falling((matches - top[None]) * sharpness).sum(axis=0))
        return best + self.recall_weight * jax.nn.sigmoid((best - self.threshold) * sharpness)

    def trained(self, space: Space, sides: Sides, boxes: Boxes, suits: Any, temperature: Any = _SHARP) -> Any:
        """Return what the trainer learns from each box: the best that an anchor gives, less any harm."""
        assert self.training is not None
        ious, sharpness = space.iou(sides, boxes), 1 / temperature
        xp, idle, suits = namespace(ious), space.idle[:, None], 1.0 if suits is None else suits
        if self.objective == "ratio":  # Here the harm is a whole level's: see fitting/level_harm.py.
            trains = xp.where(idle, 0, _step((ratios(sides, boxes) - self.threshold) * sharpness))
            return (trains * (suits * learned(ious, self.training.enough) + self.recall_weight)).max(axis=0)
        best = ious.max(axis=0)
        recalled = self.recall_weight * _step((best - self.threshold) * sharpness)
        if self.training.also_trains is None:
            return learned(best, 1) + recalled
        trains = _falling((ious - best[None]) * sharpness)
        trains = xp.where(
            idle, 0, trains + (1 - trains) * _step((ious - self.training.also_trains) * sharpness)
        )
        worth = (trains * suits * learned(ious, self.threshold.clip(min=ENOUGH))).max(axis=0)
        unsuited = (trains * (1 - suits)).sum(axis=0) / trains.sum(axis=0).clip(min=1)
        close = trains * ious**2
        rivals = close.sum(axis=0) - close.max(axis=0)
        return worth - (unsuited + RIVALRY * rivals) + recalled


def _falling(exponent: Any) -> Any:
    # The floor keeps the terms out of the subnormal range, where processors are slow.
    return namespace(exponent).exp(exponent.clip(min=-30))


def _step(x: Any) -> Any:
    """Return the logistic function."""
    return 0.5 + 0.5 * namespace(x).tanh(x / 2)


def shape_ious(sides: Sides, boxes: Boxes) -> Float[Array, "anchors boxes"]:
    """Return the shape IoU of each anchor with each box. The long axis is last, where it vectorises."""
    return shape_iou_of(boxes.w[None], boxes.h[None], *as_columns(sides))


def ratios(sides: Sides, boxes: Boxes) -> Float[Array, "anchors boxes"]:
    """Return the side ratio of each anchor with each box."""
    return side_ratio_of(boxes.w[None], boxes.h[None], *as_columns(sides))


def soft_objective(
    anchors: object,
    wh: object,
    weights: object = None,
    objective: str = "iou",
    temperature: float | Array = 0.01,
    recall_weight: float | Array = 0.1,
    *,
    threshold: float | Array | None = None,
) -> Float[Array, ""]:
    """Return the smooth objective that the fit maximises, for loops of your own.

    A box's best match is `temperature × logsumexp(matches / temperature)`, and its recall is
    `sigmoid((best - threshold) / temperature)`. This works under `jit`, `vmap` and `grad`.

    Args:
        anchors: (k, 2) widths and heights.
        wh: (N, 2) boxes in the same unit, or the cells of `summarize`.
        weights: (N,) how much each box counts, on any scale.
        objective: The match: shape `"iou"` or side `"ratio"`.
        temperature: Above 0. The fit lowers it from 0.02 to 0.001.
        recall_weight: The weight of the soft recall.
        threshold: The match that counts as recalled: by default 0.5 for IoU and 0.25 for the ratio.

    >>> round(float(soft_objective([[10, 10]], [[10, 10], [10, 40]], recall_weight=0.1)), 4)
    0.675
    """
    require_choice("objective", objective, THRESHOLDS)
    goal = Goal(objective, recall_weight, THRESHOLDS[objective] if threshold is None else threshold)
    if isinstance(temperature, int | float):
        as_real(temperature, "temperature", 1e-12, 1e6)
    anchors, wh = as_pairs(anchors, "anchors"), as_pairs(wh, "wh")
    if not (len(anchors) and len(wh)):
        raise InputError(f"{'wh' if len(anchors) else 'anchors'} is empty")
    shares = None if weights is None else as_float(weights)
    if shares is not None and shares.shape != (len(wh),):
        raise InputError(f"weights must have shape ({len(wh)},), one for each box; got {shares.shape}")
    return _soft_objective(goal, anchors, wh, shares, temperature)


@jax.jit
def _soft_objective(
    goal: Goal, anchors: Array, wh: Array, weights: Array | None, temperature: Array
) -> Array:
    match = shape_ious if goal.objective == "iou" else ratios
    worth = goal.soft(match(sides_of(anchors), Boxes(*sides_of(wh))), temperature)
    return (
        worth.mean()
        if weights is None
        else (worth * weights).sum() / jnp.where(weights.any(), weights.sum(), 1)
    )
