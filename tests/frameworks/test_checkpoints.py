import os
import time

import numpy as np
import pytest

from anchorjax.base.errors import InputError
from anchorjax.configs.read import read_model
from anchorjax.configs.write import check_writable
from tests.configs.checkpoints import PIXELS, Tensor, instance, model, save


@pytest.mark.parametrize(("dtype", "protocol"), [("f2", 2), ("f4", 2), ("f2", 5)])
def test_reads_unknown_classes_and_prefers_the_ema(tmp_path, dtype, protocol):
    content = {"model": model(np.add(PIXELS, 1), dtype), "ema": model(dtype=dtype), "opt": {"imgsz": 512}}
    found = read_model(save(tmp_path / "best.pt", content | {"fitness": np.ones(1)}, protocol))
    assert (found.strides, np.array(found.anchors).tolist()) == ((16, 32), PIXELS)
    assert (found.resize.size_wh, found.threshold, found.trainer.name) == ((512, 512), 0.2, "yolov5")


def test_its_classes_tell_yolov7(tmp_path):
    found = read_model(save(tmp_path / "best.pt", {"model": model(head="IDetect"), "ema": None}))
    assert (found.trainer.name, np.array(found.anchors).tolist()) == ("yolov7", PIXELS)


def test_bare_weights_need_their_strides(tmp_path):
    path = save(tmp_path / "best.pt", {"model.24.anchors": Tensor([[[1, 2]], [[3, 4]]], "f4")})
    with pytest.raises(InputError, match="--strides"):
        read_model(path)
    assert read_model(path, strides=[8, 16]).anchors == (((8, 16),), ((48, 64),))


def test_code_in_it_does_nothing(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert read_model(save(tmp_path / "best.pt", {"hook": Call(), "model": model()})).strides == (16, 32)
    assert not (tmp_path / "ran").exists()


def test_is_never_written(tmp_path):
    with pytest.raises(InputError, match=r"never written.*--cfg fitted.yaml --weights best.pt"):
        check_writable(read_model(save(tmp_path / "best.pt", {"model": model()})), tmp_path / "new.yaml")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"(" * 10**6, "100 levels"),
        (b"N" + b"\x85" * 5000 + b".", "100 levels"),
        (b"N0" * 10**7, "16 MiB"),
        (b"}q\x00h\x07.", "corrupt"),
        ({"model": instance("Detect", anchors=Tensor(np.ones((2, 9)), "f2"))}, "no anchor boxes"),
        ({"anchors": Tensor(np.ones((3, 99, 2)), "f2")}, "256 anchors"),
    ],
    ids=range(6),
)
def test_is_refused_quickly(tmp_path, content, cause):
    path, start = save(tmp_path / "best.pt", content), time.process_time()
    with pytest.raises(InputError, match=cause):
        read_model(path)
    assert time.process_time() - start < 2


def test_a_download_that_stopped(tmp_path):
    path = save(tmp_path / "best.pt", {"model": model()})
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="truncated"):
        read_model(path)
