"""torchvision's RetinaNet and SSD300 on a pretrained ResNet-18, narrow enough to train on a CPU."""

import hashlib
from collections.abc import Callable
from typing import Any

import timm
import torch
from torch import nn
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.retinanet import RetinaNet, RetinaNetHead
from torchvision.models.detection.ssd import SSD
from torchvision.ops import Conv2dNormActivation as Unit
from torchvision.ops.feature_pyramid_network import FeaturePyramidNetwork, LastLevelP6P7

from experiments.training.scores import MOST_DETECTIONS

DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
# A CPU with no instructions for bfloat16 is far slower in it than in float32.
_HALVED = DEVICE.type != "cpu" or torch.cpu.get_capabilities().get("avx512_bf16", False)
_LAYOUT = {"dtype": torch.bfloat16 if _HALVED else torch.float32, "memory_format": torch.channels_last}
_CHANNELS = (128, 256, 512)  # Of the backbone, at strides 8, 16 and 32.
_WIDTH = 64  # Of every new layer. torchvision's have 256 channels or more.
_DETECTION = {"score_thresh": 0.02, "detections_per_img": MOST_DETECTIONS, "topk_candidates": 400}


class Backbone:
    """The frozen ResNet-18. On a CPU it remembers each image's features, so that runs can share its work."""

    def __init__(self) -> None:
        resnet = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(2, 3, 4)
        )
        self.resnet = resnet.eval().requires_grad_(False).to(DEVICE, **_LAYOUT)
        self.known: dict[bytes, list[torch.Tensor]] = {}

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        """Return the features of a batch, finest first."""
        if not images.is_cpu:
            return self.resnet(images.to(**_LAYOUT))
        keys = [hashlib.sha256(image.contiguous().numpy()).digest() for image in images]
        for key, image in zip(keys, images.split(1), strict=True):
            if key not in self.known:
                self.known[key] = self.resnet(image.to(**_LAYOUT))
        return [torch.cat(level) for level in zip(*map(self.known.get, keys), strict=True)]


class _PyramidFeatures(nn.Module):
    """The levels P3 to P7."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone, self.out_channels = backbone, _WIDTH
        self.pyramid = FeaturePyramidNetwork(list(_CHANNELS), _WIDTH, LastLevelP6P7(_WIDTH, _WIDTH))

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return each level's features, finest first."""
        return self.pyramid(dict(zip("345", self.backbone(images), strict=True)))


class _SsdFeatures(nn.Module):
    """At 300 px, the six grids of SSD300: 38, 19, 10, 5, 3 and 1 cells wide."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone, self.out_channels = backbone, [_WIDTH] * 6
        self.necks = nn.ModuleList(
            nn.Sequential(Unit(x, _WIDTH, 1), Unit(_WIDTH, _WIDTH), Unit(_WIDTH, _WIDTH)) for x in _CHANNELS
        )
        self.extras = nn.ModuleList(Unit(_WIDTH, _WIDTH, stride=2, padding=x) for x in (1, 1, 0))

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return each grid's features, finest first."""
        levels = [neck(x) for neck, x in zip(self.necks, self.backbone(images), strict=True)]
        for extra in self.extras:
            levels.append(extra(levels[-1]))
        return {str(index): level for index, level in enumerate(levels)}


def _ssd(backbone: Backbone, classes: int, size: int) -> nn.Module:
    stock = DefaultBoxGenerator(  # As in torchvision's ssd300_vgg16.
        [[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        scales=[0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05],
        steps=[8, 16, 32, 64, 100, 300],
    )
    return SSD(_SsdFeatures(backbone), stock, (size, size), classes + 1, **_DETECTION)


def _retinanet(backbone: Backbone, classes: int, size: int) -> nn.Module:
    head = RetinaNetHead(_WIDTH, 9, classes, lambda channels: nn.GroupNorm(8, channels))
    for branch in head.children():
        branch.conv = branch.conv[:2]
    return RetinaNet(_PyramidFeatures(backbone), classes, size, size, head=head, **_DETECTION)


def _in_bfloat16(forward: Callable[[Any], dict[str, Any]]) -> Callable[[Any], dict[str, Any]]:
    """Return float32 results, because torchvision rounds its anchors to the precision of the features."""

    def fast(inputs: Any) -> dict[str, Any]:
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=_HALVED):
            return {name: output.float() for name, output in forward(inputs).items()}

    return fast


def network(model: str, backbone: Backbone, classes: int, size: int, code: str | None) -> nn.Module:
    """Return "retinanet" or "ssd300" with the anchors that `code` makes, or the stock ones."""
    built = {"retinanet": _retinanet, "ssd300": _ssd}[model](backbone, classes, size)
    if code:
        exec(code, pasted := {})
        built.anchor_generator = pasted["anchor_generator"]
    for part in (built.backbone, built.head):
        part.forward = _in_bfloat16(part.forward)
    return built.to(DEVICE, memory_format=torch.channels_last)
