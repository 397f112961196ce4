"""`check_anchors`, for the training scripts of YOLOv5 and YOLOv7 to call in place of their own."""

import io
import json
import logging
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.text import pairs
lazy from anchorjax.fitting.fit import fit_problem
lazy from anchorjax.fitting.making import Options, make_problem
lazy from anchorjax.fitting.models import choose_detector
lazy from anchorjax.fitting.verdicts import judge
lazy from anchorjax.labels.dataset import Dataset

_log = logging.getLogger("anchorjax")


def check_anchors(dataset: Any, model: Any, thr: float = 4.0, imgsz: int = 640) -> None:
    """Give the model's head new anchors, in place, if the verdict is to replace them. Logs one line.

    The work is done by another process, on the CPU. So JAX takes none of the GPU's memory, and the data
    loader can still fork its workers.

    Args:
        dataset: The trainer's own, with each image's `shapes` (width, height) and its `labels` (class, and
            normalised centre and size).
        model: The trainer's model, which may be wrapped for several GPUs.
        thr: The hyperparameter `anchor_t`.
        imgsz: The input's long side.

    Raises:
        InputError: The labels or the anchors cannot be used. The model is then as it was.
    """
    head = getattr(model, "module", model).model[-1]
    strides, cells = np.array(head.stride.tolist(), float), np.array(head.anchors.tolist(), float)
    order, rows = (
        np.argsort(strides),
        [np.asarray(each, float)[:, :5] for each in dataset.labels if len(each)],
    )
    grid = getattr(head, "anchor_grid", None)
    is_v7 = hasattr(grid, "new_tensor")  # It decodes from this tensor, in pixels. YOLOv5 keeps a list there.
    images = np.repeat(np.arange(len(dataset.labels)), [len(each) for each in dataset.labels])
    job = io.BytesIO()
    np.savez(
        job,
        rows=np.vstack([np.zeros((0, 5)), *rows]),
        images=images,
        image_wh=np.asarray(dataset.shapes, float)[images],
        anchors=(cells * strides[:, None, None])[order],
        strides=strides[order],
        settings=[thr, np.max(imgsz), is_v7],
    )
    answer = _ask(job.getvalue())
    line = f"anchorjax: {answer['verdict']}"
    if answer["anchors"]:
        pixels = np.reshape(answer["anchors"], cells.shape)[np.argsort(order)]
        head.anchors[:] = head.anchors.new_tensor((pixels / strides[:, None, None]).tolist())
        if is_v7:
            head.anchor_grid[:] = grid.new_tensor(pixels.tolist()).view_as(grid)  # type: ignore[union-attr]
        line += f" New anchors: {pairs(np.array(answer['anchors']), ' ')}"
    # YOLOv5 sets up only its own logger, and the line must still be seen.
    _log.log(logging.INFO if _log.isEnabledFor(logging.INFO) else logging.WARNING, line)


def _ask(job: bytes) -> dict[str, Any]:
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": paths}
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__], input=job, capture_output=True, env=environment
    )
    if done.returncode:
        raise RuntimeError(f"anchorjax could not check the anchors:\n{done.stderr.decode(errors='replace')}")
    if "error" in (answer := json.loads(done.stdout)):
        raise InputError(answer["error"])
    return answer


def _answer(job: Any) -> dict[str, Any]:
    (thr, size, is_v7), rows, anchors = job["settings"], job["rows"], job["anchors"]
    if not thr > 1:
        raise InputError(f"thr must be above 1; got {thr:g}")
    data = Dataset.from_arrays(
        rows[:, 1:],
        layout="cxcywh",
        normalised=True,
        classes=rows[:, 0],
        images=job["images"],
        image_size=job["image_wh"],
    )
    detector: Any = choose_detector("yolov7" if is_v7 else "yolov5", strides=job["strides"], size=int(size))
    # `anchors: 3` in a YAML gives placeholders, which start from zero.
    current = anchors.reshape(-1, 2)
    detector = (
        detector.with_anchors(current)
        if current.min() > 0
        else replace(detector, anchors=()).with_count(len(current))
    )
    options: Options = {"threshold": 1 / thr}
    fitted = fit_problem(problem := make_problem(data, detector, options), 0)
    verdict = judge(problem, fitted, options, 0)
    return {"verdict": str(verdict), "anchors": fitted.anchors.tolist() if verdict.new_anchors else None}


if __name__ == "__main__":
    try:
        print(json.dumps(_answer(np.load(io.BytesIO(sys.stdin.buffer.read())))))
    except InputError as error:
        print(json.dumps({"error": str(error)}))
