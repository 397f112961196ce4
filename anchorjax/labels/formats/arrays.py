"""Boxes that are already in memory: NumPy, JAX or CPU torch arrays, or lists."""

from typing import Any

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import parse_size
from anchorjax.labels.origins import MASKED
from anchorjax.labels.reading import UNNAMED, Reading, encode, split_by_size
from anchorjax.labels.sense import Way
lazy from anchorjax.labels.columns import from_names

_SOURCE = "the arrays"


def _array(name: str, values: Any, dtype: type | None = None) -> np.ndarray:
    try:
        if dtype is float and np.ma.isMaskedArray(values):
            return values.astype(float).filled(np.nan)
        return np.array(np.asarray(values.detach() if hasattr(values, "detach") else values), dtype)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be an array on the CPU: {error}") from None


def _labels(name: str, values: Any, count: int, default: str) -> tuple[np.ndarray, list[str]]:
    if values is None:
        return np.zeros(count, np.int64), [default]
    hidden, values = np.ma.getmask(values), _array(name, values)
    if values.shape != (count,):
        raise InputError(f"{name} must have one entry a box, shape ({count},); got {values.shape}")
    if np.any(hidden):
        values = np.where(hidden, default, values.astype(str))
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


def _by_names(frame: Any, layout: str | None) -> tuple[Any, str | None]:
    """Return a data frame's box columns and their layout, if their names say what they are."""
    found = from_names(list(map(str, names := list(frame.columns))))
    if not found or len(found.box) not in (2, 4):
        return frame, layout
    return frame[[names[index] for index in found.box]], layout or found.layout


def read(
    boxes: Any, layout: str | None, image_size: Any, images: Any, classes: Any, normalised: bool | None
) -> Reading:
    """Check and gather the arguments of `Dataset.from_arrays`."""
    if hasattr(type(boxes), "columns"):
        boxes, layout = _by_names(boxes, layout)
    given, boxes = boxes, _array("boxes", boxes, float)
    way = Way.named(layout or ("wh" if boxes.shape[1:] == (2,) else "xyxy"), "layout")
    layout, columns = way.layout, 2 if way.layout == "wh" else 4
    if boxes.shape[1:] != (columns,):
        raise InputError(f"boxes in the layout {layout} must have shape (N, {columns}); got {boxes.shape}")
    count = len(boxes)
    index, names, sizes = split_by_size(
        *_labels("images", images, count, _SOURCE), _row_sizes(image_size, count)
    )
    class_index, class_names = _labels("classes", classes, count, UNNAMED)
    return Reading(
        [_SOURCE],
        boxes,
        np.arange(count),
        index,
        names,
        class_index,
        class_names,
        sizes,
        {MASKED: np.ma.getmaskarray(given).any(axis=1)} if np.ma.isMaskedArray(given) else {},
        normalised=normalised,
        layout=layout,
        percent=way.percent,
        unit="row",
    )
