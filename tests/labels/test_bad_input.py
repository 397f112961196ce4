import gzip
import os

import pytest

from anchorjax import InputError
from anchorjax.base import files
from anchorjax.labels import load
from experiments.label_writers import WRITERS, generate
from tests.labels.pieces import HEADER, ROW, bndbox, picture, voc

TABLE = (HEADER + "a.jpg,640,480,cat,10,20,40,80\n" * 50).encode()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", HEADER, "no boxes"),
        ("a.csv.gz", gzip.compress(TABLE, mtime=0)[:-12], "truncated or corrupt"),
        ("a.json", '{"images": [], "annotations": [{"bbox": [1, 2', "truncated or corrupt"),
        ("a.json", '{"images": [], "annotations": []}', "no boxes"),
        ("a.parquet", b"PAR1 and no more", "truncated or corrupt"),
        ("a.record-00000-of-00010", b"\x10\0\0\0\0\0\0\0", "TFRecord"),
        ("a.zip", b"PK\3\4", "Unpack it"),
        ("a.txt", "images/b.jpg\n", "no label file"),
        ("a.yaml", "nc: 80\nbackbone: []", "not a data set's file"),
        ("a.yaml", "train: nowhere/images", "train is nowhere/images"),
        ("a.json", '{"info": ' + "[" * 100_000, "nested past the limit"),
        ("a.json", '{"info": ' + "[" * 257 + "]" * 257 + ', "annotations": []}', "nested past the limit"),
        ("a.json", '{"info": "\\"' + "[" * 999 + '", "annotations": []}', "no boxes"),
        ("a.yaml", "train: " + "[" * 100_000, "nested past the limit"),
        ("a.yaml", "#" * (2 << 20), "larger than the limit"),
        ("a.xml", "<annotation>" + "<a>" * 300 + "</a>" * 300 + "</annotation>", "depth"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_the_file_and_the_cause(name, content, message, tree):
    with pytest.raises(InputError, match=message) as refusal:
        load(tree({name: content}) / name)
    assert name in str(refusal.value)


def test_bad_paths_and_options(tree):
    root = tree({"a.jpg": picture(8, 8)})
    os.mkfifo(root / "pipe.txt")
    for paths, options, message in [
        ([root], {}, "no label files under"),
        ([root / "absent"], {}, "absent does not exist"),
        ([root / "pipe.txt"], {}, "no file or folder"),
        ([root], {"format": "TFRecord"}, "does not read the label format 'TFRecord'"),
        ([root], {"image_size": "0x5"}, "image size must be"),
        ([], {}, "needs the paths"),
        ([7], {}, "needs the paths"),
    ]:
        with pytest.raises(InputError, match=message):
            load(*paths, **options)


def test_entities_are_not_expanded(tree):
    root = tree({"private": "hidden words"})
    declaration = f'<!DOCTYPE annotation [<!ENTITY e SYSTEM "{root / "private"}">]>'
    with pytest.raises(InputError, match="declares XML entities"):
        load(tree({"a.xml": declaration + voc(f"<name>&e;</name>{bndbox(0, 0, 4, 5)}")}))


def test_nothing_in_a_yaml_runs(tree, tmp_path):
    mark = tmp_path / "ran"
    text = f"train: labels\ndownload: touch {mark}\nnc: !!python/object/apply:os.mkdir [{mark}]\n"
    assert len(load(tree({"labels/a.txt": ROW, "data.yaml": text}) / "data.yaml")) == 1
    assert not mark.exists()


def test_size_limits(tree, monkeypatch):
    root = tree({"a.csv": TABLE, "b.csv.gz": gzip.compress(TABLE + b"\n" * (20 << 20))})
    os.truncate(root / "a.csv", files.LARGEST_FILE + 1)
    with pytest.raises(InputError, match="larger than the limit of 16,384 MiB"):
        load(root / "a.csv")
    monkeypatch.setattr(files, "LARGEST_IMAGE_FILE", 1 << 20)
    with pytest.raises(InputError, match="200 times its own size"):
        load(root / "b.csv.gz")


def test_a_damaged_parquet_file_prints_nothing_of_rusts(tmp_path, capfd):
    path = WRITERS["parquet"](tmp_path, generate(3, 9))
    clean, messages = path.read_bytes(), set()
    for at in range(4, len(clean), 37):
        path.write_bytes(clean[:at] + b"\x7e" + clean[at + 1 :])
        try:
            load(path)
        except InputError as error:
            messages.add(str(error))
    assert messages and "panic" not in f"{messages}{capfd.readouterr().err}".lower()
