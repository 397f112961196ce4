"""The `bbox_head` entries of MMDetection's YOLOv3, which list the coarsest level first."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Format, Paste, listed, number, require_levels

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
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


FORMAT = Format(
    "mmdetection",
    _paste,
    require=lambda detector: require_levels(detector, "MMDetection's YOLO", equal=True),
    aliases=("mmdet", "openmmlab"),
)
