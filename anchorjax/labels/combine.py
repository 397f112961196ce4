"""Join data sets, and see that one exported twice is not counted twice in silence."""

# Paths stay text, because a `Path` costs as much to build as a label file does to read.
# ruff: noqa: PTH120

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from unicodedata import normalize

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.files import extension
from anchorjax.labels.dataset import Dataset
from anchorjax.labels.origins import Origins, Skipped, join_indices, join_names, some_files
from anchorjax.labels.paths import image_stem
from anchorjax.labels.reading import encode
from anchorjax.labels.recognise import FORMATS
from anchorjax.labels.scan import Found


def in_pixels(data: Dataset) -> Dataset:
    """Return the data set in its images' pixels."""
    if not data.normalised:
        return data
    boxes = data.boxes_xyxy * np.tile(data.image_size_wh, 2)[data.image_index]
    if np.isnan(boxes).any():
        raise InputError(
            f"{data.origins.files[0]} is normalised and the other labels are in pixels, but its images' "
            "sizes are unknown. Put the images beside the labels, or give --image-size WxH"
        )
    quads = None if data.quads is None else data.quads * data.image_size_wh[data.image_index, None]
    return replace(data, boxes_xyxy=boxes, quads=quads, normalised=False)


def join(parts: Sequence[Dataset]) -> Dataset:
    """Return several data sets as one, in pixels if their units differ."""
    if len(parts) == 1:
        return parts[0]
    units = {part.normalised for part in parts if len(part)}
    if len(units) > 1:
        parts = [in_pixels(part) for part in parts]
    names = [part.class_names for part in parts]
    class_index, class_names = join_names([part.class_index for part in parts], names)
    quads = (np.full((len(part), 4, 2), np.nan) if part.quads is None else part.quads for part in parts)
    return Dataset(
        quads=np.concatenate(list(quads)) if any(part.quads is not None for part in parts) else None,
        boxes_xyxy=np.concatenate([part.boxes_xyxy for part in parts]),
        normalised=units == {True},
        image_index=join_indices(
            [part.image_index for part in parts], [len(part.image_names) for part in parts]
        ),
        class_index=class_index,
        class_names=class_names,
        image_names=tuple(chain.from_iterable(part.image_names for part in parts)),
        image_size_wh=np.concatenate([part.image_size_wh for part in parts]),
        format="+".join(dict.fromkeys(part.format for part in parts)),
        origins=Origins.join([part.origins for part in parts]),
        skipped=Skipped.join([part.skipped for part in parts]),
        notes=tuple(dict.fromkeys(chain.from_iterable(part.notes for part in parts))),
        doubts=tuple(chain.from_iterable(part.doubts for part in parts)),
    )


def noted(data: Dataset, *notes: str) -> Dataset:
    """Return the data set with more notes."""
    return replace(data, notes=(*data.notes, *notes))


def _example(data: Dataset) -> str:
    return f"{data.format} ({len(data):,} boxes, as in {data.origins.place(0)[0]})"


def one_export(folder: str, exports: Sequence[Dataset]) -> Dataset:
    """Return, of the formats found under a folder, the one that labels all the images that any does.

    Raises:
        InputError: None does, so they may be different data or the same under other names.
    """
    exports = [data for data in exports if len(data)] or exports[:1]
    if len(exports) == 1:
        return exports[0]
    labelled = {
        image_stem(data.image_names[image]) for data in exports for image in np.unique(data.image_index)
    }
    whole = [data for data in exports if labelled <= set(map(image_stem, data.image_names))]
    if not whole:
        raise InputError(
            f"{folder} holds labels in several formats, which may be the same boxes twice: "
            f"{'; '.join(map(_example, exports))}. Choose one with --labels-format, or give each one's path"
        )
    best = max(
        whole, key=lambda data: (not np.isnan(data.image_size_wh).any(), len(data), not data.normalised)
    )
    others = "; ".join(_example(data) for data in exports if data is not best)
    return noted(
        best,
        f"{folder} labels the same images in several formats. Read {best.format}, and left out {others}; "
        "--labels-format chooses",
    )


def note_passed_over(data: Dataset, found: Found) -> Dataset:
    """Return the data set with a note of the files that look like those it is from, but were not read."""
    if FORMATS[data.format].per_image:
        return data
    read = set(data.origins.files)
    like = {(os.path.dirname(file), extension(file)) for file in read}
    unread = [file for kind in (None, data.format) for file in found.get(kind, ()) if file not in read]
    unread = [file for file in unread if (os.path.dirname(file), extension(file)) in like]
    return noted(data, *some_files("Files that lie among the labels but were not read", unread))


def note_like_classes(data: Dataset) -> Dataset:
    """Return the data set with a note if class names differ only in case: a slip, or the letters of OCR."""
    first: dict[str, str] = {}
    for name in data.class_names:
        if (other := first.setdefault(normalize("NFKC", name).casefold(), name)) != name:
            return noted(data, f"Names such as {other!r} and {name!r} count as different classes")
    return data


def note_repeats(data: Dataset) -> Dataset:
    """Return the data set with a note if several files label images of one name with much the same box."""
    if len(data.origins.files) == 1 or (
        "+" not in data.format and len(set(data.image_names)) == len(data.image_names)
    ):
        return data
    stem = encode(map(image_stem, data.image_names))[0][data.image_index]
    order = np.lexsort((data.wh[:, 0], stem))
    first, second = order[:-1], order[1:]
    files = data.origins.file_index
    same = (stem[first] == stem[second]) & (files[first] != files[second])
    same &= np.isclose(data.boxes_xyxy[first], data.boxes_xyxy[second], rtol=0.01).all(axis=1)
    if not same.any():
        return data
    note = (
        f"{same.sum():,} boxes are written in more than one file and count each time, such as "
        f"{data.locate(first[same][0])} and {data.locate(second[same][0])}"
    )
    return noted(data, note)
