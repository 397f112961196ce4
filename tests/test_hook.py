"""`check_anchors`, on stand-ins for the trainers' objects. experiments/hook_check.py runs the real YOLOv5."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import anchorjax as aj
from tests import reference

STOCK, STRIDES = np.array(aj.PRESETS["yolov5"].anchors), np.array([8.0, 16, 32])
LINES = reference.boxes(400, sizes=(20, 40)) * [8, 0.5]


class Tensor(np.ndarray):
    def new_tensor(self, values):
        return np.array(values).view(Tensor)

    def view_as(self, other):
        return self.reshape(other.shape)


def trainer(wh, pixels, order=slice(None), **more):
    cells = (pixels / STRIDES[:, None, None])[order].view(Tensor)
    head = SimpleNamespace(stride=STRIDES[order], anchors=cells, **more)
    labels = [
        *np.pad(wh / [1280, 720], ((0, 0), (3, 0))).reshape(-1, 10, 5) + np.array([0, 0.5, 0.5, 0, 0]),
        np.zeros((0, 5)),
    ]
    return SimpleNamespace(labels=labels, shapes=np.tile([1280, 720], (len(labels), 1))), head


def test_yolov7_gets_the_fit_in_both_its_tensors_whatever_the_order_of_its_levels(caplog):
    grid = np.zeros((3, 1, 3, 1, 1, 2)).view(Tensor)
    dataset, head = trainer(LINES, STOCK, slice(None, None, -1), anchor_grid=grid)
    aj.check_anchors(
        dataset, model=SimpleNamespace(module=SimpleNamespace(model=[None, head])), thr=3.0, imgsz=320
    )
    expected = aj.fit(
        LINES / 4, model="yolov7", anchors=STOCK.reshape(9, 2), size=320, threshold=1 / 3
    ).anchors
    np.testing.assert_allclose(grid.reshape(3, 3, 2)[::-1].reshape(9, 2), expected, rtol=0.05)
    np.testing.assert_allclose(head.anchors * head.stride[:, None, None], grid.reshape(3, 3, 2))
    assert [message[:19] for message in caplog.messages] == ["anchorjax: replace:"]


def test_placeholders_are_replaced():
    dataset, head = trainer(LINES, np.tile(np.arange(6.0).reshape(3, 2), (3, 1, 1)), anchor_grid=[])
    aj.check_anchors(dataset, SimpleNamespace(model=[head]))
    assert reference.metrics(LINES / 2, (head.anchors * STRIDES[:, None, None]).reshape(9, 2))[3] > 0.98


def test_good_anchors_stay_and_the_trainers_process_never_starts_jax():
    program = """
import sys, anchorjax as aj, numpy as np
from types import SimpleNamespace as Object
head = Object(stride=np.array([32.0]), anchors=np.array([[[3.0, 4]]]))
dataset = Object(labels=[np.array([[0, 0.5, 0.5, 0.15, 0.2]])] * 60, shapes=[[9, 9]] * 60)
aj.check_anchors(dataset, Object(model=[head]))
assert head.anchors.tolist() == [[[3, 4]]] and not {"jax", "torch"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stderr[:16], done.stderr.count("\n")) == ("anchorjax: keep:", 1)


def test_no_labels_is_one_error():
    dataset, head = trainer(LINES[:0], STOCK)
    with pytest.raises(aj.InputError, match="no boxes"):
        aj.check_anchors(dataset, SimpleNamespace(model=[head]))
