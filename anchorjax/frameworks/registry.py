"""The list of frameworks, and what follows from it."""

import re
from dataclasses import replace
from pkgutil import resolve_name

from anchorjax.base.errors import InputError
from anchorjax.detectors.base import Detector
from anchorjax.frameworks.common.framework import Framework

# Where each one is, below this package.
_PLACES = (
    "darknet.framework:REGION",
    "darknet.framework:FRAMEWORK",
    "yolov5.framework:FRAMEWORK",
    "keras_yolo3:FRAMEWORK",
    "ssd_tensorflow:FRAMEWORK",
    "tensorflow.framework:FRAMEWORK",
    "torchvision:FRAMEWORK",
    "detectron2:FRAMEWORK",
    "openmmlab.framework:MMDETECTION",
    "openmmlab.framework:MMYOLO",
    "paddle.framework:FRAMEWORK",
    "efficientdet:FRAMEWORK",
    "keras_retinanet:FRAMEWORK",
    "plain:FRAMEWORK",
)
FRAMEWORKS: dict[str, Framework] = {
    each.name: each for each in (resolve_name(f"{__package__}.{place}") for place in _PLACES)
}
TRAINERS = {each.name: each for framework in FRAMEWORKS.values() for each in framework.trainers}
FILES = sorted((kind for each in FRAMEWORKS.values() for kind in each.files), key=lambda x: x.is_last_resort)


def for_framework(detector: Detector, name: str) -> Detector:
    """Return the detector, with its anchors to be printed for the framework `name`.

    A YOLO's fit is unchanged. An SSD or a pyramid is then fitted within what that framework can express.

    Raises:
        InputError: There is no such framework, or it cannot express this detector's anchors.

    >>> for_framework(PRESETS["yolov3"], "MMDet").framework
    'mmdetection'
    """
    known = {_bare(word): each for each in FRAMEWORKS.values() for word in (each.name, *each.aliases)}
    if (chosen := known.get(_bare(name))) is None:
        raise InputError(f"format must be one of {', '.join(FRAMEWORKS)}; got {name!r}")
    adapted = chosen.adapt(detector)
    return adapted if adapted.framework in chosen.variants else replace(adapted, framework=chosen.name)


def for_trainer[D: Detector](detector: D, name: str) -> D:
    """Return the detector as the program `name` trains it. A preset is then printed for that program.

    Raises:
        InputError: There is no such program, or it does not train this kind of detector.
    """
    if (trainer := {_bare(each): TRAINERS[each] for each in TRAINERS}.get(_bare(name))) is None:
        raise InputError(f"trainer must be one of {', '.join(TRAINERS)}; got {name!r}")
    detector = detector.with_trainer(trainer)
    homes = [each.name for each in FRAMEWORKS.values() if trainer in each.trainers]
    if detector.config or not detector.strides or detector.framework in homes:
        return detector
    return replace(detector, framework=homes[-1])


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


PRESETS: dict[str, Detector] = {
    detector.name: for_framework(detector, framework.name)
    for framework in FRAMEWORKS.values()
    for detector in framework.presets
}
