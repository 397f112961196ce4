"""What the fit needs to know about a detector. Detectors are plain data: nothing here imports JAX."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from anchorjax.resize import Resize

if TYPE_CHECKING:
    import numpy as np

    from anchorjax.search.space import Space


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
    framework: str = "plain"
    config: Path | None = None
    notes: tuple[str, ...] = ()

    def with_count(self, k: int) -> Self:
        """Return this detector with `k` anchors to fit."""
        raise NotImplementedError

    def with_anchors(self, anchors: object) -> Self:
        """Return this detector with `anchors`, (k, 2) input pixels, as its present ones."""
        raise NotImplementedError

    def space(self) -> "Space":
        """Return the parameters that the solver may choose from."""
        raise NotImplementedError

    def present(self) -> "tuple[Space, np.ndarray] | None":
        """Return the parameters that it has now and the space that they belong to, if it has any."""
        raise NotImplementedError

    def spread(self) -> "np.ndarray | None":
        """Return (M, 2) sizes that get a little of the weight, to keep apart anchors that have no boxes."""
        return None

    def settings(self, space: "Space", parameters: "np.ndarray") -> dict[str, Any]:
        """Return parameters as its config takes them, by name."""
        raise NotImplementedError
