"""What a comparison is made of, and the boxes that it runs on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import anchorjax as aj
from anchorjax.labels.resizing import box_sizes, label_scale
from anchorjax.ops.padding import Padded, pad

CLASSES = 20


class Case(NamedTuple):
    """One piece of work, done both ways.

    Attributes:
        name: What is done.
        peer: Whose code does it too.
        ours: Does it with anchorjax.
        theirs: Does it with the peer.
        pairs: From both results, the arrays that must agree. Integers must be equal.
        least_speedup: The target for the peer's time ÷ ours.
    """

    name: str
    peer: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    pairs: Callable[[Any, Any], Sequence[tuple[Any, Any]]] = lambda ours, theirs: [(ours, theirs)]
    least_speedup: float = 0.0


def generated_boxes(images: int, rng: np.random.Generator) -> Padded:
    """Return normalised boxes of all sizes and shapes, seven to an image on average."""
    image_index = np.repeat(np.arange(images), rng.geometric(1 / 7, images))
    count = len(image_index)
    wh = np.minimum(np.exp(rng.uniform(-4, -0.3, (count, 1)) + rng.normal(0, 0.35, (count, 2))), 0.99)
    corner = rng.uniform(0, 1 - wh)
    return pad(np.hstack([corner, corner + wh]), rng.integers(CLASSES, size=count), image_index)


def real_boxes(path: str, images: int, rng: np.random.Generator) -> Padded:
    """Return the normalised boxes of some images of a data set."""
    data = aj.load(path)
    stretch = aj.Resize("stretch", (1, 1))
    box_sizes(data, stretch)  # Refuses images of unknown size.
    boxes = data.boxes_xyxy * np.tile(label_scale(data, stretch), 2)[data.image_index]
    chosen = rng.permutation(np.unique(data.image_index))[:images]
    rows = [np.flatnonzero(data.image_index == image) for image in np.resize(chosen, images)]
    image_index, picked = np.repeat(np.arange(images), list(map(len, rows))), np.concatenate(rows)
    return pad(boxes[picked], data.class_index[picked] % CLASSES, image_index)
