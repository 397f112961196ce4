"""What the fit needs to know about a detector. Detectors are plain data: nothing here imports JAX."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize, Size
from anchorjax.detectors.trainer import Trainer
lazy from anchorjax.search.space import Space

_SLACK = 1.03  # A size on the edge of its level's range stays within it when it is rounded to whole pixels.


def broken_bound(size: float, least: float, most: float) -> str | None:
    """Return, in words, the bound of a level's range that a size is beyond, if there is one."""
    if least / _SLACK <= size <= most * _SLACK:
        return None
    return f"at least {least:g}" if size < least else f"at most {most:g}"


@dataclass(frozen=True, kw_only=True)
class Detector:
    """A detector, as far as its anchors go. A new kind subclasses this, and the solver needs no change.

    Attributes:
        name: What reports call it.
        resize: How its trainer brings an image to the input.
        objective: How its trainer matches a box with an anchor: `"iou"` or `"ratio"`.
        strides: The stride of each level, finest first; none for plain clusters.
        threshold: The match that its trainer needs, if not the usual 0.5 of IoU or 0.25 of ratio.
        recall_weight: The default weight of the share of boxes that pass the match's threshold.
        scale_jitter: The default reach of its trainer's scale augmentation.
        from_scratch: Whether a fit seeks the closest match, and not what suits a pretrained network.
        trainer: The program that will train it.
        other_trainers: The programs that might train it instead, while that is a guess.
        framework: Whose config format its anchors are printed in.
        config: The file that it was read from, if any.
        notes: What its user should hear about that file.
    """

    name: str
    resize: Resize
    objective: str = "iou"
    strides: tuple[int, ...] = ()
    threshold: float | None = None
    recall_weight: float = 0.1
    scale_jitter: float = 0.0
    from_scratch: bool = False
    trainer: Trainer = Trainer()  # noqa: RUF009 (it is frozen)
    other_trainers: tuple[Trainer, ...] = ()
    framework: str = "plain"
    config: Path | None = None
    notes: tuple[str, ...] = ()

    @property
    def seeks_closest(self) -> bool:
        """Whether a fit maximises the best match, as plain clusters do."""
        return self.from_scratch or not self.strides

    @property
    def also_trains(self) -> float | None:
        """Under the IoU match, the IoU above which a box trains an anchor beside its best."""
        return 1.0

    def with_trainer(self, trainer: Trainer) -> Self:
        """Return this detector as that program trains it."""
        raise InputError(f"{trainer.name} trains YOLOs, and not {self.name}. --format names the framework")

    def with_strides(self, strides: object) -> Self:
        """Return this detector on these strides, finest first."""
        raise NotImplementedError

    def with_input(self, rule: str | None, size: Size | None) -> Self:
        """Return this detector with whichever of the resize rule and the size is given, whoever trains it."""

        def told(trainer: Trainer) -> Trainer:
            trainer = trainer if size is None else replace(trainer, size=None)
            return trainer if rule is None else replace(trainer, resize=rule, square=None)

        trainer, asked = told(self.trainer), self.resize.overruled(rule, size)
        resize = trainer.accepted(asked, max(self.strides, default=1))
        note = "{} cannot train at {}x{}, so the input is {}x{}.".format(
            trainer.name, *asked.size_wh, *resize.size_wh
        )
        notes = (*self.notes, *([] if resize == asked else [note]))
        others = tuple(map(told, self.other_trainers))
        return replace(self, resize=resize, trainer=trainer, other_trainers=others, notes=notes)

    def require_pixels(self, wh: np.ndarray, name: str) -> None:
        """Refuse (N, 2) sizes that are shares of the image, unless this is for plain clusters."""
        sample = wh[:: len(wh) // 1000 + 1]
        if self.strides and (sample.max(axis=1) <= 1).mean() >= 0.95:
            raise InputError(
                f"{name} look normalised (their sides are at most 1), but {self.name} needs input pixels. "
                "Multiply them by the size of the resized image, or ask for plain clusters with --model none"
            )

    def with_count(self, k: int) -> Self:
        """Return this detector with `k` anchors to fit."""
        raise NotImplementedError

    def with_anchors(self, anchors: object) -> Self:
        """Return this detector with `anchors`, (k, 2) input pixels, as its current ones."""
        raise NotImplementedError

    def with_parameters(self, parameters: np.ndarray) -> Self:
        """Return this detector with parameters from its `space` as its current ones."""
        raise NotImplementedError

    def space(self) -> Space:
        """Return the parameters that the solver may choose from."""
        raise NotImplementedError

    def current(self) -> tuple[Space, np.ndarray] | None:
        """Return the parameters that it has now and the space that they belong to, if it has any."""
        raise NotImplementedError

    def start(self) -> np.ndarray | None:
        """Return its current parameters as a point of `space`, or the nearest to them, if there is one."""
        raise NotImplementedError

    def lattice(self, frame_wh: tuple[int, int]) -> np.ndarray | None:
        """Return each level's grid on a resized image, if its match depends on where a box is."""
        return None

    def with_every_anchor_trained(self) -> Self:
        """Return this detector with a head for each of its current anchors."""
        return self

    def fault(self) -> str | None:
        """Return a sentence on what its config gets wrong, however well the anchors match; or None."""
        return None

    def spread(self) -> np.ndarray | None:
        """Return (M, 2) sizes that get a little weight in the closest match, to keep idle anchors apart."""
        return None

    def broad_sizes(self, largest: float) -> np.ndarray:
        """Return sizes from one cell of the finest level to `largest`, in shapes from 1:4 to 4:1."""
        sizes, stretches = np.geomspace(self.strides[0], largest, 32)[:, None], np.geomspace(0.5, 2, 12)
        return np.stack([(sizes * stretches).ravel(), (sizes / stretches).ravel()], axis=1)

    def settings(self, space: Space, parameters: np.ndarray) -> dict[str, Any]:
        """Return parameters as its config takes them, by name."""
        raise NotImplementedError
