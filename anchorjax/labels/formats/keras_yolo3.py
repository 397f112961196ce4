"""keras-yolo3: one line an image, `path xmin,ymin,xmax,ymax,class …`, in pixels."""

from anchorjax.labels.image_lines import read_lines
from anchorjax.labels.reading import Reading


def read(path: str) -> Reading:
    """Read an annotation list."""
    return read_lines(path, "xyxy", class_field=4)
