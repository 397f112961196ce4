"""Detectors that tile sizes and ratios over each level's grid, and match by IoU in place."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from anchorjax.base.arguments import MOST_ANCHORS, as_count, as_whole
from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.grid import Grid
from anchorjax.base.resize import LARGEST_INPUT
from anchorjax.detectors.base import Detector, broken_bound
from anchorjax.detectors.numbers import parse_rows, parse_strides
from anchorjax.search.parametrisation import Generator, Parametrisation, Rows
lazy from anchorjax.search.placed import Placed
lazy from anchorjax.search.space import Space

# A level on stride s serves sizes from s to 16s. The finest has no floor, and the coarsest no cap.
_LEAST_STRIDES, _MOST_STRIDES = 1, 16


@dataclass(frozen=True, kw_only=True)
class Tiled(Detector):
    """A detector whose config gives sizes and ratios.

    Attributes:
        family: The published model that it is a form of, by which frameworks know it.
        sizes: The user's current sizes in pixels; None for the stock ones.
        scales: Their scales, as their framework's config has them.
        ratios: Their ratios, likewise.
        per_cell: How many anchors to fit in each cell, if not as many as it has.
        hold: What a fit must leave as it is, if anything: "ratios" or "scales".
    """

    recall_weight: float = 0.5
    family: str
    sizes: Rows | None = None
    scales: Rows | None = None
    ratios: Rows | None = None
    per_cell: int | None = None
    hold: str | None = None

    def values(self) -> tuple[Rows, Rows]:
        """Return each level's current sizes and ratios, as its generator takes them."""
        raise NotImplementedError

    def parametrisation(self) -> Parametrisation:
        """Return what its framework lets a fit choose, starting from the current values."""
        raise NotImplementedError

    def generator(self, size_counts: tuple[int, ...], ratio_counts: tuple[int, ...]) -> Generator:
        """Return its generator, for so many sizes and ratios on each level."""
        raise NotImplementedError

    def grids(self, frame_wh: tuple[int, int]) -> tuple[Grid, ...]:
        """Return each level's grid, for a resized image of this size."""
        raise NotImplementedError

    def named(self, sizes: Rows, ratios: Rows) -> dict[str, Any]:
        """Return the generator's values as its config takes them, with `sizes` and `ratios` among them."""
        raise NotImplementedError

    def with_settings(
        self,
        *,
        sizes: Any = None,
        scales: Any = None,
        ratios: Any = None,
        strides: Any = None,
        max_size: int | None = None,
        hold: str | None = None,
    ) -> Self:
        """Return this detector with the user's own settings, each as lists or as text, in place of the stock.

        Args:
            sizes: In pixels: one for each level, or a group for each. An SSD also takes one more than its
                layers, as a chain in which each layer's greatest size is the next one's least.
            scales: An SSD's sizes as shares of the input, or the factors on a pyramid's sizes.
            ratios: One group for all levels, or a group for each, in the framework's own convention.
            strides: One for each level, finest first.
            max_size: The cap on the long side of a resized image.
            hold: "ratios" to fit only the sizes, or "scales" to fit only the ratios.
        """
        given = {"sizes": sizes, "scales": scales, "ratios": ratios}
        changes: dict[str, Any] = {name: parse_rows(x, name) for name, x in given.items() if x is not None}
        if self.config and changes.keys() & {"sizes", "scales"}:  # They replace both of the file's.
            changes = {"sizes": None, "scales": None} | changes
        if hold is not None:
            require_choice("hold", hold, ("ratios", "scales", "sizes"))
            changes["hold"] = "ratios" if hold == "ratios" else "scales"
        if strides is not None:
            changes["strides"] = parse_strides(strides)
        if max_size is not None:
            changes["resize"] = replace(
                self.resize, max_size=as_whole(max_size, "max_size", 1, LARGEST_INPUT)
            )
        return replace(self, **changes)

    def with_strides(self, strides: object) -> Self:
        """Return this detector on these strides, finest first."""
        return self.with_settings(strides=strides)

    def with_count(self, k: int) -> Self:
        """Return this detector with `k` anchors to fit in each cell."""
        return replace(self, per_cell=as_count(k))

    def with_anchors(self, anchors: object) -> Self:
        """Refuse: its config has no place for (width, height) pairs."""
        raise InputError(
            f"{self.name} takes sizes and ratios, not anchors: give --sizes, --scales and --ratios"
        )

    def with_parameters(self, parameters: np.ndarray) -> Self:
        """Return this detector with fitted parameters as its current settings."""
        fitted = self.settings(self.space(), parameters)
        return replace(self, scales=None, per_cell=None).with_settings(
            sizes=fitted["sizes"], ratios=fitted["ratios"]
        )

    def space(self) -> Placed:
        """Return what its framework can express."""
        return self._space_of(self._free())

    def current(self) -> tuple[Placed, np.ndarray]:
        """Return its current sizes and ratios."""
        space = self._space_of(Parametrisation.direct(*self.values()))
        return space, space.usual

    def start(self) -> np.ndarray:
        """Return the parameters that come nearest to its current settings."""
        return np.array([parameter.start for parameter in self._free().parameters])

    def settings(self, space: Space, parameters: np.ndarray) -> dict[str, Any]:
        """Return the sizes, ratios and scales, in its framework's convention."""
        placed: Any = space
        sizes, ratios = (
            tuple(map(tuple, rows)) for rows in placed.generator.split(placed.values(parameters).tolist())
        )
        return self.settings_of(sizes, ratios)

    def settings_of(self, sizes: Rows, ratios: Rows) -> dict[str, Any]:
        """Return each level's sizes and ratios, as `values` gives them, in its framework's convention."""
        return _tidy(self.named(sizes, ratios)) | {"strides": list(self.strides)}

    def lattice(self, frame_wh: tuple[int, int]) -> np.ndarray:
        """Return (levels, 2, 3): on each axis of each level, its stride, offset in cells and cells."""
        return np.array(
            [[grid.stride_xy, [grid.offset] * 2, grid.shape_wh] for grid in self.grids(frame_wh)]
        ).mT

    def size_ranges(self) -> np.ndarray:
        """Return the least and the greatest size of each level. No floor is above half the input."""
        strides = np.array(self.strides, float)
        least, most = (
            _LEAST_STRIDES * np.minimum(strides, min(self.resize.size_wh) / 2),
            _MOST_STRIDES * strides,
        )
        least[0], most[-1] = 0, math.inf
        return np.stack([least, most], axis=1)

    def fault(self) -> str | None:
        """Name a level whose least size it cannot serve."""
        for stride, (least, most), sizes in zip(
            self.strides, self.size_ranges(), self.values()[0], strict=True
        ):
            # On a very small input, published sizes are a third of it where a fit would keep half.
            if bound := broken_bound(min(sizes), min(least, min(self.resize.size_wh) / 4), most):
                return f"the size {min(sizes):g} is on stride {stride}, where sizes should be {bound}."
        return None

    def by_level(self, rows: Rows, name: str) -> Rows:
        """Return a group for each level, from those or from one that they share."""
        if len(rows) not in (1, len(self.strides)):
            raise InputError(
                f"{name} must be one group of numbers, or one for each of the {len(self.strides)} levels; "
                f"got {len(rows)} groups. With other strides, give {name} too"
            )
        return rows * (len(self.strides) // len(rows))

    def _free(self) -> Parametrisation:
        """Return what a fit may choose, without what the user holds."""
        parametrisation, (sizes, ratios) = self.parametrisation(), self.values()
        if self.hold == "scales":
            parametrisation = parametrisation.holding(sizes=sizes)
        elif self.hold == "ratios":
            if list(map(len, parametrisation.ratios)) != list(map(len, ratios)):
                raise InputError(
                    "k changes the number of ratios, so they cannot be held. Give one of the two"
                )
            parametrisation = parametrisation.holding(ratios=ratios)
        if not parametrisation.parameters:
            raise InputError(f"with its {self.hold} held, {self.name} has nothing left to fit")
        return parametrisation

    def _space_of(self, parametrisation: Parametrisation) -> Placed:
        generator = self.generator(
            tuple(map(len, parametrisation.sizes)), tuple(map(len, parametrisation.ratios))
        )
        if sum(generator.counts) > MOST_ANCHORS:
            raise InputError(f"the limit is {MOST_ANCHORS} anchor shapes; got {sum(generator.counts)}")
        return Placed.of(parametrisation, generator)


def convention(default: Any) -> Any:
    """Return a field that each framework sets in its own way."""
    return field(default=default, metadata={"convention": True})


def spread_ratios(count: int) -> tuple[float, ...]:
    """Return ratios from 1/3 to 3, to start from where the current ones are too few or too many."""
    return tuple(np.geomspace(1 / 3, 3, count).tolist())


def _tidy(value: Any) -> Any:
    """Return nested numbers as lists, without the noise that products leave in their last digits."""
    if isinstance(value, dict):
        return {name: _tidy(each) for name, each in value.items()}
    return [_tidy(each) for each in value] if np.iterable(value) else float(f"{value:.7g}")
