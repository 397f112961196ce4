"""What each layer of a YOLOv5 or YOLOv7 model YAML does to the stride."""

import math
import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.source import Source, quoted
from anchorjax.frameworks.common.strides import IMAGE, LARGEST_STRIDE, MOST_LAYERS, Step
from anchorjax.frameworks.common.yaml_nodes import Node, is_null, items, place, real, word

MOST_INPUTS = 64
_LABEL = re.compile(r"\bP(\d) ?/ ?(\d{1,3})\b", re.IGNORECASE)  # As in "# 3-P3/8".
_CHANNELS = re.compile(r"\d\d+")  # A smaller argument is a kernel's size, a stride or an option.


class Layer(NamedTuple):
    """One row of `backbone` or `head`, its file and line, and the comment after it."""

    inputs: Node
    repeats: Node
    module: str
    arguments: list[Node]
    place: str
    comment: str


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
    **dict.fromkeys(("Stem", "GhostStem", "StemBlock"), _Rule(fixed=4)),
    **dict.fromkeys(("MP", "Contract", "nn.PixelUnshuffle"), _Rule(0, default=2)),
    **dict.fromkeys(("Expand", "nn.PixelShuffle"), _Rule(0, default=2, power=-1)),
    **dict.fromkeys(("ReOrg", "space_to_depth"), _Rule(fixed=2)),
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
        end = arguments.end_mark.index
        comment = source.text[end : source.line_end(end)].partition("#")[2]
        layers.append(Layer(inputs, repeats, name, items(arguments), place(source, row), comment))
    return layers


def read_steps(source: Source, layers: Sequence[Layer], depth: float) -> list[Step]:
    """Return a step for each layer, where `depth` multiplies the repeats."""
    steps = []
    for index, layer in enumerate(layers):
        taken, repeats = inputs(layer, index), real(source, layer.repeats, "a layer's number")
        label = next(
            (int(x) for level, x in _LABEL.findall(layer.comment) if 1 << int(level) == int(x)), None
        )
        step = Step(layer.place, taken, label=label)
        if factor := _factor(layer):
            if repeats > 1 and layer.module != "DownC":  # It takes the number.
                factor **= round(min(max(repeats * depth, 1), LARGEST_STRIDE.bit_length()))
            step = step._replace(inputs=taken if layer.module in _JOINS else taken[:1], factor=factor)
        elif (
            stated := _stated_stride(layer)
        ) == 2 or repeats <= 1:  # Else it is a block that keeps the grid.
            doubt = f"the module {quoted(layer.module)} has no known stride"
            step = step._replace(factor=stated or (1 if index else 2), doubt=doubt, is_blind=not stated)
        steps.append(step)
    return steps


def inputs(layer: Layer, index: int) -> list[int]:
    """Return the earlier layers that the layer at `index` takes."""
    nodes = items(layer.inputs) or [layer.inputs]
    if len(nodes) > MOST_INPUTS:
        raise InputError(f"{layer.place}: this layer is past the limit of {MOST_INPUTS} inputs")
    if not all(re.fullmatch(r"-?\d{1,9}", word(node)) for node in nodes):
        raise InputError(f"{layer.place}: this layer does not list its inputs by number")
    named = [int(word(node)) for node in nodes]
    if wrong := [other for other in named if not -max(index, 1) <= other < max(index, 1)]:
        raise InputError(f"{layer.place}: this is layer {index}, so it cannot take layer {wrong[0]}")
    return [other % index if index else IMAGE for other in named]


def _factor(layer: Layer) -> float | None:
    if layer.module == "nn.Upsample" and _given(layer, 0) is None and _given(layer, 1) is not None:
        return _by_rule(layer, _Rule(1, power=-1))
    if layer.module in ("nn.MaxPool2d", "nn.AvgPool2d"):  # Without a stride, it is the kernel's size.
        return _by_rule(layer, _Rule(0 if _given(layer, 1) is None else 1))
    if layer.module == "nn.Conv2d":  # YOLOv7 supplies its first argument, and YOLOv5 does not.
        readings = {_by_rule(layer, _Rule(argument)) for argument in (2, 3)} - {None}
        return readings.pop() if len(readings) == 1 else None
    return _by_rule(layer, _RULES[layer.module]) if layer.module in _RULES else None


def _stated_stride(layer: Layer) -> int | None:
    """Return the stride in arguments such as [channels, kernel, stride] or [channels, stride], if any."""
    words = dropwhile(_CHANNELS.fullmatch, map(word, layer.arguments[1:]))
    small = list(takewhile(str.isdecimal, words))
    return next((int(number) for number in small[1::-1] if number in ("1", "2")), None)


def _given(layer: Layer, argument: int | None) -> Node | None:
    if argument is None or argument >= len(layer.arguments) or is_null(layer.arguments[argument]):
        return None
    return layer.arguments[argument]


def _by_rule(layer: Layer, rule: _Rule) -> float | None:
    """Return the factor, unless it is no power of two: a fork may give a known name other arguments."""
    node = _given(layer, rule.argument)
    text, *others = {str(rule.default)} if node is None else set(map(word, items(node)[:2] or [node]))
    if others or not re.fullmatch(r"\d{1,2}(\.\d{0,6})?", text) or math.frexp(float(text))[0] != 0.5:
        return None
    return rule.fixed * float(text) ** rule.power
