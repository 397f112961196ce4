"""What each layer of a Darknet cfg does to the stride."""

from collections.abc import Sequence

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.source import quoted
from anchorjax.frameworks.common.strides import ASK, LARGEST_STRIDE, Step
from anchorjax.frameworks.darknet.sections import Section

HEADS = ("yolo", "gaussian_yolo", "region")
CONVOLUTIONS = ("convolutional", "conv")
_POOLS = ("maxpool", "max", "local_avgpool", "local_avg")
_STRIDED = (*CONVOLUTIONS, *_POOLS, "local", "crnn", "conv_lstm")
_KEEP_THE_GRID = (
    *HEADS,
    *("shortcut", "sam", "dropout", "activation", "batchnorm", "normalization", "lrn", "l2norm", "logistic"),
    *("history", "empty", "silence", "shift_channels", "control_channels", "implicit_add", "implicit_mul"),
)


def read_steps(layers: Sequence[Section]) -> list[Step]:
    """Return a step for each section after [net]."""
    steps = []
    for index, layer in enumerate(layers):
        if layer.kind.startswith("route"):
            steps.append(Step(layer.place("layers"), inputs(layer, "layers", index)))
        elif layer.kind == "scale_channels":
            steps.append(Step(layer.place(), inputs(layer, "from", index)[:1]))
        elif factor := _factor(layer):
            steps.append(Step(layer.place(), [index - 1], factor))
        else:
            doubt = f"the layer {quoted(layer.kind)} has no known stride"
            steps.append(Step(layer.place(), [index - 1], layer.whole("stride", 1), doubt))
    return steps


def inputs(layer: Section, key: str, index: int) -> list[int]:
    """Return the earlier layers that the layer at `index` names under a key."""
    named = layer.wholes(key)
    if wrong := [other for other in named if not -index <= other < index]:
        raise InputError(
            f"{layer.place(key)}: {key} names layer {wrong[0]}, but only {index} come before this one"
        )
    return [other % index for other in named]


def _factor(layer: Section) -> float | None:
    if layer.kind in _KEEP_THE_GRID or (layer.kind in _POOLS and layer.whole("maxpool_depth", 0, least=0)):
        return 1
    if layer.kind in _STRIDED:
        stride = layer.whole("stride", 1)
        across, down = layer.whole("stride_x", stride), layer.whole("stride_y", stride)
        if across != down and not layer.source.given.strides:
            raise InputError(f"{layer.place()}: stride_x and stride_y differ, so cells are not square. {ASK}")
        return across
    if layer.kind == "upsample":  # A negative stride samples down.
        stride = layer.whole("stride", 2, least=-LARGEST_STRIDE)
        return 1 / stride if stride > 0 else -stride
    if layer.kind in ("reorg", "reorg3d"):  # Only YOLOR leaves out the stride, and its layer halves the map.
        return layer.whole("stride", 2) ** (-1 if layer.whole("reverse", 0, least=0) else 1)
    return 1 / layer.whole("stride", 1) if layer.kind in ("deconvolutional", "deconv") else None
