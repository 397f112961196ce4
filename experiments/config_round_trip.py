"""Check rewritten configs and printed text against the frameworks that will read them.

Run `.venv-peers/bin/python -m experiments.config_round_trip` (`make peers`). It exits with 1 on a mismatch.
"""

import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import anchorjax as aj
from anchorjax.base.errors import InputError
from anchorjax.configs.paste import for_framework, paste
from anchorjax.configs.read import read_model
from anchorjax.configs.write import write_config
from anchorjax.detectors.base import Detector
from anchorjax.fitting.results import Fit
from anchorjax.frameworks.registry import PRESETS
from experiments.measure import keep_peers_offline, machine, print_table

BOXES = np.random.default_rng(0).lognormal(3.8, 0.9, (5000, 2))


def outside_anchors(path: Path) -> list[str]:
    """Return a YAML's lines, with only the comments of those that hold anchors."""
    lines = path.read_bytes().decode().splitlines(keepends=True)
    start = end = next(index for index, line in enumerate(lines) if line.startswith("anchors:"))
    while lines[end + 1].lstrip().startswith("- ["):
        end += 1
    return [*lines[:start], lines[start].partition("#")[2], *lines[end + 1 :]]


def yolov5_has(path: Path, result: Fit) -> bool:
    """Return whether the model that YOLOv5 builds from a YAML has each anchor on its stride."""
    from yolov5.models.yolo import DetectionModel

    head = DetectionModel(str(path)).model[-1]
    pixels = (head.anchors * head.stride.view(-1, 1, 1)).numpy()
    intended = np.float32([level.anchors for level in result.levels])
    return head.stride.tolist() == [level.stride for level in result.levels] and np.array_equal(
        pixels, intended
    )


def round_trip(source: Path, k_per_level: int, folder: Path) -> tuple[object, ...]:
    """Return a YAML's row of the table, which ends with its three checks."""
    model = read_model(source)
    result = aj.fit(BOXES, k_per_level * len(model.strides), model=model)
    path = write_config(result, folder / f"{k_per_level}-{source.name}").path
    reads_back = np.array_equal(np.concatenate(read_model(path).anchors), result.anchors)
    is_intact = outside_anchors(path) == outside_anchors(source)
    return source.name, model.strides, k_per_level, reads_back, is_intact, yolov5_has(path, result)


def mmdetection_has(preset: str) -> bool:
    """Return whether MMDetection's generator, built from the printed text, has each anchor on its stride."""
    from mmdet.models.task_modules.prior_generators import YOLOAnchorGenerator

    result = aj.fit(BOXES, model=for_framework(PRESETS[preset], "mmdetection"))
    entries = eval(f"dict({paste(result).text})")
    assert entries["anchor_generator"].pop("type") == YOLOAnchorGenerator.__name__
    generator = YOLOAnchorGenerator(**entries["anchor_generator"])
    built = zip(generator.strides, entries["featmap_strides"], generator.base_anchors, strict=True)
    return all(
        stride[0] == head_stride == level.stride
        and np.allclose((boxes[:, 2:] - boxes[:, :2]).numpy(), level.anchors, atol=1e-3)
        for (stride, head_stride, boxes), level in zip(built, result.levels[::-1], strict=True)
    )


def checkpoint_agrees(source: Path, folder: Path) -> bool:
    """Return whether a model that PyTorch saved in half precision is read with its anchors and strides."""
    import torch
    from yolov5.models.yolo import DetectionModel

    head = (model := DetectionModel(str(source)).half()).model[-1]
    torch.save({"model": None, "ema": model}, folder / "best.pt")
    ours, pixels = read_model(folder / "best.pt"), head.anchors.float() * head.stride.float().view(-1, 1, 1)
    has_none = pixels.min() == 0 and not ours.anchors  # `anchors: 3` gives placeholders.
    return list(ours.strides) == head.stride.tolist() and (
        has_none or np.allclose(ours.anchors, pixels.numpy(), atol=0.006)
    )


def mmengine_has(path: Path, detector: Detector) -> bool:
    """Return whether the generator of a config, as MMEngine loads it, has a detector's anchors."""
    from mmdet.models.task_modules import prior_generators
    from mmengine import Config

    model = Config.fromfile(path, import_custom_modules=False).model
    model = model.get("detector", model)
    head = model.get("rpn_head") or model.bbox_head
    arguments = dict(head.get("prior_generator") or head.anchor_generator)
    arguments.pop("_scope_", None)
    generator = getattr(prior_generators, arguments.pop("type").removeprefix("mmdet."))(**arguments)
    space, parameters = detector.current()
    anchors = space.listed(parameters)
    theirs = {
        x[0]: (y[:, 2:] - y[:, :2]).numpy()
        for x, y in zip(generator.strides, generator.base_anchors, strict=True)
    }
    return sorted(theirs) == list(detector.strides) and all(
        np.allclose(
            np.sort(theirs[stride], axis=0), np.sort(anchors[space.levels == level], axis=0), atol=0.02
        )
        for level, stride in enumerate(detector.strides)
    )


def openmmlab_checks(configs: Path, folder: Path) -> Iterator[tuple[bool, bool]]:
    """Yield, for each config that is read, whether MMEngine agrees before a write and after one."""
    for source in sorted(configs.rglob("*.py")):
        try:
            old = read_model(source)
        except InputError:
            continue
        space = old.space()
        parameters = space.settle(0.9 * old.start())
        anchors = space.listed(parameters)
        result = SimpleNamespace(
            setting=SimpleNamespace(detector=old),
            parameters=old.settings(space, parameters),
            levels=[SimpleNamespace(anchors=anchors[space.levels == x]) for x in range(len(old.strides))],
        )
        path = write_config(result, folder / source.name).path
        yield mmengine_has(source, old), mmengine_has(path, old.with_parameters(parameters))


def is_called_anchor_free(path: Path) -> bool:
    """Return whether a file is refused as a model without anchor boxes."""
    try:
        read_model(path)
    except InputError as error:
        return "no anchor boxes" in str(error)
    return False


def main() -> None:
    """Print the tables."""
    keep_peers_offline()
    import mmdet
    import ultralytics
    import yolov5

    logging.disable(logging.INFO)
    print(machine("yolov5", "mmdet", "ultralytics"))
    models = Path(yolov5.__file__).parent / "models"
    sources = [path for path in sorted(models.rglob("*.yaml")) if b"backbone:" in path.read_bytes()]
    cases = [(source, 3) for source in sources] + [(models / "yolov5n.yaml", 4)]
    with tempfile.TemporaryDirectory() as folder:
        rows = [round_trip(source, k, Path(folder)) for source, k in cases]
        saved = [checkpoint_agrees(source, Path(folder)) for source in sources]
        loaded = list(openmmlab_checks(Path(mmdet.__file__).parent / ".mim" / "configs", Path(folder)))
    print_table(
        ["YAML", "Strides", "Anchors a level", "Reads back", "Rest unchanged", "YOLOv5 builds it"], rows
    )
    later = sorted((Path(ultralytics.__file__).parent / "cfg" / "models").rglob("*.yaml"))
    checks = {
        f"YOLOv5: {len(sources)} YAMLs, and one with a new count": [all(row[3:]) for row in rows],
        "MMDetection's generator": [mmdetection_has(name) for name in ("yolov3", "yolov3-tiny", "yolov5-p6")],
        "YOLOv5's models, saved by PyTorch": saved,
        "MMDetection's configs, as read and as written": list(map(all, loaded)),
        "Ultralytics' YAMLs are called anchor-free": [is_called_anchor_free(path) for path in later],
    }
    print_table(["Check", "Passed"], [(name, f"{sum(ok)} of {len(ok)}") for name, ok in checks.items()])
    sys.exit(not all(ok and all(ok) for ok in checks.values()))


if __name__ == "__main__":
    main()
