"""Derive the stride of every layer of a YOLOv5 or YOLOv7 model YAML."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.source import Source, quoted
from anchorjax.frameworks.common.strides import LARGEST_STRIDE, Stride, Unknown, joined, scaled
from anchorjax.frameworks.common.yaml_nodes import Node, is_null, items, place, real, word

MOST_LAYERS, MOST_INPUTS = 4096, 64


class Layer(NamedTuple):
    """One row of `backbone` or `head`, and its file and line."""

    inputs: Node
    repeats: Node
    module: str
    arguments: list[Node]
    place: str


class _Rule(NamedTuple):
    """A module shrinks its input by `fixed` × (one of its arguments, or `default`) ** `power`."""

    argument: int | None = None
    default: int = 1
    power: int = 1
    fixed: int = 1


_BLOCKS = ("Bottleneck", "RepBottleneck", "Res", "RepRes", "ResX", "RepResX")
_KEEP_THE_GRID = (
    *_BLOCKS,
    *(f"{block}CSP{kind}" for block in (*_BLOCKS, "Ghost", "ST", "ST2") for kind in "ABC"),
    *("BottleneckCSP", "BottleneckCSP2", "BottleneckCSPF", "VoVCSP", "C2f", "RobustConv2", "Foldcut"),
    *("C3", "C3x", "C3TR", "C3SPP", "C3Ghost", "SPP", "SPPF", "SPPCSP", "SPPCSPC", "GhostSPPCSPC"),
    *("TransformerBlock", "SwinTransformerBlock", "SwinTransformer2Block", "ImplicitA", "ImplicitM"),
    *("nn.BatchNorm2d", "nn.ZeroPad2d", "nn.Identity", "nn.Dropout", "nn.Dropout2d"),
    *("nn.ReLU", "nn.ReLU6", "nn.LeakyReLU", "nn.SiLU", "nn.Mish", "nn.Hardswish"),
)
_CONVOLUTIONS = (
    *("Conv", "DWConv", "GhostConv", "GhostBottleneck", "Ghost", "CrossConv", "MixConv2d"),
    *("RepConv", "RepConv_OREPA", "RobustConv"),
)
_JOINS = ("Concat", "Chuncat", "Shortcut", "Sum")
_RULES = {
    **dict.fromkeys(_KEEP_THE_GRID + _JOINS, _Rule()),
    **dict.fromkeys(_CONVOLUTIONS, _Rule(2)),
    **dict.fromkeys(("nn.ConvTranspose2d", "DWConvTranspose2d"), _Rule(2, power=-1)),
    **dict.fromkeys(("Focus", "ConvFocus"), _Rule(2, fixed=2)),
    **dict.fromkeys(("Stem", "GhostStem"), _Rule(fixed=4)),
    **dict.fromkeys(("MP", "Contract", "nn.PixelUnshuffle"), _Rule(0, default=2)),
    **dict.fromkeys(("Expand", "nn.PixelShuffle"), _Rule(0, default=2, power=-1)),
    "ReOrg": _Rule(fixed=2),
    "DownC": _Rule(1, default=2),
    "SP": _Rule(1),
}


def read_layers(source: Source, entries: dict[str, Node]) -> list[Layer]:
    """Return the rows of `backbone` and then `head`."""
    rows = [row for part in ("backbone", "head") for row in items(entries[part])]
    if not 0 < len(rows) <= MOST_LAYERS:
        raise InputError(f"{source.path} must list from 1 to {MOST_LAYERS:,} layers; got {len(rows):,}")
    layers = []
    for row in rows:
        if len(items(row)) != 4:
            raise InputError(f"{place(source, row)}: a layer must be [from, number, module, args]")
        inputs, repeats, module, arguments = items(row)
        name = word(module).removeprefix("torch.")
        layers.append(Layer(inputs, repeats, name, items(arguments), place(source, row)))
    return layers


def layer_strides(source: Source, layers: Sequence[Layer], depth: float) -> list[Stride]:
    """Return the stride of each layer's output, where `depth` multiplies the repeats."""
    strides: list[Stride] = []
    for layer in layers:
        inputs, factor = input_strides(layer, strides), _factor(layer)
        stride = joined(inputs, layer.place) if layer.module in _JOINS else inputs[0]
        repeats = real(source, layer.repeats, "a layer's number")
        if repeats > 1 and isinstance(factor, Fraction) and layer.module != "DownC":  # It takes the number.
            factor **= round(min(max(repeats * depth, 1), LARGEST_STRIDE.bit_length()))
        strides.append(scaled(stride, factor, layer.place))
    return strides


def input_strides(layer: Layer, strides: list[Stride]) -> list[Stride]:
    """Return the strides of a layer's inputs, given those of all the layers before it."""
    before, nodes = strides or [Fraction(1)], items(layer.inputs) or [layer.inputs]
    if len(nodes) > MOST_INPUTS:
        raise InputError(f"{layer.place}: this layer is past the limit of {MOST_INPUTS} inputs")
    if not all(re.fullmatch(r"-?\d{1,9}", word(node)) for node in nodes):
        return [Unknown(f"{layer.place}: this layer does not list its inputs by number")]
    indices = [int(word(node)) for node in nodes]
    if wrong := [index for index in indices if not -len(before) <= index < len(before)]:
        raise InputError(f"{layer.place}: this is layer {len(strides)}, so it cannot take layer {wrong[0]}")
    return [before[index] for index in indices]


def _factor(layer: Layer) -> Stride:
    if layer.module == "nn.Upsample" and _given(layer, 0) is None and _given(layer, 1) is not None:
        return _by_rule(layer, _Rule(1, power=-1))
    if layer.module in ("nn.MaxPool2d", "nn.AvgPool2d"):  # Without a stride, it is the kernel's size.
        return _by_rule(layer, _Rule(0 if _given(layer, 1) is None else 1))
    if layer.module == "nn.Conv2d":  # YOLOv7 supplies its first argument, and YOLOv5 does not.
        readings = {_by_rule(layer, _Rule(argument)) for argument in (2, 3)} - {Fraction(0)}
        unclear = Unknown(f"{layer.place}: YOLOv5 and YOLOv7 read this nn.Conv2d's stride differently")
        return readings.pop() if len(readings) == 1 else unclear
    if layer.module in _RULES:
        return _by_rule(layer, _RULES[layer.module])
    return Unknown(f"{layer.place}: the module {quoted(layer.module)} has no known stride")


def _given(layer: Layer, argument: int | None) -> Node | None:
    if argument is None or argument >= len(layer.arguments) or is_null(layer.arguments[argument]):
        return None
    return layer.arguments[argument]


def _by_rule(layer: Layer, rule: _Rule) -> Stride:
    node = _given(layer, rule.argument)
    text, *others = {str(rule.default)} if node is None else set(map(word, items(node)[:2] or [node]))
    if others or not re.fullmatch(r"\d{1,4}(\.\d{0,6})?", text):
        return Unknown(f"{layer.place}: this layer's stride is not one plain number")
    value = Fraction(text)
    return rule.fixed * value**rule.power if value else value
