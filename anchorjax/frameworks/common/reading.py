"""Turn the values that a model's file holds into a detector, and name the line of any that cannot be used."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from anchorjax.base.arguments import MOST_ANCHORS, as_count, as_real, as_sizes
from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize, parse_size
from anchorjax.detectors.numbers import parse_strides
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.ssd import Ssd
from anchorjax.detectors.tiled import Tiled
from anchorjax.detectors.trainer import Trainer
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.source import Source, frozen
from anchorjax.frameworks.common.tree import Node
from anchorjax.ssd.parameters import PRESETS


@contextmanager
def about(node: Node) -> Iterator[None]:
    """Put a node's file and line before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{node.place}: {str(error)[:300]}") from None


def anchor_free(source: Source, why: str) -> InputError:
    """Return the error for a model that has nothing to fit."""
    return InputError(
        f"{source.path}: this model has no anchor boxes, so there is nothing to fit: {why}. It is "
        "anchor-free, or this file is only a part of its config"
    )


def fixed_shape(node: Node, width: float, height: float, rule: str = "stretch") -> Resize:
    """Return a resize to a fixed input."""
    with about(node):
        return Resize(rule, parse_size((round(width), round(height))))


def kept_shape(node: Node, short: float, long: float) -> Resize:
    """Return the resize that keeps an image's shape, within a short side and a long side."""
    if long <= short:
        return fixed_shape(node, long, long, "letterbox")
    return replace(fixed_shape(node, short, short, "short-side"), max_size=round(long))


def resize_to(node: Node, width_and_height: Sequence[float], keeps_shape: bool) -> Resize:
    """Return a resize to one side or two. If it keeps the shape, they bound the short and the long side."""
    width, height = width_and_height[0], width_and_height[-1]
    return kept_shape(node, *sorted((width, height))) if keeps_shape else fixed_shape(node, width, height)


def usual_resize(training: Sequence[Resize], testing: Sequence[Resize]) -> Resize | None:
    """Return the resize of training, if there is one. Of several, it is the nearest to that of testing."""
    if not training:
        return testing[0] if testing else None
    least, *_, most = sorted([*training, *training], key=_short_side)
    wanted = testing[0] if testing else most
    if _short_side(least) < _short_side(wanted) < _short_side(most):
        return most.overruled(None, wanted.size_wh)
    return least if _short_side(wanted) <= _short_side(least) else most


def _short_side(resize: Resize) -> int:
    return min(resize.size_wh)


def pyramid(node: Node, *, source: Source, strides: Sequence[float], **settings: Any) -> Pyramid:
    """Return the pyramid of the generator at `node`. A single group of `sizes` serves every level."""
    if (sizes := settings.get("sizes")) and len(sizes) == 1:
        settings["sizes"] = sizes * len(strides)
    usual = Resize("short-side", (800, 800), max_size=1333)
    model = _tiled(Pyramid, node, source, strides, usual, {"base_cells": 4, "octave": 1} | settings)
    count = len(model.values()[0][0])
    # The stock base is 8 cells for proposals and for a lone scale, and else 4.
    cells = settings.get("base_cells", 8 if model.proposes or count == 1 else 4)
    return replace(model, base_cells=cells, octave=count)


def ssd[S: Ssd](
    kind: type[S], node: Node, *, source: Source, strides: Sequence[float], has_steps: bool, **settings: Any
) -> S:
    """Return the SSD of the generator at `node`. Without steps, each grid divides the input evenly."""
    stock = PRESETS["ssd300" if has_steps else "ssdlite320"].replace(offset=settings.pop("offset", 0.5))
    return _tiled(kind, node, source, strides, Resize("stretch", (300, 300)), settings | {"stock": stock})


def _tiled[T: Tiled](
    kind: type[T], node: Node, source: Source, strides: Sequence[float], usual: Resize, given: dict[str, Any]
) -> T:
    with about(node):
        as_real(given["threshold"], "the match's threshold", 0.01, 1)
        model = kind(family="", strides=parse_strides(strides), **_named(source, usual, given))
        sizes, ratios = model.values()
        if max(map(len, sizes + ratios)) > MOST_ANCHORS:
            raise InputError(f"the limit is {MOST_ANCHORS} anchor shapes")
    return model


def yolo(
    node: Node, *, source: Source, strides: Sequence[float], levels: Any, trainer: Trainer, **settings: Any
) -> Yolo:
    """Return the YOLO whose anchors are at `node`. They are in `levels`, in the order of the strides."""
    with about(node):
        if not isinstance(levels, list) or len(levels) != len(strides):
            raise InputError(f"there must be a list of anchors for each of the {len(strides)} strides")
        anchors = frozen(as_sizes(levels[level], "a level's anchors") for level in np.argsort(strides))
        as_count(sum(map(len, anchors)))
        named = _named(source, Resize(trainer.resize, (640, 640)), settings)
        model = Yolo(
            strides=parse_strides(sorted(strides)),
            counts=tuple(map(len, anchors)),
            anchors=anchors,
            objective=trainer.objective,
            **named,
        )
    return model.with_trainer(replace(trainer, resize=model.resize.rule))


def _named(source: Source, usual: Resize, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with the file's name, and with the usual resize if the file has none."""
    if settings["resize"] is None:
        note = (
            f"{source.path} does not say how images are resized: they were {usual}. See --size and --resize."
        )
        is_told = "size" in source.given.flags
        settings = settings | {"resize": usual, "notes": (*settings.get("notes", ()), *[note][is_told:])}
    return settings | {"name": source.path.name, "config": source.path}
