"""The configs of TensorFlow, Detectron2, MMDetection, MMYOLO, Paddle and keras-retinanet."""

import difflib
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from ruamel.yaml import YAML

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.cli.model_flags import ModelFlags
from anchorjax.configs.read import read_model
from anchorjax.configs.write import check_writable, write_config
from tests.configs import samples
from tests.configs.models import result_for, saved

ROOT_2 = 2**0.5
# The strides, the resize, the threshold, and the first level's sizes and ratios as the detector holds them.
TILED = {
    "ssd.config": ((16, 32, 64), Resize("stretch", (400, 200)), 0.6, (40, 20), (2, 0.5)),
    "multiscale.config": ((8, 16), Resize("letterbox", (512, 512)), 0.5, (24, 24 * ROOT_2), (1, 0.25)),
    "grid.config": ((8,), Resize("short-side", (600, 600), 1024), 0.7, (64, 256), (0.25,)),
    "d2.yaml": ((8, 16), Resize("short-side", (600, 600), 1000), 0.4, (32, 64), (0.5, 1, 2)),
    "mm.py": ((8, 16), Resize("short-side", (600, 600), 1000), 0.6, (32, 32 * ROOT_2), (1,)),
    "mm_ssd.py": ((8, 32, 100, 300), Resize("stretch", (300, 300)), 0.5, (30, 60), (2, 0.5)),
    "rpn.yml": ((16,), Resize("short-side", (600, 600), 900), 0.7, (32, 128), (0.25,)),
    "ssd.yml": ((16, 32), Resize("stretch", (300, 200)), 0.5, (40,), (4, 0.25)),
    "config.ini": ((4, 8), Resize("short-side", (800, 800), 1333), 0.5, (16, 24), (0.25,)),
}
STOCK = (((10, 14), (23, 27)), ((81, 82), (135, 169)))


@pytest.fixture
def folder(tmp_path):
    return samples.write_samples(tmp_path)


def moved(detector):
    """Return a stand-in for a fit in which every parameter is a tenth smaller."""
    parameters = detector.settings(detector.space(), 0.9 * detector.start())
    return SimpleNamespace(parameters=parameters, levels=(), setting=SimpleNamespace(detector=detector))


def executed(text):
    exec(text, names := {})
    return names


def loaded(path):
    return YAML(typ="safe", pure=True).load(path)


@pytest.mark.parametrize("name", TILED)
def test_reads_the_generator_the_resize_and_the_matcher(folder, name):
    model, (*settings, sizes, ratios) = read_model(folder / name), TILED[name]
    assert [model.strides, model.resize, model.threshold, model.fault()] == [*settings, None]
    assert [rows[0] for rows in model.values()] == [pytest.approx(sizes), pytest.approx(ratios)]


@pytest.mark.parametrize("name", TILED)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_write_changes_only_the_generator_and_no_base(folder, name, line_end):
    before = samples.FILES[name].replace("\n", line_end)
    result = moved(model := read_model(path := saved(folder, name, before)))
    check_writable(model, path)
    again = read_model(write_config(result, path).path)
    for key, value in again.settings(*again.current()).items():
        assert key == "scales" or np.hstack(value) == pytest.approx(np.hstack(result.parameters[key]), 1e-5)
    after = path.read_bytes().decode()
    changed = [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]
    assert changed and all(
        re.search(r"(?i)anchor|bbox_head|scale|ratio|size|^. +(- [\d.]+|#.*)$", x) for x in changed
    )
    assert all(comment in after for comment in re.findall("#.*", before))
    assert after.count("\n") == after.count(line_end)
    assert all((folder / x).read_text() == text for x, text in samples.FILES.items() if "bases" in x)


def test_the_other_parsers_read_what_was_written(folder):
    def written(name):
        return write_config(moved(read_model(folder / name)), folder / name).path

    generator = {"SIZES": [[28.8, 57.6], [57.6, 115.2]], "ASPECT_RATIOS": [[0.45, 0.9, 1.8]]}
    assert loaded(written("d2.yaml"))["MODEL"] == {"WEIGHTS": "a.pkl", "ANCHOR_GENERATOR": generator}
    assert loaded(written("rpn.yml"))["RPNHead"]["anchor_generator"]["anchor_sizes"] == [28.8, 115.2]
    head = executed(written("mm.py").read_text())["model"]["bbox_head"]
    assert head["anchor_generator"].pop("scales") == pytest.approx([3.6, 3.6 * ROOT_2])
    octave = {"octave_base_scale": None, "scales_per_octave": None}
    assert head == {"num_classes": 2, "anchor_generator": octave | {"ratios": [0.9]}}
    text = written("ssd.config").read_text()
    assert re.findall(r"\w*scales?: (\S+)", text) == ["0.18", "0.45", "0.72"]
    assert re.findall(r"aspect_ratios: (\S+)", text) == ["0.9", "3.6"]


@pytest.mark.parametrize("name", ["d2.yaml", "mm.py"])
def test_a_copy_in_another_folder_finds_its_bases_and_a_base_is_never_the_target(folder, name):
    (folder / "out").mkdir()
    model = read_model(folder / name)
    assert read_model(write_config(moved(model), folder / "out" / name).path).resize == model.resize
    with pytest.raises(InputError, match="circle"):
        check_writable(model, folder / "bases" / name)


@pytest.mark.parametrize("count", [2, 3])
def test_mmyolo(folder, count):
    model = read_model(folder / "mmyolo.py")
    assert (model.anchors, model.threshold, model.trainer.name) == (STOCK, 0.2, "mmyolo")
    assert model.resize == Resize("letterbox", (640, 384))
    result = result_for(replace(model, counts=(count, count)))
    text = write_config(result, folder / "mmyolo.py").path.read_text()
    head = executed(text)["model"]["bbox_head"]
    assert np.array_equal(np.concatenate(head["prior_generator"]["base_sizes"]), result.anchors)
    assert (head["head_module"]["num_base_priors"], text.count("# P")) == (count, 2)


@pytest.mark.parametrize("name", ["paddle.yml", "bases/paddle.yml"])
def test_paddles_yolo_gets_whole_anchors_in_its_head_and_its_reader(folder, name):
    model = read_model(folder / name)
    assert (model.anchors, model.resize, model.also_trains) == (STOCK, Resize("stretch", (416, 416)), 0.5)
    result = result_for(replace(model, counts=(1, 3)))
    for level in result.levels:
        level.anchors = level.anchors.round()
    config = loaded(write_config(result, folder / name).path)
    entries = {"anchors": result.anchors.round().tolist(), "anchor_masks": [[1, 2, 3], [0]]}
    assert config["YOLOv3Head"] == entries and isinstance(config["YOLOv3Head"]["anchors"][0][0], int)
    assert config["TrainReader"]["batch_transforms"] == [
        {"BatchRandomResize": {"target_size": [320, 416, 608], "keep_ratio": False}},
        {"Gt2YoloTarget": entries | {"iou_thresh": 0.5}},
    ]


def test_tensorflows_ssd_without_its_reduced_layer(folder):
    fields = "num_layers: 3 reduce_boxes_in_lowest_layer: false interpolated_scale_aspect_ratio: 4"
    space, values = read_model(
        saved(folder, "a.config", samples.TF_SSD.replace("num_layers: 3", fields))
    ).current()
    between = (40 * 100) ** 0.5
    assert space.listed(values)[:3] == pytest.approx(
        np.array([[40, 40], [80, 20], [2 * between, between / 2]]), abs=0.01
    )


GENERATOR = "_base_.model.bbox_head.anchor_generator"


@pytest.mark.parametrize(
    "code",
    [
        f"{GENERATOR}.ratios = [1 / 4, 3]",
        f"{GENERATOR}.update(ratios=[0.25, 3])",
        "head = {{_base_.model.bbox_head}}\nhead['anchor_generator']['ratios'] = (0.25, 3)\n"
        "model = dict(bbox_head=head)",
        "r = [0.25]\nr.append(3)\nmodel = dict(bbox_head=dict(anchor_generator=dict(ratios=r[:])))",
        "r = [0.25, 3]\nmodel = dict(other=r, bbox_head=dict(anchor_generator=dict(ratios=r)))",
        f"detector = _base_.model\n{GENERATOR}.ratios = [0.25, 3]\ndel _base_.model\n"
        "model = dict(detector=detector)",
        "import os\nname = os.getcwd()\nmodel = dict(bbox_head=dict(anchor_generator=dict(_delete_=True, "
        "type='AnchorGenerator', scales=[8], ratios=[.25, 3], strides=[8])))",
    ],
    ids=range(7),
)
def test_python_is_followed_without_running_it(folder, code):
    model = read_model(path := saved(folder, "mine.py", f"_base_ = 'bases/mm.py'\n{code}"))
    assert model.values()[1][0] == (0.25, 3)
    assert read_model(write_config(moved(model), path).path).values()[1][0] == (0.225, 2.7)
    assert "other" not in code or "r = [0.25, 3]" in path.read_text()


def test_a_value_from_code_names_its_line_and_a_flag_that_works(folder):
    code = f"_base_ = 'bases/mm.py'\nimport os\n{GENERATOR}.ratios = os.mkdir({str(folder / 'ran')!r})\n"
    with pytest.raises(InputError, match=r"mine\.py, line 3: only running this code.*--ratios"):
        read_model(path := saved(folder, "mine.py", code))
    result = moved(ModelFlags(str(path), ratios="2").detector())
    assert read_model(write_config(result, path).path).values()[1][0] == (1.8,)
    assert not (folder / "ran").exists()


BOMB = "MODEL: {}\na0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(28))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.config", "model { center_net { } }", "no anchor boxes"),
        ("a.config", samples.TF_SSD.replace("mobilenet_v2", "mine"), "line 5: .*'ssd_mine'.*--strides"),
        ("a.config", samples.TF_SSD.replace("num_layers", "height_offset"), "line 9: .*'height_offset'"),
        ("a.config", samples.TF_SSD.replace("4.0", "wide"), "line 12: aspect_ratios must be"),
        ("a.config", samples.TF_GRID[:-3], "a } is missing"),
        ("a.config", "model = 3", "line 1: .*'=' is out of place"),
        ("a.config", "a {" * 5000, "limit of 32"),
        ("a.yaml", "MODEL:\n  META_ARCHITECTURE: FCOS\n", "no anchor boxes"),
        ("a.yaml", "_BASE_: lost.yaml\n", "line 1: the base .*lost.yaml' was not found"),
        ("a.yaml", "_BASE_: a.yaml\n", "circle"),
        ("a.yaml", samples.D2_BASE.replace("[[x,", "[[open(x),"), "line 4: only running.*--sizes"),
        ("a.yaml", samples.D2_BASE.replace('"p3"', '"stem"'), "line 6: .*--strides"),
        ("a.yaml", BOMB, "limit of 200,000"),
        ("a.yml", "architecture: PicoDet\nPicoDet: {head: PicoHead}\n", "no anchor boxes"),
        ("a.yml", samples.PADDLE_BASE.replace("[[2, 3], [0", "[[2, 9], [0"), "line 5: anchor_masks"),
        ("a.py", "model = dict(bbox_head=dict(type='FCOSHead'))", "no anchor boxes"),
        ("a.py", "model = dict(a=1\n", "line 1: this is not valid Python"),
        ("a.py", "model = build()", "line 1: only running this code"),
        ("a.py", f"_base_ = 'bases/mm.py'\nif True:\n    {GENERATOR}.ratios = [2]", "line 2: only running"),
        ("a.py", "_base_ = 'bases/mm.py'\ntrain_dataloader = dict(dataset=f())", "line 2: .*--size"),
        ("a.py", "a = [1]\n" + "a = [a, a]\n" * 28, "limit of 200,000"),
        ("a.py", "a = 9 ** 9 ** 9 ** 9\nb = [0] * 10 ** 12\nc = range(10 ** 15)", "no anchor boxes"),
        ("a.ini", samples.INI.partition("[pyramid")[0], r"line 4: .*\[pyramid_levels\]"),
        ("a.ini", "[other]\n", r"no \[anchor_parameters\]"),
    ],
    ids=lambda value: value[-20:],
)
def test_names_what_it_cannot_read(folder, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_model(saved(folder, name, text))


@pytest.mark.parametrize("name", ["ssd.config", "d2.yaml", "mm.py", "paddle.yml", "config.ini"])
def test_a_backup_is_known_by_its_text(folder, name):
    copy = read_model(saved(folder, f"{name}.bak", samples.FILES[name]))
    assert copy.framework == read_model(folder / name).framework


def test_a_file_keeps_its_framework(folder):
    with pytest.raises(InputError, match="Leave out --format"):
        ModelFlags(str(folder / "d2.yaml"), format="mmdetection").detector()
