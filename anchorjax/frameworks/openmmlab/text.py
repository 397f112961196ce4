"""The anchor generators of MMDetection, whose YOLOv3 lists the coarsest level first, and of MMYOLO."""

from collections.abc import Sequence
from typing import Any

from anchorjax.base.text import listed, number
from anchorjax.detectors.base import Detector
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.ssd import Ssd
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Paste, Result, retrain_note
from anchorjax.frameworks.common.tiled import factored, shared, size_bounds, training_notes

MMDETECTION, MMYOLO = "mmdetection", "mmyolo"
PYRAMID_CONVENTIONS: dict[str, Any] = {"style": "mmdetection", "scales_on_strides": True}


def entries(detector: Detector, settings: dict[str, Any], bases: Sequence[float] = ()) -> dict[str, Any]:
    """Return the arguments that give an SSD or a pyramid its anchors; `bases` are its `base_sizes` now."""
    if isinstance(detector, Ssd):
        return size_bounds(settings["sizes"]) | {"ratios": settings["ratios"]}
    sizes, scales = factored(settings["sizes"], bases or settings["strides"])
    # It refuses `scales` beside the octave settings, which a config may inherit.
    return {
        "octave_base_scale": None,
        "scales_per_octave": None,
        "scales": scales,
        "ratios": shared(settings["ratios"], MMDETECTION),
    } | ({"base_sizes": sizes} if bases or sizes != settings["strides"] else {})


def _paste_yolo(result: Result, key: str, kind: str, order: int, head: str) -> Paste:
    levels = result.levels[::order]
    strides = listed(level.stride for level in levels)
    sizes = [listed(f"({number(w)}, {number(h)})" for w, h in level.anchors) for level in levels]
    lines = [
        f"{key}=dict(",
        f"    type='{kind}',",
        "    base_sizes=[",
        *(f"        [{level}]," for level in sizes),
        "    ],",
        f"    strides=[{strides}]),",
        head.format(strides=strides, count=len(levels[0].anchors)),
    ]
    notes = (retrain_note(result.setting.detector),)
    return Paste("Paste into model.bbox_head of the config", "\n".join(lines), notes)


def paste_mmyolo(result: Result) -> Paste:
    """Return MMYOLO's generator."""
    head = "head_module=dict(featmap_strides=[{strides}], num_base_priors={count}),"
    text = _paste_yolo(result, "prior_generator", "mmdet.YOLOAnchorGenerator", 1, head)
    return text._replace(where=f"{text.where}, and keep the other entries of head_module")


def paste(result: Result) -> Paste:
    """Return MMDetection's generator."""
    if isinstance(detector := result.setting.detector, Yolo):
        return _paste_yolo(
            result, "anchor_generator", "YOLOAnchorGenerator", -1, "featmap_strides=[{strides}],"
        )
    is_ssd, settings = isinstance(detector, Ssd), result.parameters
    kind = {"type": "SSDAnchorGenerator", "scale_major": False} if is_ssd else {"type": "AnchorGenerator"}
    arguments = kind | entries(detector, settings) | {"strides": settings["strides"]}
    lines = ",\n".join(f"    {name}={value!r}" for name, value in arguments.items())
    head = "rpn_head" if isinstance(detector, Pyramid) and detector.proposes else "bbox_head"
    notes = training_notes(result, lambda scaling: f"target_stds={scaling} in the bbox_coder")
    return Paste(f"Paste into model.{head} of the config", f"anchor_generator=dict(\n{lines})", notes)
