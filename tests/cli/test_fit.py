import json
import re

import numpy as np
import pytest
from ruamel.yaml import YAML

import anchorjax as aj
from tests import reference


def letterboxed(labels):
    corners = np.loadtxt(labels, delimiter=",", skiprows=1, usecols=range(4, 8))
    wh = (corners[:, 2:] - corners[:, :2]) / 3
    return wh[wh.max(1) >= 2]


def test_json_holds_the_scores_of_its_anchors(run, labels):
    record, wh = json.loads(run("fit", labels, "--json").stdout), letterboxed(labels)
    assert record["boxes"] == len(wh) == sum(level["boxes"] for level in record["levels"])
    assert [level["stride"] for level in record["levels"]] == [8, 16, 32]
    assert record["baseline"]["anchors"][:2] == [[10, 13], [16, 30]]
    for part in (record, record["baseline"]):
        assert list(part["metrics"]) == list(aj.Metrics._fields)
        assert list(part["metrics"].values()) == pytest.approx(
            reference.metrics(wh, part["anchors"]), abs=1e-3
        )


def test_the_yaml_on_screen_is_the_result(run, labels):
    text = run("fit", labels).stdout
    pasted = YAML(typ="safe").load(re.search(r"^anchors:\n(  - .*\n)+", text, re.MULTILINE)[0])
    np.testing.assert_array_equal(np.reshape(pasted["anchors"], (9, 2)), aj.fit(aj.load(labels)).anchors)
    for words in (
        "Verdict: replace",
        "current",
        "Trainer: yolov5",
        "# P3/8",
        "letterbox",
        "--noautoanchor",
        "--cfg",
    ):
        assert words in text


@pytest.mark.parametrize(("model", "unit"), [("yolov2", 32), ("yolov3", 1)])
def test_darknet_gets_commas_and_its_own_unit(run, labels, model, unit):
    line = re.search(r"^anchors *=(.*)", run("fit", labels, "--model", model).stdout, re.MULTILINE)[1]
    values = [float(value) * unit for value in line.replace(" ", "").split(",")]
    record = json.loads(run("fit", labels, "--model", model, "--json").stdout)
    np.testing.assert_allclose(values, np.ravel(record["anchors"]), atol=1e-5)


def test_check_scores_the_anchors_given(run, labels):
    record = json.loads(run("check", labels, "--model", "none", "--anchors", "10,13 40,30", "--json").stdout)
    expected = reference.metrics(letterboxed(labels), [[10, 13], [40, 30]])[0]
    assert record["metrics"]["mean_iou"] == pytest.approx(expected, abs=1e-5)
    assert "levels" not in record


def test_unequal_current_anchors(run, labels):
    flags = "--model", "yolov3", "--per-level", "2,2,1", "--anchors", "9,9 20,20 40,40 60,60 99,99", "--json"
    assert [len(level["anchors"]) for level in json.loads(run("check", labels, *flags).stdout)["levels"]] == [
        2,
        2,
        1,
    ]
    assert len(json.loads(run("fit", labels, *flags).stdout)["baseline"]["anchors"]) == 5


def test_after_keep_new_anchors_are_shown_only_if_asked(run, labels):
    fitted = " ".join(map(str, np.ravel(json.loads(run("fit", labels, "--json").stdout)["anchors"])))
    short, long = (run("fit", labels, "--anchors", fitted, *more).stdout for more in ([], ["--verbose"]))
    assert short.startswith("Verdict: keep")
    assert ("anchors:" in short, "recall" in short.lower()) == (False, False)
    assert ("anchors:" in long, "class car" in long) == (True, True)


def test_the_one_recall_is_the_trainers_own(run, labels, tmp_path):
    (tmp_path / "hyp.yaml").write_text("anchor_t: 2")
    text = run("check", labels, "--hyp", tmp_path / "hyp.yaml").stdout
    best = reference.side_ratio(letterboxed(labels), np.concatenate(aj.PRESETS["yolov5"].anchors)).max(axis=1)
    assert float(re.search(r"Boxes matched +(.*)%", text)[1]) == pytest.approx(
        100 * (best > 0.5).mean(), abs=0.15
    )
    assert "within 2 times" in text


def test_the_demo_fits_one_screen_and_says_that_its_labels_are_generated(run):
    lines = run("demo").stdout.splitlines()
    assert ("generated" in lines[0], lines[2]) == (True, "Verdict: replace")
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 80
    record = json.loads(run("demo", "--json").stdout)
    assert record["score"] > record["baseline"]["score"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-k", "0"], "k must be"),
        (["-k", "5"], "--model none"),
        (["--size", "0x4"], "size must be"),
        (["--size", "1", "--model", "none"], "no box is left"),
        (["--resize", "crop"], "letterbox"),
        (["--objective", "giou"], "iou, ratio"),
        (["--anchors", "a,b"], "pairs of numbers"),
    ],
)
def test_bad_flags_get_one_line(run, labels, flags, message):
    result = run("fit", labels, *flags)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_missing_labels_are_named(run, tmp_path):
    for path in (tmp_path, tmp_path / "nowhere"):
        result = run("fit", path)
        assert result.exit_code == 2
        assert path.name in result.stderr
