"""Weighted sizes as points in the plane of (log w, log h), for the work that stays on the host."""

from typing import NamedTuple, Self

import numpy as np

_REACH = 20.0  # Of a log side from the middle one, so that a float32 holds every area.
_SAMPLE = 1 << 15


class Points(NamedTuple):
    """Weighted sizes: (2, N) log width and log height, and (N,) weights that sum to 1."""

    logs: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, w: np.ndarray, h: np.ndarray, weights: np.ndarray | None) -> Self:
        """Return boxes around the origin. Scaling an axis changes no IoU, and clipping lowers none."""
        weights = np.ones(len(w)) if weights is None else weights.astype(float)
        logs = np.log([w, h], dtype=float).compress(weights > 0, axis=1)
        logs -= np.median(logs[:, :: logs.shape[1] // _SAMPLE + 1], axis=1, keepdims=True)
        return cls(logs.clip(-_REACH, _REACH, out=logs), weights[weights > 0] / weights.sum())

    def distinct(self) -> "Points":
        """Return each size once, with the weight of all its copies."""
        sizes, index = np.unique(self.logs[0] + 1j * self.logs[1], return_inverse=True)
        return Points(np.stack([sizes.real, sizes.imag]), np.bincount(index, self.weights))

    def ious(self, anchor_logs: np.ndarray) -> np.ndarray:
        """Return the (A, N) shape IoU with (2, A) anchors, in float32: to steer by, and not for the proof."""
        (w, h), (across, down) = (np.exp(x, dtype=np.float32) for x in (self.logs, anchor_logs[..., None]))
        overlap = np.minimum(w, across) * np.minimum(h, down)
        return overlap / (w * h + across * down - overlap)
