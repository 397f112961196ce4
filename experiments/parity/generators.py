"""Every anchor generator beside torchvision's and MMDetection's."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
import torch
from torchvision.models import detection
from torchvision.models.detection import anchor_utils, faster_rcnn, retinanet
from torchvision.models.detection.image_list import ImageList

import anchorjax as aj
from anchorjax import pyramid, ssd, yolo
from anchorjax.ops.padding import Padded
from experiments.parity.cases import Case

mmdet = importlib.import_module("mmdet.models.task_modules.prior_generators")

SIZE, PADDED = (1333, 800), (1344, 800)


def cases(batch: Padded, rng: np.random.Generator) -> Iterator[Case]:
    """Yield every comparison. Anchors do not depend on the batch."""
    yield from _ssd()
    yield from _torchvision_pyramids(rng)
    yield from _mmdet_pyramids()
    anchors = [[10, 13], [16, 30], [33, 23]]
    peer, head = mmdet.YOLOAnchorGenerator([8], [anchors]), jnp.zeros((52, 76, 3, 6))
    yield Case(
        "YOLOv3 anchors, as a head of zeros",
        "MMDetection `YOLOAnchorGenerator`",
        lambda: yolo.decode(head, anchors, 8).boxes,
        lambda: peer.grid_priors([(52, 76)], device="cpu")[0].view(52, 76, 3, 4),
    )


def _run_torchvision(
    generator: torch.nn.Module, size_wh: tuple[int, int], features: list[torch.Tensor]
) -> Any:
    images = ImageList(torch.empty(1, 3, *size_wh[::-1]), [size_wh[::-1]])
    return lambda: generator(images, features)[0]


def _run_mmdet(generator: Any, shapes_wh: Any) -> Any:
    return lambda: torch.cat(generator.grid_priors([shape[::-1] for shape in shapes_wh], device="cpu"))


def _ssd() -> Iterator[Case]:
    def case(name: str, peer: str, theirs: Any) -> Case:
        def pairs(ours: Any, theirs: Any) -> list[tuple[Any, Any]]:
            return [(aj.convert_boxes(ours, "cxcywh", "xyxy") * ssd.preset(name).image_size_wh[0], theirs)]

        return Case(f"`{name}` priors", peer, partial(ssd.priors, name), theirs, pairs)

    builders = {
        "torchvision-ssd300": detection.ssd300_vgg16,
        "ssdlite320": detection.ssdlite320_mobilenet_v3_large,
    }
    for name, build in builders.items():
        model, size = build(weights_backbone=None).eval(), ssd.preset(name).image_size_wh
        with torch.no_grad():
            features = list(model.backbone(torch.zeros(1, 3, *size)).values())
        yield case(
            name,
            "torchvision `DefaultBoxGenerator`",
            _run_torchvision(model.anchor_generator, size, features),
        )
    for name in ("ssd300", "caffe-ssd300", "caffe-ssd512"):
        settings = ssd.preset(name)
        generator = mmdet.SSDAnchorGenerator(
            strides=list(map(int, settings.steps)),
            ratios=[ratios[::2] for ratios in settings.ratios],
            basesize_ratio_range=settings.size_bounds,
            input_size=settings.image_size_wh[0],
            scale_major=False,
        )
        yield case(
            name, "MMDetection `SSDAnchorGenerator`", _run_mmdet(generator, settings.feature_shapes_wh)
        )


def _feature_shapes(strides: tuple[float, ...]) -> list[tuple[int, ...]]:
    """Return each level's columns and rows, as padded convolutions leave them."""
    image = torch.empty(1, 1, *PADDED)
    return [tuple(torch.nn.functional.max_pool2d(image, 1, int(stride)).shape[2:]) for stride in strides]


def _torchvision_pyramids(rng: np.random.Generator) -> Iterator[Case]:
    # Odd sizes at the ratios 1/4, 1 and 4 have half sides that lie exactly between two pixels.
    sizes, ratios = rng.integers(8, 600, (5, 4)).tolist(), [[0.25, 1, 4, rng.uniform(0.1, 9)]] * 5
    own = pyramid.preset("retinanet").replace(sizes=sizes, ratios=ratios)
    for name, settings, generator in [
        ("RetinaNet", pyramid.preset("retinanet"), retinanet._default_anchorgen()),
        ("Faster R-CNN", pyramid.preset("faster-rcnn"), faster_rcnn._default_anchorgen()),
        ("Random", own, anchor_utils.AnchorGenerator(sizes, ratios)),
    ]:
        features = [torch.empty(1, 1, *shape[::-1]) for shape in _feature_shapes(settings.strides)]
        ours, theirs = partial(pyramid.anchors, settings, SIZE), _run_torchvision(generator, PADDED, features)
        yield Case(f"{name} anchors", "torchvision `AnchorGenerator`", ours, theirs)


def _mmdet_pyramids() -> Iterator[Case]:
    octaves = {"octave_base_scale": 4, "scales_per_octave": 3}
    for name, settings, options in [
        ("RetinaNet", pyramid.preset("retinanet", "mmdetection"), octaves),
        ("Faster R-CNN", pyramid.preset("faster-rcnn", "mmdetection"), {"scales": [8]}),
        (
            "Size-first, centred",
            pyramid.preset("retinanet", "detectron2").replace(offset=0.5),
            octaves | {"scale_major": False, "center_offset": 0.5},
        ),
    ]:
        generator = mmdet.AnchorGenerator(list(map(int, settings.strides)), [0.5, 1, 2], **options)
        ours, theirs = (
            partial(pyramid.anchors, settings, SIZE),
            _run_mmdet(generator, _feature_shapes(settings.strides)),
        )
        yield Case(f"{name} anchors", "MMDetection `AnchorGenerator`", ours, theirs)
