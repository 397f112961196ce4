"""Which numbers of anchors, or which input sizes, a sweep will try. Nothing here imports JAX."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from anchorjax.base.arguments import as_whole
from anchorjax.base.errors import InputError
from anchorjax.base.resize import parse_size
from anchorjax.detectors.base import Detector
from anchorjax.detectors.yolo import Yolo

MOST_TRIALS = 48
MOST_SWEPT_ANCHORS = 128
_USUAL_MOST, _USUAL_PER_LEVEL = 15, 5


def counts_to_try(k: object, detector: Detector) -> list[int]:
    """Return the rising numbers of anchors that `sweep`'s `k` names.

    >>> from anchorjax.fitting.models import choose_detector
    >>> counts_to_try("1..10", choose_detector("yolov5")), counts_to_try("9, 5", choose_detector(None))
    ([3, 6, 9], [5, 9])
    """
    if not isinstance(detector, Yolo):
        raise InputError(
            f"a sweep of k is for YOLO models and plain clusters; for {detector.name}, sweep the input size "
            "with --input-sizes 512,640,800"
        )
    if detector.pinned:
        raise InputError("a sweep of k cannot keep pinned anchors: fit each k on its own")
    levels = max(len(detector.strides), 1)
    given = range(1, max(_USUAL_MOST, _USUAL_PER_LEVEL * levels) + 1) if k is None else _numbers(k)
    counts = sorted({as_whole(each, "each k", 1, MOST_SWEPT_ANCHORS) for each in given})
    if isinstance(given, range):
        counts = [count for count in counts if count % levels == 0] or counts
    for count in counts:  # Equal shares only, even if the model's own are not.
        detector.with_counts([1] * levels).with_count(count)
    _require_few(counts, "k")
    return counts


def sizes_to_try(sizes: object, k: object, detector: Detector) -> list[Detector]:
    """Return the detector at each input size that `sweep`'s `input_sizes` names, smallest first."""
    if detector.resize.rule == "none":
        raise InputError("with --resize none the input size changes nothing, so there is no size to sweep")
    if k is not None:
        if len(counts := _numbers(k)) != 1:
            raise InputError("a sweep varies k or the input size, not both: give one k with --input-sizes")
        detector = detector.with_count(counts[0])
    if isinstance(sizes, str):
        sizes = re.findall(r"[^\s,;]+", re.sub(r"\s*([x×X*])\s*", r"\1", sizes))
    parsed = sorted(
        {parse_size(size, "each size") for size in _listed(sizes)}, key=lambda wh: (math.prod(wh), wh)
    )
    _require_few(parsed, "sizes")
    return list({(at := _at_size(detector, size)).resize: at for size in parsed}.values())


def _at_size(detector: Detector, size_wh: tuple[int, int]) -> Detector:
    # A cap on the long side must grow too, or it would undo the larger size.
    cap = detector.resize.max_size
    cap = cap and max(round(cap * min(size_wh) / min(detector.resize.size_wh)), 1)
    return replace(detector, resize=replace(detector.resize, max_size=cap)).with_input(None, size_wh)


def _numbers(k: object) -> Sequence[Any]:
    if not isinstance(k, str):
        return _listed(k)
    if ends := re.fullmatch(r"\s*(\d{1,9})\s*(?:\.{2,3}|[-–:…])\s*(\d{1,9})\s*", k):
        first, last = sorted(map(int, ends.groups()))
        return range(first, last + 1)
    if not re.fullmatch(r"[\s,;]*(?:\d{1,9}(?:[\s,;]+|$))+", k):
        raise InputError(f"k must be a range such as 1..15, or a list such as 6,9,12; got {k!r}")
    return [int(word) for word in re.findall(r"\d+", k)]


def _listed(values: object) -> Sequence[Any]:
    if not isinstance(values, Iterable) or getattr(values, "shape", None) == ():
        return [values]
    most = MOST_SWEPT_ANCHORS + 1
    return values[:most] if isinstance(values, range) else list(islice(values, most))


def _require_few(values: Sequence[object], name: str) -> None:
    if not 1 <= len(values) <= MOST_TRIALS:
        raise InputError(f"a sweep takes from 1 to {MOST_TRIALS} values of {name}; got {len(values)}")
