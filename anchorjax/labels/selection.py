"""Keep some of a data set's boxes: by class, least size, greatest aspect ratio and image size."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize, Size, parse_size
from anchorjax.labels.reading import number
from anchorjax.labels.record import Labels
from anchorjax.labels.resizing import box_sizes, require_known

NUMBERED = ("yolo", "visdrone")  # In these formats, a class's index is its number.
_SLACK = 1e-9  # A box exactly at a bound must not be lost to rounding.
_AS_LABELLED = Resize("none", (1, 1))


def _classes_meant(wanted: str | int, data: Labels) -> list[str]:
    """Return the classes that a name, a name in another case, or a YOLO class number stands for."""
    text, names = unicodedata.normalize("NFC", str(wanted).strip()), data.class_names
    found = [name for name in names if name == text] or [
        name for name in names if name.lower() == text.lower()
    ]
    if not found and text.isdecimal() and data.format in NUMBERED:
        found = list(names[int(text[:9]) :][:1])
    if not found:
        listed = ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
        raise InputError(f"there is no class {text!r}; the classes are {listed}")
    return found


def _bound(name: str, value: float | None, least: float) -> float | None:
    if value is not None and not number(value) >= least:
        raise InputError(f"{name} must be at least {least:g}; got {value!r}")
    return None if value is None else number(value)


@dataclass(frozen=True)
class Selection:
    """The checked arguments of `Dataset.select`. None is no test."""

    classes: frozenset[str] | None
    min_size: float | None
    max_aspect: float | None
    image_size_wh: tuple[int, int] | None
    resize: Resize

    @classmethod
    def of(
        cls,
        data: Labels,
        classes: Iterable[str | int] | str | int | None,
        min_size: float | None,
        max_aspect: float | None,
        image_size: Size | None,
        resize: Resize | None,
    ) -> Selection:
        """Check the arguments of `data.select`."""
        names = None
        if classes is not None:
            several = classes if isinstance(classes, Iterable) and not isinstance(classes, str) else [classes]
            names = frozenset(name for one in several for name in _classes_meant(one, data))
        return cls(
            names,
            _bound("the least size", min_size, 0),
            _bound("the greatest aspect ratio", max_aspect, 1),
            None if image_size is None else parse_size(image_size, "the image size to select"),
            resize or _AS_LABELLED,
        )

    def _keep[L: Labels](self, data: L) -> L:
        """Apply one test after another, so that only the boxes still left need an image size."""
        if self.classes is not None:
            data = data.take(np.array([name in self.classes for name in data.class_names])[data.class_index])
        if self.image_size_wh:
            require_known(data, data.image_size_wh, "selecting by image size needs it")
            data = data.take((data.image_size_wh == self.image_size_wh).all(axis=1)[data.image_index])
        if self.max_aspect:
            keeps_shape = not data.normalised and self.resize.rule != "stretch"
            width, height = (data.wh if keeps_shape else box_sizes(data, self.resize)).T
            data = data.take(np.maximum(width / height, height / width) <= self.max_aspect + _SLACK)
        if self.min_size:
            data = data.take(np.minimum(*box_sizes(data, self.resize).T) >= self.min_size - _SLACK)
        return data

    def _validation[L: Labels](self, data: L) -> L | None:
        held_out = data.validation()
        return (self._keep(held_out) or None) if held_out else None

    def apply[L: Labels](self, data: L) -> L:
        """Return the boxes that pass."""
        kept = self._keep(data)
        if not len(kept):
            raise InputError(f"the selection leaves none of the {len(data):,} boxes")
        return replace(kept, read_validation=data.read_validation and partial(self._validation, data))
