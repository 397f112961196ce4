"""The rules by which trainers bring an image to the network's input."""

import re
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from anchorjax.base.errors import InputError, require_choice

RULES = ("letterbox", "stretch", "short-side", "none")
LEAST_SIDE = 2.0  # Trainers discard a box that is smaller than this on both sides.
SCALES = {"small": 32, "medium": 96, "large": np.inf}  # COCO's bounds on √(w·h).
LARGEST_INPUT = 1_000_000

Size = int | tuple[int, int] | str


def parse_size(size: Size, name: str = "size") -> tuple[int, int]:
    """Return (width, height) from 640, (640, 384) or "640x384"."""
    sides: list[object]
    if isinstance(size, str):
        found = re.fullmatch(r"\s*(\d{1,9})\s*(?:[x×X*,]\s*(\d{1,9})\s*)?", size)
        sides = [int(side) for side in found.groups() if side] if found else []
    else:
        sides = list(np.ravel(size))
    whole = [int(side) for side in sides if isinstance(side, Integral) and 0 < int(side) <= LARGEST_INPUT]
    if len(sides) not in (1, 2) or len(whole) != len(sides):
        raise InputError(f"{name} must be whole pixels above 0, such as 640 or 640x384; got {size!r}")
    return whole[0], whole[-1]


def is_usable(wh: np.ndarray) -> np.ndarray:
    """Return which of (N, 2) sizes in input pixels have a side long enough for a trainer to keep."""
    # A side of exactly 2 px must not be lost to the rounding of the factor.
    return np.maximum(wh[:, 0], wh[:, 1]) >= LEAST_SIDE - 1e-9


def scale_index(w: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Return each size's place in `SCALES`. One on a bound is of the larger scale, however it was rounded."""
    area = np.multiply(w, h, dtype=float)
    return np.add(*(area >= bound**2 - 1e-7 for bound in list(SCALES.values())[:-1]), dtype=np.intp)


@dataclass(frozen=True)
class Resize:
    """How a trainer brings an image to its input.

    Attributes:
        rule: `"letterbox"` scales the image to fit inside the input, `"stretch"` scales each axis to fill
            it, `"short-side"` scales the shorter side to the input's shorter side, and `"none"` leaves it.
        size_wh: The input in pixels. 640 and "640x384" are taken too.
        max_size: Under `"short-side"`, the cap on the longer side, if there is one.
        rounding: Under `"short-side"`, what is added to a scaled side before it is cut to whole pixels, and
            the boxes with it. None leaves it exact. It is the framework's, so it is no part of equality.
    """

    rule: str
    size_wh: tuple[int, int]
    max_size: int | None = None
    rounding: float | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        require_choice("resize", self.rule, RULES)
        object.__setattr__(self, "size_wh", parse_size(self.size_wh))

    def __str__(self) -> str:
        width, height = self.size_wh
        return {
            "letterbox": f"letterboxed to {width}x{height}",
            "stretch": f"stretched to {width}x{height}",
            "short-side": f"scaled to a short side of {min(width, height)}"
            + (f" and a long side of at most {self.max_size}" if self.max_size else ""),
            "none": "not resized",
        }[self.rule]

    def overruled(self, rule: str | None, size: Size | None) -> Self:
        """Return this resize with whichever of the rule and the size is given."""
        size_wh = self.size_wh if size is None else parse_size(size)
        return replace(self, rule=self.rule if rule is None else rule, size_wh=size_wh)

    def image_scale(self, image_size_wh: Any) -> Any:
        """Return the (I, 2) factors from image pixels to input pixels, NaN where unknown. Traceable."""
        xp = image_size_wh.__array_namespace__()
        if self.rule == "none":
            return xp.ones_like(image_size_wh)
        limits: tuple[float, float] = self.size_wh
        sides = image_size_wh
        if self.rule == "short-side":
            width, height = image_size_wh.T
            limits = min(self.size_wh), self.max_size or np.inf
            sides = xp.stack([xp.minimum(width, height), xp.maximum(width, height)], axis=1)
        factors = xp.asarray([limits]) / sides
        if self.rule != "stretch":
            factors = xp.stack([xp.minimum(*factors.T)] * 2, axis=1)
        if self.rule == "short-side" and self.rounding is not None:
            return xp.maximum(xp.floor(image_size_wh * factors + self.rounding), 1) / image_size_wh
        return factors

    def margin(self, resized_wh: Any) -> Any:
        """Return the (I, 2) padding to the left of and above resized images. Traceable."""
        xp = resized_wh.__array_namespace__()
        if self.rule != "letterbox":
            return xp.zeros_like(resized_wh)
        return (xp.asarray([self.size_wh]) - resized_wh) / 2
