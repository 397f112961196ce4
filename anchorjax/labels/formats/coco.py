"""COCO: one JSON file with lists of images, annotations and categories."""

import operator
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from anchorjax.base.files import NotLabelsError, read_bytes, utf8
from anchorjax.labels.documents import decode_json
from anchorjax.labels.origins import CROWD
from anchorjax.labels.reading import NO_BOX, UNNAMED, Reading, is_set, number, numbers

NO_IMAGE = "image_id is not among the images"
_DETECTRON_CORNERS = 0  # Detectron2's BoxMode.XYXY_ABS.
Scalar = int | float | str | bool | None


class _Box(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """Not a tuple, since the cycle collector would visit each of those again and again."""

    x: float
    y: float
    width: float
    height: float


# Only these fields are decoded: the polygons, which are most of a file, are skipped over.
class _Annotation[Box](msgspec.Struct, gc=False):
    id: Scalar = None
    image_id: Scalar = None
    category_id: Scalar = None
    bbox: Box | None = None
    iscrowd: Scalar = 0
    area: Any = None
    bbox_mode: Any = None


class _Image(msgspec.Struct, gc=False):
    id: Scalar = None
    file_name: Scalar = None
    width: Scalar = None
    height: Scalar = None


class _Category(msgspec.Struct):
    id: Scalar = None
    name: Scalar = None


class _File[Box](msgspec.Struct):
    annotations: list[_Annotation[Box]] | None = None
    images: list[_Image] | None = None
    categories: list[_Category] | None = None


def _decode(path: str) -> _File[Any]:
    data = utf8(read_bytes(path))
    try:
        return decode_json(path, data, _File[_Box])
    except msgspec.ValidationError:
        pass  # Some box is not four numbers: take the slower way, which finds out which.
    try:
        document = decode_json(path, data, _File[Any])
    except msgspec.ValidationError as error:
        raise NotLabelsError(f"{path} is not COCO detection JSON: {error}") from None
    for annotation in document.annotations or ():
        if (box := annotation.bbox) is not None:
            annotation.bbox = _Box(*map(number, box if isinstance(box, list) and len(box) == 4 else NO_BOX))
    return document


def _key(id: Scalar) -> str:
    """Return one spelling for the ids 7, 7.0 and "7"."""
    return (
        UNNAMED if id is None else str(int(id) if isinstance(id, float) and id.is_integer() else id).strip()
    )


def _look_up(ids: list[Scalar], known: list[Scalar]) -> tuple[np.ndarray, list[str]]:
    """Return each id's index in `known` followed by the ids that it lacks, and those."""
    index = dict(zip(known, range(len(known)), strict=True))
    unknown: list[str] = []
    if strange := set(ids).difference(index):
        spelled = dict(zip(map(_key, known), range(len(known)), strict=True))
        unknown = sorted(set(map(_key, strange)).difference(spelled))
        spelled |= {key: len(known) + at for at, key in enumerate(unknown)}
        index |= {id: spelled[_key(id)] for id in strange}
    return np.fromiter(map(index.__getitem__, ids), np.int64, len(ids)), unknown


def _positions(ids: list[Scalar]) -> tuple[np.ndarray, str]:
    """Return the annotations' ids or, if those are not all whole numbers, their places in the list."""
    try:
        return np.array(list(map(operator.index, ids)), np.int64), "id"  # type: ignore[arg-type]
    except TypeError, OverflowError:
        return np.arange(1, len(ids) + 1), "annotation"


def read(path: str) -> Reading:
    """Read a detection file, leaving out crowds."""
    document = _decode(path)
    annotations, images = document.annotations or [], document.images or []
    categories = document.categories or []
    if document.annotations is None or (annotations and not any(each.bbox for each in annotations)):
        lack = (
            "none of its annotations has a bbox" if annotations else "it has no top-level list of annotations"
        )
        raise NotLabelsError(f"{path} is not COCO detection JSON: {lack}")
    absent = _Box(*NO_BOX)
    sides = chain.from_iterable(map(msgspec.structs.astuple, (each.bbox or absent for each in annotations)))
    boxes = np.fromiter(sides, float, 4 * len(annotations)).reshape(-1, 4)
    has_corners = bool(annotations) and all(each.bbox_mode == _DETECTRON_CORNERS for each in annotations)
    image_index, unlisted = _look_up([each.image_id for each in annotations], [each.id for each in images])
    class_index, unnamed = _look_up([each.category_id for each in annotations], [c.id for c in categories])
    flag_index, flags = _look_up([each.iscrowd for each in annotations], [])
    skip = {CROWD: np.array([is_set(flag) for flag in flags], bool)[flag_index]}
    if images:
        skip[NO_IMAGE], unlisted = image_index >= len(images), []
        image_index[skip[NO_IMAGE]] = 0
    position, unit = _positions([each.id for each in annotations])
    sizes = [side for image in images for side in (image.width, image.height)] + [None, None] * len(unlisted)
    return Reading(
        [path],
        boxes,
        position,
        image_index,
        [str(image.file_name or image.id) for image in images] + unlisted,
        class_index,
        [_key(each.id if each.name is None else each.name) for each in categories] + unnamed,
        image_size_wh=numbers(sizes, 2),
        skip=skip,
        unit=unit,
        layout="xyxy" if has_corners else "xywh",
        area=numbers([each.area for each in annotations], 1)[:, 0],
        notes=[f"{path}: bbox_mode 0 says that each bbox holds corners, so they were read that way"]
        * has_corners,
    )
