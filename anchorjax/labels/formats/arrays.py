"""Boxes that are already in memory: NumPy, JAX or CPU torch arrays, or lists."""

from typing import Any

import numpy as np

from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.resize import parse_size
from anchorjax.labels.reading import UNNAMED, Reading, corners, encode, split_by_size

_SOURCE = "the arrays"


def _array(name: str, values: Any, dtype: type | None = None) -> np.ndarray:
    try:
        return np.array(np.asarray(values.detach() if hasattr(values, "detach") else values), dtype)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be an array on the CPU: {error}") from None


def _labels(name: str, values: Any, count: int, default: str) -> tuple[np.ndarray, list[str]]:
    if values is None:
        return np.zeros(count, np.int64), [default]
    values = _array(name, values)
    if values.shape != (count,):
        raise InputError(f"{name} must have one entry a box, shape ({count},); got {values.shape}")
    if values.dtype.kind not in "iuf":
        return encode(map(str, values.tolist()))
    distinct, index = np.unique(values, return_inverse=True)
    return index, [str(label).removesuffix(".0") for label in distinct.tolist()]


def _row_sizes(image_size: Any, count: int) -> np.ndarray:
    if image_size is None:
        return np.full((count, 2), np.nan)
    sizes = _array("image_size", parse_size(image_size) if isinstance(image_size, str) else image_size, float)
    if sizes.shape not in ((), (2,), (count, 2)):
        raise InputError(f"image_size must be one (width, height), or ({count}, 2); got shape {sizes.shape}")
    if sizes.ndim < 2 and not (sizes > 0).all():
        raise InputError(f"image_size must be above 0; got {image_size!r}")
    return np.broadcast_to(sizes, (count, 2))


def read(
    boxes: Any, layout: str | None, image_size: Any, images: Any, classes: Any, normalised: bool | None
) -> Reading:
    """Check and gather the arguments of `Dataset.from_arrays`."""
    boxes = _array("boxes", boxes, float)
    layout = layout or ("wh" if boxes.shape[1:] == (2,) else "xyxy")
    require_choice("layout", layout, ("xyxy", "xywh", "cxcywh", "wh"))
    columns = 2 if layout == "wh" else 4
    if boxes.shape[1:] != (columns,):
        raise InputError(f"boxes in the layout {layout} must have shape (N, {columns}); got {boxes.shape}")
    count = len(boxes)
    index, names, sizes = split_by_size(
        *_labels("images", images, count, _SOURCE), _row_sizes(image_size, count)
    )
    class_index, class_names = _labels("classes", classes, count, UNNAMED)
    return Reading(
        [_SOURCE],
        corners(boxes, layout),
        np.arange(count),
        index,
        names,
        class_index,
        class_names,
        sizes,
        normalised=normalised,
        unit="row",
    )
