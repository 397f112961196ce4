import json
from dataclasses import replace

import numpy as np
import pytest
from ruamel.yaml import YAML

from anchorjax.base.errors import InputError
from anchorjax.configs.read import read_model, with_hyp
from anchorjax.configs.write import check_writable, write_config
from anchorjax.frameworks.registry import PRESETS
from tests.configs.models import ROWS, result_for, saved, yaml

STOCK = (((10, 14), (23, 27), (37, 58)), ((81, 82), (135, 169), (344, 319)))
HALVES = ("Conv, [8, 3, 2]",) * 3
BLOCK_ROWS = "anchors:\n- - 10\n  - 14\n  - 23\n  - 27\n- - 81\n  - 82\n  - 135\n  - 169  # last\n"
REVERSED = "anchors:\n  - [81,82, 135,169, 344,319]\n  - [10,14, 23,27, 37,58]\n"


def read(tmp_path, text):
    return read_model(saved(tmp_path, "my.yaml", text))


def loaded(text):
    return YAML(typ="safe", pure=True).load(text)


def test_reads_the_same_model_as_the_preset(tmp_path):
    model, preset = read(tmp_path, yaml()), PRESETS["yolov5"]
    assert (model.strides, model.counts, model.anchors, model.threshold) == ((16, 32), (3, 3), STOCK, 0.25)
    for name in ("resize", "objective", "scale_jitter", "framework"):
        assert getattr(model, name) == getattr(preset, name)


def test_a_count_means_no_anchors_yet(tmp_path):
    model = read(tmp_path, yaml("anchors: 4\n"))
    assert (model.counts, model.anchors) == ((4, 4), ())


@pytest.mark.parametrize(
    ("layers", "stride"),
    [
        (["Focus, [8, 3]"], 16),
        (["Conv, [8, 6, 2, 2]", "C3, [8, False]", "SPPF, [8, 5]"], 16),
        (["Conv, [8, 3, [2, 2]]"], 16),
        (["GhostBottleneck, [8, 3, 2]"], 16),
        (["nn.MaxPool2d, [2]"], 16),
        (["nn.ZeroPad2d, [[0, 1, 0, 1]]", "nn.MaxPool2d, [2, 1, 0]"], 8),
        (["nn.Upsample, [None, 2, 'nearest']"], 4),
        (["nn.ConvTranspose2d, [8, 2, 2]"], 4),
        (["nn.Conv2d, [8, 1, 1]"], 8),
        (["Contract, [4]", "Expand, [2]"], 16),
        (["MP, []", "SP, [5]", "SPPCSPC, [8]", "RepConv, [8, 3, 1]"], 16),
        (["ReOrg, []", "DownC, [8]"], 32),
        (["Stem, [8]"], 32),
        (["Conv, [8, 3, 2, None, 1, nn.LeakyReLU(0.1)]"], 16),
        (["[-1, 4, Conv, [8, 3, 2]]"], 32),
        (["[-1, 4, DownC, [8]]"], 16),
        (["[0, 1, Conv, [8, 3, 2]]", "[[-1, 1], 1, Shortcut, [1]]"], 4),
        (["Mystery, [8]", "[[-1, -2], 1, Concat, [1]]"], 8),
    ],
)
def test_derives_strides(tmp_path, layers, stride):
    text = yaml("anchors: 3\n", "[[-1], 1, IDetect, [nc, anchors]]", [*HALVES, *layers])
    assert read(tmp_path, text).strides == (stride,)


@pytest.mark.parametrize(
    "detect",
    [
        "[[3, 4, 3, 4], 1, IAuxDetect, [nc, anchors]]",
        "[[3, 4], 1, Segment, [nc, anchors, 32, 256]]",
        "[[-2, -1], 1, IKeypoint, [nc, anchors, nkpt]]",
        "[[4, 3], 1, Detect, [nc, anchors]]",
    ],
)
@pytest.mark.parametrize("rows", [ROWS, REVERSED])
def test_anchors_land_on_the_level_that_the_trainer_gives_them(tmp_path, detect, rows):
    model = read(tmp_path, yaml(rows, detect))
    assert (model.strides, model.anchors) == ((16, 32), STOCK)
    result = result_for(model)
    written = loaded(write_config(result, tmp_path / "new.yaml").path.read_text())["anchors"]
    expected = [level.anchors.ravel().tolist() for level in result.levels]
    assert written == (expected[::-1] if detect.startswith("[[4") else expected)


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize(
    "text",
    [
        yaml(),
        yaml(BLOCK_ROWS),
        yaml("anchors: 3  # AutoAnchor's\n"),
        yaml("anchors:  # none yet\n  3\n"),
        yaml("anchors: [[1,2, 3,4, 5,6],  # small\n  [7,8, 9,10, 11,12]]\n"),
        yaml("anchors: 3\n").replace("\n", "\r\n"),
        yaml("") + "anchors: 3",
        yaml("mine: &mine\n  - [1,2]\n  - [3,4]\nanchors: *mine\n").replace("mine:", "anchors_p5:"),
        json.dumps(loaded(yaml("anchors: 3\n"))),
    ],
)
def test_only_the_anchors_change(tmp_path, text, count):
    result = result_for(replace(read(tmp_path, text), counts=(count, count)))
    after = write_config(result, tmp_path / "my.yaml").path.read_bytes().decode()
    rows = [level.anchors.ravel().tolist() for level in result.levels]
    assert loaded(after) == {key: rows if "anchors" in key else value for key, value in loaded(text).items()}
    assert all(f"#{line.partition('#')[2]}" in after for line in text.splitlines() if "#" in line)
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0)


def test_anchors_given_in_the_heads_own_arguments_are_the_ones_that_count(tmp_path):
    model = read(tmp_path, yaml(detect="[[3, 4], 1, Detect, [nc, 2]]"))
    result = result_for(model)
    after = loaded(write_config(result, tmp_path / "my.yaml").path.read_text())
    assert np.array_equal(np.reshape(after["head"][-1][3][1], (4, 2)), result.anchors)


def test_rows_that_are_one_alias_are_not_written(tmp_path):
    text = yaml("anchors:\n  - &row [1,2]\n  - *row\n")
    with pytest.raises(InputError, match="would not read back"):
        write_config(result_for(read(tmp_path, text)), tmp_path / "my.yaml")
    assert (tmp_path / "my.yaml").read_text() == text


def test_unequal_counts_are_refused_before_the_fit(tmp_path):
    with pytest.raises(InputError, match="same number of anchors on every level"):
        check_writable(replace(read(tmp_path, yaml()), counts=(2, 4)), tmp_path / "new.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (yaml("", "[[3, 4], 1, Detect, [nc]]"), "has no anchor boxes"),
        (yaml(ROWS, "[[3, 4], 1, Segment, [nc, 32, 256]]"), "no anchor boxes.*entry does nothing"),
        (yaml("anchors: 3", "[[3, 4], 1, DualDDetect, [nc]]"), "no anchor boxes"),
        (yaml(layers=("Mystery, [8]",) * 5), "line 9: the module 'Mystery' has no known stride"),
        (yaml(layers=("nn.Upsample, [80, None]",) * 5), "strides cannot be derived"),
        (yaml("anchors: 1", "[[3, 4, 3, 4], 1, DetectX, [nc, anchors]]"), "no anchor boxes"),
        (yaml("anchors: 3", "[[2, 3, 4], 1, Mixing, [nc, anchors]]  # P4, P5"), "3 inputs for 2 levels"),
        (yaml(layers=("Conv, [8, 3, __import__('os')]",) * 5), "cannot be derived"),
        (yaml(layers=("Conv, [8, 3, 0]",) * 5), "cannot be derived"),
        (yaml(detect="[[], 1, Detect, [nc, anchors]]"), "does not list its inputs"),
        (yaml(detect="[[3, 9], 1, Detect, [nc, anchors]]"), "cannot take layer 9"),
        (yaml(detect="[[2, 3, 4], 1, Detect, [nc, anchors]]"), "2 rows, but the head has 3 levels"),
        (yaml("anchors:\n  - [1,2]\n  - [3,4, 5,6]\n"), "same even count"),
        (yaml("anchors:\n  - [1,2]\n  - [3 4, 5]\n"), "line 6: an anchor must be a number; got '3 4'"),
        (yaml("anchors: 500\n"), "1 to 256"),
        (yaml("anchors: [[1,2]\n"), "line 6: this is not valid YAML"),
        ("a: " + "[" * 3000, "nested past the limit"),
        ("train: images\nnames: [cat]\n", "a data set's YAML"),
        ("lr0: 0.01\nanchor_t: 4\n", "--hyp"),
        (ROWS, "`backbone:` and `head:`"),
    ],
    ids=lambda value: value[-24:],
)
def test_names_what_it_cannot_read(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_hyperparameters_set_the_threshold_and_the_jitter(tmp_path):
    hyp = saved(tmp_path, "hyp.yaml", "anchor_t: 2.5\nscale: 0.9  # gain\n# anchors: 3\n")
    for model in (read_model(saved(tmp_path, "my.yaml", yaml()), hyp=hyp), with_hyp(PRESETS["yolov7"], hyp)):
        assert (model.threshold, model.notes) == (0.4, ())
        assert model.scale_jitter == (0.95 if model.trainer.name == "yolov7" else 0.9)
    by_iou = with_hyp(PRESETS["yolov3"], hyp)
    assert (by_iou.threshold, by_iou.scale_jitter) == (None, 0.9)
    assert "anchor_t was not used" in by_iou.notes[0]


@pytest.mark.parametrize(("value", "overrides"), [("3.412", True), ("3", True), ("0", False), ("", False)])
def test_an_anchors_hyperparameter_is_reported(tmp_path, value, overrides):
    notes = with_hyp(PRESETS["yolov5"], saved(tmp_path, "hyp.yaml", f"scale: 0\nanchors: {value}\n")).notes
    assert ["line 2: this `anchors:` entry overrides" in note for note in notes] == [True] * overrides


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nc: 3", "neither"),
        ("anchor_t: 1", "above 1"),
        ("scale: 2", "from 0 to 1"),
        ("scale: big", "a number"),
    ],
)
def test_bad_hyperparameters(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        with_hyp(PRESETS["yolov5"], saved(tmp_path, "hyp.yaml", text))


def fork(backbone, tail=""):
    """Return a model with three levels, each a halving after the last, that follow the backbone's rows."""
    rows = [*backbone, "C3, [8]", "Conv, [8, 3, 2]", f"Conv, [8, 3, 2]{tail}"]
    lines = (
        f"  - [-1, 1, {code}]  #{comment}\n" for code, _, comment in (row.partition("#") for row in rows)
    )
    return f"anchors: 3\nbackbone:\n{''.join(lines)}head:\n  - [[-3, -2, -1], 1, Detect, [nc, anchors]]\n"


@pytest.mark.parametrize(
    ("text", "finest"),
    [
        (fork(["Conv, [8, 3, 2]", "CBAM, [8]", *HALVES[1:]]), 8),
        (
            fork(["Mine, [16, 3, 2]", "Shuffle, [32, 2]", "Shuffle, [32, 1]", "Inverted, [32, 64, 5, 2, 1]"]),
            8,
        ),
        (fork(["GhostBottleneck, [16, 16, 3, 1]", *["GhostBottleneck, [24, 48, 3, 2]"] * 3]), 8),
        (fork(["Backbone, [64]"], "# 3 (P5/32-large)"), 8),
        (fork(["Backbone, [64]"], "# P4/16"), 4),
        (fork([*HALVES, "Block, [64]", "MP, []"], "# P5/32"), 16),  # The comment is out of date.
        (fork(["Backbone, [64]"]), None),
        (fork(["Mine, [16, 3, 2]", "Mine, [16, 3, 2]"], "# P5/32"), None),  # Arguments and comment disagree.
    ],
    ids=range(8),
)
def test_forks_are_read_from_arguments_and_comments_or_else_from_the_user(tmp_path, text, finest):
    if finest:
        assert read(tmp_path, text).strides == (finest, 2 * finest, 4 * finest)
        return
    with pytest.raises(InputError, match=r"line 3: .* no known stride.*--strides"):
        read(tmp_path, text)
    result = result_for(read_model(tmp_path / "my.yaml", strides=[4, 8, 16]))
    written = loaded(write_config(result, tmp_path / "my.yaml").path.read_text())["anchors"]
    assert written == [level.anchors.ravel().tolist() for level in result.levels]


def test_an_unknown_module_before_each_head_does_not_end_the_run(tmp_path):
    layers = [*HALVES[1:], "CBAM, [8]", "[1, 1, Conv, [8, 3, 2]]", "CBAM, [8]"]
    assert read(tmp_path, yaml(detect="[[2, 4], 1, Detect, [nc, anchors]]", layers=layers)).strides == (4, 8)


def test_the_first_yolov5_lists_no_inputs(tmp_path):
    out = "nn.Conv2d, [na * (nc + 5), 1, 1]"
    layers = [*HALVES, HALVES[0], out, "[-2, 1, Conv, [8, 3, 2]]", out]
    model = read(tmp_path, yaml(REVERSED, "[[], 1, Detect, [nc, anchors]]", layers))
    assert (model.strides, model.anchors) == ((16, 32), STOCK)
