"""What the frameworks' formats share."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from anchorjax.detectors.protocol import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.results import Check


class Paste(NamedTuple):
    """Where the text goes, the text, and what else the framework needs before it trains with it."""

    where: str
    text: str
    notes: tuple[str, ...] = ()


class Format(NamedTuple):
    """One framework's way of stating anchors.

    Attributes:
        name: The value of `Detector.framework`.
        paste: Returns a result as text.
        require: Raises `InputError` for a detector that the framework cannot express.
        aliases: Other names that people call it, in lower case and without punctuation.
    """

    name: str
    paste: Callable[["Check"], Paste]
    require: Callable[[Detector], object]
    aliases: tuple[str, ...] = ()


def number(value: float) -> str:
    """Return a number with two decimals, or with as many more as it has."""
    return np.format_float_positional(value, min_digits=2)


def pairs(anchors: np.ndarray, separator: str = ", ") -> str:
    """Return `w,h` pairs.

    >>> pairs(np.array([[10, 13.5], [0.123, 4]]))
    '10.00,13.50, 0.123,4.00'
    """
    return separator.join(",".join(map(number, wh)) for wh in anchors)


def listed(values: Iterable[object], separator: str = ", ") -> str:
    """Return values in a row."""
    return separator.join(map(str, values))


def require_levels(detector: Detector, framework: str, *, equal: bool = False) -> Yolo:
    """Return the detector if it is a YOLO with levels and, if `equal`, as many anchors on each."""
    if not isinstance(detector, Yolo):
        raise InputError(
            f"{framework} takes a YOLO's (width, height) anchors, which {detector.name} has none of"
        )
    if not detector.strides:
        raise InputError(
            f"{framework} puts each anchor on a level, and plain clusters have no levels. "
            "Name a preset or your config with --model (model=)"
        )
    if equal and len(set(detector.counts)) > 1:
        raise InputError(
            f"{framework} needs the same number of anchors on every level; got {listed(detector.counts)}. "
            "Only Darknet takes unequal counts"
        )
    return detector
