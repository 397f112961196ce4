"""Read a file with one line an image: a path, then a group of five comma-separated numbers for each box."""

import re

import numpy as np

from anchorjax.base.files import read_text
from anchorjax.labels.paths import IMAGE_SUFFIX
from anchorjax.labels.reading import WRONG_FIELDS, Reading, encode, numbers
from anchorjax.labels.recognise import comma_groups

# A path may hold blanks, so it ends at an image's extension, or else where the first group starts.
_IMAGE_END = re.compile(rf'{IMAGE_SUFFIX}"?(?=\s|$)', re.IGNORECASE)
_FIRST_GROUP = re.compile(r"\s(?=(?:[^\s,/\\]+,){4})")
_BLANKS_AT_COMMAS = re.compile(r",[ \t]+(?=[-\d])")


def read_lines(path: str, layout: str, class_field: int) -> Reading:
    """Read groups that have the class in `class_field`, and the box in the other four fields."""
    names, fields = list[str](), list[str]()
    lines, images, sound = [], [], []
    for number, line in enumerate(_BLANKS_AT_COMMAS.sub(",", comma_groups(read_text(path))).splitlines(), 1):
        line = line.strip()
        found = _IMAGE_END.search(line) or _FIRST_GROUP.search(line)
        end = found.end() if found else len(line)
        name, groups = line[:end].strip('" \t'), line[end:].split()
        if line.startswith("#") or not found:
            continue  # A title, a comment or a blank line.
        for group in groups:
            values = group.rstrip(",;").split(",")
            sound.append(len(values) == 5)
            fields += values if len(values) == 5 else ("0",) * 5
        lines += [number] * len(groups)
        images += [len(names)] * len(groups)
        names.append(name)
    class_index, class_names = encode(fields[class_field::5])
    del fields[class_field::5]
    boxes = numbers(fields, 4)
    skip = {WRONG_FIELDS: ~np.array(sound, bool)}
    position, image_index = np.array(lines, np.int64), np.array(images, np.int64)
    reading = Reading(
        [path], boxes, position, image_index, names, class_index, class_names, skip=skip, layout=layout
    )
    if class_field:
        reading.may_end_with_box("--labels-format yolo-lines --box-format {layout}")
    reading.name_classes({})
    return reading
