"""Detectors whose parameters are the anchors themselves: every YOLO that has anchors, and plain clusters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from anchorjax.base.arguments import MOST_ANCHORS, as_count, as_sizes, as_whole, count_twins
from anchorjax.base.errors import InputError
from anchorjax.base.text import listed
from anchorjax.detectors.base import Detector
from anchorjax.detectors.numbers import parse_anchors, parse_strides
from anchorjax.detectors.trainer import Trainer
lazy from anchorjax.ops.geometry import LARGEST_SIDE
lazy from anchorjax.search.moves import Moves
lazy from anchorjax.search.shapes import Shapes
lazy from anchorjax.search.space import Space
lazy from anchorjax.search.training import MOST_CELLS

_LEAST_ANCHOR_SIDE = 1.0


@dataclass(frozen=True, kw_only=True)
class Yolo(Detector):
    """A detector with a few free (width, height) anchors on each level.

    Attributes:
        counts: How many anchors to fit on each level, finest first: by default 3, or 9 without levels.
        anchors: Its current anchors in input pixels, a tuple of (width, height) pairs for each level.
        idle: Which of those, counted through the levels, no head trains: a box that prefers one is lost.
        defect: What its config gets wrong and a rewrite mends, if anything.
        pinned: (width, height) pairs that must be among the fitted anchors.
        iou_thresh: What its config says of the IoU above which a box trains an anchor beside its best.
        letter_box: Whether its config asks for images to be letterboxed.
        head_order: Its levels in the order of its config's heads; by default the coarsest is first.
        channels: How many filters an anchor takes on each level, if that is known.
    """

    scale_jitter: float = 0.5
    framework: str = "darknet"
    counts: tuple[int, ...] = ()
    anchors: tuple[tuple[tuple[float, float], ...], ...] = ()
    idle: tuple[int, ...] = ()
    defect: str | None = None
    pinned: tuple[tuple[float, float], ...] = ()
    iou_thresh: float = 1.0
    letter_box: bool = False
    head_order: tuple[int, ...] = ()
    channels: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not self.counts:
            counts = tuple(map(len, self.anchors)) or (3,) * len(self.strides) or (9,)
            object.__setattr__(self, "counts", counts)

    @property
    def also_trains(self) -> float:
        """Under the IoU match, the IoU above which a box trains an anchor beside its best."""
        return self.iou_thresh if self.trainer.reads_config else self.trainer.iou_thresh

    def with_trainer(self, trainer: Trainer) -> Self:
        """Return this detector as that program trains it."""
        rule = "letterbox" if trainer.reads_config and self.letter_box else trainer.resize
        return replace(
            self,
            trainer=trainer,
            other_trainers=(),
            resize=self.resize.overruled(rule, trainer.size),
            objective=trainer.objective,
            threshold=self.threshold if trainer.objective == self.objective else None,
            scale_jitter=round((trainer.scales[1] - trainer.scales[0]) / 2, 9),
        ).with_input(None, None)

    def with_strides(self, strides: object) -> Self:
        """Return this detector on these strides. With another number of levels, it has no anchors yet."""
        if len(steps := parse_strides(strides)) == len(self.strides):
            return replace(self, strides=steps)
        counts = (self.counts[0] if self.strides else 3,) * len(steps)
        return replace(
            self,
            strides=steps,
            counts=counts,
            anchors=(),
            idle=(),
            head_order=(),
            channels=(),
        )

    def with_count(self, k: int) -> Self:
        """Return this detector with `k` anchors to fit, shared equally among the levels."""
        k, levels = as_count(k), max(len(self.strides), 1)
        if k == sum(self.counts) and len(self.counts) == levels:
            return self
        if k % levels:
            below, counts = (
                max(k // levels, 1) * levels,
                [k // levels + (i < k % levels) for i in range(levels)],
            )
            uneven = (
                f" Darknet takes unequal counts: --per-level {listed(counts, ',')}." if k > levels else ""
            )
            raise InputError(
                f"{self.name} has {levels} levels, which cannot share {k} anchors equally.{uneven} Or use a "
                f"multiple of {levels}, such as {below} or {below + levels}, or plain clusters with "
                "--model none"
            )
        return replace(self, counts=(k // levels,) * levels)

    def with_counts(self, counts: Sequence[int]) -> Self:
        """Return this detector with `counts` anchors to fit on its levels, finest first."""
        if len(counts) != (levels := max(len(self.strides), 1)):
            raise InputError(f"{self.name} needs {levels} counts, one for each level; got {len(counts)}")
        counts = tuple(as_whole(count, "each level's count", 1, MOST_ANCHORS) for count in counts)
        as_count(sum(counts))
        return replace(self, counts=counts)

    def with_pinned(self, anchors: object) -> Self:
        """Return this detector with anchors, text or (n, 2) input pixels, that a fit must keep."""
        pins = np.unique(self._pairs(anchors, "pinned anchors"), axis=0)
        if count_twins(pins) or (self.strides and pins.min() < _LEAST_ANCHOR_SIDE):
            raise InputError("pinned anchors must differ by 2% on some side, and have no side under 1 px")
        if self.trainer.whole_numbers and (pins % 1).any():
            raise InputError(f"{self.trainer.name} reads only whole numbers, so pinned anchors must be whole")
        return replace(self, pinned=tuple(map(tuple, pins.tolist())))

    def with_anchors(self, anchors: object) -> Self:
        """Return this detector with `anchors` as its current ones: text or (k, 2), finest level first."""
        pairs = self._pairs(anchors, "anchors")
        return self.with_count(len(pairs)).with_parameters(pairs)

    def with_parameters(self, parameters: np.ndarray) -> Self:
        """Return this detector with (k, 2) anchors, `counts` to a level, as its current ones."""
        levels = np.split(parameters, np.cumsum(self.counts)[:-1])
        return replace(
            self,
            anchors=tuple(tuple(map(tuple, level.tolist())) for level in levels),
            idle=(),
            defect=None,
        )

    def _pairs(self, anchors: object, name: str) -> np.ndarray:
        pairs = as_sizes(parse_anchors(anchors) if isinstance(anchors, str) else anchors, name).astype(float)
        self.require_pixels(pairs, f"these {name}")
        return pairs

    @property
    def _least_cells(self) -> int:
        """The least √(w·h) in strides. A box that trains few anchors loses most on a coarse level."""
        return 1 if self.objective == "ratio" else 2 if self.also_trains < 1 else 3

    def size_ranges(self) -> np.ndarray:
        """Return the least and the greatest √(w·h) of each level, for the closest match."""
        strides = np.array(self.strides or (1,), dtype=float)
        least, most = self._least_cells * strides, MOST_CELLS * strides
        least[0], most[-1] = 0, math.inf
        return np.stack([least, most], axis=1)

    def least_sides(self) -> np.ndarray:
        """Return the least width and height on each level, for the closest match."""
        coarser = (stride if self.objective == "ratio" else _LEAST_ANCHOR_SIDE for stride in self.strides[1:])
        return np.array([_LEAST_ANCHOR_SIDE if self.strides else 0, *coarser], float)

    def level_cuts(self) -> np.ndarray:
        """Return the √(w·h) between each level and the next: the middle of what both can serve."""
        least, most = self.size_ranges().T
        return np.sqrt(most[:-1] * least[1:])

    def space(self) -> Shapes | Moves:
        """Return what a fit may choose."""
        shapes = self.shapes()
        if self.seeks_closest:
            return shapes
        free = shapes._replace(
            size_ranges=shapes.size_ranges * 0 + [1, LARGEST_SIDE],
            least_sides=np.ones_like(shapes.least_sides),
        )
        home = self.start() if tuple(map(len, self.anchors)) == self.counts else None
        return Moves.of(
            free, self.strides, home, math.inf if self.resize.rule == "none" else max(self.resize.size_wh)
        )

    def shapes(self) -> Shapes:
        """Return free shapes, each within its level's range, and the pins on the levels that suit them."""
        counts = self.with_counts(self.counts).counts
        space = Shapes.within(
            self.size_ranges(), counts, self.least_sides(), whole=self.trainer.whole_numbers
        )
        for pin in sorted(self.pinned, key=math.prod):
            size, (least, most) = math.sqrt(math.prod(pin)), space.size_ranges.T
            serves = (least <= size) & (size <= most) & (space.least_sides[:, 0] <= min(pin))
            slots = np.flatnonzero(serves & ~space.pins.any(axis=1))
            if not len(slots):
                raise InputError(
                    f"no level that can serve the pinned anchor {pin[0]:g},{pin[1]:g} has room for it"
                )
            far = np.abs(space.levels[slots] - np.searchsorted(self.level_cuts(), size)) * 1e3
            if (start := self.start()) is not None:  # On its level, it takes the place of the nearest anchor.
                far += np.abs(np.log(start[slots] / pin)).sum(axis=1)
            space.pins[slots[far.argmin()]] = pin
        return space

    def current(self) -> tuple[Shapes | Moves, np.ndarray] | None:
        """Return the current anchors, with a space that has their counts."""
        if not self.anchors:
            return None
        space = replace(self, counts=tuple(map(len, self.anchors)), pinned=()).space()
        space.idle[list(self.idle)] = True
        return space, np.concatenate(self.anchors, dtype=float)

    def start(self) -> np.ndarray | None:
        """Return the current anchors, if they are as many as those to be fitted."""
        return (
            np.concatenate(self.anchors, dtype=float)
            if sum(map(len, self.anchors)) == sum(self.counts)
            else None
        )

    def with_every_anchor_trained(self) -> Self:
        """Return this detector with a head for each of its current anchors."""
        return replace(self, idle=())

    def fault(self) -> str | None:
        """Return what its config gets wrong."""
        return self.defect

    def spread(self) -> np.ndarray | None:
        """Return sizes from one cell to the whole input, from 1:4 to 4:1, if a level can be empty."""
        if len(self.strides) < 2:
            return None
        return self.broad_sizes(
            max(math.sqrt(math.prod(self.resize.size_wh)), 2 * max(self._least_cells, 2) * self.strides[-1])
        )

    def settings(self, space: Space, parameters: np.ndarray) -> dict[str, Any]:
        """Return the anchors of each level."""
        return {"anchors": [parameters[space.levels == level].tolist() for level in np.unique(space.levels)]}
