"""What a trainer learns from a box: the default objective of every detector. See docs/method.md."""

from typing import Any, NamedTuple

import numpy as np

from anchorjax.ops.geometry import namespace

ENOUGH = 0.5  # A network learns a box from an anchor with this IoU as well as from a closer one.
LEAST_CELLS = 2  # A level suits a box whose short side spans so many of its cells,
MOST_CELLS = 12  # and whose √(w·h) spans at most so many. No stock anchor is larger, but on the last level.
RIVALRY = 0.2  # The harm of a second anchor that fits a box perfectly. A perfect box is worth 1.
FED = 0.2  # A level that trains a smaller share of the boxes is starved.
LEVEL_HARM = 0.5  # The harm if every level were wholly starved, or trained only boxes far too small for it.
MOVE_PRICE = 0.01  # For each number that leaves the value that the weights were trained with.
_ROUNDING = 0.02  # In logs: the price is smooth within this of an anchor's place.


class Training(NamedTuple):
    """How a trainer assigns boxes, and learns from them.

    Attributes:
        also_trains: Under the IoU match, a box trains its best anchor and each above this. None where only
            its closest match counts, with a reward that levels off at a perfect one.
        enough: Under the side ratio, the IoU from which a box is wholly learned.
    """

    also_trains: Any
    enough: Any = ENOUGH

    @classmethod
    def of(cls, also_trains: float | None) -> Training:
        """Return the rule. A threshold of 1 means none, so it is put where no soft step reaches it."""
        return cls(also_trains if also_trains is None or also_trains < 1 else 2.0)


def learned(iou: Any, enough: Any) -> Any:
    """Return how well a box is learned from an anchor: from 0 at no overlap, levelling off at 1."""
    return 1 - (1 - iou / enough).clip(min=0) ** 2


def fine_enough(w: Any, h: Any, stride: Any) -> Any:
    """Return how nearly a box's short side spans enough cells of a stride, up to 1."""
    return (namespace(w, h).minimum(w, h) / (LEAST_CELLS * stride)).clip(1e-15, 1)


def suitability(w: Any, h: Any, strides: Any) -> Any:
    """Return how well the level of each of (k, 1) strides suits each box. Its best level gets 1."""
    xp, coarsest = namespace(w, strides), strides == strides.max()
    size = xp.sqrt(w * h)[None]
    coarse_enough = xp.where(coarsest, 1, (MOST_CELLS * strides / (size + 1e-15)).clip(1e-15, 1))
    both = fine_enough(w[None], h[None], strides) * coarse_enough
    return (both / both.max(axis=0, keepdims=True)) ** 2


def move_price(logs: Any, home: Any) -> Any:
    """Return what each set of logs pays for its moves from home: a row is an anchor, or a generator's number.

    A small move of an anchor never paid in training, so one of a third costs most of the price. A far one
    costs a little more, so that an anchor which only makes way goes no further than it must. A generator's
    number moves anchors on every level, and there small moves did pay.
    """
    xp = namespace(logs, home)
    moves = xp.sqrt((logs - home[None]) ** 2 + _ROUNDING**2) - _ROUNDING
    if home.ndim == 1:
        return MOVE_PRICE * xp.tanh(moves).sum(axis=1)
    lengths = moves.sum(axis=2)
    return 2 * MOVE_PRICE * (xp.tanh(4 * lengths) + lengths / 10).sum(axis=1)


def sent_home(parameters: np.ndarray, home: np.ndarray) -> np.ndarray:
    """Return the parameters, with each row that has hardly moved back in its place."""
    moves = np.abs(np.log(parameters / home)).reshape(len(home), -1).max(axis=1)
    return np.where((moves < 3 * _ROUNDING).reshape(-1, *[1] * (home.ndim - 1)), home, parameters)
