"""Detectors whose parameters are the anchors themselves: every YOLO that has anchors, and plain clusters."""

import math
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from anchorjax.checks import as_count, as_sizes
from anchorjax.detectors.protocol import Detector
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.search.shapes import Shapes
    from anchorjax.search.space import Space

# An anchor on stride s keeps √(w·h) between these multiples of s: see docs/method.md.
LEAST_CELLS, MOST_CELLS = 2, 12
LEAST_SIDE = 1.0


def parse_anchors(text: str) -> np.ndarray:
    """Return (k, 2) anchors from text, with any of the separators and brackets that configs use.

    >>> parse_anchors("10,13 16,30").tolist() == parse_anchors("- [10, 13, 16, 30]  # P3/8").tolist()
    True
    """
    words = re.sub(r"#.*|anchors\s*[:=]|-\s+(?=\[)|[][(),;x×]", " ", text).split()
    try:
        return np.array(words, dtype=float).reshape(-1, 2)
    except ValueError:
        raise InputError(f'anchors must be pairs of numbers, such as "10,13 16,30"; got {text!r}') from None


@dataclass(frozen=True, kw_only=True)
class Yolo(Detector):
    """A detector with a few free (width, height) anchors on each level.

    Attributes:
        counts: How many anchors to fit on each level, finest first.
        anchors: Its present anchors in input pixels, a tuple of (width, height) pairs for each level.
        idle: Which of those, counted through the levels, no head trains: a box that prefers one is lost.
    """

    scale_jitter: float = 0.5
    framework: str = "darknet"
    counts: tuple[int, ...] = (9,)
    anchors: tuple[tuple[tuple[float, float], ...], ...] = ()
    idle: tuple[int, ...] = ()

    def with_count(self, k: int) -> Self:
        """Return this detector with `k` anchors to fit, shared equally among the levels."""
        k, levels = as_count(k), max(len(self.strides), 1)
        if k == sum(self.counts) and len(self.counts) == levels:
            return self
        if k % levels:
            below = max(k // levels, 1) * levels
            raise InputError(
                f"{self.name} has {levels} levels, which cannot share {k} anchors equally. Use a multiple of "
                f"{levels}, such as {below} or {below + levels}, or ask for plain clusters with --model none "
                "(model=None)"
            )
        return replace(self, counts=(k // levels,) * levels)

    def with_anchors(self, anchors: object) -> Self:
        """Return this detector with `anchors` as its present ones: text or (k, 2), finest level first."""
        pairs = as_sizes(parse_anchors(anchors) if isinstance(anchors, str) else anchors, "anchors")
        counted = self.with_count(len(pairs))
        levels = np.split(pairs.astype(float), np.cumsum(counted.counts)[:-1])
        return replace(counted, anchors=tuple(tuple(map(tuple, level.tolist())) for level in levels))

    def size_ranges(self) -> np.ndarray:
        """Return the least and the greatest √(w·h) of each level."""
        strides = np.array(self.strides or (1,), dtype=float)
        least, most = LEAST_CELLS * strides, MOST_CELLS * strides
        least[0], most[-1] = 0, math.inf
        return np.stack([least, most], axis=1)

    def space(self) -> "Shapes":
        """Return free shapes, each within the range of its level."""
        from anchorjax.search.shapes import Shapes

        return Shapes.within(self.size_ranges(), self.counts, least_side=LEAST_SIDE if self.strides else 0)

    def present(self) -> "tuple[Shapes, np.ndarray] | None":
        """Return the present anchors, with a space that has their counts."""
        if not self.anchors:
            return None
        return replace(self, counts=tuple(map(len, self.anchors))).space(), np.concatenate(self.anchors)

    def spread(self) -> np.ndarray | None:
        """Return sizes from one cell to the whole input, from 1:4 to 4:1, if a level can be empty."""
        if len(self.strides) < 2:
            return None
        largest = max(math.sqrt(math.prod(self.resize.size_wh)), 2 * LEAST_CELLS * self.strides[-1])
        sizes, stretches = np.geomspace(self.strides[0], largest, 32)[:, None], np.geomspace(0.5, 2, 12)
        return np.stack([(sizes * stretches).ravel(), (sizes / stretches).ravel()], axis=1)

    def settings(self, space: "Space", parameters: np.ndarray) -> dict[str, Any]:
        """Return the anchors of each level."""
        return {"anchors": [parameters[space.levels == level].tolist() for level in np.unique(space.levels)]}
