"""Read and rewrite keras-yolo3's anchor file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from anchorjax.configs.files.source import NO_SIZE, Edit, Source, frozen
from anchorjax.configs.formats import keras_yolo3
from anchorjax.configs.formats.common import pairs
from anchorjax.detectors.protocol import Detector
from anchorjax.detectors.yolo import Yolo, parse_anchors
from anchorjax.errors import InputError
from anchorjax.resize import Resize

_LINE = re.compile(r"#[^\r\n]*|([^#\s][^#\r\n]*)")


class AnchorFile:
    """Six or nine anchors. keras-yolo3 needs them on one line, which is how they are written back."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._lines = [line for line in _LINE.finditer(source.text) if line[1]]
        try:
            anchors = parse_anchors(" ".join(line[1] for line in self._lines))
        except InputError:
            raise InputError(
                f"{source.path} is not a keras-yolo3 anchor file, which holds only pairs of numbers, such as "
                "10,13, 16,30, …"
            ) from None
        if len(anchors) not in keras_yolo3.STRIDES:
            raise InputError(
                f"{source.path} holds {len(anchors):,} pairs of numbers, but a keras-yolo3 anchor file "
                "holds 9, or 6 for the tiny model. For another model, name it with --model and give these "
                "with --anchors"
            )
        strides = keras_yolo3.STRIDES[len(anchors)]
        is_usable = ((anchors > 0) & np.isfinite(anchors)).all()
        notes = [keras_yolo3.TINY_MASK] if len(strides) == 2 else []
        self.detector = Yolo(
            name=source.path.name,
            config=source.path,
            resize=Resize("letterbox", (416, 416)),
            strides=strides,
            counts=(3,) * len(strides),
            anchors=frozen(anchors.reshape(-1, 3, 2)) if is_usable else (),
            framework=keras_yolo3.FORMAT.name,
            notes=tuple(notes if is_usable else [*notes, f"{source.path}: {NO_SIZE}"]),
        )

    def edits(self, levels: Sequence[np.ndarray]) -> list[Edit]:
        """Return the edits that put all the anchors where their first line was."""
        texts = [pairs(np.concatenate(levels)), *[""] * (len(self._lines) - 1)]
        both = zip(self._lines, texts, strict=True)
        return [Edit(line.start(), line.start() + len(line[1].rstrip()), text) for line, text in both]

    def notes(self, fitted: Detector, target: Path) -> tuple[str, ...]:
        """Return how to train with the file."""
        return keras_yolo3.training_notes(fitted)
