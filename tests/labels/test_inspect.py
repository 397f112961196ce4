import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from anchorjax.cli.app import app
from experiments.label_writers import WRITERS
from tests.labels.pieces import HEADER, ROW

ROWS = [
    *(f"a.jpg,1280,640,cat,{x},0,{x + 40},40" for x in range(10)),  # 20x20 at 640
    "a.jpg,1280,640,cat,0,0,40,40",  # line 12
    "b.jpg,320,320,dog,300,0,325,20",  # 50x40
    "b.jpg,320,320,\x1b[2J[red]x,0,0,300,30",  # 600x60
    "b.jpg,320,320,dog,9,9,9,12",  # line 15
]


@pytest.fixture
def run(tree):
    path = tree({"t.csv": HEADER + "\n".join(ROWS)}) / "t.csv"
    return lambda *flags, path=path: CliRunner().invoke(app, ["inspect", str(path), *flags])


def test_json(run):
    record = json.loads(run("--json").stdout)
    assert (record["format"], record["images"], record["boxes"]) == ("csv", 2, 13)
    assert record["mean_size"] == pytest.approx([765 / 13, 490 / 13])
    assert record["skipped"] == {"side of zero or less": 1}
    assert [(box["reason"], box["line"]) for box in record["skipped_boxes"]] == [("side of zero or less", 15)]
    assert [record["sizes"]["width"][key] for key in ("min", "median", "max")] == [20, 20, 600]
    assert record["sizes"]["aspect"]["max"] == 10
    assert record["sizes"]["shares"] == pytest.approx({"small": 11 / 13, "medium": 1 / 13, "large": 1 / 13})
    assert record["image_sizes"] == [{"size": [1280, 640], "images": 1}, {"size": [320, 320], "images": 1}]
    lines = {
        kind: [box["line"] for box in record[kind]] for kind in ("duplicates", "outside_image", "outliers")
    }
    assert lines == {"duplicates": [12], "outside_image": [13], "outliers": [14, 13]}


def test_text_names_places_and_keeps_names_as_text(run):
    text = run().stdout
    assert "2 images, 13 boxes, 3 classes" in text and "t.csv, line 15" in text
    assert "\x1b" not in text and r"\x1b[2J[red]x" in text


@pytest.mark.parametrize(
    ("flags", "boxes"),
    [
        (["--classes", "DOG"], 1),
        (["--classes", "cat, dog"], 12),
        (["--min-size", "40"], 2),
        (["--min-size", "40", "--resize", "none"], 11),
        (["--max-aspect", "1.25"], 12),
        (["--max-aspect", "1.25", "--resize", "stretch"], 1),
        (["--only-image-size", "320x320"], 2),
    ],
)
def test_selection(flags, boxes, run):
    record = json.loads(run("--json", *flags).stdout)
    assert (record["boxes"], record["deselected"]) == (boxes, 13 - boxes)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--classes", "1"], "no class '1'; the classes are cat, dog"),
        (["--min-size", "900"], "leaves none of the 13 boxes"),
        (["--max-aspect", "0.5"], "at least 1"),
        (["--labels-format", "tfrecord"], "tfrecord"),
        (["--split", "val"], "no split 'val'"),
    ],
)
def test_bad_flags(flags, message, run):
    result = run(*flags)
    assert result.exit_code == 2 and message in result.stderr and not result.stdout


def test_without_image_sizes_and_with_a_note(run, tree):
    path = tree({"labels/a.txt": ROW, "labels/b.txt": "my notes"}) / "labels"
    result = run("--json", path=path)
    assert json.loads(result.stdout)["sizes"]["unit"] == "normalised" and "b.txt" in result.stderr
    assert "--image-size" in run(path=path).stdout


def modules_after(code, *arguments):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split())


def test_imports(images, tmp_path):
    heavy = {"jax", "polars", "lxml", "PIL", "msgspec", "ruamel"}
    arrays = "from anchorjax.labels import Dataset; Dataset.from_arrays([[3, 4]]).select(min_size=1)"
    assert not modules_after(arrays) & heavy
    command = "from anchorjax.cli.app import app; app(['inspect', sys.argv[1]], standalone_mode=False)"
    assert modules_after(command, WRITERS["voc"](tmp_path, images)) & heavy == {"lxml"}
