"""keras-yolo3, whose anchor file is one line of numbers. Their count selects the network."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.base.text import listed, pairs
from anchorjax.detectors.base import Detector
from anchorjax.detectors.numbers import parse_anchors
from anchorjax.detectors.trainer import Trainer
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Config, Framework, Paste, Result, require_levels
from anchorjax.frameworks.common.source import NO_SIZE, Edit, Source, frozen

_LINE = re.compile(r"#[^\r\n]*|([^#\s][^#\r\n]*)")
STRIDES = {9: (8, 16, 32), 6: (16, 32)}  # By the number of anchors.
TINY_MASK = (
    "keras-yolo3 hard-codes the tiny model's anchor_mask as [[3,4,5], [1,2,3]], which never trains the first "
    "anchor. These scores hold once every [1,2,3] in yolo3/model.py is changed to [0,1,2]."
)


def training_notes(detector: Detector) -> tuple[str, ...]:
    """Return what it takes for keras-yolo3 to use an anchor file."""
    width, height = detector.resize.size_wh
    return (
        f"New anchors need training, with input_shape = ({height}, {width}) in train.py. The weights hold no "
        "anchors: point anchors_path at the same file in train.py and yolo.py.",
        *([TINY_MASK] if len(detector.strides) == 2 and TINY_MASK not in detector.notes else []),
    )


def _adapt(detector: Detector) -> Detector:
    yolo = require_levels(detector, "keras-yolo3")
    if set(yolo.counts) != {3} or yolo.strides not in STRIDES.values():
        raise InputError(
            "keras-yolo3 takes three anchors on each of the strides 8, 16, 32, or of 16, 32 for its tiny "
            f"model; got {listed(yolo.counts)} on the strides {listed(yolo.strides)}"
        )
    return yolo


def _paste(result: Result) -> Paste:
    where = "Save as the one line of the anchor file, such as model_data/yolo_anchors.txt"
    return Paste(where, pairs(result.anchors), training_notes(result.setting.detector))


class AnchorFile(Config):
    """Six or nine anchors. keras-yolo3 needs them on one line, which is how they are written back."""

    pattern: ClassVar[str] = r"\A[^:]*\Z"
    is_last_resort: ClassVar[bool] = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._lines = [line for line in _LINE.finditer(source.text) if line[1]]
        try:
            anchors = parse_anchors(" ".join(line[1] for line in self._lines))
        except InputError:
            raise InputError(
                f"{source.path} is not a keras-yolo3 anchor file, which holds only pairs of numbers, such as "
                "10,13, 16,30, …"
            ) from None
        if len(anchors) not in STRIDES:
            raise InputError(
                f"{source.path} holds {len(anchors):,} pairs of numbers, but a keras-yolo3 anchor file "
                "holds 9, or 6 for the tiny model. For another model, name it with --model and give these "
                "with --anchors"
            )
        strides = STRIDES[len(anchors)]
        is_usable = ((anchors > 0) & np.isfinite(anchors)).all()
        notes = [TINY_MASK] if len(strides) == 2 else []
        self.detector = Yolo(
            name=source.path.name,
            config=source.path,
            resize=Resize("letterbox", (416, 416)),
            strides=strides,
            counts=(3,) * len(strides),
            anchors=frozen(anchors.reshape(-1, 3, 2)) if is_usable else (),
            framework=FRAMEWORK.name,
            notes=tuple(notes if is_usable else [*notes, f"{source.path}: {NO_SIZE}"]),
        )

    def edits(self, levels: Sequence[np.ndarray]) -> list[Edit]:
        """Return the edits that put all the anchors where their first line was."""
        texts = [pairs(np.concatenate(levels)), *[""] * (len(self._lines) - 1)]
        both = zip(self._lines, texts, strict=True)
        return [Edit(line.start(), line.start() + len(line[1].rstrip()), text) for line, text in both]

    def notes(self, fitted: Detector, target: Path) -> tuple[str, ...]:
        """Return how to train with the file."""
        return training_notes(fitted)


# qqwweee/keras-yolo3 letterboxes only to detect. In training it draws each image's shape from the input's.
_KERAS = Trainer(
    name="keras-yolo3",
    resize="stretch",
    reads_config=False,
    size=416,
    size_multiple=32,
    scales=(0.25, 2.0),
    least_side=1,
    marks=("yolo3/model.py", "yolo3/utils.py"),
)
_TRAINERS = (
    _KERAS,
    # bubbliiiing's YOLOv3, v4 and v4-tiny; and then the same author's v5 and v7.
    replace(_KERAS, name="bubbliiiing-yolov4", resize="letterbox", marks=("nets/yolo_training.py",)),
    replace(
        _KERAS,
        name="bubbliiiing-yolov5",
        resize="letterbox",
        size=640,
        objective="ratio",
        marks=("nets/yolo_training.py:self.threshold",),
    ),
)
FRAMEWORK = Framework(
    "keras-yolo3",
    _paste,
    _adapt,
    ("keras", "kerasyolo", "kerasyolov3"),
    files=(AnchorFile,),
    trainers=_TRAINERS,
)
