"""What real exports hold besides plain boxes. Each is written as its tool's documentation describes it."""

import json
import math
import unicodedata

import numpy as np
import pytest

from anchorjax import InputError
from anchorjax.labels import load
from anchorjax.labels.rotated import long_and_short
from tests.labels.pieces import bndbox, picture, places, voc


@pytest.fixture
def read(tree):
    def write_and_load(*records, name="a.json"):
        return load(tree({name: "\n".join(map(json.dumps, records))}) / name)

    return write_and_load


def classes(data):
    return [data.class_names[index] for index in data.class_index]


def studio(*values, **more):
    results = [{"original_width": 200, "original_height": 100, "value": value} for value in values]
    return {"result": results, **more}


BOX = {"x": 10, "y": 20, "width": 15, "height": 60}


def test_label_studio_counts_each_finished_region_once(read):
    done = studio(
        BOX,
        BOX | {"labels": ["word"]},
        BOX | {"text": ["hello"]},
        {"points": [[10, 10], [50, 10], [30, 40]], "polygonlabels": ["roof"]},
        {"x": 50, "y": 50, "radiusX": 5, "radiusY": 20, "ellipselabels": ["eye"]},
        {"x": 5, "y": 5, "width": 0.3, "keypointlabels": ["nose"]},
        {"choices": ["day"]},
    )
    other = studio(BOX | {"rectanglelabels": ["no"]})
    task = {"annotations": [done, other | {"was_cancelled": True}], "predictions": [other]}
    data = read([task | {"data": {"ocr": "/up/a.png"}}, {"data": {"ocr": "b.png"}, "annotations": []}])
    assert (data.wh.tolist(), classes(data)) == ([[30, 60], [80, 30], [20, 40]], ["word", "roof", "eye"])
    assert (data.image_names, places(data)) == (("/up/a.png", "b.png"), [("not an area", 4)])


def test_label_studio_turns_a_box_about_its_corner_in_pixels(read):
    turned = {"x": 50, "y": 20, "width": 15, "height": 60, "rotation": 90, "rectanglelabels": ["a"]}
    data = read([{"data": {"image": "a.jpg"}, "annotations": [studio(turned)]}])
    np.testing.assert_allclose(data.boxes_xyxy, [[40, 20, 100, 50]])
    np.testing.assert_allclose(data.quads, [[[100, 20], [100, 50], [40, 50], [40, 20]]])


def test_label_studio_without_sizes_is_normalised(read):
    data = read([{"image": "a.jpg", "label": [BOX | {"rectanglelabels": ["a"]}]}])
    assert data.normalised and data.wh[0] == pytest.approx([0.15, 0.6])


def test_rotated_boxes_keep_their_corners(tree):
    cos, sin = math.cos(0.5), math.sin(0.5)
    corners = [
        [50 + x * cos - y * sin, 50 + x * sin + y * cos] for x, y in [(-20, -5), (20, -5), (20, 5), (-20, 5)]
    ]
    robndbox = "<robndbox><cx>50</cx><cy>50</cy><w>40</w><h>10</h><angle>0.5</angle></robndbox>"
    box = f'<box xtl="30" ytl="45" xbr="70" ybr="55" rotation="{math.degrees(0.5)}"/>'
    plain = {"points": [[0, 0], [4, 5]], "shape_type": "rectangle"}
    files = {
        "voc.xml": voc(bndbox(0, 0, 4, 5), robndbox),
        "cvat.xml": f'<annotations><image><box xtl="0" ytl="0" xbr="4" ybr="5"/>{box}</image></annotations>',
        "labelme.json": json.dumps({"shapes": [plain, {"points": corners, "shape_type": "rotation"}]}),
        "table.csv": "x1,y1,x2,y2,x3,y3,x4,y4\n0,0,,,4,5,,\n" + ",".join(map(str, np.ravel(corners))),
    }
    for name in files:
        quads = load(tree(files) / name).quads
        assert np.isnan(quads[0]).all()
        np.testing.assert_allclose(quads[1], corners)
        np.testing.assert_allclose(long_and_short(quads[1:]), [[40, 10]])


def test_via_projects_shapes_and_version_1(read):
    shapes = [
        {"name": "polygon", "all_points_x": [1, 9, 5], "all_points_y": [2, 4, 8]},
        {"name": "circle", "cx": 50, "cy": 50, "r": 5},
        {"name": "ellipse", "cx": 50, "cy": 50, "rx": 10, "ry": 5, "theta": math.pi / 2},
        {"name": "point", "cx": 1, "cy": 1},
        {"name": "polygon", "all_points_x": [1, 9, 5], "all_points_y": [2]},
    ]
    regions = [{"shape_attributes": each, "region_attributes": {"kind": {"cat": True}}} for each in shapes]
    for document in (
        {"_via_settings": {}, "_via_img_metadata": {"a.jpg9": {"filename": "a.jpg", "regions": regions}}},
        {"a.jpg9": {"filename": "a.jpg", "regions": dict(enumerate(regions))}},
    ):
        data = read(document)
        np.testing.assert_allclose(data.wh, [[8, 6], [10, 10], [10, 20]])
        assert (data.class_names, places(data)) == (
            ("cat",),
            [("not an area", 4), ("missing or not a number", 5)],
        )


def test_via_csv_has_a_row_for_an_image_without_regions(tree):
    shape = '"{""name"":""rect"",""x"":1,""y"":2,""width"":30,""height"":40}"'
    text = f"#filename,region_shape_attributes,region_attributes\na.jpg,{{}},{{}}\nb.jpg,{shape},{{}}\n"
    data = load(tree({"a.csv": text}))
    assert (data.image_names, data.wh.tolist()) == (("a.jpg", "b.jpg"), [[30, 40]])
    assert data.locate(0).endswith("a.csv, line 3")


def test_bdd100k_lanes_crowds_and_a_file_for_each_image(tree):
    box = {"category": "car", "box2d": {"x1": 1, "y1": 2, "x2": 31, "y2": 42}}
    objects = [box, {"category": "lane", "poly2d": [[1, 2, "L"]]}, box | {"attributes": {"crowd": True}}]
    text = json.dumps({"name": "any", "frames": [{"timestamp": 10000, "objects": objects}]})
    data = load(tree({"labels/a.json": text, "labels/b.json": text, "images/b.jpg": picture(80, 60)}))
    assert (data.image_names, data.wh.tolist()) == (("a", "b"), [[30, 40]] * 2)
    assert data.skipped.counts == {"crowd": 2, "not an area": 2} and data.image_size_wh[1].tolist() == [
        80,
        60,
    ]
    assert data.locate(1).endswith("b.json, annotation 1")


def test_a_supervisely_project(tree):
    objects = [
        {"classTitle": "a", "geometryType": "polygon", "points": {"exterior": [[1, 2], [9, 4], [5, 8]]}},
        {"classTitle": "a", "geometryType": "line", "points": {"exterior": [[1, 2], [9, 4]]}},
        {"classTitle": "a", "geometryType": "bitmap", "bitmap": {"origin": [1, 1], "data": "eJw="}},
    ]
    size = {"size": {"height": 48, "width": 64}}
    files = {f"ds/ann/{len(some)}.png.json": json.dumps(size | {"objects": some}) for some in ([], objects)}
    data = load(tree(files | {"meta.json": '{"classes": [{"title": "a"}], "tags": []}'}))
    assert (data.image_names, data.wh.tolist()) == (("0.png", "3.png"), [[8, 6]])
    assert (data.skipped.counts, data.notes) == ({"not an area": 2}, ())


def test_vott_files_and_their_export_count_once(tree):
    region = {
        "type": "RECTANGLE",
        "tags": ["a"],
        "boundingBox": {"left": 1, "top": 2, "width": 3, "height": 4},
    }
    asset = {"asset": {"name": "a.jpg"}, "regions": [region, region | {"type": "POINT"}]}
    data = load(tree({"7-asset.json": json.dumps(asset), "out/e.json": json.dumps({"assets": {"7": asset}})}))
    assert (data.wh.tolist(), data.skipped.counts) == ([[3, 4]], {"not an area": 1})


def test_other_spellings(read):
    box = {"x": 10, "y": 20, "width": 4, "height": 6}
    job = {"annotations": [{"class_id": 3, "left": 1, "top": 2, "width": 4, "height": 6}]}
    wrong = {"annotations": [job["annotations"][0] | {"width": 9}]}
    for document in (
        [{"imagefilename": "a.jpg", "annotation": [{"label": "cat", "coordinates": box}]}],
        {"version": 1, "files": [{"path": "a.jpg", "boundingBoxes": [box | {"label": "cat"}]}]},
        {"file_name": "a.jpg", "objects": [{"bbox": [1, 2, 4, 6], "label": "cat"}]},
        {"file_name": "a.jpg", "objects": {"bbox": [[1, 2, 5, 8]], "label": ["cat"], "area": [24]}},
        {"source-ref": "a.jpg", "first": wrong, "fix": job, "fix-metadata": {"class-map": {"3": "cat"}}},
        {"imageGcsUri": "a.jpg", "boundingBoxAnnotations": [{"displayName": "cat", "xMax": 4, "yMax": "6"}]},
    ):
        data = read(document)
        assert (data.image_names, data.wh.tolist(), classes(data)) == (("a.jpg",), [[4, 6]], ["cat"])


@pytest.mark.parametrize(
    "rows",
    [{"segments": [[0, 0.1, 0.1, 0.3, 0.1, 0.2, 0.5]]}, {"pose": [[0, 0.2, 0.3, 0.2, 0.4, 0.2, 0.2, 2]]}],
)
def test_ultralytics_tasks(rows, read):
    image = {"type": "image", "file": "a.jpg", "annotations": rows}
    data = read({"type": "dataset", "class_names": {"0": "cat"}}, image, name="a.ndjson")
    assert data.boxes_xyxy[0] == pytest.approx([0.1, 0.1, 0.3, 0.5]) and classes(data) == ["cat"]


def test_a_refusal_of_json_names_the_true_cause(read, tree):
    with pytest.raises(InputError, match=r"holds JSON lines in a layout.*keys: text, annotations"):
        read({"text": "a", "annotations": []}, {"text": "b"}, name="a.jsonl")
    with pytest.raises(InputError, match=r"holds JSON in a layout.*keys: image_id, bbox, score"):
        read([{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}])
    line = '{"file_name": "a.jpg", "objects": {"bbox": [[1, 2, 3, 4]]}}\n'
    with pytest.raises(InputError, match=r"b\.jsonl, line 4 is truncated"):
        load(tree({"b.jsonl": f"{line}\n{line}{line[:30]}"}) / "b.jsonl")


def test_a_mot_video(tree):
    rows = "1,1,10,20,30,60,1,1,0.8\n1,2,5,5,9,9,0,7,1\n2,1,-4,20,30,50,1,1,0.25\n"
    files = {"gt/gt.txt": rows, "det/det.txt": "1,-1,9,9,50,50,0.9,-1,-1,-1\n"}
    data = load(tree(files | {"seqinfo.ini": "[Sequence]\nimWidth=1920\nimHeight=1080\n"}))
    assert (data.wh.tolist(), places(data)) == ([[30, 60], [30, 50]], [("ignored region", 2)])
    assert data.image_size_wh.tolist() == [[1920, 1080]] * 2 and "det" in data.notes[0]


def test_wider_face_without_faces_with_invalid_ones_and_as_retinaface_has_it(tree):
    text = (
        "0--A/a b.jpg\n0\n0 0 0 0 0 0 0 0 0 0 \n1--B/b.jpg\n2\n1 2 3 4 2 0 0 1 0 0 \n5 6 7 8 0 0 0 0 0 0 \n"
    )
    data = load(tree({"a.txt": text}))
    assert (data.image_names, data.wh.tolist()) == (("0--A/a b.jpg", "1--B/b.jpg"), [[7, 8]])
    assert (places(data), data.notes) == ([("ignored region", 6)], ())
    assert "line 4" in load(tree({"a.txt": text.replace("\n2\n", "\n3\n")})).notes[0]
    data = load(tree({"a.txt": "# 1--B/b.jpg\n5 6 7 8 " + "6.5 7.5 0.0 " * 5 + "0.9\n"}))
    assert (data.image_names, data.wh.tolist()) == (("1--B/b.jpg",), [[7, 8]])


@pytest.mark.parametrize("separator", [",", " ", ", "])
def test_icdar_leaves_out_unreadable_text(separator, tree):
    rows = [f"1 2 31 2 31 12 1 12 {text}\n".replace(" ", separator) for text in ("SALE", "###", "Latin ###")]
    data = load(tree({"gt_1.txt": "".join(rows)}))
    assert (len(data), data.skipped.counts) == (1, {"ignored region": 2})


def test_names_that_differ_only_in_unicode_form_are_one_class(tree):
    names = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    data = load(tree({"a.xml": voc(*(f"<name>{name}</name>{bndbox(0, 0, 4, 5)}" for name in names))}))
    assert data.class_names == (names[0],) and len(data.select(classes=names[1])) == 2
