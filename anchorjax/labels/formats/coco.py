"""COCO: one JSON file with lists of images, annotations and categories."""

from itertools import chain, repeat
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from anchorjax.labels.documents import decode_json
from anchorjax.labels.files import NotLabelsError, read_bytes, utf8
from anchorjax.labels.origins import CROWD
from anchorjax.labels.reading import NO_BOX, UNNAMED, Reading, corners, is_set, number, numbers

NO_IMAGE = "image_id is not among the images"
Box = TypeVar("Box")
Scalar = int | float | str | bool | None


# Only these fields are decoded: the polygons, which are most of a file, are skipped over.
class _Annotation(msgspec.Struct, Generic[Box], gc=False):
    id: Scalar = None
    image_id: Scalar = None
    category_id: Scalar = None
    bbox: Box | None = None
    iscrowd: Scalar = 0


class _Image(msgspec.Struct, gc=False):
    id: Scalar = None
    file_name: Scalar = None
    width: Scalar = None
    height: Scalar = None


class _Category(msgspec.Struct):
    id: Scalar = None
    name: Scalar = None


class _File(msgspec.Struct, Generic[Box]):
    annotations: list[_Annotation[Box]] | None = None
    images: list[_Image] | None = None
    categories: list[_Category] | None = None


def _decode(path: str) -> _File[Any]:
    data = utf8(read_bytes(path))
    try:
        return decode_json(path, data, _File[tuple[float, float, float, float]])
    except msgspec.ValidationError:
        pass  # Some box is not four numbers: take the slower way, which finds out which.
    try:
        document = decode_json(path, data, _File[Any])
    except msgspec.ValidationError as error:
        raise NotLabelsError(f"{path} is not COCO detection JSON: {error}") from None
    for annotation in document.annotations or ():
        if annotation.bbox is not None and not (
            isinstance(annotation.bbox, list) and len(annotation.bbox) == 4
        ):
            annotation.bbox = NO_BOX
    return document


def _key(id: Scalar) -> str:
    """Return one spelling for the ids 7, 7.0 and "7"."""
    return str(int(id) if isinstance(id, float) and id.is_integer() else id).strip()


def _look_up(ids: list[Scalar], known: list[Scalar]) -> tuple[np.ndarray, list[Scalar]]:
    """Return each id's index in `known` followed by the ids that it lacks, and those."""
    at = {_key(id): index for index, id in enumerate(known)}
    exact = {id: index for index, id in enumerate(known)}
    unknown: list[Scalar] = []
    for id in dict.fromkeys(ids):
        if id not in exact:
            exact[id] = at.setdefault(_key(id), len(known) + len(unknown))
            if exact[id] == len(known) + len(unknown):
                unknown.append(id)
    return np.fromiter(map(exact.__getitem__, ids), np.int64, len(ids)), unknown


def read(path: str) -> Reading:
    """Read a detection file, leaving out crowds."""
    document = _decode(path)
    annotations, images, categories = (
        document.annotations or [],
        document.images or [],
        document.categories or [],
    )

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), annotations))

    boxes = column("bbox")
    if document.annotations is None or (boxes and not any(boxes)):
        lack = "none of its annotations has a bbox" if boxes else "it has no top-level list of annotations"
        raise NotLabelsError(f"{path} is not COCO detection JSON: {lack}")
    xywh = numbers(list(chain.from_iterable(box or NO_BOX for box in boxes)), 4)
    image_index, unlisted = _look_up(column("image_id"), [image.id for image in images])
    class_index, unnamed = _look_up(column("category_id"), [category.id for category in categories])
    flag_index, flags = _look_up(column("iscrowd"), [])
    skip = {CROWD: np.array([is_set(flag) for flag in flags], bool)[flag_index]}
    if images:
        skip[NO_IMAGE], unlisted = image_index >= len(images), []
    ids = column("id")
    by_id = set(map(type, ids)) == {int} and min(ids) >= 0 and max(ids) < 2**63
    sizes = [number(side) for image in images for side in (image.width, image.height)]
    return Reading(
        [path],
        corners(xywh, "xywh"),
        np.array(ids, np.int64) if by_id else np.arange(1, len(ids) + 1),
        image_index,
        [str(image.file_name or image.id) for image in images] + list(map(str, unlisted)),
        class_index,
        [str(category.id if category.name is None else category.name) for category in categories]
        + [UNNAMED if id is None else _key(id) for id in unnamed],
        image_size_wh=np.reshape([*sizes, *repeat(np.nan, 2 * len(unlisted))], (-1, 2)),
        skip=skip,
        unit="id" if by_id else "annotation",
    )
