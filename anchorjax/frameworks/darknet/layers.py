"""Derive the stride of every layer of a Darknet cfg."""

from collections.abc import Sequence
from fractions import Fraction

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.source import quoted
from anchorjax.frameworks.common.strides import LARGEST_STRIDE, Stride, Unknown, joined, scaled
from anchorjax.frameworks.darknet.sections import Section

HEADS = ("yolo", "gaussian_yolo", "region")
CONVOLUTIONS = ("convolutional", "conv")
_POOLS = ("maxpool", "max", "local_avgpool", "local_avg")
_STRIDED = (*CONVOLUTIONS, *_POOLS, "local", "crnn", "conv_lstm")
_KEEP_THE_GRID = (
    *HEADS,
    *("shortcut", "sam", "dropout", "activation", "batchnorm", "normalization", "lrn", "l2norm", "logistic"),
    *("history", "empty", "silence", "shift_channels", "control_channels"),
)


def layer_strides(layers: Sequence[Section]) -> list[Stride]:
    """Return the stride of each layer's output, for the sections after [net]."""
    strides: list[Stride] = []
    for layer in layers:
        if layer.kind == "route":
            strides.append(joined(_inputs(layer, "layers", strides), layer.place("layers")))
        elif layer.kind == "scale_channels":
            strides.append(_inputs(layer, "from", strides)[0])
        else:
            strides.append(scaled(strides[-1] if strides else Fraction(1), _factor(layer), layer.place()))
    return strides


def _inputs(layer: Section, key: str, strides: list[Stride]) -> list[Stride]:
    indices = layer.wholes(key)
    for index in indices:
        if not -len(strides) <= index < len(strides):
            raise InputError(
                f"{layer.place(key)}: {key} names layer {index}, but only {len(strides)} come before this one"
            )
    return [strides[index] for index in indices]


def _factor(layer: Section) -> Stride:
    if layer.kind in _KEEP_THE_GRID or (layer.kind in _POOLS and layer.whole("maxpool_depth", 0, least=0)):
        return Fraction(1)
    if layer.kind in _STRIDED:
        stride = layer.whole("stride", 1)
        across, down = layer.whole("stride_x", stride), layer.whole("stride_y", stride)
        if across != down:
            return Unknown(f"{layer.place()}: stride_x and stride_y differ, which makes oblong cells")
        return Fraction(across)
    if layer.kind == "upsample":  # A negative stride samples down.
        stride = layer.whole("stride", 2, least=-LARGEST_STRIDE)
        return Fraction(1, stride) if stride > 0 else Fraction(-stride)
    if layer.kind in ("reorg", "reorg3d"):
        return Fraction(layer.whole("stride", 1)) ** (-1 if layer.whole("reverse", 0, least=0) else 1)
    if layer.kind in ("deconvolutional", "deconv"):
        return Fraction(1, layer.whole("stride", 1))
    return Unknown(f"{layer.place()}: the layer {quoted(layer.kind)} has no known stride")
