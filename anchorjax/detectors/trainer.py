"""The program that will train a detector, as far as its anchors go."""

import math
from dataclasses import dataclass

import numpy as np

from anchorjax.base.resize import Resize


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """A training program's rules. The defaults are those of no program in particular.

    Attributes:
        name: The value of `--trainer`.
        resize: How it brings an image to the input.
        reads_config: Whether a config's `letter_box` and `iou_thresh` count.
        size: Its usual input, if it takes none from the model's file.
        square: The side of a given input that it uses for both: "long" or "height".
        size_multiple: Its input's sides are multiples of this, and of the coarsest stride.
        objective: Its match: shape "iou" or side "ratio".
        iou_thresh: Under the IoU match, it trains every anchor with an IoU above this.
        scales: The least and the greatest factor of its scale augmentation.
        least_side: It discards a box with a side of at most so many pixels.
        most_aspect: It discards a box whose long side is at least so many times its short one.
        long_edges: Whether it matches a rotated box by its long and its short side.
        whole_numbers: Whether it reads anchors as integers.
        refits: Whether it runs AutoAnchor, which replaces anchors that match too few boxes.
        marks: Files that its checkout has. After a colon comes text that the file must hold.
        keys: A pattern for what only it reads in a model's file.
        label_format: A format of labels that only it reads.
    """

    name: str = ""
    resize: str = "letterbox"
    reads_config: bool = True
    size: int | None = None
    square: str | None = None
    size_multiple: int = 0
    objective: str = "iou"
    iou_thresh: float = 1.0
    scales: tuple[float, float] = (0.5, 1.5)
    least_side: float = 0.0
    most_aspect: float = math.inf
    long_edges: bool = False
    whole_numbers: bool = False
    refits: bool = False
    marks: tuple[str, ...] = ()
    keys: str | None = None
    label_format: str | None = None

    def discards(self, w: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Return which boxes, in input pixels, it throws away."""
        short = np.minimum(w, h)
        return (short <= self.least_side) | (np.maximum(w, h) / self.most_aspect >= short)

    def accepted(self, resize: Resize, coarsest_stride: int) -> Resize:
        """Return the input that it would really use, when it is asked for this one."""
        width, height = resize.size_wh
        if self.square and resize.rule == self.resize:
            width = height = max(width, height) if self.square == "long" else height
        step = max(self.size_multiple, coarsest_stride) if self.size_multiple else 1
        return resize.overruled(None, (-(-width // step) * step, -(-height // step) * step))

    def written(self, anchors: np.ndarray) -> np.ndarray:
        """Return whole anchors as integers, if it needs those. No value changes."""
        return anchors.astype(np.int64) if self.whole_numbers and not (anchors % 1).any() else anchors
