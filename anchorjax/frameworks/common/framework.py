"""What a framework tells the registry."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.text import listed
from anchorjax.detectors.base import Detector
from anchorjax.detectors.trainer import Trainer
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.source import Edit, Given, Source
lazy from anchorjax.frameworks.common.tree import Node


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


class Config:
    """A model file that has been understood. Each kind of file subclasses this.

    Attributes:
        suffixes: Its usual extensions.
        pattern: Tells it from other kinds, in its text without comments.
        is_last_resort: Whether that pattern is tried only after those of the other kinds.
        source: Its text.
        detector: The model that it describes.
        bases: The places where it names the files that it inherits from.
    """

    suffixes: ClassVar[tuple[str, ...]] = ()
    pattern: ClassVar[str] = r"(?!)"
    is_last_resort: ClassVar[bool] = False
    detector: Detector
    bases: Sequence[Node] = ()

    def __init__(self, source: Source) -> None:
        self.source = source

    @classmethod
    def takes(cls, path: Path) -> bool:
        """Return whether a file is of this kind by its bytes. Only a kind that is not text says so."""
        return False

    @classmethod
    def read(cls, path: Path, given: Given) -> Self:
        """Read a file that this kind `takes`."""
        raise NotImplementedError

    def require_text(self) -> None:
        """Raise `InputError` if it is not text, and so is never written."""

    def edits(self, values: Any) -> list[Edit]:
        """Return the edits that give it a YOLO's (n, 2) anchors on each level, or else these `parameters`."""
        raise NotImplementedError

    def notes(self, fitted: Detector, target: Path) -> tuple[str, ...]:
        """Return what the user must know to train with the rewritten file."""
        if fitted.resize == self.detector.resize:
            return (retrain_note(fitted),)
        return (retrain_note(fitted), f"The file has images {self.detector.resize}: change that to match.")


def retrain_note(detector: Detector) -> str:
    """Return that the anchors need training, and with which input."""
    return f"New anchors need training, with images {detector.resize}; old weights need the old settings."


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
        nearest: For models that have no preset, the flags that come nearest.
    """

    name: str
    paste: Callable[[Result], Paste]
    adapt: Callable[[Detector], Detector]
    aliases: tuple[str, ...] = ()
    presets: tuple[Detector, ...] = ()
    files: tuple[type[Config], ...] = ()
    trainers: tuple[Trainer, ...] = ()
    variants: tuple[str, ...] = ()
    nearest: tuple[tuple[str, str], ...] = ()


def require_levels(detector: Detector, framework: str, *, equal: bool = False) -> Yolo:
    """Return the detector if it is a YOLO with levels and, if `equal`, as many anchors on each."""
    if not isinstance(detector, Yolo):
        raise InputError(
            f"{framework} takes a YOLO's (width, height) anchors, which {detector.name} has none of"
        )
    if not detector.strides:
        raise InputError(
            f"{framework} puts each anchor on a level, and plain clusters have no levels. "
            "Name a preset or your config with --model"
        )
    if equal and len(set(detector.counts)) > 1:
        raise InputError(
            f"{framework} needs the same number of anchors on every level; got {listed(detector.counts)}. "
            "Only Darknet takes unequal counts"
        )
    return detector
