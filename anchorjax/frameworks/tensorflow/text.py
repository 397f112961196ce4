"""The entries of TensorFlow's three anchor generators."""

from typing import Any

from anchorjax.detectors.base import Detector
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.frameworks.common.framework import Paste, Result
from anchorjax.frameworks.common.tiled import OCTAVES, inverted, levels_of, one_scale, shared, training_notes

NAME = "tensorflow"
SSD, MULTISCALE, GRID = "ssd_anchor_generator", "multiscale_anchor_generator", "grid_anchor_generator"
GRID_CONVENTIONS: dict[str, Any] = {"wide_ratios": True, "size_divisor": 1}
MULTISCALE_CONVENTIONS: dict[str, Any] = (
    GRID_CONVENTIONS | OCTAVES | {"offset": 0.5, "centred_if_divisible": True}
)


def generator(detector: Detector, settings: dict[str, Any]) -> tuple[str, dict[str, list[Any]]]:
    """Return the kind of a detector's generator, and the values of each of its fields."""
    strides, ratios = settings["strides"], {"aspect_ratios": shared(settings["ratios"], NAME)}
    if not isinstance(detector, Pyramid):
        return SSD, {"num_layers": [len(strides)], "scales": settings["scales"]} | ratios
    if not detector.one_scale:
        base = [round(detector.base_cells * strides[0])]
        entries = {"height": base, "width": base, "height_stride": strides, "width_stride": strides}
        return GRID, entries | {"scales": settings["scales"]} | ratios
    levels = levels_of(strides, NAME)
    entries = {"min_level": levels[:1], "max_level": levels[-1:], "anchor_scale": [one_scale(settings, NAME)]}
    return MULTISCALE, entries | {"scales_per_octave": [len(settings["sizes"][0])]} | ratios


def paste(result: Result) -> Paste:
    """Return the generator's block."""
    detector = result.setting.detector
    kind, entries = generator(detector, result.parameters)
    block = "first_stage_anchor_generator" if getattr(detector, "proposes", False) else "anchor_generator"
    fields = (f"    {name}: {value}" for name, values in entries.items() for value in values)
    coder = "x_scale: {} y_scale: {} width_scale: {} height_scale: {} in the faster_rcnn_box_coder"
    where = f"Paste over the {block} in pipeline.config"
    return Paste(
        f"{where}, and keep its other fields" if detector.config else where,
        "\n".join([f"{block} {{", f"  {kind} {{", *fields, "  }", "}"]),
        training_notes(result, lambda scaling: coder.format(*inverted(scaling))),
    )
