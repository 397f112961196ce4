"""A network as a list of Darknet's layers: read from a cfg, or generated for a scaled YOLOv3."""

from collections.abc import Sequence
from typing import NamedTuple

import anchorjax as aj
from anchorjax.base.text import listed
from anchorjax.frameworks.common.source import Source, quoted
from anchorjax.frameworks.darknet.sections import Section, read_sections

_SLOPES = {"linear": 1.0, "leaky": 0.1, "relu": 0.0}
_KINDS = ("convolutional", "maxpool", "upsample", "route", "shortcut", "dropout", "yolo")
# Keys that change what a layer computes, and the value at which each does nothing.
_NEUTRAL = {"groups": 1, "dilation": 1, "antialiasing": 0, "maxpool_depth": 0, "xnor": 0, "binary": 0}
_UNKNOWN = ("stride_x", "stride_y", "share_index", "weights_type", "scale")
_STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))  # Darknet-53's channels and residual blocks.


class Layer(NamedTuple):
    """One section of a cfg.

    Attributes:
        kind: The section's name.
        channels: Of its output.
        inputs: The layers that it reads, counted back from itself. The image is before the first layer.
        size: The side of its window.
        stride: How far the window moves, or how much an upsampling enlarges.
        padding: The pixels added to each axis, both ends together.
        groups: Into how many groups a convolution splits the channels.
        normalised: Whether batch normalisation follows a convolution.
        slope: Of its activation below zero.
        mask: A head's places in the list of anchors.
    """

    kind: str
    channels: int
    inputs: tuple[int, ...] = (-1,)
    size: int = 1
    stride: int = 1
    padding: int = 0
    groups: int = 1
    normalised: bool = False
    slope: float = 1.0
    mask: tuple[int, ...] = ()


type Layers = tuple[Layer, ...]


def read_layers(source: Source, classes: int | None = None) -> Layers:
    """Return the layers of a cfg that `DarknetCfg` accepts, with heads for `classes` if that is given.

    Raises:
        InputError: It has a layer or a setting that `network.forward` cannot compute.
    """
    (net, *sections), layers = read_sections(source), []
    if net.whole("channels", 3) != 3:
        raise aj.InputError(f"{net.place('channels')}: the trainer needs channels=3")
    for section in sections:
        layers.append(layer := _read_layer(section, layers))
        if layer.kind == "yolo" and classes is not None:
            layers[-2] = layers[-2]._replace(channels=len(layer.mask) * (5 + classes))
    return tuple(layers)


def _read_layer(section: Section, earlier: Sequence[Layer]) -> Layer:
    _require_known(section)
    layer = Layer(section.kind, channels_into(earlier, len(earlier)))

    def inputs(key: str) -> tuple[int, ...]:
        places = section.wholes(key)
        if not all(-len(earlier) <= place < len(earlier) for place in places):
            raise aj.InputError(f"{section.place(key)}: {key} names a layer that is not before this one")
        return tuple(place if place < 0 else place - len(earlier) for place in places)

    match section.kind:
        case "convolutional":
            size = section.whole("size", 1)
            edge = size // 2 if section.whole("pad", 0, least=0) else section.whole("padding", 0, least=0)
            layer = layer._replace(size=size, stride=section.whole("stride", 1), padding=2 * edge)
            filters, groups = section.whole("filters", 1), section.whole("groups", 1)
            if filters % groups or layer.channels % groups:
                raise aj.InputError(
                    f"{section.place('groups')}: groups must divide the inputs and the filters"
                )
            return layer._replace(
                channels=filters,
                groups=groups,
                normalised=bool(section.whole("batch_normalize", 0, least=0)),
                slope=_slope(section, "logistic"),
            )
        case "maxpool":
            size = section.whole("size", stride := section.whole("stride", 1))
            return layer._replace(
                size=size, stride=stride, padding=section.whole("padding", size - 1, least=0)
            )
        case "upsample":
            return layer._replace(stride=section.whole("stride", 2))
        case "route":
            return Layer("route", sum(earlier[x].channels for x in inputs("layers")), inputs("layers"))
        case "shortcut":
            if any(earlier[x].channels != layer.channels for x in inputs("from")):
                raise aj.InputError(
                    f"{section.place('from')}: the trainer adds only layers of equal channels"
                )
            return layer._replace(inputs=(-1, *inputs("from")), slope=_slope(section, "linear"))
        case "yolo":
            if not earlier or earlier[-1].kind != "convolutional":
                raise aj.InputError(f"{section.place()}: the trainer needs a convolution before each head")
            mask = section.wholes("mask") if section.text("mask") else range(section.whole("num", 1))
            return layer._replace(mask=tuple(mask))
    return layer


def _require_known(section: Section) -> None:
    if section.kind not in _KINDS:
        raise aj.InputError(
            f"{section.place()}: the trainer has no layer {quoted(section.kind)}; it has {listed(_KINDS)}"
        )
    for key in section.entries:
        changes = key in _UNKNOWN or (key in _NEUTRAL and section.whole(key, least=0) != _NEUTRAL[key])
        if changes and (section.kind, key) != ("convolutional", "groups"):
            raise aj.InputError(f"{section.place(key)}: the trainer has no {key} in a [{section.kind}]")


def _slope(section: Section, default: str) -> float:
    if (name := section.text("activation") or default) not in _SLOPES:
        raise aj.InputError(
            f"{section.place('activation')}: the trainer has no activation {quoted(name)}; "
            f"it has {listed(_SLOPES)}"
        )
    return _SLOPES[name]


def channels_into(layers: Sequence[Layer], index: int) -> int:
    """Return the channels of what comes before a layer."""
    return layers[index - 1].channels if index else 3


def yolov3(classes: int, width: float = 1.0, depth: float = 1.0) -> Layers:
    """Return the network of Redmon and Farhadi (arXiv 1804.02767), when `width` and `depth` are 1.

    `width` multiplies the channels, and `depth` each count of layers that keep their grid. Counts are
    rounded, so a shallow network has no such layer on the finest grids, where they cost the most.
    """
    layers: list[Layer] = []

    def unit(full: int, size: int, stride: int = 1) -> Layer:
        channels = max(round(full * width), 1)
        return Layer("convolutional", channels, (-1,), size, stride, size - 1, normalised=True, slope=0.1)

    def route(*places: int) -> Layer:
        return Layer("route", sum(layers[x].channels for x in places), tuple(x - len(layers) for x in places))

    layers += [unit(32, 3)] if round(depth) else []
    ends = {}
    for full, blocks in _STAGES:
        layers.append(down := unit(full, 3, stride=2))
        block = [unit(full // 2, 1), unit(full, 3), Layer("shortcut", down.channels, (-1, -3))]
        layers += block * round(blocks * depth)
        ends[full] = len(layers) - 1
    for full, mask in ((1024, (6, 7, 8)), (512, (3, 4, 5)), (256, (0, 1, 2))):
        if full < 1024:
            layers += [route(len(layers) - 4), lateral := unit(full // 2, 1)]
            layers.append(Layer("upsample", lateral.channels, stride=2))
            layers.append(route(len(layers) - 1, ends[full]))
        layers += [unit(full // 2, 1), unit(full, 3)] * (1 + round(2 * depth))
        layers += [Layer("convolutional", 3 * (5 + classes)), Layer("yolo", 3 * (5 + classes), mask=mask)]
    return tuple(layers)
