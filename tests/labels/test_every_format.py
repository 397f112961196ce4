"""What must hold for the same boxes in each format."""

import gzip
import random
import re
from dataclasses import replace

import numpy as np
import pytest

import anchorjax as aj
from anchorjax import InputError
from anchorjax.base.resize import Resize
from anchorjax.labels import load
from anchorjax.labels.diagnosis import diagnose
from anchorjax.labels.resizing import box_sizes
from experiments.label_writers import CLASSES, WRITERS, generate, write_pictures

TEXT = [name for name in WRITERS if name != "parquet"]
TABLES = ["tensorflow-csv", "retinanet-csv", "open-images", "sizes", "makesense", "vertex-csv"]
ROWS = ["yolo", "yolo-segment", "yolo-pose", "kitti", "dota", "text-rows", "mot", "wider-face"]
NAMES = (
    dict.fromkeys(["yolo-segment", "yolo-oriented", "yolo-pose"], "yolo")
    | dict.fromkeys([*TABLES, "list-cell", "dict-cell"], "csv")
    | dict.fromkeys(["label-studio-min", "label-studio-csv"], "label-studio")
    | {"via-csv": "via"}
)


def files_at(path):
    return [path] if path.is_file() else sorted((path / "labels").iterdir())


def assert_same(data, clean):
    np.testing.assert_allclose(data.boxes_xyxy, clean.boxes_xyxy)
    np.testing.assert_array_equal(data.image_size_wh, clean.image_size_wh)
    assert (data.format, data.class_names, data.skipped.counts) == (clean.format, clean.class_names, {})


@pytest.mark.parametrize("name", WRITERS)
def test_boxes_images_and_classes_come_back(name, images, tmp_path):
    write_pictures(tmp_path, images)
    if name == "mot":
        frames = [replace(image, stem=f"{frame:06}") for frame, image in enumerate(images, 1)]
        write_pictures(tmp_path / "frames", frames)
        (tmp_path / "frames" / "images").rename(tmp_path / "img1")
    path = WRITERS[name](tmp_path, images)
    boxes = np.array([box for image in images for box in image.boxes])
    for data in (load(path), load(tmp_path), load(path, format=NAMES.get(name, name))):
        assert data.format == NAMES.get(name, name)
        pixels = box_sizes(data, Resize("none", (1, 1)))
        np.testing.assert_allclose(pixels, boxes[:, 3:] - boxes[:, 1:3], atol=2e-3)
        if name != "sizes":
            sizes = [(image.width, image.height) for image in images for _ in image.boxes]
            np.testing.assert_array_equal(data.image_size_wh[data.image_index], sizes)
            classes = [data.class_names[index] for index in data.class_index]
            assert classes in (
                [CLASSES[c] for c in boxes[:, 0]],
                [str(c) for c in boxes[:, 0]],
                ["face"] * 30,
            )


def test_the_same_boxes_give_the_same_anchors(tmp_path):
    # Classes can move a fit, and some formats have none.
    images = generate(30, 300, sizes=[(640, 480)])
    images = [replace(image, boxes=[(0, *box) for _, *box in image.boxes]) for image in images]
    paths = [write(tmp_path / name, images) for name, write in WRITERS.items()]
    first, *others = (aj.fit(load(path, image_size="640x480")).anchors for path in paths)
    for anchors in others:
        np.testing.assert_array_equal(anchors, first)


SAVED_AS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "CSV module on Windows": lambda text: text.replace("\n", "\r\r\n").encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("name", TEXT)
def test_any_way_of_saving_gives_the_clean_result(name, images, tmp_path, subtests):
    path = WRITERS[name](tmp_path / "мои данные 2", images)
    clean, texts = load(path), {file: file.read_text() for file in files_at(path)}
    for way, save in SAVED_AS.items():
        for file, text in texts.items():
            file.write_bytes(save(text))
        with subtests.test(way):
            assert_same(load(path), clean)


@pytest.mark.parametrize("name", TABLES + ROWS)
@pytest.mark.parametrize(("separator", "mark"), [("\t", "."), (";", ","), ("\t", ","), (", ", ".")])
@pytest.mark.parametrize("title", ["", "Boxes of batch 7, by width\n\n"])
def test_separators_decimal_commas_and_titles(name, separator, mark, title, images, tmp_path):
    path = WRITERS[name](tmp_path, images)
    clean = load(path)
    for file in files_at(path):
        text = re.sub("[ ,]", separator, file.read_text())
        file.write_text(title + re.sub(r"(?<=\d)\.(?=\d)", mark, text))
    assert_same(load(path), clean)


@pytest.mark.parametrize("name", WRITERS)
def test_clutter_and_upper_case_change_nothing(name, images, tmp_path):
    files = files_at(WRITERS[name](tmp_path, images))
    clean = load(tmp_path)
    folder = files[0].parent
    (tmp_path / "__MACOSX").mkdir()
    (tmp_path / "__MACOSX" / files[0].name).write_bytes(files[0].read_bytes())
    (folder / f"._{files[0].name}").write_bytes(b"\0\5\x16\7")
    (folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (folder / "README.dataset.txt").write_text("Version 3, with 6 images\n")
    (folder / "classes.txt").write_text("0\n1\n2\n3\n")
    (folder / "loop").symlink_to(tmp_path)
    (folder / "self").symlink_to(folder / "self")
    for file in files:
        file.rename(file.with_suffix(file.suffix.upper()))
    assert_same(load(tmp_path), clean)


JUNK = [
    *b'nan -inf 1e999 -1 0 99999999999999999999999 null true [] {} "" " < > & , ; # . \x00 \xff\xfe'.split(),
    *[b"", b"\n", b" ", b"\r", b"\x1c", "猫".encode()],
]


def mutated(data, rng):
    at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
    tokens = list(re.finditer(rb'"[^"]*"|[\w.]+|\[[^][]*\]', data))
    match rng.randrange(6):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[other:]
        case 2:
            return data[:at] + rng.randbytes(2) + data[at + 1 :]
        case 3:
            return data[:at] + rng.choice(JUNK) + data[at:]
        case _ if tokens:
            token = rng.choice(tokens)
            return data[: token.start()] + rng.choice(JUNK) + data[token.end() :]
    return data


@pytest.mark.parametrize("name", [*WRITERS, "yaml", "darknet", "list"])
def test_a_mutated_file_gives_a_data_set_or_a_clear_error(name, tmp_path, rounds=20):
    path = WRITERS.get(name, WRITERS["yolo"])(tmp_path, generate(2, 4))
    if name not in WRITERS:
        (tmp_path / "list.txt").write_text("images/img_000000.jpg\n./images/img_000001.jpg\n")
        (tmp_path / "darknet.data").write_text("train = list.txt\nvalid = list.txt\nnames = list.txt\n")
        (tmp_path / "yaml.yaml").write_text(
            "path: .\ntrain: [images]\nval: a\nkpt_shape: [2, 3]\nnames: {0: a}\n"
        )
        [path] = tmp_path.glob(f"{name}.*")
    file, rng = files_at(path)[0], random.Random(name)
    clean = file.read_bytes()
    for _ in range(rounds):
        damaged = mutated(clean, rng)
        file.write_bytes(mutated(damaged, rng) if rng.random() < 0.5 else damaged)
        forced = NAMES.get(name, name) if name in WRITERS and rng.random() < 0.3 else None
        try:
            data = load(rng.choice([path, file, tmp_path]), format=forced)
        except InputError as error:
            assert str(tmp_path) in str(error)
            continue
        assert np.isfinite(data.boxes_xyxy).all() and (data.wh > 0).all()
        assert data.image_index.max() < len(data.image_names) == len(data.image_size_wh)
        assert diagnose(data, Resize("stretch", (64, 64))).measured > 0
        assert all(box.file.startswith(str(tmp_path)) for box in data.skipped)
        data.validation()
