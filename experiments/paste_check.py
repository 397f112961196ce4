"""Paste the printed SSD and pyramid settings into whole models, and score the anchors that they generate."""

import argparse
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import anchorjax as aj
from anchorjax.configs.paste import for_framework, paste
from anchorjax.labels.resizing import at_input
from experiments.measure import keep_peers_offline, label_paths, machine, print_table

TOLERANCE = 0.002

# From an image's (width, height) to the anchors for it as corners, and the factors that resized it.
Generate = Callable[[int, int], tuple[Any, np.ndarray]]

_BUILDERS = {
    "ssd300": "ssd300_vgg16",
    "ssdlite320": "ssdlite320_mobilenet_v3_large",
    "retinanet": "retinanet_resnet50_fpn_v2",
    "faster-rcnn": "fasterrcnn_resnet50_fpn",
}
_CONFIGS = {
    "ssd300": "ssd/ssd300_coco.py",
    "ssd512": "ssd/ssd512_coco.py",
    "retinanet": "retinanet/retinanet_r50_fpn_1x_coco.py",
    "faster-rcnn": "faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py",
}


def in_torchvision(result: aj.Fit) -> Generate:
    """Give a whole model the printed generator, compute one loss, and read anchors off its passes."""
    import torch
    from torchvision.models import detection

    name, names = result.detector.name, {}
    exec(paste(result).text, names)
    model = getattr(detection, _BUILDERS[name])(weights=None, weights_backbone=None, num_classes=2)
    (model.rpn if name == "faster-rcnn" else model).anchor_generator = generator = names["anchor_generator"]
    model.transform.min_size, model.transform.max_size = (256,), 400  # One small step is proof enough.
    target = {"boxes": torch.tensor([[20.0, 30, 120, 150]]), "labels": torch.tensor([1])}
    if not torch.isfinite(sum(model(list(torch.rand(2, 3, 200, 300)), [target, target]).values())):
        raise SystemExit(f"{name} has no finite loss")
    if not name.startswith("ssd"):
        model.transform.min_size, model.transform.max_size = (800,), 1333
    backbone = model.eval().backbone.to("meta")  # Only its shapes are needed.

    def generate(width: int, height: int) -> tuple[Any, np.ndarray]:
        images, _ = model.transform([torch.zeros(3, height, width)])
        features = [torch.empty(1, 1, *f.shape[2:]) for f in backbone(images.tensors.to("meta")).values()]
        return generator(images, features)[0], np.divide(images.image_sizes[0][::-1], (width, height))

    return generate


def in_mmdetection(result: aj.Fit) -> Generate:
    """Merge the printed entry into the stock config, and build its generator."""
    import mmdet
    import torch
    from mmcv import rescale_size
    from mmdet.models.task_modules import prior_generators  # noqa: F401 (registers them)
    from mmdet.registry import TASK_UTILS
    from mmengine import Config

    name, names = result.detector.name, {}
    exec(paste(result).text, names)
    config = Config.fromfile(Path(mmdet.__file__).parent / ".mim/configs" / _CONFIGS[name])
    head = "rpn_head" if name == "faster-rcnn" else "bbox_head"
    config.merge_from_dict({f"model.{head}.anchor_generator": names["anchor_generator"]})
    generator = TASK_UTILS.build(config.model[head].anchor_generator)

    def generate(width: int, height: int) -> tuple[Any, np.ndarray]:
        is_ssd = name.startswith("ssd")
        resized = np.array([config.input_size] * 2 if is_ssd else rescale_size((width, height), (1333, 800)))
        padded = resized if is_ssd else np.ceil(resized / 32) * 32
        shapes = [np.ceil(padded / stride).astype(int)[::-1].tolist() for stride in generator.strides]
        return torch.cat(generator.grid_priors(shapes, device="cpu")), resized / (width, height)

    return generate


def score(data: aj.Dataset, generate: Generate) -> np.ndarray:
    """Return the mean IoU and the recall of every box against every anchor, by torchvision's own IoU."""
    import torch
    from torchvision.ops import box_iou

    sizes, best = data.image_size_wh[data.image_index], []
    for size in np.unique(sizes, axis=0):
        anchors, factors = generate(*map(int, size))
        boxes = torch.tensor(data.boxes_xyxy[(sizes == size).all(axis=1)] * np.tile(factors, 2)).float()
        best += [box_iou(part, anchors).max(dim=1).values.numpy() for part in boxes.split(8)]
    ious = np.concatenate(best)
    return np.array([ious.mean(), (ious >= 0.5).mean()])


def compare(data: aj.Dataset, gaps: list[float]) -> Iterator[list[str]]:
    """Yield a row for each framework's models, and collect the differences."""
    cases = [("torchvision", _BUILDERS, in_torchvision), ("mmdetection", _CONFIGS, in_mmdetection)]
    for framework, models, build in cases:
        for model in models:
            detector = for_framework(aj.PRESETS[model], framework)
            used = data.take(at_input(data, detector.resize).index)
            result = aj.fit(used, model=detector)
            ours, theirs = np.array(result.metrics[:2]), score(used, build(result))
            gaps.append(np.abs(ours - theirs).max())
            yield [framework, model, *(" / ".join(f"{100 * x:.2f}" for x in each) for each in (ours, theirs))]


def main() -> None:
    """Print the table, and fail if a framework disagrees."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="?", type=Path, help="a label set; by default a generated one")
    parser.add_argument("--boxes", type=int, default=2000, help="how many of its boxes to use")
    options = parser.parse_args()
    keep_peers_offline()
    warnings.simplefilter("ignore")
    print(machine("torchvision", "mmdet"))
    with tempfile.TemporaryDirectory() as folder:
        (path,) = label_paths([options.labels] if options.labels else [], folder)
        data, gaps = aj.load(path).take(slice(options.boxes)), []
    print_table(["Framework", "Model", "Reported IoU / recall", "From its own anchors"], compare(data, gaps))
    if max(gaps) > TOLERANCE:
        raise SystemExit(f"a framework differs by {100 * max(gaps):.2f} points")


if __name__ == "__main__":
    main()
