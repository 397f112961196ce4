"""Read and rewrite the anchors of a YOLOv5 or YOLOv7 model YAML."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from anchorjax.base.arguments import MOST_ANCHORS
from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.base.text import listed, number, pairs
from anchorjax.detectors.base import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import NO_SIZE, Edit, Source, frozen, quoted
from anchorjax.frameworks.common.strides import ASK, head_strides
from anchorjax.frameworks.common.yaml_nodes import Node, items, place, real, top_level, word
from anchorjax.frameworks.yolov5 import text as yolov5
from anchorjax.frameworks.yolov5.layers import Layer, inputs, read_layers, read_steps

_STOCK_HEADS = ("Detect", "IDetect", "IAuxDetect")
_OTHER_FILES = {
    "a data set's YAML, not a model's: give it as the labels": {"train", "val", "names", "path"},
    "a hyperparameter file, not a model: give it with --hyp": {"anchor_t", "lr0"},
}


class ModelYaml(Config):
    """A model YAML whose last layer detects with anchors."""

    suffixes: ClassVar[tuple[str, ...]] = (".yaml", ".yml")
    pattern: ClassVar[str] = ":"
    is_last_resort: ClassVar[bool] = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._root, entries = top_level(source)
        _require_model(source, entries)
        *layers, head = read_layers(source, entries)
        self._node = _anchors_node(source, head, entries)
        self._is_inline = bool(self._root.flow_style) or self._node is not entries.get("anchors")
        depth = (
            real(source, entries["depth_multiple"], "depth_multiple") if "depth_multiple" in entries else 1
        )
        self._strides = _row_strides(source, layers, head, depth, len(items(self._node)))
        count, rows = _read_anchors(source, self._node, self._strides)
        self._is_reversed = _runs_against(rows, self._strides)
        rows = rows[::-1] if self._is_reversed else rows
        is_usable = bool(rows) and np.min(rows) > 0
        self.detector = replace(
            detector_of(source, sorted(self._strides), count),
            anchors=frozen(rows[row] for row in np.argsort(self._strides)) if is_usable else (),
            notes=(f"{place(source, self._node)}: {NO_SIZE}",) if rows and not is_usable else (),
        )

    def edits(self, levels: Sequence[np.ndarray]) -> list[Edit]:
        """Return the edits that put each level's anchors in the row of its place among the head's inputs."""
        rows = [levels[self.detector.strides.index(stride)] for stride in self._strides]
        if nodes := items(self._node):
            return [edit for node, row in zip(nodes, rows, strict=True) for edit in _row_edits(node, row)]
        start, end = self._node.start_mark.index, self._node.end_mark.index
        if self._is_inline:
            return [Edit(start, end, f"[{listed(f'[{pairs(row)}]' for row in rows)}]")]
        indent, below = " " * (self._root.start_mark.column + 2), self.source.line_end(end)
        lines = "".join(self.source.newline + indent + line for line in yolov5.rows(self._strides, rows))
        return [Edit(len(self.source.text[:start].rstrip(" \t")), end, ""), Edit(below, below, lines)]

    def notes(self, fitted: Detector, target: Path) -> tuple[str, ...]:
        """Return how to train with the file."""
        order = (
            f"The rows of anchors now follow the head's inputs, on the strides {listed(self._strides)}. They "
            "ran the other way, so check any comments beside them."
        )
        notes = yolov5.training_notes(fitted, shlex.quote(str(target)))
        return (*notes, order) if self._is_reversed else notes


def detector_of(source: Source, strides: Sequence[int], count: int) -> Yolo:
    """Return a model with `count` anchors to fit on each of these rising strides, at its usual input."""
    size = 1280 if strides[-1] >= 64 else 640
    return Yolo(
        name=source.path.name,
        config=source.path,
        resize=Resize("letterbox", (size, size)),
        objective="ratio",
        threshold=0.25,
        strides=tuple(strides),
        counts=(count,) * len(strides),
        framework=yolov5.NAME,
    )


def _require_model(source: Source, entries: dict[str, Node]) -> None:
    if "backbone" in entries and "head" in entries:
        return
    for what, keys in _OTHER_FILES.items():
        if keys & entries.keys() and not {"backbone", "head"} & entries.keys():
            raise InputError(f"{source.path} is {what}, and give --model a file such as models/yolov5s.yaml")
    raise InputError(
        f"{source.path} is not a model's config that anchorjax knows. A YOLOv5's YAML has `backbone:` and "
        "`head:`, Detectron2's has `MODEL:`, and PaddleDetection's has `architecture:`. For another "
        "framework, name a preset with --model, and give your own values with --anchors or --sizes"
    )


def _anchors_node(source: Source, head: Layer, entries: dict[str, Node]) -> Node:
    """Return the anchors that the head is built with: the `anchors:` entry, or its own argument."""
    if len(head.arguments) > 1:
        argument = head.arguments[1]
        # YOLOX's head is given `anchors: 1`, for the one point in each cell.
        is_point = (
            head.module not in _STOCK_HEADS and "anchors" in entries and word(entries["anchors"]) == "1"
        )
        if word(argument) == "anchors" and not is_point:
            if "anchors" not in entries:
                raise InputError(f"{head.place}: this head takes `anchors`, but the file has no such entry")
            return entries["anchors"]
        is_count = head.module in _STOCK_HEADS and word(argument).isdigit()
        if is_count or any(map(items, items(argument))):
            return argument
    unused = " Its `anchors:` entry does nothing." if "anchors" in entries else ""
    raise InputError(
        f"{source.path}: this model has no anchor boxes, so there is nothing to fit. Its last layer, "
        f"{quoted(head.module)}, takes none: YOLOX, YOLOv6, and YOLOv8 and later are anchor-free.{unused}"
    )


def _row_strides(source: Source, layers: list[Layer], head: Layer, depth: float, rows: int) -> list[int]:
    """Return the stride of each row of anchors."""
    # The first YOLOv5 lists no inputs. It takes the layers whose width depends on the classes, last first.
    outputs = [index for index, x in enumerate(layers) if any("nc +" in word(y) for y in x.arguments[:1])]
    feeds = outputs[::-1] if outputs and head.inputs.value == [] else inputs(head, len(layers))
    if "aux" in head.module.lower():  # The second half feeds the auxiliary heads, which share the anchors.
        feeds = feeds[: (len(feeds) + 1) // 2]
    if head.module not in _STOCK_HEADS and not rows:  # Such a head may merge inputs into fewer levels.
        rows, named = len(source.given.strides), len(re.findall(r"\bP\d\b", head.comment))
        if 0 < named < len(feeds) and not rows:
            raise InputError(f"{head.place}: this head has {len(feeds)} inputs for {named} levels. {ASK}")
    order = list(range(rows or len(feeds)))
    strides = head_strides(source, read_steps(source, layers, depth), feeds, order)
    if len(set(strides)) < len(strides):
        raise InputError(f"{head.place}: the head's inputs repeat a stride: {listed(strides)}. {ASK}")
    return strides


def _read_anchors(source: Source, node: Node, strides: list[int]) -> tuple[int, list[np.ndarray]]:
    """Return the number of anchors on each level, and the rows of them if there are any."""
    where, rows = place(source, node), [items(row) for row in items(node)]
    lengths = sorted({len(row) for row in rows})
    if node.id == "scalar" and word(node).isdigit() and len(word(node)) < 9:
        count = int(word(node))
    elif not rows or not lengths[0]:
        raise InputError(
            f"{where}: anchors must be a count, such as 3, or a list [w,h, w,h, …] for each level"
        )
    elif len(rows) != len(strides):
        raise InputError(
            f"{where}: anchors has {len(rows)} rows, but the head has {len(strides)} levels, on the strides "
            f"{listed(strides)}. Give it a row for each, or write `anchors: 3` for now. If the head takes "
            "more inputs than it has levels, give the levels' strides with --strides"
        )
    elif len(lengths) > 1 or lengths[0] % 2:
        raise InputError(
            f"{where}: each row of anchors needs the same even count of numbers; got {listed(map(len, rows))}"
        )
    else:
        count = lengths[0] // 2
    if not 0 < count * len(strides) <= MOST_ANCHORS:
        raise InputError(f"{where}: a model takes 1 to {MOST_ANCHORS} anchors; got {count * len(strides):,}")
    return count, [np.reshape([real(source, side, "an anchor") for side in row], (-1, 2)) for row in rows]


def _runs_against(rows: list[np.ndarray], strides: list[int]) -> bool:
    """Return whether the rows' areas run against the strides, in which case the trainer reverses them."""
    if not rows:
        return False
    first, last = (sum(w * h for w, h in row.tolist()) for row in (rows[0], rows[-1]))
    return (last - first) * (strides[-1] - strides[0]) < 0


def _row_edits(node: Node, anchors: np.ndarray) -> list[Edit]:
    sides = items(node)
    if len(sides) == anchors.size:  # Number by number, which keeps all that lies between them.
        both = zip(sides, anchors.ravel(), strict=True)
        return [Edit(side.start_mark.index, side.end_mark.index, number(value)) for side, value in both]
    end = (node if node.flow_style else sides[-1]).end_mark.index
    return [Edit(node.start_mark.index, end, f"[{pairs(anchors)}]")]
