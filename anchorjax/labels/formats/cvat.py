"""CVAT's own XML: one file of images with their shapes, or of tracks through a video's frames."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from lxml import etree

from anchorjax.base.files import NotLabelsError, corrupt
from anchorjax.labels.documents import SAFE_XML, xml_bytes
from anchorjax.labels.origins import NO_AREA, OUT_OF_VIEW
from anchorjax.labels.reading import NO_BOX, Collector, Reading, bounds, is_set, number, round_ellipse, turned

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_SHAPES = ("box", "polygon", "ellipse", "polyline", "points", "cuboid", "mask", "skeleton")


def _corners(shape: Any, into: Collector) -> Any:
    """Return the upright rectangle round a box, a polygon or an ellipse."""
    if shape.tag == "polygon":
        return bounds(shape.get("points", "").strip("; ").replace(";", ",").split(","))
    if shape.tag == "box" and not number(shape.get("rotation") or 0):
        return map(shape.get, _CORNERS)
    radians = np.radians(number(shape.get("rotation", 0)))
    if shape.tag == "box":
        left, top, right, bottom = (number(shape.get(key)) for key in _CORNERS)
        return into.rotated(
            turned((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, radians)
        )
    cx, cy, rx, ry = (number(shape.get(key)) for key in ("cx", "cy", "rx", "ry"))
    return round_ellipse(cx, cy, rx, ry, radians)


def _add(into: Collector, shape: Any, image: int, label: str | None) -> None:
    outside = shape.get("outside", "0")
    skip = OUT_OF_VIEW if outside != "0" and is_set(outside) else "" if shape.tag in _SHAPES[:3] else NO_AREA
    into.add_box(image, shape.sourceline, label, NO_BOX if skip else _corners(shape, into), skip)


def _sections(path: str) -> Iterator[Any]:
    """Yield the file's description, images and tracks one at a time, so that the tree stays small."""
    data, encoding = xml_bytes(path)
    parser = etree.iterparse(io.BytesIO(data), tag=("meta", "image", "track"), encoding=encoding, **SAFE_XML)
    try:
        for _, section in parser:
            yield section
            section.clear()
    except etree.LxmlError as error:
        raise corrupt(path, error) from None
    if parser.root.tag != "annotations":
        raise NotLabelsError(f"{path} is not CVAT XML: its root is not <annotations>")


@np.errstate(all="ignore")
def read(path: str) -> Reading:
    """Read an export, leaving out track boxes that are `outside` and shapes that have no area."""
    into = Collector()
    frame_sizes: dict[str | None, tuple[str, str]] = {}  # By task; a project has several.
    frames: dict[tuple[str | None, str], int] = {}
    for section in _sections(path):
        if section.tag == "meta":
            for size in section.iter("original_size"):
                sides = size.findtext("width"), size.findtext("height")
                frame_sizes[size.getparent().findtext("id")] = frame_sizes[None] = sides
        elif section.tag == "image":
            name = section.get("name") or section.get("id", "")
            image = into.add_image(name, section.get("width"), section.get("height"))
            for shape in section.iterchildren(*_SHAPES):
                _add(into, shape, image, shape.get("label"))
        else:
            task, label = section.get("task_id"), section.get("label")
            size = frame_sizes.get(task if len(frame_sizes) > 2 else None, ())
            for shape in section.iterchildren(*_SHAPES):
                frame = task, shape.get("frame", "")
                if frame not in frames:
                    frames[frame] = into.add_image(f"frame_{frame[1]:0>6}", *size)
                _add(into, shape, frames[frame], label)
    return into.reading([path])
