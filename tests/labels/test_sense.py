"""Boxes that are written by another rule than their format's are read rightly or refused."""

import json
import re
import zlib
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from anchorjax import InputError
from anchorjax.labels import Dataset, load
from experiments.label_writers import WRITERS, Image

SIZE = np.array([640, 480, 640, 480])
# From corners to the numbers of each layout.
WRITE = {
    "xyxy": lambda x0, y0, x1, y1: (x0, y0, x1, y1),
    "xxyy": lambda x0, y0, x1, y1: (x0, x1, y0, y1),
    "yxyx": lambda x0, y0, x1, y1: (y0, x0, y1, x1),
    "xywh": lambda x0, y0, x1, y1: (x0, y0, x1 - x0, y1 - y0),
    "cxcywh": lambda x0, y0, x1, y1: ((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0),
}
# The corners that make a writer put down the numbers a, b, c, d.
FEED = {
    "xyxy": lambda a, b, c, d: (a, b, c, d),
    "xywh": lambda a, b, c, d: (a, b, a + c, b + d),
    "cxcywh": lambda a, b, c, d: (a - c / 2, b - d / 2, a + c / 2, b + d / 2),
}
UNITS = {"pixels": np.ones(4), "normalised": 1 / SIZE, "percent": 100 / SIZE}
OWN = {
    ("xyxy", "pixels"): "voc cvat kitti tensorflow-csv retinanet-csv parquet keras-yolo3 text-rows bdd100k "
    "supervisely",
    ("xywh", "pixels"): "coco visdrone mot wider-face makesense list-cell dict-cell via via-csv vott "
    "vott-export edge-impulse hugging-face sagemaker",
    ("cxcywh", "pixels"): "createml",
    ("xyxy", "normalised"): "open-images vertex-csv vertex-jsonl",
    ("cxcywh", "normalised"): "yolo yolo-lines ultralytics-ndjson",
    ("xywh", "percent"): "label-studio label-studio-min label-studio-csv",
    ("points", "pixels"): "labelme dota",
}
RULES = {name: rule for rule, names in OWN.items() for name in names.split()}


def scene(rng, count, least=0.04, most=0.45):
    wh = np.exp(rng.uniform(np.log(least), np.log(most), (count, 2)))
    start = rng.random((count, 2)) * (1 - wh)
    return np.rint(np.hstack([start, start + wh]) * SIZE)


def written(name, folder, boxes, layout, unit):
    own_layout, own_unit = RULES[name]
    numbers = WRITE[layout](*(boxes * UNITS[unit]).T)
    fed = np.column_stack(FEED.get(own_layout, FEED["xyxy"])(*numbers)) / UNITS[own_unit]
    parts = np.array_split(fed.round(6), 4)
    images = [
        Image(f"i{at}", 640, 480, [(0, *box) for box in part.tolist()]) for at, part in enumerate(parts)
    ]
    path = WRITERS[name](folder, images)
    if name == "coco":  # The writer is for whole numbers. Without areas, nothing proves a layout.
        text = re.sub(r"(\.\d+(e-\d+)?)\.0", r"\1", path.read_text())
        path.write_text(re.sub(r'"area": [^,]*,', "", text))
    return path


def fitted_boxes(path, **options):
    """Return the corners in pixels that a fit would use."""
    data = load(path, image_size="640x480", **options)
    data.require_well_formed()
    data.require_inside()
    return data.boxes_xyxy * (SIZE if data.normalised else 1)


@pytest.mark.parametrize("name", RULES)
def test_a_wrong_convention_is_read_rightly_or_refused(name, tmp_path, subtests, seed=0):
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    for layout in WRITE if RULES[name][0] != "points" else ["xyxy"]:
        for unit in UNITS:
            if layout == "yxyx" and unit != "pixels":
                continue  # Shares of the image with their axes swapped are sound boxes of another scene.
            if layout != RULES[name][0] and unit != RULES[name][1] and not OWN[RULES[name]].startswith(name):
                continue  # Two wrong conventions at once are tried in one format for each rule.
            boxes = scene(rng, 160)
            path = written(name, tmp_path / f"{layout}-{unit}", boxes, layout, unit)
            with subtests.test(f"{layout} {unit}"):
                try:
                    read = fitted_boxes(path)
                except InputError:
                    assert (layout, unit) != RULES[name]
                else:
                    np.testing.assert_allclose(read, boxes, atol=0.01)


@pytest.mark.parametrize("name", ["voc", "coco", "yolo", "createml", "list-cell", "label-studio", "mot"])
@pytest.mark.parametrize("way", ["xyxy", "xywh", "cxcywh", "xxyy", "xywh-percent"])
def test_a_refusal_gives_the_flag_that_reads_the_file(name, way, tmp_path):
    boxes, (layout, _, percent) = scene(np.random.default_rng(1), 160), way.partition("-")
    unit = percent or RULES[name][1]
    path = written(name, tmp_path, boxes, layout, unit)
    try:
        read = fitted_boxes(path)
    except InputError as error:
        read = fitted_boxes(path, box_format=re.search(r"--box-format ([\w-]+)", str(error))[1])
    np.testing.assert_allclose(read, boxes, atol=0.01)


@pytest.mark.parametrize("layout", FEED)
@pytest.mark.parametrize("size", [None, (640, 480)])
def test_sound_boxes_are_not_stopped(layout, size):
    names = {"xyxy": "x1 y1 x2 y2", "xywh": "x y w h", "cxcywh": "cx cy w h"}[layout].split()
    rng = np.random.default_rng(2)
    for least, most in [(0.005, 0.03), (0.04, 0.45), (0.5, 0.98)]:
        for count in (1, 3, 10, 50, 500):
            boxes = scene(rng, count, least, most)
            boxes += (rng.random((count, 1)) < 0.08) * np.tile(rng.normal(0, 15, (count, 2)).round(), 2)
            frame = pl.DataFrame(dict(zip(names, WRITE[layout](*boxes.T), strict=True)))
            np.testing.assert_allclose(load(frame, image_size=size).boxes_xyxy, boxes)


def test_corners_show_without_image_sizes(tmp_path):
    path = written("hugging-face", tmp_path, scene(np.random.default_rng(3), 20), "xyxy", "pixels")
    with pytest.raises(InputError, match=r"line 1.*width is greater than its x.*--box-format xyxy"):
        load(path)


@pytest.mark.parametrize("proof", [{"area": 5000}, {"bbox_mode": 0}])
def test_the_file_itself_may_prove_corners(proof, tree):
    text = json.dumps({"annotations": [{"image_id": 1, "bbox": [40, 60, 140, 110]} | proof]})
    data = load(tree({"a.json": text}))
    assert data.wh.tolist() == [[100, 50]] and "corners" in data.notes[0]


def test_the_area_of_a_mask_proves_nothing(tree):
    boxes = scene(rng := np.random.default_rng(4), 50)
    annotations = [
        {"image_id": 1, "bbox": box, "area": box[2] * box[3] * rng.uniform(0.3, 0.9)}
        for box in np.column_stack(WRITE["xywh"](*boxes.T)).tolist()
    ]
    data = load(tree({"a.json": json.dumps({"annotations": annotations})}))
    assert (data.boxes_xyxy.tolist(), data.notes) == (boxes.tolist(), ())


def rows(*columns, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def test_a_column_beside_the_box(tree):
    boxes, rng = scene(np.random.default_rng(5), 30), np.random.default_rng(5)
    centred, zeros = WRITE["cxcywh"](*(boxes / SIZE).T), [0] * 30
    scores, tracks = rng.uniform(0.3, 1, 30), rng.integers(-1, 50, 30)
    for text in (rows(zeros, tracks, *centred), rows(zeros, *centred, tracks), rows(zeros, *centred, scores)):
        np.testing.assert_allclose(fitted_boxes(tree({"a.txt": text})), boxes, atol=1e-6)
    for name, text in [
        ("a.txt", rows(zeros, scores, *centred)),
        ("a.txt", rows(["cat"] * 30, scores, *boxes.T)),
        ("a.csv", rows(["a.jpg"] * 30, zeros, *boxes.T, separator=",")),
    ]:
        with pytest.raises(InputError, match="one column further right") as refusal:
            load(path := tree({name: text}) / name)
        columns = re.search(r"--columns ([\w,-]+)", str(refusal.value))[1]
        np.testing.assert_allclose(fitted_boxes(path, columns=columns), boxes, atol=1e-6)


def test_boxes_in_a_corner_can_be_inspected_but_not_fitted():
    boxes = scene(np.random.default_rng(6), 40)
    data = Dataset.from_arrays(boxes, image_size=(4000, 3000))
    with pytest.raises(InputError, match=r"top left corner.*image sizes"):
        data.require_inside()
    Dataset.from_arrays(boxes, layout="xyxy", image_size=(4000, 3000)).require_inside()


def test_normalised_boxes_outside_their_image_stop_a_fit():
    data = Dataset.from_arrays([[0.1, 0.1, 0.3, 0.3]])
    with pytest.raises(InputError, match="wholly outside"):
        replace(data, boxes_xyxy=data.boxes_xyxy - [1, 0, 1, 0]).require_inside()


def test_a_box_format_that_cannot_apply(tree):
    root = tree({"a.txt": "1 2 30 2 30 40 1 40 ship 0\n"})
    with pytest.raises(InputError, match="holds points"):
        load(root, box_format="xywh")
    with pytest.raises(InputError, match=r"one of xyxy.*got 'coco'"):
        load(root, box_format="coco")
