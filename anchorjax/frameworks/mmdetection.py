"""MMDetection's anchor generators. Its YOLOv3 lists the coarsest level first."""

from anchorjax.base.text import listed, number
from anchorjax.detectors.base import Detector
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.ssd import Ssd
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Framework, Paste, Result, require_levels
from anchorjax.frameworks.common.tiled import adapter, training_notes


def _paste_yolo(result: Result) -> Paste:
    levels = result.levels[::-1]
    strides = listed(level.stride for level in levels)
    sizes = [listed(f"({number(w)}, {number(h)})" for w, h in level.anchors) for level in levels]
    lines = [
        "anchor_generator=dict(",
        "    type='YOLOAnchorGenerator',",
        "    base_sizes=[",
        *(f"        [{level}]," for level in sizes),
        "    ],",
        f"    strides=[{strides}]),",
        f"featmap_strides=[{strides}],",
    ]
    note = (
        f"New anchors need training, with images {result.setting.detector.resize}. Checkpoints hold no "
        "anchors, so old ones need the old config."
    )
    return Paste("Paste into model.bbox_head of the config", "\n".join(lines), (note,))


def _paste(result: Result) -> Paste:
    if isinstance(detector := result.setting.detector, Yolo):
        return _paste_yolo(result)
    settings = result.parameters
    if isinstance(detector, Ssd):
        least, greatest = ([row[end] for row in settings["sizes"]] for end in (0, -1))
        entries = {
            "type": "SSDAnchorGenerator",
            "scale_major": False,
            "min_sizes": least,
            "max_sizes": greatest,
        }
    else:
        # It refuses `scales` beside the octave settings, which a config may inherit.
        entries = {"type": "AnchorGenerator", "octave_base_scale": None, "scales_per_octave": None}
        entries["scales"] = settings["scales"]
    entries |= {"ratios": settings["ratios"], "strides": settings["strides"]}
    text = (
        "anchor_generator=dict(\n"
        + ",\n".join(f"    {name}={value!r}" for name, value in entries.items())
        + ")"
    )
    head = "rpn_head" if isinstance(detector, Pyramid) and detector.proposes else "bbox_head"
    notes = training_notes(result, lambda scaling: f"target_stds={scaling} in the bbox_coder")
    return Paste(f"Paste into model.{head} of the config", text, notes)


def _adapt(detector: Detector) -> Detector:
    if isinstance(detector, Yolo):
        return require_levels(detector, "MMDetection's YOLO", equal=True)
    ssd: dict[str, object] = {"reciprocal": True}
    pyramid = {"style": "mmdetection", "scales_on_strides": True}
    families = {"ssd300": ssd, "ssd512": ssd, "retinanet": pyramid, "faster-rcnn": pyramid}
    return adapter("mmdetection", families)(detector)


FRAMEWORK = Framework("mmdetection", _paste, _adapt, aliases=("mmdet", "openmmlab"))
