"""Every compiled program lowers for CUDA and TPU, in float32 and with no call back to the host."""

import importlib
import pkgutil

import jax
import numpy as np
import pytest

import anchorjax as aj
from anchorjax.search.device import on_cpu
from tests import reference

JITTED = type(jax.jit(abs))
LIBRARY = (
    "anchorjax.yolo",
    "anchorjax.ssd",
    "anchorjax.pyramid",
    "anchorjax.ops.suppression",
    "anchorjax.ops.loops",
)


def lower(function):
    text = jax.export.export(jax.jit(function), platforms=["cuda", "tpu"])().mlir_module()
    assert "f64" not in text
    assert "callback" not in text


@pytest.fixture
def programs(monkeypatch):
    """Each jitted function of the search, with the arguments of its calls in its accelerator form."""
    names = [module.name for module in pkgutil.walk_packages(aj.__path__, "anchorjax.")]
    modules, calls = [importlib.import_module(name) for name in names if not name.startswith(LIBRARY)], {}

    def recording(function):
        def call(*arguments, **keywords):
            calls[function].append((arguments, keywords))
            return function(*arguments, **keywords)

        return call

    for module in modules:
        for name, value in list(vars(module).items()):
            if isinstance(value, JITTED) and not value.__module__.startswith(LIBRARY):
                calls.setdefault(value, [])
                monkeypatch.setattr(module, name, recording(value))
            elif value is on_cpu:
                monkeypatch.setattr(module, name, lambda: False)
    return calls


def test_the_search(programs):
    wh = reference.boxes(50)
    corners = np.hstack([wh, 2 * wh])
    result = aj.fit(wh, 2, model=None)
    assert result.metrics == pytest.approx(reference.metrics(wh, result.anchors), abs=1e-5)
    assert result.score > result.start.score
    aj.fit(wh, model=aj.PRESETS["ssd300"].with_settings(strides=[100], sizes=[60, 120], ratios=[2]))
    aj.kmeans(wh, 2)
    aj.functional.evaluate(
        wh, aj.functional.refine(wh, aj.functional.kmeans(jax.random.key(0), wh, 2).anchors).anchors
    )
    aj.ceiling(wh, 2)
    aj.soft_objective(wh[:2], wh)
    aj.side_ratio(wh, wh)
    aj.pairwise_iou(corners, corners)
    aj.placed_iou(corners, wh, aj.pyramid.preset("retinanet").grids(64)[0])
    for function, calls in programs.items():
        assert calls, f"add a call that reaches {function}"
        concrete = [
            call for call in calls if not any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(call))
        ]
        for arguments, keywords in concrete[:1] + concrete[-1:]:
            lower(lambda f=function, a=arguments, k=keywords: f(*a, **k))


@pytest.mark.parametrize("style", ["v3", "v5"])
def test_yolo(style):
    anchors, strides = [[[10, 13]], [[62, 45]]], (8, 16)

    def work():
        targets = aj.yolo.encode([[[20, 30, 60, 60]]], [[1]], anchors, strides, size=64, style=style)
        heads = [
            aj.yolo.channels_last(jax.numpy.zeros((1, 7, 64 // s, 64 // s))).reshape(1, 64 // s, -1, 1, 7)
            for s in strides
        ]
        slopes = jax.grad(lambda heads: getattr(aj.yolo, f"loss_{style}")(heads, targets).total)(heads)
        found = aj.yolo.detect(
            [aj.yolo.decode(*level, style=style) for level in zip(heads, anchors, strides, strict=True)]
        )
        return slopes, aj.yolo.to_image(found.boxes, (128, 128), (64, 64))

    lower(work)


def test_ssd_and_pyramid():
    def work():
        priors = aj.ssd.priors("ssdlite320")
        targets = aj.ssd.targets([[[0.2, 0.2, 0.5, 0.7]]], [[1]], priors)
        slopes = jax.grad(lambda x: aj.ssd.loss(x, x, targets).total)(targets.offsets)
        boxes = aj.ssd.decode(aj.ssd.l2_normalize(slopes, jax.numpy.ones(4)), priors)
        return aj.ssd.nms(boxes, boxes[..., 0], targets.labels), aj.pyramid.anchors("retinanet", 64)

    lower(work)
