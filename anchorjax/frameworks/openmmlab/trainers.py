"""How MMDetection and MMYOLO train a YOLO, and how their pipelines resize an image."""

from collections.abc import Iterator
from dataclasses import replace

from anchorjax.base.resize import Resize
from anchorjax.detectors.trainer import Trainer
from anchorjax.frameworks.common import reading
from anchorjax.frameworks.common.tree import CODE, Node
from anchorjax.frameworks.openmmlab import text

# Its YOLOv3 trains a box's best anchor, and every other one with an IoU above 0.5.
MMDETECTION = Trainer(name=text.MMDETECTION, reads_config=False, iou_thresh=0.5)
MMYOLO = Trainer(
    name=text.MMYOLO, reads_config=False, size_multiple=32, objective="ratio", least_side=2, most_aspect=20
)
_PIPELINES = {
    "train": (("train_dataloader",), ("data", "train"), ("train_pipeline",)),
    "test": (("val_dataloader",), ("data", "val"), ("test_pipeline",)),
}


def mmyolo_of(root: Node) -> Trainer:
    """Return MMYOLO's trainer, with the settings of a config's random affine transform."""
    for kind, step in _steps(root, "train"):
        if kind == "YOLOv5RandomAffine":
            scales = step.numbers("scaling_ratio_range", MMYOLO.scales)
            return replace(
                MMYOLO,
                scales=(min(scales), max(scales)),
                least_side=step.number("min_bbox_size", MMYOLO.least_side),
                most_aspect=step.numbers("max_aspect_ratio", MMYOLO.most_aspect)[0],
            )
    return MMYOLO


def resize_of(root: Node) -> Resize | None:
    """Return how a config resizes images for training, if it says."""
    training, testing = (
        [resize for step in _steps(root, phase) for resize in _resizes(*step)] for phase in _PIPELINES
    )
    return reading.usual_resize(training, testing)


def _steps(root: Node, phase: str) -> Iterator[tuple[str, Node]]:
    """Yield each transform of a phase with its type. Version 2 keeps them under `data`."""
    for keys, node in next((root.at(*x) for x in _PIPELINES[phase] if root.at(*x)), root.at("")).walk():
        could_resize = not keys or "pipeline" in keys[-2:] or keys[-1] == "dataset"
        if node.value is CODE and could_resize and "size" not in root.source.given.flags:
            node.plain("the input size", "size")
        if isinstance(kind := node.at("type").value, str):
            yield kind.rpartition(".")[2], node


def _resizes(kind: str, step: Node) -> list[Resize]:
    key = next((key for key in ("scale", "scales", "img_scale") if step.at(key)), "")
    is_boxed = kind in ("Mosaic", "Mosaic9", "CachedMosaic", "LetterResize")
    if not key or not (is_boxed or kind in ("Resize", "RandomResize", "RandomChoiceResize")):
        return []
    sizes = step.rows(key, 640, "size")
    if is_boxed:
        return [reading.fixed_shape(step, size[0], size[-1], "letterbox") for size in sizes]
    return [reading.resize_to(step, size, step.is_true("keep_ratio", key == "img_scale")) for size in sizes]
