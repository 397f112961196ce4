"""RetinaNet, Faster R-CNN and FPNLite: scales and ratios that the levels of a feature pyramid share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import jax.numpy as jnp

from anchorjax.base.errors import InputError
from anchorjax.base.grid import Grid
from anchorjax.detectors.tiled import Tiled, convention, spread_ratios
from anchorjax.pyramid.parameters import Parameters
from anchorjax.search.parametrisation import Generator, Parameter, Parametrisation, Rows
lazy from anchorjax.pyramid import cell_shapes

_LEAST_SCALE, _MOST_SCALE = 0.25, 2.0  # Of the stock base sizes.


@dataclass(frozen=True)
class _Generator(Generator):
    style: str

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(np.multiply(self.size_counts, self.ratio_counts).tolist())

    def __call__(self, values: Any) -> Any:
        return jnp.concatenate(
            [cell_shapes(*level, self.style) for level in zip(*self.split(values), strict=True)]
        )


@dataclass(frozen=True, kw_only=True)
class Pyramid(Tiled):
    """A detector on a feature pyramid.

    Attributes:
        base_cells: A stock level's base size, in cells.
        octave: How many stock scales divide each doubling.
        style: The order and rounding of its anchors: one of `pyramid.STYLES`.
        whole_sizes: Whether its stock sizes are cut to whole pixels.
        scales_on_strides: Whether `scales` multiply the strides, and not the base sizes.
        one_scale: Whether a single scale sets them all, in even steps through an octave.
        wide_ratios: Whether `ratios` are width ÷ height, and not the inverse.
        offset: Where anchors sit in a cell: 0 is its corner, and 0.5 its middle.
        centred_if_divisible: Whether that holds only on an axis that the stride divides.
        size_divisor: Its images are padded to a multiple of this.
        rounding: How it cuts resized images to whole pixels: see `Resize`.
        proposes: Whether its anchors belong to a network that proposes regions for a second stage.
    """

    base_cells: float
    octave: int
    style: str = convention("detectron2")
    whole_sizes: bool = convention(False)
    scales_on_strides: bool = convention(False)
    one_scale: bool = convention(False)
    wide_ratios: bool = convention(False)
    offset: float = convention(0.0)
    size_divisor: int = convention(32)
    centred_if_divisible: bool = convention(False)
    rounding: float | None = convention(0.5)
    proposes: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "resize", replace(self.resize, rounding=self.rounding))

    @property
    def also_trains(self) -> None:
        """Nothing: on a pyramid, a closer match goes on gaining AP, though ever less."""

    def values(self) -> tuple[Rows, Rows]:
        """Return each level's sizes, and its ratios of height to width."""
        ratios = self.by_level(self.ratios or ((0.5, 1.0, 2.0),), "ratios")
        if self.wide_ratios:
            ratios = tuple(tuple(1 / ratio for ratio in row) for row in ratios)
        return self._sizes(), ratios

    def _sizes(self) -> Rows:
        octave, levels = [2 ** (step / self.octave) for step in range(self.octave)], len(self.strides)
        scales = sum(self.scales or (), ())
        if self.sizes is None:
            on_strides = scales and self.scales_on_strides
            bases: Any = [[stride * (1 if on_strides else self.base_cells)] for stride in self.strides]
        else:
            bases = [[size] for size in self.sizes[0]] if len(self.sizes) == 1 < levels else self.sizes
            if len(bases) != levels:
                raise InputError(
                    f"sizes must have a number or a group for each of the {levels} levels; got {len(bases)}"
                )
        if self.one_scale and len(scales) == 1:
            scales = tuple(scales[0] * step for step in octave)
        # Sizes in groups are complete; a flat list gives base sizes, which the stock scales multiply.
        complete = self.sizes is not None and len(self.sizes) == levels
        sizes = [np.outer(base, scales or ([1] if complete else octave)).ravel() for base in bases]
        truncated = self.whole_sizes and self.sizes is None and not scales
        return tuple(tuple((np.floor(row) if truncated else row).tolist()) for row in sizes)

    def parametrisation(self) -> Parametrisation:
        """Return shared scales and ratios; or one scale with its fixed steps."""
        parametrisation, (sizes, ratios) = Parametrisation(), self.values()
        bases, count = self.base_cells * np.array(self.strides), len(sizes[0])
        if any(len(row) != count for row in sizes):
            raise InputError("a fit shares its scales among the levels, so each must have equally many sizes")
        current = np.exp(np.log(np.sort(sizes) / bases[:, None]).mean(axis=0))
        # A single level must serve every size.
        least, most = (_LEAST_SCALE, _MOST_SCALE) if len(bases) > 1 else (1 / 64, 64)
        if self.one_scale:
            steps = 2 ** (np.arange(count) / count)
            scale = parametrisation.add(Parameter(current[0], least, most))
            scales = [scale._replace(factor=step) for step in steps]
        else:
            caps = most / 1.05 ** np.arange(count)[::-1]
            scales = parametrisation.add_rising(
                [Parameter(x, least, cap) for x, cap in zip(current, caps, strict=True)]
            )
        parametrisation.sizes = [
            [scale._replace(factor=scale.factor * base) for scale in scales] for base in bases
        ]
        if self.per_cell and self.per_cell % count:
            raise InputError(
                f"{self.name} has {count} scales, so k, its anchors in a cell, must be a multiple of "
                f"{count}; got {self.per_cell}. For another number of scales, give --scales"
            )
        wanted = self.per_cell // count if self.per_cell else len(ratios[0])
        # The parameters are the config's own ratios, so that they are rounded as they will be printed.
        power = -1 if self.wide_ratios else 1
        starts = sorted(x**power for x in (ratios[0] if wanted == len(ratios[0]) else spread_ratios(wanted)))
        shared = parametrisation.add_rising([Parameter(start, aspect=-power) for start in starts])
        parametrisation.ratios = [[ratio._replace(power=power) for ratio in shared]] * len(bases)
        return parametrisation

    def generator(self, size_counts: tuple[int, ...], ratio_counts: tuple[int, ...]) -> Generator:
        """Return its framework's generator."""
        return _Generator(size_counts, ratio_counts, self.style)

    def grids(self, frame_wh: tuple[int, int]) -> tuple[Grid, ...]:
        """Return the grids of the image, with any padding."""
        layout = Parameters(
            strides=self.strides,
            sizes=((1,),),
            style=self.style,
            offset=self.offset,
            size_divisor=self.size_divisor,
        )
        return layout.grids(frame_wh)

    def lattice(self, frame_wh: tuple[int, int]) -> np.ndarray:
        """Return each level's grid, less the offset on any axis that is not centred."""
        lattice = super().lattice(frame_wh)
        if self.centred_if_divisible:
            lattice[..., 1] *= np.array(frame_wh) % lattice[..., 0] == 0
        return lattice

    def named(self, sizes: Rows, ratios: Rows) -> dict[str, Any]:
        """Return every level's sizes, the scales that give the first level's, and the ratios."""
        scales = np.array(sizes[0]) / self.strides[0] / (1 if self.scales_on_strides else self.base_cells)
        own = [[1 / ratio if self.wide_ratios else ratio for ratio in row] for row in ratios]
        return {
            "sizes": sizes,
            "scales": scales[:1] if self.one_scale else scales,
            "ratios": own if len(set(ratios)) > 1 else own[0],
        }
