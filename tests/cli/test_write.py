"""From labels and a config to a rewritten config, through the command."""

import json

import numpy as np
import pytest

from anchorjax.configs.read import read_model


def cfg(anchors="10,14, 23,27, 37,58, 81,82, 135,169, 344,319", fine_mask="1,2,3"):
    def head(mask):
        return f"[convolutional]\nfilters=18\n[yolo]\nmask = {mask}\nanchors = {anchors}\nclasses=1\nnum=6\n"

    body = "[net]\nwidth=320\nheight=320\n" + "[maxpool]\nsize=2\nstride=2\n" * 5
    return body + head("3,4,5") + "[route]\nlayers=3\n" + head(fine_mask)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "tiny.cfg").write_text(cfg())
    (tmp_path / "src").mkdir()
    (tmp_path / "src/darknet.c").touch()
    return tmp_path / "tiny.cfg"


def test_replace_then_keep(run, labels, config, tmp_path):
    assert run("check", labels, "--model", config).exit_code == 1
    record = json.loads(run("fit", labels, "--model", config, "--write", config, "--json").stdout)
    assert record["verdict"] == "replace"
    np.testing.assert_array_equal(np.concatenate(read_model(config).anchors), record["anchors"])
    assert (tmp_path / "tiny.cfg.bak").read_text() == cfg()

    again = run("check", labels, "--model", config, "--json")
    assert (again.exit_code, json.loads(again.stdout)["metrics"]) == (0, record["metrics"])
    other = tmp_path / "other.cfg"
    assert "--force" in run("fit", labels, "--model", config, "--write", other).stdout
    assert not other.exists()
    assert run("fit", labels, "--model", config, "--write", other, "--force").exit_code == 0
    assert other.exists()


def test_faulty_filters_are_fixed_alone(run, labels, config):
    fitted = json.loads(run("fit", labels, "--model", config, "--json").stdout)["anchors"]
    config.write_text(cfg(",".join(map(str, np.ravel(fitted))), "0,1,2").replace("filters=18", "filters=255"))
    record = json.loads(run("check", labels, "--model", config, "--json").stdout)
    assert (record["verdict"], "filters=18" in record["reason"]) == ("replace", True)
    before = config.read_text()
    assert "keep its anchors" in run("fit", labels, "--model", config, "--write", config, "--seed", 1).stdout
    np.testing.assert_array_equal(np.concatenate(read_model(config).anchors), fitted)
    assert config.read_text().count("filters=18") == before.count("filters=255") == 2
    assert run("check", labels, "--model", config).exit_code == 0


def test_too_few_boxes_are_unknown_and_change_nothing(run, config, tmp_path):
    (few := tmp_path / "few.csv").write_text("a.jpg,5,5,305,12,rail\n" * 5)
    config.write_text(cfg(fine_mask="0,1,2"))
    flags = few, "--image-size", 320, "--model", config
    assert run("check", *flags).exit_code == 3
    assert "--force" in run("fit", *flags, "--write", config).stdout
    assert config.read_text() == cfg(fine_mask="0,1,2")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--write", "new.yaml"], "not read from a file"),
        (["--force"], "--write"),
        (["--model", "yolov8n"], "no anchor boxes"),
        (["--model", "yolov7u"], "no anchor boxes"),
        (["--per-level", "4,3,2"], "same number"),
        (["--per-level", "4,3", "--model", "yolov3"], "3 counts"),
        (["--ratios", "1,2"], "is for SSD"),
        (["--model", "ssd512", "--format", "torchvision"], "torchvision has no ssd512"),
        (["--model", "retinanet", "--format", "darknet"], "has none"),
        (["--format", "detectron2"], "sizes and ratios"),
    ],
)
def test_what_cannot_be_done_is_refused_before_the_fit(run, labels, flags, message):
    result = run("fit", labels, *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
