"""Read and rewrite the heads of a Darknet cfg."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from anchorjax.base.arguments import MOST_ANCHORS
from anchorjax.base.errors import InputError
from anchorjax.base.resize import LARGEST_INPUT, Resize
from anchorjax.base.text import listed, pairs
from anchorjax.detectors.base import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import NO_SIZE, Edit, Source, frozen, quoted
from anchorjax.frameworks.common.stock import masks_for
from anchorjax.frameworks.common.strides import head_strides
from anchorjax.frameworks.darknet import text as darknet
from anchorjax.frameworks.darknet.layers import CONVOLUTIONS, HEADS, inputs, read_steps
from anchorjax.frameworks.darknet.sections import Section, read_sections

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MOST_INPUTS = 2  # No anchor is so many times as long as the input. Published ones reach 1.3.
_UNSET = 0.5  # Where Darknet leaves a side that the list does not reach.


@dataclass(frozen=True)
class Head:
    """A [yolo], [Gaussian_yolo] or [region] section.

    Attributes:
        section: Its entries.
        before: The convolution that feeds it, if the layer before it is one.
        stride: The stride of its grid.
        mask: Its places in the list of anchors.
        channels: How many filters each of its anchors takes.
        anchors: (num, 2) its copy of the list in input pixels, as Darknet reads it; zeros if it has none.
        fault: What is wrong with that copy, if anything.
    """

    section: Section
    before: Section | None
    stride: int
    mask: tuple[int, ...]
    channels: int
    anchors: np.ndarray
    fault: str


class DarknetCfg(Config):
    """A cfg, with its `heads` from the finest to the coarsest."""

    suffixes: ClassVar[tuple[str, ...]] = (".cfg",)
    pattern: ClassVar[str] = r"(?i)\[ *net(work)? *\]"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        sections = read_sections(source)
        if not sections or sections[0].kind not in ("net", "network"):
            raise InputError(f"{source.path} is not a Darknet cfg: its first section must be [net]")
        net, *layers = sections
        self.heads = _read_heads(source, layers)
        width, height = (net.whole(side, most=LARGEST_INPUT) for side in ("width", "height"))
        rule = "letterbox" if net.whole("letter_box", 0, least=0) else "stretch"
        (levels, idle), faults = self._current(), [*self._unit_fault(max(width, height)), *self._faults()]
        self.detector = Yolo(
            name=source.path.name,
            config=source.path,
            resize=Resize(rule, (width, height)),
            strides=tuple(head.stride for head in self.heads),
            counts=tuple(len(head.mask) for head in self.heads),
            anchors=frozen(levels),
            idle=idle,
            letter_box=rule == "letterbox",
            iou_thresh=self._iou_thresh(),
            head_order=tuple(np.argsort([head.section.start for head in self.heads]).tolist()),
            channels=tuple(head.channels for head in self.heads),
            framework=darknet.REGION if self._is_region() else darknet.NAME,
            notes=(*faults, *self._idle_note()),
            defect=faults[0] if faults else None,
        )

    def edits(self, levels: Sequence[np.ndarray]) -> list[Edit]:
        """Return the edits to every head's anchors, and to each mask, num and filters that must change."""
        masks, counts = [head.mask for head in self.heads], [len(level) for level in levels]
        places = [place for mask in masks for place in sorted(mask)]
        if list(map(len, masks)) != counts or sorted(places) != list(range(sum(counts))):
            masks, places = masks_for(counts), list(range(sum(counts)))
        anchors = np.concatenate(levels)[np.argsort(places)]
        text = darknet.cells(anchors, self.heads[0].stride) if self._is_region() else pairs(anchors)
        edits = []
        for head, mask in zip(self.heads, masks, strict=True):
            edits += head.section.setting("anchors", text) + _filters(head, len(mask))
            if len(head.anchors) != len(anchors):
                edits += head.section.setting("num", len(anchors))
            has_all = len(mask) == len(anchors) and "mask" not in head.section.entries
            is_stale = mask != head.mask or "mask" not in head.section.entries
            if is_stale and not (has_all or self._is_region()):
                edits += head.section.setting("mask", listed(mask, ","))
        return edits

    def notes(self, fitted: Detector, target: Path) -> tuple[str, ...]:
        """Return that the anchors need training, and for which input if that is not the cfg's."""
        if not fitted.trainer.reads_config and fitted.resize.size_wh == self.detector.resize.size_wh:
            return (darknet.input_note(fitted), darknet.RETRAIN)
        if fitted.resize == self.detector.resize:
            return (darknet.RETRAIN,)
        return (f"{darknet.input_note(fitted)} The cfg says otherwise: change it to match.", darknet.RETRAIN)

    def _is_region(self) -> bool:
        return self.heads[0].section.kind == "region"

    def _iou_thresh(self) -> float:
        """Return the IoU above which a box trains an anchor beside its best."""
        numbers = (_NUMBER.match(head.section.text("iou_thresh") or "") for head in self.heads)
        return min((float(number[0]) for number in numbers if number), default=1)

    def _share_one_list(self) -> bool:
        return all(np.array_equal(head.anchors, self.heads[0].anchors) for head in self.heads)

    def _unmasked(self) -> list[int]:
        masked = {place for head in self.heads for place in head.mask}
        return [place for place in range(len(self.heads[0].anchors)) if place not in masked]

    def _current(self) -> tuple[list[np.ndarray], tuple[int, ...]]:
        """Return each level's anchors, and which of them no head trains."""
        if not all(((head.anchors > 0) & np.isfinite(head.anchors)).all() for head in self.heads):
            return [], ()
        if not self._share_one_list():
            return [head.anchors[sorted(head.mask)] for head in self.heads], ()
        anchors, unmasked = self.heads[0].anchors, self._unmasked()
        masked = {place: level for level, head in enumerate(self.heads) for place in head.mask}
        held = np.array(sorted(masked))
        levels: list[list[int]] = [[] for _ in self.heads]
        for place in range(len(anchors)):
            levels[masked[int(held[np.abs(held - place).argmin()])]].append(place)
        # A head that shares all its anchors with coarser ones repeats them, so that no level is empty.
        levels = [places or sorted(head.mask) for places, head in zip(levels, self.heads, strict=True)]
        idle = np.flatnonzero(np.isin(np.concatenate(levels), unmasked))
        return [anchors[places] for places in levels], tuple(idle.tolist())

    def _idle_note(self) -> Iterator[str]:
        if self._share_one_list() and (unmasked := self._unmasked()):
            yield (
                f"{self.source.path}: no mask holds anchor {listed(unmasked)} (counting from 0), so Darknet "
                "never trains the boxes that match it best."
            )

    def _unit_fault(self, input_side: int) -> Iterator[str]:
        head = self.heads[0]
        if self._is_region() and (longest := head.anchors.max()) > _MOST_INPUTS * input_side:
            yield (
                f"{head.section.place('anchors')}: a [region] counts its anchors in cells of "
                f"{head.stride} px, and these look like pixels. Darknet reads {longest / head.stride:g} as "
                f"{longest:,.0f} px, on an input of {input_side} px."
            )

    def _faults(self) -> Iterator[str]:
        yield from [head.fault for head in self.heads if head.fault][:1]
        if not self._share_one_list():
            lines = sorted(self.source.line(head.section.start) for head in self.heads)
            yield (
                f"{self.source.path}: the heads on lines {listed(lines)} hold different lists of anchors, so "
                "a box may train on several heads or on none. Each head's own anchors were scored."
            )
        for head in self.heads:
            if head.before and head.before.whole("filters", 1) != (needed := len(head.mask) * head.channels):
                yield (
                    f"{head.before.place('filters')}: Darknet will not start unless filters={needed}, for "
                    f"the next head's {len(head.mask)} anchors and its classes."
                )


def _read_heads(source: Source, layers: list[Section]) -> list[Head]:
    found = [index for index, layer in enumerate(layers) if layer.kind in HEADS]
    if not found:
        kinds = {layer.kind for layer in layers}
        what = "is a YOLOv1" if "detection" in kinds else "has no [yolo] or [region] section"
        raise InputError(f"{source.path} {what}, so this model has no anchor boxes")
    if len(found) > 1 and any(layers[index].kind == "region" for index in found):
        raise InputError(
            f"{source.path} has other heads beside a [region], whose anchors are in another unit"
        )
    feeds = []
    for place, index in enumerate(found):
        # Heads that mix the levels (ASFF) all list the layers that feed them, in the heads' order.
        mixed = inputs(layers[index], "from", index) if "from" in layers[index].entries else []
        feeds.append(mixed[place] if len(mixed) == len(found) else index)
    order = [min(layers[x].wholes("mask")) if "mask" in layers[x].entries else 0 for x in found]
    strides, heads = head_strides(source, read_steps(layers[: found[-1] + 1]), feeds, order), []
    for index, feed, stride in zip(found, feeds, strides, strict=True):
        is_fed = index == feed > 0 and layers[index - 1].kind in CONVOLUTIONS
        heads.append(_read_head(layers[index], layers[index - 1] if is_fed else None, stride))
        if sum(len(head.mask) for head in heads) > MOST_ANCHORS:
            raise InputError(f"{source.path} is past the limit of {MOST_ANCHORS} anchors on all its heads")
    return sorted(heads, key=lambda head: (head.stride, min(head.mask)))


def _read_head(section: Section, before: Section | None, stride: int) -> Head:
    is_region, num = section.kind == "region", section.whole("num", 1, most=MOST_ANCHORS)
    mask = tuple(range(num)) if is_region or section.text("mask") is None else section.wholes("mask")
    if outside := [place for place in mask if not 0 <= place < num]:
        raise InputError(
            f"{section.place('mask')}: the mask holds {outside[0]}, but with num={num} the anchors are "
            f"numbered 0 to {num - 1}. num counts the anchors of all the heads"
        )
    coordinates = section.whole("coords", 4) if is_region else 8 if section.kind == "gaussian_yolo" else 4
    channels = coordinates + 1 + section.whole("classes", 20, least=0)
    sides, fault = _read_sides(section, 2 * num)
    if is_region:
        sides = [round(side * stride, 9) for side in sides]
    return Head(section, before, stride, mask, channels, np.reshape(sides, (-1, 2)), fault)


def _read_sides(section: Section, count: int) -> tuple[list[float], str]:
    """Return `count` numbers as Darknet reads them, and how that differs from what their author meant."""
    place, text = section.place("anchors"), section.text("anchors")
    if not text:
        return [0.0] * count, f"{place}: this head has no anchors yet."
    if not all(map(_NUMBER.fullmatch, words := text.replace(",", " ").split())):
        wrong = next(word for word in words if not _NUMBER.fullmatch(word))
        raise InputError(f"{place}: anchors must be numbers with commas between them; got {quoted(wrong)}")
    # Darknet deletes all spaces, and takes the number that each field starts with.
    fields = "".join(text.split()).rstrip(",").split(",")
    sides = [float(found[0]) if (found := _NUMBER.match(field)) else 0.0 for field in fields]
    read, fault = (sides + [_UNSET] * count)[:count], ""
    if not all(0 < side < np.inf for side in read):
        fault = f"{place}: {NO_SIZE}"
    elif len(fields) < len(words):
        fault = (
            f"{place}: Darknet deletes spaces, so it reads these {len(words)} numbers as {len(fields)}; only "
            "commas part them. They were scored as Darknet reads them."
        )
    elif len(sides) != count:
        outcome = "ignores the rest" if len(sides) > count else f"leaves the rest at {_UNSET}"
        fault = f"{place}: num={count // 2} takes {count} numbers, not {len(sides)}; Darknet {outcome}."
    return read, fault


def _filters(head: Head, count: int) -> list[Edit]:
    """Return the edit that gives a head the filters of `count` anchors."""
    if head.before is None:
        if count != len(head.mask):
            raise InputError(
                f"{head.section.place()}: the layer before this head is not a convolution, so its filters "
                f"cannot be set for {count} anchors. Keep the {len(head.mask)} that it has"
            )
        return []
    needed = count * head.channels
    return [] if head.before.whole("filters", 1) == needed else head.before.setting("filters", needed)
