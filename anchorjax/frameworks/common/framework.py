"""What a framework tells the registry."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.text import listed
from anchorjax.detectors.base import Detector
from anchorjax.detectors.trainer import Trainer
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.source import Edit, Source


class Result(Protocol):
    """What the frameworks need of a check or a fit: the attributes of those names."""

    @property
    def anchors(self) -> np.ndarray: ...  # noqa: D102
    @property
    def parameters(self) -> dict[str, Any]: ...  # noqa: D102
    @property
    def levels(self) -> Sequence[Any]: ...  # noqa: D102
    @property
    def setting(self) -> Any: ...  # noqa: D102


class Paste(NamedTuple):
    """Where the text goes, the text, and what else the framework needs before it trains with it."""

    where: str
    text: str
    notes: tuple[str, ...] = ()


class Config(Protocol):
    """A model file that has been understood."""

    suffixes: ClassVar[tuple[str, ...]]
    pattern: ClassVar[str]  # Finds it under another suffix, in its text without comments.
    source: Source
    detector: Yolo

    def __init__(self, source: Source) -> None: ...

    def edits(self, levels: Sequence[np.ndarray]) -> list[Edit]:
        """Return the edits that give it the (n, 2) anchors of each level, finest first."""

    def notes(self, fitted: Detector, target: Path) -> tuple[str, ...]:
        """Return what the user must know to train with the rewritten file."""


class Framework(NamedTuple):
    """One framework.

    Attributes:
        name: The value of `--format` and of `Detector.framework`.
        paste: Returns a result as text.
        adapt: Returns a detector with this framework's conventions; raises `InputError` if it cannot.
        aliases: Other names that people call it, in lower case and without punctuation.
        presets: The published models that are, by default, this framework's.
        files: The kinds of model file that it has.
        trainers: The programs that train those files, the likeliest first.
        variants: Frameworks that are forms of this one. Their detectors stay theirs.
    """

    name: str
    paste: Callable[[Result], Paste]
    adapt: Callable[[Detector], Detector]
    aliases: tuple[str, ...] = ()
    presets: tuple[Detector, ...] = ()
    files: tuple[type[Config], ...] = ()
    trainers: tuple[Trainer, ...] = ()
    variants: tuple[str, ...] = ()


def require_levels(detector: Detector, framework: str, *, equal: bool = False) -> Yolo:
    """Return the detector if it is a YOLO with levels and, if `equal`, as many anchors on each."""
    if not isinstance(detector, Yolo):
        raise InputError(
            f"{framework} takes a YOLO's (width, height) anchors, which {detector.name} has none of"
        )
    if not detector.strides:
        raise InputError(
            f"{framework} puts each anchor on a level, and plain clusters have no levels. "
            "Name a preset or your config with --model (model=)"
        )
    if equal and len(set(detector.counts)) > 1:
        raise InputError(
            f"{framework} needs the same number of anchors on every level; got {listed(detector.counts)}. "
            "Only Darknet takes unequal counts"
        )
    return detector
