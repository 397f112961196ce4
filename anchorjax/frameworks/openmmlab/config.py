"""Read and rewrite the anchor generator of an MMDetection or MMYOLO config."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.detectors.ssd import Ssd
from anchorjax.detectors.tiled import Tiled
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common import reading
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import Edit, Source, quoted
from anchorjax.frameworks.common.tiled import caffe_sizes
from anchorjax.frameworks.common.tree import Keys, Node
from anchorjax.frameworks.openmmlab import text, trainers
lazy from anchorjax.frameworks.openmmlab.script import Script

_ALWAYS = ("type", "strides", "ratios", "scale_major", "use_box_type", "_scope_", "_delete_")
_FIRST_SIZE = {
    (300, 15): 7,
    (300, 20): 10,
    (512, 10): 4,
    (512, 15): 7,
}  # In percent, by input and lower bound.
_NEAREST = "Use --model retinanet or faster-rcnn with --format mmdetection, and give --scales and --ratios"


class PythonConfig(Config):
    """A config with its bases. The generator is that of the RPN, or else of the `bbox_head`."""

    suffixes: ClassVar[tuple[str, ...]] = (".py",)
    pattern: ClassVar[str] = r"(?m)^(_base_|model) *= *(dict\(|[\['\"{])"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._script = Script(source)
        self.bases, root = self._script.bases, self._script.root
        # Trackers and self-training wrap a detector.
        owner: Keys = ("model", "detector") if root.at("model", "detector") else ("model",)
        proposes = bool(root.at(*owner, "rpn_head"))
        self._head = (*owner, "rpn_head" if proposes else "bbox_head")
        head = root.at(*self._head)
        self._key = "prior_generator" if head.at("prior_generator") else "anchor_generator"
        self._generator = generator = head.at(self._key)
        kind = generator.word("type").rpartition(".")[2]
        if head.at("approx_anchor_generator") or head.at("stages"):
            raise InputError(f"{head.place}: this head moves or reshapes its anchors as it runs. {_NEAREST}")
        training = root.at(*owner, "train_cfg") or root.at("train_cfg")
        assigner = training.at("rpn", "assigner") if proposes else training.at("assigner")
        if "Anchor" not in kind or assigner.word("type") == "CenterRegionAssigner":
            raise reading.anchor_free(source, "its head matches boxes with no anchor generator")
        settings: dict[str, Any] = {
            "source": source,
            "resize": trainers.resize_of(root),
            "strides": generator.numbers("strides"),
        }
        if kind == "YOLOAnchorGenerator":
            self.detector = self._yolo(root, head, **settings)
            return
        settings |= {"framework": text.MMDETECTION} | _match(assigner, 0.7 if proposes else 0.5)
        if kind == "SSDAnchorGenerator":
            self.detector = _ssd(generator, **settings)
        elif kind == "AnchorGenerator":
            self.detector = _pyramid(generator, proposes=proposes, **settings)
        else:
            raise InputError(f"{generator.place}: anchorjax cannot follow a {quoted(kind)}. {_NEAREST}")

    def _yolo(self, root: Node, head: Node, **settings: Any) -> Yolo:
        is_mmyolo = self._key == "prior_generator"
        return reading.yolo(
            self._generator,
            levels=self._generator.get("base_sizes"),
            trainer=trainers.mmyolo_of(root) if is_mmyolo else trainers.MMDETECTION,
            framework=text.MMYOLO if is_mmyolo else text.MMDETECTION,
            threshold=1 / max(head.number("prior_match_thr", 4), 1.01) if is_mmyolo else None,
            **settings,
        )

    def edits(self, values: Any) -> list[Edit]:
        """Return the edits that set the generator's arguments, in this file and never in a base."""
        generator, changes = self._generator, dict[Keys, Any]()
        if isinstance(self.detector, Yolo):
            levels = [values[self.detector.strides.index(int(x))] for x in generator.numbers("strides")]
            entries = {"base_sizes": [list(map(tuple, level.tolist())) for level in levels]}
            if self._key == "prior_generator" and len(levels[0]) != self.detector.counts[0]:
                changes[*self._head, "head_module", "num_base_priors"] = len(levels[0])
        else:
            bases = generator.numbers("base_sizes", 1, "sizes") if generator.at("base_sizes") else ()
            entries = text.entries(
                self.detector, values, bases if len(bases) == len(values["strides"]) else ()
            )
        return self._script.edits(changes | {(*self._head, self._key, key): x for key, x in entries.items()})


def _match(assigner: Node, usual: float) -> dict[str, Any]:
    """Return the threshold of an assigner, and a note if it has none."""
    if not assigner or assigner.at("pos_iou_thr"):
        return {"threshold": assigner.number("pos_iou_thr", usual)}
    note = (
        f"{assigner.place}: {quoted(assigner.word('type'))} picks anchors by a rule of its own, so the "
        f"scores count an IoU of {usual} as a match."
    )
    return {"threshold": usual, "notes": (note,)}


def _pyramid(generator: Node, strides: Sequence[float], **settings: Any) -> Tiled:
    names = ("scales", "base_sizes", "octave_base_scale", "scales_per_octave", "center_offset")
    generator.refuse_others(_ALWAYS + names)
    scales: Any
    if generator.at("scales") or not generator.at("octave_base_scale"):
        scales = generator.numbers("scales", 8 if generator.at("scales") else None, "scales")
    else:
        count = int(generator.number("scales_per_octave", 3, "scales", most=64)) or 1
        scales = generator.numbers("octave_base_scale", 4, "scales")[0] * 2 ** (np.arange(count) / count)
    bases = generator.numbers("base_sizes", strides, "sizes")
    return reading.pyramid(
        generator,
        strides=strides,
        sizes=tuple((base,) for base in bases),
        scales=(tuple(map(float, scales)),),
        ratios=(generator.numbers("ratios", 1 if generator.at("ratios") else None, "ratios"),),
        offset=generator.number("center_offset", 0, most=1) * bases[0] / strides[0],
        **text.PYRAMID_CONVENTIONS | settings,
    )


def _ssd(generator: Node, strides: Sequence[float], **settings: Any) -> Tiled:
    generator.refuse_others((*_ALWAYS, "min_sizes", "max_sizes", "basesize_ratio_range", "input_size"))
    if generator.is_true("scale_major", True):
        raise InputError(f"{generator.place}: without scale_major=False, this does not make an SSD's anchors")
    if generator.at("min_sizes"):
        least, most = (generator.numbers(key, strides, "sizes") for key in ("min_sizes", "max_sizes"))
        sizes = tuple(zip(least, most, strict=False))
    else:
        side, bounds = (
            generator.number("input_size", 300),
            generator.numbers("basesize_ratio_range", (0.15, 0.9)),
        )
        low, high = int(bounds[0] * 100), int(bounds[-1] * 100)
        if (int(side), low) not in _FIRST_SIZE:
            raise InputError(
                f"{generator.place}: MMDetection refuses this range. Give min_sizes and max_sizes"
            )
        with reading.about(generator):
            chain = caffe_sizes(side, _FIRST_SIZE[int(side), low], low, high, len(strides))
        sizes = tuple((int(least), int(most)) for least, most in chain)
    ratios = generator.rows("ratios", 2 if generator.at("ratios") else None, "ratios")
    return reading.ssd(
        Ssd,
        generator,
        strides=strides,
        has_steps=True,
        sizes=sizes,
        ratios=ratios,
        reciprocal=True,
        **settings,
    )
