"""Read and rewrite a PaddleDetection config. What it leaves out has the default of the head's class."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.detectors.numbers import parse_anchors
from anchorjax.detectors.ssd import Ssd
from anchorjax.detectors.tiled import Tiled
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common import reading
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import Edit, Source, quoted
from anchorjax.frameworks.common.stock import V3
from anchorjax.frameworks.common.strides import ASK
from anchorjax.frameworks.common.tiled import OCTAVES, caffe_sizes
from anchorjax.frameworks.common.tree import Keys, Node
from anchorjax.frameworks.paddle import text
lazy from anchorjax.frameworks.common.yaml_tree import YamlTree

_HEADS = ("YOLOv3Head", "SSDHead", "RetinaHead", "RPNHead")
_SSD_SIZES = (30, 60, 111, 162, 213, 264, 315)
_SSD_RATIOS = [[2], [2, 3], [2, 3], [2, 3], [2], [2]]


class PaddleYaml(Config):
    """A config with its bases, whose architecture has one of the four heads that use anchors."""

    suffixes: ClassVar[tuple[str, ...]] = (".yml", ".yaml")
    pattern: ClassVar[str] = r"""(?m)^ *["']?(architecture["']? *:|_BASE_["']? *:\s*[\[-])"""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._tree = YamlTree(source)
        self.bases, root = self._tree.bases, self._tree.root
        model = root.at(root.word("architecture"))
        parts = [node.value for node in model.children.values() if isinstance(node.value, str)]
        if not (name := next((part for part in parts if part in _HEADS), "")):
            if other := next((x for x in parts if "anchor" in " ".join(map(str, root.at(x).children))), ""):
                raise InputError(
                    f"{root.at(other).place}: anchorjax cannot follow a {quoted(other)}; it reads "
                    f"{', '.join(_HEADS)}. Name the nearest preset with --model, and add --format paddle"
                )
            raise reading.anchor_free(source, f"its architecture has none of {', '.join(_HEADS)}")
        head, self._targets = root.at(name), list[Keys]()
        # A generator may have a section of its own, which the head names.
        section = head.at("anchor_generator").value
        self._keys: Keys = (section,) if isinstance(section, str) else (name, "anchor_generator")
        generator = root.at(*self._keys)
        training, testing = (list(_resizes(root.at(reader))) for reader in ("TrainReader", "EvalReader"))
        settings = {
            "source": source,
            "framework": text.NAME,
            "resize": reading.usual_resize(training, testing),
        }
        if name == "YOLOv3Head":
            steps = root.at("TrainReader").walk()
            self._targets = [("TrainReader", *keys) for keys, _ in steps if keys[-1:] == ("Gt2YoloTarget",)]
            self._keys, self.detector = (name,), _yolo(root, head, self._targets, **settings)
        elif name == "SSDHead":
            threshold = root.at(head.word("loss", "SSDLoss")).number("overlap_threshold", 0.5)
            self.detector = _ssd(generator, model.word("backbone"), threshold=threshold, **settings)
        else:
            proposes = name == "RPNHead"
            matcher = head.at("rpn_target_assign" if proposes else "bbox_assigner")
            threshold = matcher.number("positive_overlap", 0.7 if proposes else 0.5)
            kind = section if isinstance(section, str) else generator.word("name", "AnchorGenerator")
            self.detector = _pyramid(generator, kind, proposes=proposes, threshold=threshold, **settings)

    def edits(self, values: Any) -> list[Edit]:
        """Return the edits that set the anchors. A YOLO has them in its head and in its reader."""
        is_yolo = isinstance(self.detector, Yolo)
        entries = text.yolo_entries(values) if is_yolo else text.entries(self.detector, values)
        places = (self._keys, *self._targets)
        return self._tree.edits({(*keys, key): value for keys in places for key, value in entries.items()})


def _resizes(reader: Node) -> Iterator[Resize]:
    for keys, step in reader.walk():
        if keys and keys[-1] in ("Resize", "RandomResize", "BatchRandomResize"):
            sizes = step.rows("target_size")
            if keys[-1] != "Resize" and len(sizes) == 1 and step.is_true("random_size", True):
                is_flat = not step.at("target_size", 0).children
                sizes = tuple((side,) for side in sizes[0]) if is_flat else sizes
            yield from (
                reading.resize_to(step, size[::-1], step.is_true("keep_ratio", True)) for size in sizes
            )


def _levels(node: Node) -> list[Any]:
    """Return the anchors of each mask."""
    anchors = node.rows("anchors", parse_anchors(V3).tolist())
    try:
        masks = node.get("anchor_masks", [[6, 7, 8], [3, 4, 5], [0, 1, 2]])
        return [[anchors[int(place)] for place in mask] for mask in masks]
    except TypeError, ValueError, IndexError:
        where = node.at("anchor_masks").place
        raise InputError(f"{where}: anchor_masks must list places among the {len(anchors)} anchors") from None


def _yolo(root: Node, head: Node, targets: list[Keys], **settings: Any) -> Yolo:
    levels, target = _levels(head), root.at(*targets[0]) if targets else root.at("")
    strides = root.at(head.word("loss", "YOLOv3Loss")).numbers("downsample", [32, 16, 8])
    if any(_levels(root.at(*keys)) != levels for keys in targets):
        defect = f"{target.place}: Gt2YoloTarget has other anchors than the head, so training would go wrong."
        settings |= {"defect": defect, "notes": (defect,)}
    return reading.yolo(
        head,
        strides=sorted(strides, reverse=True)[: len(levels)],
        levels=levels,
        trainer=text.TRAINER,
        iou_thresh=target.number("iou_thresh", 1),
        **settings,
    )


def _pyramid(generator: Node, kind: str, **settings: Any) -> Tiled:
    if is_retina := kind == "RetinaAnchorGenerator":
        settings |= OCTAVES | {
            "scales": (generator.numbers("octave_base_scale", 4)[:1],),
            "octave": max(int(generator.number("scales_per_octave", 3, most=64)), 1),
        }
    else:
        generator.refuse_others(("name", "anchor_sizes", "aspect_ratios", "strides", "variance", "offset"))
        settings["sizes"] = generator.rows("anchor_sizes", [32, 64, 128, 256, 512])
    strides = generator.numbers("strides", [8, 16, 32, 64, 128] if is_retina else 16)
    return reading.pyramid(
        generator,
        strides=strides,
        ratios=generator.rows("aspect_ratios", [0.5, 1, 2]),
        offset=generator.number("offset", 0, most=1),
        size_divisor=32 if len(strides) > 1 else 1,
        **settings,
    )


def _ssd(generator: Node, backbone: str, **settings: Any) -> Tiled:
    ratios = generator.rows("aspect_ratios", _SSD_RATIOS)
    has_steps = any(str(step).strip("0.") for step in np.ravel(generator.get("steps", [1])))
    if has_steps:
        strides = generator.numbers("steps", [8, 16, 32, 64, 100, 300])
    elif not (strides := generator.source.given.strides):
        if not backbone.startswith("MobileNet"):
            raise InputError(f"{generator.place}: steps of 0 leave the strides to {quoted(backbone)}. {ASK}")
        strides = tuple(16 << layer for layer in range(len(ratios)))
    if generator.get("min_sizes") == []:
        side, low, high = (
            generator.number(*x) for x in (("base_size", 300), ("min_ratio", 15), ("max_ratio", 90))
        )
        with reading.about(generator):
            _, *rest = caffe_sizes(side, 10, int(low), int(high), len(ratios))
        sizes: Any = [(side / 10, side / 5), *rest]
    else:
        least, most = (
            generator.numbers("min_sizes", _SSD_SIZES[:-1]),
            generator.get("max_sizes", _SSD_SIZES[1:]),
        )
        sizes = [[size, *np.ravel(other).tolist()] for size, other in zip(least, most, strict=False)]
    note = f"{generator.at('clip').place}: priors are clipped to the image, and were scored without that."
    return reading.ssd(
        Ssd,
        generator,
        strides=strides,
        has_steps=has_steps,
        sizes=generator.rows("the sizes", sizes),
        ratios=ratios,
        reciprocal=generator.is_true("flip", True),
        offset=generator.number("offset", 0.5, most=1),
        notes=(note,) if generator.is_true("clip") else (),
        **settings,
    )
