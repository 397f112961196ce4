"""The YOLO anchors that several frameworks publish, in input pixels, and their masks."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from anchorjax.base.resize import Resize
from anchorjax.detectors.trainer import Trainer
from anchorjax.detectors.yolo import Yolo

V3 = "10,13 16,30 33,23  30,61 62,45 59,119  116,90 156,198 373,326"
V4 = "12,16 19,36 40,28  36,75 76,55 72,146  142,110 192,243 459,401"


def masks_for(counts: Sequence[int]) -> list[tuple[int, ...]]:
    """Return each level's places in a list of anchors that starts with the finest level."""
    return [tuple(range(*ends)) for ends in pairwise(accumulate(counts, initial=0))]


def yolo(name: str, trainer: Trainer, size: int, strides: tuple[int, ...], anchors: object) -> Yolo:
    """Return a published YOLO."""
    return (
        Yolo(name=name, resize=Resize(trainer.resize, (size, size)), strides=strides)
        .with_trainer(trainer)
        .with_anchors(anchors)
    )
