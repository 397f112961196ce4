"""The hyperparameter file of YOLOv5 and YOLOv7."""

import re
from dataclasses import replace

from anchorjax.base.errors import InputError
from anchorjax.base.files import FileName, as_path
from anchorjax.detectors.base import Detector
from anchorjax.frameworks.common import yaml_nodes
from anchorjax.frameworks.common.source import Source

_WIDEST_JITTER = 0.99  # At 1 a box could shrink to nothing.


def with_hyp[D: Detector](detector: D, path: FileName) -> D:
    """Return the detector with the `anchor_t` and the `scale` of a YOLOv5 or v7 hyperparameter file.

    Raises:
        InputError: The file has neither, or one is out of range.
    """
    source = Source.read(as_path(path))
    _, entries = yaml_nodes.top_level(source)
    given = {
        key: yaml_nodes.real(source, entries[key], key) for key in ("anchor_t", "scale") if key in entries
    }
    if not given:
        raise InputError(f"{source.path} is not a hyperparameter file: it has neither anchor_t nor scale")
    at = {key: yaml_nodes.place(source, node) for key, node in entries.items()}
    notes, threshold, jitter = [], detector.threshold, given.get("scale", 0)
    if not 0 <= jitter <= 1:
        raise InputError(f"{at['scale']}: scale must be from 0 to 1; got {jitter:g}")
    if "anchor_t" in given:
        if given["anchor_t"] <= 1:
            raise InputError(f"{at['anchor_t']}: anchor_t must be above 1; got {given['anchor_t']:g}")
        if detector.objective == "ratio":
            threshold = 1 / given["anchor_t"]
        else:
            notes.append(f"{at['anchor_t']}: anchor_t was not used, as {detector.name} matches boxes by IoU.")
    if "anchors" in entries and not _is_off(entries["anchors"]):
        notes.append(
            f"{at['anchors']}: this `anchors:` entry overrides the model's anchors with placeholders in "
            "training. Remove it, or yours will not be used."
        )
    # YOLOv7 draws its factor from 1 - scale to 1.1 + scale.
    reach = round(min(jitter, _WIDEST_JITTER) + sum(detector.trainer.scales) / 2 - 1, 9)
    jitter = reach if "scale" in given else detector.scale_jitter
    return replace(detector, threshold=threshold, scale_jitter=jitter, notes=(*detector.notes, *notes))


def _is_off(node: yaml_nodes.Node) -> bool:
    return yaml_nodes.is_null(node) or bool(re.fullmatch(r"0+\.?0*|false", yaml_nodes.word(node).lower()))
