"""PASCAL VOC: one XML file an image."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from lxml import etree

from anchorjax.base.files import LARGEST_IMAGE_FILE, corrupt
from anchorjax.labels.documents import SAFE_XML, read_each, xml_bytes
from anchorjax.labels.origins import DIFFICULT
from anchorjax.labels.paths import image_stem, label_stems
from anchorjax.labels.reading import NO_BOX, Collector, Reading, is_set, number, turned

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class _Tags(dict[Any, str]):
    """Each tag in lower case and without its namespace, worked out once."""

    def __missing__(self, tag: Any) -> str:
        self[tag] = name = str(tag).rpartition("}")[2].lower()
        return name


def _corners(fields: dict[str, Any], tags: _Tags, into: Collector) -> Any:
    """Return the box of an object's direct children, so that its `<part>` boxes stay out."""
    for shape in ("bndbox", "robndbox", "polygon"):
        if shape in fields:
            values = {tags[child.tag]: child.text for child in fields[shape]}
            if "cx" in values:
                return into.rotated(
                    turned(*(number(values.get(key)) for key in ("cx", "cy", "w", "h", "angle")))
                )
            return into.rotated(list(values.values())) if "x1" in values else map(values.get, _CORNERS)
    return NO_BOX


def _read_file(path: str, into: Collector, parsers: dict[str | None, Any], tags: _Tags) -> None:
    data, encoding = xml_bytes(path, LARGEST_IMAGE_FILE)
    try:
        root = etree.fromstring(data, parsers[encoding])
    except etree.LxmlError as error:
        raise corrupt(path, error) from None
    [name] = label_stems([path])
    if tags[root.tag] != "annotation":
        into.strays.append(into.add_image(name))
        return
    image, size, written = len(into.image_names), {}, ""
    for element in root:
        tag = tags[element.tag]
        if tag == "object":
            fields = {tags[child.tag]: child for child in element}
            label = fields["name"].text if "name" in fields else None
            flag = fields["difficult"].text if "difficult" in fields else "0"
            skip = DIFFICULT if flag != "0" and is_set(flag) else ""
            into.add_box(image, element.sourceline, label, _corners(fields, tags, into), skip)  # type: ignore[arg-type]
        elif tag == "size":
            size = {tags[child.tag]: child.text for child in element}
        elif tag == "filename":
            written = (element.text or "").strip()
    # Trainers pair files by their own names, and `<filename>` is often stale.
    into.add_image(written if image_stem(written) == name else name, size.get("width"), size.get("height"))


def read(files: Sequence[str]) -> Reading:
    """Read annotation files, leaving out `difficult` objects and parts."""
    parsers = {encoding: etree.XMLParser(encoding=encoding, **SAFE_XML) for encoding in (None, "utf-8")}
    return read_each(files, partial(_read_file, parsers=parsers, tags=_Tags()))
