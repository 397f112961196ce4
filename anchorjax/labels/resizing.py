"""Bring labelled boxes to the network's input, image by image, as its trainer does."""

from typing import NamedTuple

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import LEAST_SIDE, Resize, is_usable
from anchorjax.labels.record import Labels
from anchorjax.labels.rotated import long_and_short


def require_known(data: Labels, per_image: np.ndarray, need: str, way_out: str = "") -> None:
    """Raise `InputError` if an (I, 2) array made from image sizes is NaN for an image that has a box."""
    unknown = np.isnan(per_image[:, 0]) & (np.bincount(data.image_index, minlength=len(per_image)) > 0)
    if unknown.any() and not data.has_images:
        raise InputError(
            f"no image size is given in {data.image_names[0]}, and {need}. Give --image-size WxH{way_out}"
        )
    if unknown.any():
        raise InputError(
            f"the size of {unknown.sum():,} of {len(per_image):,} images is unknown (the first is "
            f"{data.image_names[int(unknown.argmax())]}), and {need}. Put the images beside the labels, "
            f"or give --image-size WxH{way_out}"
        )


def _unrounded(data: Labels) -> np.ndarray:
    """Return normalised sizes, exact again where they are whole pixels written to six decimals.

    The same boxes then give the same anchors in every format.
    """
    image_wh = data.image_size_wh.take(data.image_index, axis=0)
    whole = np.maximum(np.rint(data.wh * image_wh), 1) / image_wh
    return np.where(abs(whole - data.wh) < 1.01e-6, whole, data.wh)


class InputBoxes(NamedTuple):
    """The boxes of a data set as the network sees them.

    Attributes:
        wh: (N, 2) sizes in input pixels.
        index: (N,) each box's row in the data set.
        too_small: How many were left out, being under 2 px on both sides.
    """

    wh: np.ndarray
    index: np.ndarray  # type: ignore[assignment]
    too_small: int


def label_scale(data: Labels, resize: Resize) -> np.ndarray:
    """Return the (I, 2) factors from the labels' own unit to input pixels; NaN where unknown."""
    if data.normalised and resize.rule == "stretch":
        return np.full(data.image_size_wh.shape, resize.size_wh, dtype=float)
    scale = resize.image_scale(data.image_size_wh)
    return scale * data.image_size_wh if data.normalised else scale


def box_sizes(data: Labels, resize: Resize) -> np.ndarray:
    """Return the (N, 2) sizes of all of a data set's boxes, in input pixels.

    Raises:
        InputError: The rule needs an image size that is unknown.
    """
    scale = label_scale(data, resize)
    way_out = f", or use --resize {'stretch' if data.normalised else 'none'}, which needs no size"
    require_known(data, scale, f"the resize rule {resize.rule} needs it", way_out)
    return (_unrounded(data) if data.normalised else data.wh) * scale.take(data.image_index, axis=0)


def at_input(data: Labels, resize: Resize, *, long_edges: bool = False) -> InputBoxes:
    """Resize every box of a data set, and leave out those that no trainer could use.

    With `long_edges`, a size is the long and the short side of the box, whichever way it is turned.

    Raises:
        InputError: The rule needs an image size that is unknown, or no box is left.
    """
    wh = box_sizes(data, resize)
    if long_edges:
        wh = np.sort(wh)[:, ::-1]
        if data.quads is not None:
            sides = long_and_short(data.quads * label_scale(data, resize)[data.image_index, None])
            wh = np.where(sides[:, 1:] > 0, sides, wh)
    index = np.flatnonzero(is_usable(wh))
    if not len(index):
        raise InputError(
            f"no box is left: all {len(wh):,} are under {LEAST_SIDE:g} px on both sides when {resize}. "
            "Use a larger --size, or check the labels' unit"
        )
    return InputBoxes(wh.take(index, axis=0), index, len(wh) - len(index))
