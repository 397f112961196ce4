"""YOLO rows on one line an image: `path class,cx,cy,w,h …`, normalised."""

from dataclasses import replace

from anchorjax.labels.image_lines import read_lines
from anchorjax.labels.reading import Reading


def read(path: str) -> Reading:
    """Read an annotation list."""
    return replace(read_lines(path, "cxcywh", class_field=0), normalised=True)
