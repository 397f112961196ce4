"""Yaml, `.data` and list files, folders, splits, several paths, and image sizes."""

import os
import unicodedata

import numpy as np
import pytest

from anchorjax import InputError
from anchorjax.labels import load
from experiments.label_writers import WRITERS, generate, write_pictures
from tests.labels.pieces import HEADER, OTHER_ROW, ROW, bndbox, picture, voc

SPLITS = {"labels/train/a.txt": ROW, "labels/val/b.txt": OTHER_ROW * 2}


@pytest.mark.parametrize(
    "text",
    [
        "train: images/train\nval: images/val",
        "path: /gone/for/good\ntrain: [images/train]\nvalid: images/val",
        "path: ../datasets/set\nTrain: labels/train\nVal: ./labels/val/",
        "train: D:\\Data\\Images\\Train\nval: D:\\Data\\images\\val",
        "train: ../images/train\nval: lists/val.txt",
    ],
)
def test_a_yaml_finds_its_moved_splits(text, tree):
    root = tree(
        SPLITS | {"data.yaml": f"{text}\nnames: [cat, dog]", "lists/val.txt": "/old/images/val/b.JPG\n"}
    )
    data = load(root / "data.yaml")
    assert (data.image_names, data.class_names) == (("a",), ("cat", "dog"))
    assert len(data.validation()) == len(load(root / "data.yaml", split="val")) == 2
    assert len(load(root, split="valid")) == 2 and len(load(root)) == 3


@pytest.mark.parametrize(
    "line", ["", "val: images/train", "val: images/absent", "val: ../valid/images", "val:"]
)
def test_no_validation_split(line, tree):
    root = tree({"labels/train/a.txt": ROW, "data.yaml": f"train: images/train\n{line}"})
    assert load(root / "data.yaml").validation() is None


def test_validation_has_the_same_options_and_selection(tree):
    root = tree(SPLITS | {"labels/val/c.txt": ROW, "data.yaml": "train: images/train\nval: images/val"})
    held_out = load(root / "data.yaml", image_size=(50, 60)).select(classes=0).validation()
    assert len(held_out) == 1 and held_out.image_size_wh.tolist() == [[50, 60]] * 2
    assert load(root / "data.yaml", split="val").validation() is None


def test_a_darknet_list_from_another_machine(tree):
    root = tree(
        {
            "cfg/obj.data": "classes = 2\rtrain = /home/x/darknet/data/train.txt\rnames = data/obj.names\r",
            "data/obj.names": "cat\ndog\n",
            "data/train.txt": '"C:\\x\\data\\obj\\Café 1.jpg"\nC:\\x\\data\\obj\\absent.jpg\n',
            unicodedata.normalize("NFD", "data/obj/café 1.TXT"): ROW,
            "data/obj/café 1.png": picture(30, 20, "PNG"),
            "data/obj/unlisted.txt": ROW,
        }
    )
    for data in (load(root / "cfg/obj.data"), load(root / "data/train.txt")):
        assert (len(data), data.class_names, data.image_size_wh.tolist()) == (1, ("cat", "dog"), [[30, 20]])


def test_splits_of_folders(tree):
    box = voc(bndbox(0, 0, 4, 5))
    root = tree({"Annotations/a.xml": box, "Annotations/b.xml": box, "ImageSets/Main/val.txt": "b\n"})
    assert load(root, split="val").image_names == ("b",)
    tree({"yolo/train/a.txt": ROW, "yolo/test/train_7.txt": ROW})
    assert load(root / "yolo", split="train").image_names == ("a",)
    with pytest.raises(InputError, match="split 'val'"):
        load(root / "yolo", split="val")


def test_relative_paths_and_a_folder_of_images(tree, monkeypatch):
    root = tree(SPLITS | {"images/train/a.jpg": picture(30, 20), "data.yaml": "train: images/train"})
    for folder, path in (
        (".", "data.yaml"),
        (".", "images/train"),
        ("labels/train", "."),
        ("labels/train", "a.txt"),
    ):
        monkeypatch.chdir(root / folder)
        assert load(path).image_size_wh.tolist() == [[30, 20]]


def test_several_paths_count_each_file_once(tree):
    root = tree(SPLITS | {"labels/train/empty.txt": "", "labels/train/classes.txt": "cat\ndog\n"})
    assert len(load(root, root / "labels/val", root / "labels/../labels/train/a.txt")) == 3
    globbed = load(sorted((root / "labels/train").iterdir()))
    assert (globbed.image_names, globbed.class_names) == (("a", "empty"), ("cat", "dog"))


def test_units_that_differ_are_joined_in_pixels(tree):
    root = tree({"labels/a.txt": ROW, "t.csv": f"{HEADER}b.jpg,64,48,cat,0,0,4,5\n"})
    data = load(root / "labels", root / "t.csv", image_size=100)
    np.testing.assert_allclose(data.wh, [[20, 40], [4, 5]])
    assert (data.format, data.normalised) == ("yolo+csv", False) and data.locate(1).endswith("t.csv, line 2")
    with pytest.raises(InputError, match="--image-size"):
        load(root / "labels", root / "t.csv")


def test_two_exports_are_never_counted_twice_in_silence(images, tmp_path):
    write_pictures(tmp_path / "yolo", images)
    paths = [WRITERS[name](tmp_path / name, images) for name in ("yolo", "coco")]
    data = load(tmp_path)
    assert (len(data), data.format) == (30, "coco") and "left out yolo" in data.notes[0]
    assert load(tmp_path, format="ultralytics").format == "yolo"
    both = load(paths)
    assert len(both) == 60 and "more than one file" in both.notes[0]


def test_formats_with_other_images_under_one_folder_need_a_choice(tree):
    with pytest.raises(InputError, match=r"yolo \(1 boxes.*voc \(1 boxes.*--labels-format"):
        load(tree({"a.txt": ROW, "b.xml": voc(bndbox(0, 0, 4, 5))}))


def test_a_file_passed_over_beside_the_labels_is_noted(tmp_path):
    WRITERS["coco"](tmp_path, generate(1, 2))
    (tmp_path / "captions.json").write_text('{"annotations": [{"caption": "a cat"}]}')
    (tmp_path / "lost.json").write_text("")
    [note] = load(tmp_path).notes
    assert "captions.json" in note and "lost.json" in note


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "size"), [(None, [30, 20]), (3, [30, 20]), (5, [20, 30]), (8, [20, 30])]
)
def test_sizes_are_upright(kind, orientation, size, tree):
    root = tree({"labels/a.b.txt": ROW, f"Images/a.b.{kind}": picture(30, 20, kind, orientation)})
    assert load(root).image_size_wh.tolist() == [size]


def test_sizes_come_from_labels_then_headers_then_the_option(tree):
    box, size = bndbox(0, 0, 4, 5), "<size><width>{0}</width><height>{0}</height></size>"
    huge = picture(8, 8, "BMP")
    files = {
        "Annotations/a.xml": voc(box, head=size.format(77)),
        "Annotations/b.xml": voc(box, head=size.format(0) + "<filename>a.jpg</filename>"),
        "Annotations/c.xml": voc(box),
        "JPEGImages/a.jpg": picture(30, 20),
        "JPEGImages/b.bmp": huge[:18] + (40_000).to_bytes(4, "little") * 2 + huge[26:],  # A header alone.
        "JPEGImages/c.jpg": b"\xff\xd8 cut short",
    }
    data = load(tree(files), image_size="9x8")
    assert data.image_size_wh.tolist() == [[77, 77], [40_000, 40_000], [9, 8]]
    assert "c.jpg" in data.notes[0]


def test_predictions_are_left_out_of_a_folder_unless_they_are_all_that_it_has(tree):
    root = tree({"labels/a.txt": ROW, "runs/detect/exp/labels/a.txt": OTHER_ROW * 2})
    data = load(root)
    assert len(data) == 1 and data.notes[0].endswith(str(root / "runs"))
    assert (len(load(root / "runs")), load(root / "runs").notes) == (2, ())


def test_listed_images_without_labels_are_counted(tree):
    root = tree({"a.txt": ROW, "train.txt": "a.jpg\nb.jpg\nc.jpg\n", "obj.data": "train = train.txt"})
    for name in ("train.txt", "obj.data"):
        assert "2 of the 3 images" in load(root / name).notes[0]


def test_a_split_may_be_a_file_of_boxes(tree):
    files = {"train.txt": "a.jpg 1,2,31,42,0\n", "val.csv": f"{HEADER}b.jpg,64,48,cat,0,0,4,5\n"}
    data = load(tree(files | {"obj.data": "train = train.txt\nvalid = val.csv"}) / "obj.data")
    assert (data.wh.tolist(), data.validation().wh.tolist()) == ([[30, 40]], [[4, 5]])


def test_deep_folders_take_a_few_calls_each(tree, monkeypatch):
    root, calls, lstat = tree({"d/" * 100 + "a.txt": ROW}), [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda *args, **options: calls.append(1) or lstat(*args, **options))
    assert len(load(root)) == 1 and len(calls) < 500
