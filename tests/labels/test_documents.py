import base64
import json

import numpy as np
import pytest

from anchorjax import InputError
from anchorjax.labels import load
from tests.labels.pieces import bndbox, picture, places, voc


def test_voc_counting_rules(tree):
    box = bndbox(-2, 10, 28, 50.5)
    text = voc(
        f"<name> cat </name><part><name>head</name>{bndbox(0, 0, 1, 1)}</part>{box}",
        f"<Difficult>1</Difficult>{box}",
        bndbox(1, 2, 3),
        bndbox(9, 2, 3, 4),
        "<name>dog</name>",
        f"<robndbox><cx>50</cx><cy>50</cy><w>10</w><h>20</h><angle>{np.pi / 2}</angle></robndbox>",
    )
    data = load(tree({"a.xml": text}))
    np.testing.assert_allclose(data.boxes_xyxy, [[-2, 10, 28, 50.5], [40, 45, 60, 55]])
    assert data.class_names[data.class_index[0]] == "cat"
    missing = "missing or not a number"
    assert places(data) == [("difficult", 3), (missing, 4), ("side of zero or less", 5), (missing, 6)]


@pytest.mark.parametrize(
    ("declared", "written", "name"),
    [("gb2312", "gb2312", "猫"), ("utf-8", "utf-16", "猫"), ("utf-8", "gbk", r"\xb9\xb7")],
)
def test_xml_in_other_encodings(declared, written, name, tree):
    label = name if len(name) == 1 else "狗"
    text = f'<?xml version="1.0" encoding="{declared}"?>' + voc(f"<name>{label}</name>{bndbox(0, 0, 4, 5)}")
    assert load(tree({"a.xml": text.encode(written)})).class_names == (name,)


def test_corrupt_files_are_all_named(tree):
    text = voc(bndbox(0, 0, 4, 5))
    with pytest.raises(InputError, match=r"b\.xml is truncated or corrupt.*c\.xml"):
        load(tree({"a.xml": text, "b.xml": text[:40], "c.xml": ""}))


def test_cvat_shapes(tree):
    text = """<annotations><image id="0" name="a.jpg" width="200" height="100">
    <box label="a" xtl="10" ytl="10" xbr="50" ybr="30" rotation="90"/>
    <polygon label="a" points="1,2;9,4;5,8"/>
    <ellipse label="a" cx="50" cy="50" rx="10" ry="5"/>
    <polyline label="a" points="1,2;9,4"/><tag label="day"/>
    </image></annotations>"""
    data = load(tree({"annotations.xml": text}))
    np.testing.assert_allclose(data.wh, [[20, 40], [8, 6], [20, 10]])
    assert places(data) == [("not an area", 5)]


def test_cvat_tracks_take_their_own_tasks_size(tree):
    task = "<task><id>{}</id><original_size><width>{}</width><height>90</height></original_size></task>"
    box = '<box frame="{}" outside="{}" xtl="0" ytl="0" xbr="4" ybr="5"/>'
    tracks = "".join(
        f'<track label="a" task_id="{id}">{box.format(0, 0)}{box.format(1, 1)}</track>' for id in "787"
    )
    meta = f"<meta><project><tasks>{task.format(7, 100)}{task.format(8, 200)}</tasks></project></meta>"
    data = load(tree({"a.xml": f"<annotations>{meta}{tracks}</annotations>"}))
    assert data.image_size_wh[data.image_index, 0].tolist() == [100, 200, 100]
    assert data.image_index[0] == data.image_index[2] and data.skipped.counts == {"track out of view": 3}


def test_labelme_shapes_and_embedded_image(tree):
    shapes = [
        {"label": "a", "points": [[30, 40], [10, 10]], "shape_type": "rectangle"},
        {"label": "a", "points": [[50, 50], [53, 54]], "shape_type": "circle"},
        {"label": "a", "points": [[1, 2], [9, 4], [5, 8]]},
        {"label": "a", "points": [[1, 2], [9, 4]], "shape_type": "line"},
        {"label": "a", "points": [[1, 2], [9]], "shape_type": "polygon"},
    ]
    document = {"shapes": shapes, "imageData": base64.b64encode(picture(120, 80)).decode()}
    data = load(tree({"a.json": json.dumps(document)}))
    assert (data.wh.tolist(), data.image_size_wh.tolist()) == ([[20, 30], [10, 10], [8, 6]], [[120, 80]])
    assert places(data) == [("not an area", 4), ("missing or not a number", 5)]


def test_coco_oddities(tree):
    changes = [{}, {"image_id": "5", "bbox": [1, 2, "3.5", 4], "category_id": 9}, {"iscrowd": True}]
    changes += [{"bbox": []}, {"bbox": [1, 2, float("nan"), 4]}, {"image_id": 6}]
    plain = {"image_id": 5, "category_id": 3, "bbox": [1, 2, 30, 40]}
    document = {
        "annotations": [plain | {"id": 10 + index} | change for index, change in enumerate(changes)],
        "images": [{"id": 5, "file_name": "a.jpg", "width": "640", "height": 480}],
        "categories": [{"id": 3, "name": "car"}],
    }
    data = load(tree({"a.json": json.dumps(document)}))
    assert (data.wh.tolist(), data.image_size_wh.tolist()) == ([[30, 40], [3.5, 4]], [[640, 480]])
    assert [data.class_names[index] for index in data.class_index] == ["car", "9"]
    assert data.locate(1).endswith("a.json, id 11")
    missing = "missing or not a number"
    assert places(data) == [
        ("crowd", 12),
        (missing, 13),
        (missing, 14),
        ("image_id is not among the images", 15),
    ]
