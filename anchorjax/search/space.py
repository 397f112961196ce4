"""What the solver sees: weighted boxes, and a space of parameters that give anchors."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import jax
import numpy as np
from jax import Array

# The search runs on LANES lanes of equally many cells. A start has a lane to itself at first, and the
# survivors share more lanes, and so see more cells, at each later stage.
LANES = 32
SURVIVORS = (32, 8, 1)

Sides = Any  # The anchors' widths and their heights: each (k,), or (k, N) for other anchors for each box.


def as_columns(sides: Sides) -> Iterator[Any]:
    """Yield the widths and the heights with a row for each anchor, to broadcast against rows of boxes."""
    return (side.reshape(len(side), -1) for side in sides)


def cell_counts(k: int) -> tuple[int, ...]:
    """Return the number of cells at each stage of a search for `k` anchors."""
    lane = 256 * max(-(-k // 16), 1)
    return tuple(lane * LANES // starts for starts in SURVIVORS)


class Boxes(NamedTuple):
    """Boxes, or the cells that stand for them, as columns: NumPy's on the host and JAX's in a kernel.

    Attributes:
        w: Widths.
        h: Heights.
        weights: How much each counts, or None for equally. Kernels always get weights that sum to 1.
        offsets: Where the match needs them, each box's distance from the nearest cell of each level: across
            and then down, for one level after another.
    """

    w: Any
    h: Any
    weights: Any = None
    offsets: tuple[Any, ...] = ()

    def take(self, index: np.ndarray | slice) -> Self:
        """Return some of the boxes."""
        return jax.tree.map(lambda column: column[index], self)

    def chunks(self, length: int = 1 << 17) -> Iterator[Self]:
        """Yield the boxes a stretch at a time, so that work on a mapped array takes bounded memory."""
        return (self.take(slice(start, start + length)) for start in range(0, len(self.w), length))

    def total_weight(self) -> float:
        """Return the sum of the weights, or else the number of boxes."""
        return len(self.w) if self.weights is None else float(self.weights.sum(dtype=float))

    def scaled(self, across: Any, down: Any) -> Self:
        """Return the boxes as they are in an image scaled by these factors. Offsets are as good as random."""
        return self._replace(w=self.w * across, h=self.h * down)

    @staticmethod
    def joined(parts: Sequence[Boxes]) -> Boxes:
        """Return the boxes of all the parts, which must all have weights or all have none."""
        return jax.tree.map(lambda *columns: np.concatenate(columns), *parts)


class Space(Protocol):
    """The anchors that a detector can have, as a pytree of arrays. Its parameters are one positive array.

    `anchors`, `iou`, `suits` and `project` are traced. The other methods run on the host.
    """

    @property
    def levels(self) -> Any:
        """The level of each anchor, counted from the finest."""

    @property
    def idle(self) -> Any:
        """Whether each anchor is on no head, so that a box which prefers it is not trained at all."""

    @property
    def home(self) -> Any:
        """The parameters that a move is measured from, under a trainer's rule."""

    def anchors(self, parameters: Any) -> Any:
        """Return the (k, 2) anchors that parameters give."""

    def fixed(self, parameters: np.ndarray) -> tuple[Space, np.ndarray]:
        """Return as much of this space as scoring needs, and those anchors on the host."""

    def listed(self, parameters: np.ndarray) -> np.ndarray:
        """Return those anchors as results list them."""

    def iou(self, sides: Sides, boxes: Boxes) -> Array:
        """Return the (k, N) IoU of each anchor with each box."""

    def suits(self, boxes: Boxes) -> Any:
        """Return how well each anchor's level suits each box, from 0 to 1; or None for perfectly."""

    def project(self, parameters: Any) -> Any:
        """Return the nearest parameters that are allowed."""

    def summarize(self, boxes: Boxes) -> tuple[Boxes, ...]:
        """Return the cells that stand for the boxes at each stage, coarsest first."""

    def starts(self, cells: Boxes, rng: np.random.Generator) -> np.ndarray:
        """Return `LANES` sets of parameters to start from, the most promising first."""

    def admit(self, parameters: np.ndarray) -> np.ndarray:
        """Return parameters from elsewhere as a start: in the order that `project` expects, and allowed."""

    def settle(self, parameters: np.ndarray) -> np.ndarray:
        """Return parameters as they will be printed: allowed, rounded, distinct and in order."""
