"""Rotated boxes, as trainers that predict an angle see them."""

from itertools import combinations

import numpy as np

from anchorjax.labels.record import Labels

_TURNED = 1.1  # An upright rectangle with this much more area than its box is another shape.


def long_and_short(quads: np.ndarray) -> np.ndarray:
    """Return the (N, 2) long and short side of the least rectangle around each of (N, 4, 2) corners.

    That rectangle has a side along the hull, so along one of the six lines between two corners.

    >>> long_and_short(np.array([[[0, 0], [8, 6], [5, 10], [-3, 4]]])).round(6).tolist()
    [[10.0, 5.0]]
    """
    points = quads[..., 0] + 1j * quads[..., 1]
    best = np.full((len(quads), 2), np.inf)
    for first, second in combinations(range(4), 2):
        turned = points * np.exp(-1j * np.angle(points[:, second] - points[:, first]))[:, None]
        sides = np.stack([np.ptp(turned.real, axis=1), np.ptp(turned.imag, axis=1)], axis=1)
        best = np.where((sides.prod(axis=1) >= best.prod(axis=1))[:, None], best, sides)
    return np.sort(best)[:, ::-1]


def count_turned(data: Labels) -> int:
    """Return how many boxes are turned so far that the upright rectangle around them is another shape."""
    if data.quads is None:
        return 0
    across, down = (data.quads[:, 2:] - data.quads[:, :2]).transpose(1, 2, 0)  # The diagonals.
    areas = abs(across[0] * down[1] - across[1] * down[0]) / 2
    return int((data.wh.prod(axis=1) > _TURNED * areas).sum())
