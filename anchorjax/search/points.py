"""Weighted sizes as points in the plane of (log w, log h), for work on the host. It needs no JAX."""

from typing import NamedTuple, Self

import numpy as np

lazy from anchorjax.search.space import Boxes

_REACH = 20.0  # Of a log side from the middle one, so that a float32 holds every area.


def typical_logs(w: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Return the (2, 1) median log width and log height."""
    return np.median(np.log([w, h], dtype=float), axis=1, keepdims=True)


class Points(NamedTuple):
    """Weighted sizes: (2, N) log width and log height, and (N,) weights that sum to 1."""

    logs: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, boxes: Boxes, origin: np.ndarray | None = None) -> Self:
        """Return boxes around an origin. Scaling an axis changes no IoU, and clipping lowers none."""
        weights = np.ones(len(boxes.w)) if boxes.weights is None else boxes.weights.astype(float)
        w, h, weights = (column[weights > 0] for column in (boxes.w, boxes.h, weights))
        logs = np.log([w, h], dtype=float) - (typical_logs(w, h) if origin is None else origin)
        return cls(logs.clip(-_REACH, _REACH, out=logs), weights / weights.sum())

    def distinct(self) -> Points:
        """Return each size once, with the weight of all its copies."""
        sizes, index = np.unique(self.logs[0] + 1j * self.logs[1], return_inverse=True)
        return Points(np.stack([sizes.real, sizes.imag]), np.bincount(index, self.weights))

    def ious(self, anchor_logs: np.ndarray) -> np.ndarray:
        """Return the (A, N) shape IoU with (2, A) anchors, in float32: to steer by, and not for the proof."""
        (w, h), (across, down) = (np.exp(x, dtype=np.float32) for x in (self.logs, anchor_logs[..., None]))
        overlap = np.minimum(w, across) * np.minimum(h, down)
        return overlap / (w * h + across * down - overlap)
