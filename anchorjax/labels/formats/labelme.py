"""LabelMe: one JSON file an image, with a list of shapes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from anchorjax.base.files import LARGEST_IMAGE_FILE, corrupt, read_bytes, utf8
from anchorjax.labels.documents import decode_json, read_each
from anchorjax.labels.images import embedded_size
from anchorjax.labels.origins import NO_AREA
from anchorjax.labels.paths import image_stem, label_stems
from anchorjax.labels.reading import NO_BOX, Collector, Reading, bounds, number

_ROTATED = ("rotation", "oriented_rectangle")
_SKIPS = dict.fromkeys(["rectangle", "polygon", "circle", *_ROTATED], "")
_SKIPS |= dict.fromkeys(["point", "points", "line", "linestrip", "mask"], NO_AREA)


class _Shape(msgspec.Struct):
    label: Any = None
    points: Any = None
    shape_type: Any = None  # Early versions have only polygons, and do not say so.


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape] | None = None
    image_path: Any = None
    image_width: Any = None
    image_height: Any = None
    image_data: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


def _corners(points: Any, kind: str, into: Collector) -> tuple[float, ...]:
    if not isinstance(points, list) or not all(isinstance(p, list) and len(p) == 2 for p in points):
        return NO_BOX
    flat = [value for point in points for value in point]
    if kind in _ROTATED:
        return into.rotated(flat)
    if kind != "circle":
        return bounds(flat)
    if len(flat) != 4:
        return NO_BOX
    x, y, rim_x, rim_y = map(number, flat)
    radius = math.hypot(rim_x - x, rim_y - y)
    return x - radius, y - radius, x + radius, y + radius


def _read_file(path: str, into: Collector) -> None:
    data = utf8(read_bytes(path, LARGEST_IMAGE_FILE))
    try:
        document = decode_json(path, data, _File)
    except msgspec.ValidationError as error:
        if b'"shapes"' in data:
            raise corrupt(path, error) from None
        document = _File()
    [name] = label_stems([path])
    if document.shapes is None:
        into.strays.append(into.add_image(name))
        return
    if isinstance(document.image_path, str) and image_stem(document.image_path) == name:
        name = document.image_path
    size = document.image_width, document.image_height
    if None in size and len(document.image_data) > 4:
        size = embedded_size(bytes(document.image_data)) or size
    image = into.add_image(name, *size)
    for position, shape in enumerate(document.shapes, 1):
        kind = str(shape.shape_type or "polygon").strip().lower()
        label = None if shape.label is None else str(shape.label)
        into.add_box(
            image, position, label, _corners(shape.points, kind, into), _SKIPS.get(kind, "unknown shape type")
        )


def read(files: Sequence[str]) -> Reading:
    """Read annotation files. Rectangles, polygons and circles count; points, lines and masks do not."""
    return replace(read_each(files, _read_file, "shape"), layout="points")
