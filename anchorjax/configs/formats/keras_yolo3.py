"""keras-yolo3's anchor file: one line of numbers, whose count selects the network."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Format, Paste, listed, pairs, require_levels
from anchorjax.detectors.protocol import Detector
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.results import Check

STRIDES = {9: (8, 16, 32), 6: (16, 32)}  # By the number of anchors.
TINY_MASK = (
    "keras-yolo3 hard-codes the tiny model's anchor_mask as [[3,4,5], [1,2,3]], which never trains the first "
    "anchor. These scores hold once every [1,2,3] in yolo3/model.py is changed to [0,1,2]."
)


def training_notes(detector: Detector) -> tuple[str, ...]:
    """Return what it takes for keras-yolo3 to use an anchor file."""
    width, height = detector.resize.size_wh
    return (
        f"New anchors need training, with input_shape = ({height}, {width}) in train.py. The weights hold no "
        "anchors: point anchors_path at the same file in train.py and yolo.py.",
        *([TINY_MASK] if len(detector.strides) == 2 and TINY_MASK not in detector.notes else []),
    )


def _require(detector: Detector) -> None:
    yolo = require_levels(detector, "keras-yolo3")
    if set(yolo.counts) != {3} or yolo.strides not in STRIDES.values():
        raise InputError(
            "keras-yolo3 takes three anchors on each of the strides 8, 16, 32, or of 16, 32 for its tiny "
            f"model; got {listed(yolo.counts)} on the strides {listed(yolo.strides)}"
        )


def _paste(result: "Check") -> Paste:
    where = "Save as the one line of the anchor file, such as model_data/yolo_anchors.txt"
    return Paste(where, pairs(result.anchors), training_notes(result.setting.detector))


FORMAT = Format("keras-yolo3", _paste, _require, aliases=("keras", "kerasyolo", "kerasyolov3"))
