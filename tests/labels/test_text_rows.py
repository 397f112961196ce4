import numpy as np
import pytest

from anchorjax import InputError
from anchorjax.labels import load
from experiments.label_writers import WRITERS, generate
from tests.labels.pieces import OTHER_ROW, ROW, places

KITTI = "{} 0.00 0 -1.5 10 20 40 80 1.5 1.6 3.9 0.4 1.5 40.2 -1.56\n"


def test_each_bad_yolo_row_has_its_reason_and_line(tree):
    rows = [ROW, "\n", "0 0.5 0.5 0.2\n", "0 0.5 x 0.2 0.4\n", "0 0.5 0.5 0 0.4\n", "0 320 240 50 60\n"]
    rows += ["# 0 0.5 0.5 0.2 0.4\n", "0.5 0.5 0.5 0.2 0.4\n", "0 0.5 0.5 0.6 0.8 0.93\n"]
    root = tree({"a.txt": OTHER_ROW, "b.txt": "", "c.txt": "".join(rows)})
    data = load(root)
    assert places(data) == [
        ("wrong number of fields", 3),
        ("missing or not a number", 4),
        ("side of zero or less", 5),
        ("not normalised to 0..1", 6),
        ("class is not a whole number", 8),
    ]
    assert data.image_names == ("a", "b", "c")
    assert data.locate(2) == f"{root / 'c.txt'}, line 9"
    with pytest.raises(InputError, match=r"5 of 8 boxes are malformed.*c\.txt, line 3"):
        data.require_well_formed()


def test_places_hold_across_batches(tmp_path):
    WRITERS["yolo"](tmp_path, generate(4200, 8400))
    assert load(tmp_path).locate(8399).endswith("img_004199.txt, line 2")


def test_only_malformed_boxes_past_a_tenth_stop_a_fit(tree):
    good, bad = KITTI.format("Car"), "Car 0 0 0 50 20 40 80 1 1 3 0 1 40 -1\n"
    data = load(tree({"a.txt": good * 9 + bad + KITTI.format("DontCare") * 20}))
    assert data.is_well_formed and data.take([0]).is_well_formed
    assert not load(tree({"a.txt": good * 8 + bad})).is_well_formed


@pytest.mark.parametrize("values", [2, 3])
@pytest.mark.parametrize("points", [2, 3, 4, 17])
def test_poses_and_polygons_of_one_length_are_told_apart(values, points, tree):
    rng = np.random.default_rng(points)
    size = rng.uniform(0.05, 0.5, (40, 2))
    centre = size / 2 + rng.random((40, 2)) * (1 - size)
    inside = centre[:, None] + size[:, None] * rng.uniform(-0.5, 0.5, (40, points, 2))
    keypoints = np.concatenate([inside, rng.integers(3, size=(40, points, 1))], axis=2)[..., :values]
    angles = np.linspace(0, 2 * np.pi, 2 + points * values // 2, endpoint=False) + rng.random((40, 1))
    outline = centre[:, None] + size[:, None] / 2 * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    poses = np.hstack([centre, size, keypoints.reshape(40, -1)])
    for rows, expected in ((poses, size), (outline.reshape(40, -1), np.ptp(outline, axis=1))):
        text = "".join(f"0 {' '.join(map(str, row))}\n" for row in rows)
        np.testing.assert_allclose(load(tree({"a.txt": text})).wh, expected)


def test_kpt_shape_settles_what_the_rows_cannot(tree):
    root = tree({"labels/a.txt": "0 0.2 0.2 0.1 0.1 0.9 0.9 0.8 0.2\n"})
    assert load(root).wh[0] == pytest.approx([0.8, 0.8])
    tree({"data.yaml": "train: images\nkpt_shape: [2, 2]\nnames: [no]\n"})
    for data in (load(root), load(root / "data.yaml")):
        assert data.wh[0] == pytest.approx([0.1, 0.1]) and data.class_names == ("no",)


def test_yolo_rows_in_pixels_are_refused_with_the_line(tree):
    with pytest.raises(InputError, match=r"not normalised.*a\.txt, line 1"):
        load(tree({"a.txt": "0 320 240 50 60\n"}))


def test_kitti_calibration_is_not_labels_and_a_class_may_hold_a_blank(tree):
    calibration = (
        "P0: 721.5 0 609.5 0 0 721.5 172.8 0 0 0 1 0\nR0_rect: 0.99 0.01 0.01 0.01 0.99 0 0 0 0.99\n"
    )
    data = load(tree({"label_2/1.txt": KITTI.format("traffic light"), "calib/1.txt": calibration}))
    assert (data.wh.tolist(), data.class_names, data.notes) == ([[30, 60]], ("traffic light",), ())


def test_visdrone_leaves_out_ignored_rows(tree):
    data = load(tree({"a.txt": "5,5,10,20,1,4,0,0,\n5,5,9,9,0,4,0,0\n5,5,9,9,1,0,0,0\n5,5,9,9,1,11,0,0\n"}))
    assert (data.wh.tolist(), data.skipped.counts) == ([[10, 20]], {"ignored region": 3})


@pytest.mark.parametrize("name", ["labels/train/b.txt", "labels/val/b.txt"])
def test_a_corrupt_file_among_labels_is_named(name, tree):
    data = load(tree({"labels/train/a.txt": ROW, name: bytes(300)}))
    assert data.image_names == ("a",)
    assert data.skipped[0].file.endswith(name) and name in data.notes[0]


def test_lines_may_have_blanks_in_paths_no_box_and_bad_groups(tree):
    text = "C:\\my data\\a, b 1.jpg 1,2,11,22,0 1,2,3\nempty.JPG\n\nc.png 0,0,5,6,cat\n"
    data = load(tree({"train.txt": text}) / "train.txt")
    assert data.image_names == ("C:\\my data\\a, b 1.jpg", "empty.JPG", "c.png")
    assert (data.wh.tolist(), places(data)) == ([[10, 20], [5, 6]], [("wrong number of fields", 1)])


def test_lines_with_semicolons_and_decimal_commas(tree):
    data = load(tree({"train.txt": "a.jpg 0;0,5;0,5;0,25;0,5 1;0,5;0,5;0,5;1\n"}))
    assert (data.format, data.wh.tolist()) == ("yolo-lines", [[0.25, 0.5], [0.5, 1]])


def test_keypoints_around_their_box_are_poses_or_are_asked_about(tree):
    rng = np.random.default_rng(0)

    def folder(size):
        centre = rng.uniform(0.3, 0.7, (40, 2))
        points = centre[:, None] + 0.7 * size * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        rows = np.hstack([centre, np.full((40, 2), size), points.reshape(40, -1)])
        return tree({"a.txt": "".join(f"0 {' '.join(map(str, row))}\n" for row in rows)})

    np.testing.assert_allclose(load(folder(0.1)).wh, 0.1)
    with pytest.raises(InputError, match=r"line 1: rows of 13 numbers could be poses or polygons.*kpt_shape"):
        load(root := folder(0.28))
    np.testing.assert_allclose(load(root, columns="class,cx,cy,w,h").wh, 0.28)
    assert (load(root, box_format="points").wh > 0.39).all()
