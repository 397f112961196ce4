"""The settings of an SSD, and those of the published ones. Plain data, which needs no JAX."""

from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.grid import Grid, make_grid, positive_numbers, positive_pair
from anchorjax.base.resize import parse_size

PRIOR_SCALING = (0.1, 0.1, 0.2, 0.2)
CLIPS = ("none", "corners", "sizes")
RULES = ("linear", "caffe")


def sizes_from_bounds(bounds: Any, layers: int, rule: str = "linear") -> tuple[float, ...]:
    """Return `layers + 1` sizes as shares of the input. Layer i has size i, and size i + 1 as its largest.

    Args:
        bounds: The least and the greatest size, as shares of the input.
        layers: How many feature layers there are.
        rule: `"linear"` spreads the bounds over all layers and ends with 1, as the paper and torchvision
            do. `"caffe"` starts the second layer at the lower bound, steps in whole percent, and gives the
            first layer half of that bound.

    >>> sizes_from_bounds([0.2, 0.7], 6)
    (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 1.0)
    >>> sizes_from_bounds([0.2, 0.7], 6, "caffe")
    (0.1, 0.2, 0.32, 0.44, 0.56, 0.68, 0.8)
    """
    require_choice("rule", rule, RULES)
    low, high = positive_numbers(bounds, "bounds", lengths=[2])
    fewest = 1 if rule == "linear" else 3
    if low > high:
        raise InputError(f"bounds must have the lower one first; got {bounds!r}")
    if not isinstance(layers, Integral) or layers < fewest:
        raise InputError(f"the {rule} rule needs {fewest} or more layers; got {layers!r}")
    if rule == "linear":
        sizes = [*np.linspace(low, high, layers).tolist(), 1.0 if layers > 1 else high]
        return tuple(round(size, 12) for size in sizes)
    first, last = (int(round(100 * bound, 6)) for bound in (low, high))
    if not first:
        raise InputError(f"the caffe rule counts in whole percent, so bounds start at 0.01; got {bounds!r}")
    step = (last - first) // (layers - 2)
    return (first / 200, *((first + step * layer) / 100 for layer in range(layers)))


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """All of SSD-Tensorflow's settings, x first. Hashable, so it can be static under `jit`.

    Lists are taken for tuples, and one number for a pair of equal ones. Vary a preset with `replace`.

    Attributes:
        image_size_wh: The input, in pixels.
        feature_shapes_wh: Columns and rows of each layer.
        sizes: Each layer's least and greatest size in pixels. Without the second there is no second square.
        ratios: Each layer's width ÷ height beside its squares. Reciprocals must be listed.
        steps: Each layer's pixels from cell to cell; None for the input ÷ the layer's shape.
        offset: Where the priors sit in a cell; 0.5 is its middle.
        clip: `"none"`, `"corners"` to keep priors inside the image (Caffe's `clip`), or `"sizes"` to keep
            them no larger than it (torchvision's).
        prior_scaling: What the x, y, w and h offsets are divided by.
        num_classes: Classes, with the background.
        no_annotation_label: SSD-Tensorflow's label for "not annotated", which its training never uses.
        feature_layers: The layers' names, if they have any.
        size_bounds: The shares of the input from which the sizes came, if any; see `with_bounds`.
        normalizations: Each layer's first scale for `l2_normalize`, or -1 for none; or empty.
    """

    image_size_wh: tuple[int, int]
    feature_shapes_wh: tuple[tuple[int, int], ...]
    sizes: tuple[tuple[float, ...], ...]
    ratios: tuple[tuple[float, ...], ...]
    steps: tuple[float, ...] | None = None
    offset: float = 0.5
    clip: str = "none"
    prior_scaling: tuple[float, ...] = PRIOR_SCALING
    num_classes: int = 21
    no_annotation_label: int = 21
    feature_layers: tuple[str, ...] = ()
    size_bounds: tuple[float, ...] | None = None
    normalizations: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require_choice("clip", self.clip, CLIPS)
        for name, value in self._tidied().items():
            object.__setattr__(self, name, value)
        layers = len(self.feature_shapes_wh)
        for name in ("sizes", "ratios", "steps", "feature_layers", "normalizations"):
            entries = len(getattr(self, name) or ())
            if entries != layers and (entries or name in ("sizes", "ratios")):
                raise InputError(f"{name} must have {layers} entries, one for each layer; got {entries}")
        if not layers:
            raise InputError("feature_shapes_wh must name at least one layer")

    def _tidied(self) -> dict[str, Any]:
        return {
            "image_size_wh": parse_size(self.image_size_wh, "image_size_wh"),
            "feature_shapes_wh": tuple(parse_size(wh, "a feature shape") for wh in self.feature_shapes_wh),
            "sizes": tuple(positive_numbers(pair, "a layer's sizes", lengths=(1, 2)) for pair in self.sizes),
            "ratios": tuple(positive_numbers(ratios, "a layer's ratios") for ratios in self.ratios),
            "steps": None if self.steps is None else positive_numbers(self.steps, "steps"),
            "prior_scaling": positive_numbers(self.prior_scaling, "prior_scaling", lengths=[4]),
            "feature_layers": tuple(self.feature_layers),
            "size_bounds": None
            if self.size_bounds is None
            else positive_pair(self.size_bounds, "size_bounds"),
            "normalizations": tuple(map(float, self.normalizations)),
        }

    @property
    def grids(self) -> tuple[Grid, ...]:
        """Each layer's shape, stride and offset."""
        shapes = self.feature_shapes_wh
        strides = np.divide(self.image_size_wh, shapes) if not self.steps else np.transpose([self.steps] * 2)
        return tuple(make_grid(*layer, self.offset) for layer in zip(shapes, strides, strict=True))

    @property
    def priors_per_cell(self) -> tuple[int, ...]:
        """How many priors each layer has in a cell."""
        return tuple(len(sizes) + len(ratios) for sizes, ratios in zip(self.sizes, self.ratios, strict=True))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some settings changed."""
        return replace(self, **changes)

    def with_bounds(self, bounds: Any, rule: str = "linear") -> Self:
        """Return a copy whose sizes come from `sizes_from_bounds`, as shares of the input's shorter side."""
        shares = sizes_from_bounds(bounds, len(self.sizes), rule)
        sizes = (round(share * min(self.image_size_wh), 9) for share in shares)
        return self.replace(size_bounds=bounds, sizes=tuple(pairwise(sizes)))


def _published(side: int, shapes: list[int], sizes: list[float], **rest: Any) -> Parameters:
    """Return an SSD on VGG-16: the first layer and the last two have four priors a cell, the others six."""
    four, six, layers = (2, 1 / 2), (2, 1 / 2, 3, 1 / 3), len(shapes)
    settings: dict[str, Any] = {
        "ratios": [four, *[six] * (layers - 3), four, four],
        "feature_layers": ["block4", *(f"block{7 + layer}" for layer in range(layers - 1))],
        "normalizations": [20, *[-1] * (layers - 1)],
        "image_size_wh": side,
        "feature_shapes_wh": shapes,
        "sizes": list(pairwise(sizes)),
    }
    return Parameters(**settings | rest)


_SSD300 = _published(
    300,
    [38, 19, 10, 5, 3, 1],
    [21, 45, 99, 153, 207, 261, 315],
    steps=[8, 16, 32, 64, 100, 300],
    size_bounds=[0.15, 0.9],
)
_SSD512 = _published(
    512,
    [64, 32, 16, 8, 4, 2, 1],
    [20.48, 51.2, 133.12, 215.04, 296.96, 378.88, 460.8, 542.72],
    steps=[8, 16, 32, 64, 128, 256, 512],
    size_bounds=[0.1, 0.9],
)
_TORCHVISION: dict[str, Any] = {"clip": "sizes", "num_classes": 91, "feature_layers": ()}

PRESETS = MappingProxyType(
    {
        "ssd300": _SSD300,
        "ssd512": _SSD512,
        # Caffe's models for VOC. Its prior layer truncates sizes to whole pixels.
        "caffe-ssd300": _SSD300.with_bounds([0.2, 0.9], "caffe").replace(feature_layers=()),
        "caffe-ssd512": _SSD512.replace(
            sizes=list(pairwise([35, 76, 153, 230, 307, 384, 460, 537])),
            size_bounds=[0.15, 0.9],
            feature_layers=(),
        ),
        "torchvision-ssd300": _SSD300.replace(**_TORCHVISION),
        "ssdlite320": _SSD300.replace(
            image_size_wh=320,
            feature_shapes_wh=[20, 10, 5, 3, 2, 1],
            ratios=[(2, 1 / 2, 3, 1 / 3)] * 6,
            steps=None,
            normalizations=(),
            **_TORCHVISION,
        ).with_bounds([0.2, 0.95]),
    }
)


def preset(name: str) -> Parameters:
    """Return the settings of a published SSD; `PRESETS` has the names.

    >>> preset("ssd300").priors_per_cell
    (4, 6, 6, 6, 4, 4)
    """
    require_choice("the SSD preset", name, PRESETS)
    return PRESETS[name]
