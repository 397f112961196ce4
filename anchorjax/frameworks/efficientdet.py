"""EfficientDet D0 to D7, as google/automl and the effdet package set them."""

from dataclasses import replace

from anchorjax.base.resize import Resize
from anchorjax.frameworks.common.framework import Framework, Paste, Result
from anchorjax.frameworks.common.tiled import OCTAVES, RETINANET, adapter, one_scale, shared, training_notes

NAME = "efficientdet"
_INPUTS = (512, 640, 768, 896, 1024, 1280, 1280, 1536)


def _paste(result: Result) -> Paste:
    settings = result.parameters
    scale, ratios = one_scale(settings, NAME), shared(settings["ratios"], NAME)
    count = len(settings["sizes"][0])
    stock = 5 if result.setting.detector.name.endswith("7") else 4
    scales = [round(scale / stock * 2 ** (step / count), 4) for step in range(count)]
    sides = [(round(ratio**0.5, 4), round(ratio**-0.5, 4)) for ratio in ratios]
    notes = (
        "In the effdet package, set the attributes of these names on the model's config.",
        f"In the project file of Yet-Another-EfficientDet-Pytorch, write anchors_scales: '{scales}' and "
        f"anchors_ratios: '{sides}'",
        *training_notes(result),
    )
    text = f"anchor_scale: {scale}\nnum_scales: {count}\naspect_ratios: {ratios}"
    return Paste("Paste into the YAML that you give google/automl as --hparams", text, notes)


FRAMEWORK = Framework(
    NAME,
    _paste,
    adapter(NAME, {NAME: OCTAVES | {"wide_ratios": True, "offset": 0.5, "size_divisor": 1}}),
    aliases=("effdet", "automl"),
    presets=tuple(
        replace(
            RETINANET,
            name=f"{NAME}-d{number}",
            family=NAME,
            resize=Resize("letterbox", (size, size)),
            base_cells=5 if number == 7 else 4,
        )
        for number, size in enumerate(_INPUTS)
    ),
)
