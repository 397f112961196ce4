from dataclasses import replace

import numpy as np
import pytest

import anchorjax as aj
from anchorjax.fitting.independence import independent_groups
from anchorjax.fitting.making import make_problem
from anchorjax.fitting.verdicts import LEAST_GAIN
from tests import reference

TINY = reference.boxes(2000, sizes=(4, 10))


def dataset(wh, images):
    return aj.Dataset.from_arrays(np.hstack([wh * 0 + 5, wh + 5]), images=images, image_size=640)


def groups_of(wh, images):
    return independent_groups(make_problem(dataset(wh, images), aj.PRESETS["yolov5"]), np.arange(len(wh)))


def test_a_real_gain_says_replace_and_a_second_fit_keep():
    found, result = aj.verdict(TINY), aj.fit(TINY)
    assert found.verdict == "replace"
    fresh = reference.boxes(20_000, sizes=(4, 10))
    true_gain = np.subtract(
        *(reference.objective(fresh, a.anchors, "ratio", jitter=0.5) for a in (result, result.baseline))
    )
    assert found.interval[0] - 0.003 < true_gain < found.interval[1] + 0.003
    assert aj.verdict(TINY, result.detector).verdict == "keep"


def test_anchors_that_match_nearly_every_box_are_kept_whatever_a_fit_gains():
    cells = 60 * np.exp(np.random.default_rng(0).normal(0, 0.03, (2000, 2)))
    found = aj.verdict(cells)
    assert (found.verdict, found.interval[0] > LEAST_GAIN) == ("keep", True)
    assert "already match 100%" in found.reason
    assert aj.verdict(np.vstack([cells, TINY[:400] / 2])).verdict == "replace"
    assert aj.verdict(cells, other_sizes=[32]).verdict == "replace"


def test_anchors_out_of_range_are_replaced_however_well_they_match():
    free = aj.fit(TINY, model=None).anchors
    assert aj.evaluate(TINY, free).mean_iou > aj.fit(TINY).metrics.mean_iou
    for boxes in (TINY, TINY[:3]):
        found = aj.verdict(boxes, anchors=free)
        assert (found.verdict, "stride 32" in found.reason) == ("replace", True)


def test_anchors_rounded_to_whole_pixels_stay_in_range():
    assert aj.verdict(TINY, anchors=aj.fit(TINY).anchors.round()).verdict == "keep"


def test_twenty_images_of_a_fitted_set_say_keep():
    wh = reference.boxes(5000)
    fitted, rng = aj.fit(wh).detector, np.random.default_rng(0)
    for seed in range(10):
        assert (
            aj.verdict(dataset(rng.choice(wh, 200), np.arange(200) // 10), fitted, seed=seed).verdict
            == "keep"
        )


def test_a_tiny_set_says_keep():
    assert "noise" in aj.verdict(TINY[:10]).reason


def test_copies_of_three_images_are_not_evidence():
    wh, copy = np.tile(TINY[:30], (50, 1)), np.arange(1500) // 30
    names = [f"img{box // 10 % 3}_jpg.rf.{hash((c, 1)) % 2**60:x}.jpg" for box, c in enumerate(copy)]
    assert aj.verdict(dataset(wh, names)).verdict == "keep"
    assert aj.verdict(dataset(TINY[:1500], np.arange(1500) // 10)).verdict == "replace"


def test_the_frames_of_a_video_stay_together():
    clip, frame = np.divmod(np.arange(600), 100)
    wh = reference.boxes(6)[clip] * (1 + frame[:, None] / 1000)
    groups = groups_of(wh, [f"clip{c}/frame_{f}.jpg" for c, f in zip(clip, frame, strict=True)])
    np.testing.assert_array_equal(groups, clip)


def test_one_long_video_is_cut_into_stretches_whatever_lies_beside_it():
    walk = np.random.default_rng(0).normal(0, 0.02, (3004, 2)).cumsum(0)
    names = [*(f"frame{n:05}.jpg" for n in range(3000)), "a.jpg", "b.jpg", "c.jpg", "d.jpg"]
    wh = 4 * np.exp(0.6 * np.sin(walk))
    groups = groups_of(wh, names)
    assert (np.diff(groups[:3000]) >= 0).all()
    assert np.bincount(groups).max() < 100
    assert aj.verdict(dataset(wh, names)).verdict == "replace"


@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_two_sizes_of_object_do_not_look_like_a_video(order):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        wh = np.array([[6, 6], [300, 8]])[order(rng.integers(2, size=300))] * rng.lognormal(0, 0.2, (300, 2))
        assert groups_of(wh, [f"{n:05}.jpg" for n in range(300)]).max() == 39


def test_copies_of_training_images_are_no_validation():
    def split(mark):
        return dataset(TINY[:400], [f"{mark}/p{n // 10}_jpg.rf.{mark}{n // 10}.jpg" for n in range(400)])

    assert "held-out" in aj.verdict(replace(split("train"), read_validation=lambda: split("val"))).reason


def test_numbered_photographs_are_not_a_video():
    assert len(set(groups_of(reference.boxes(600), [f"IMG_{n}.JPG" for n in range(600)]))) == 40


def test_the_validation_split_decides_if_there_is_one(tmp_path):
    for split, wh in {
        "train": TINY[:500],
        "val": reference.boxes(500, sizes=(60, 200)).clip(max=400),
    }.items():
        (tmp_path / "labels" / split).mkdir(parents=True)
        for index, boxes in enumerate(wh.reshape(50, 10, 2) / 416):
            (tmp_path / "labels" / split / f"{index}.txt").write_text(
                "".join(f"0 .5 .5 {w} {h}\n" for w, h in boxes)
            )
    (tmp_path / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [thing]\n")
    found = aj.verdict(aj.load(tmp_path / "data.yaml"), "yolov3")
    assert (found.verdict, "validation" in found.reason, found.gain < 0) == ("keep", True, True)
    assert aj.verdict(aj.load(tmp_path / "labels" / "train"), "yolov3").verdict == "replace"

    for file in (tmp_path / "labels" / "val").iterdir():
        file.write_text("0 .5 .5 .2 .2\n0 .5 .5 wide .2\n")
    found = aj.verdict(aj.load(tmp_path / "data.yaml"), "yolov3")
    assert found.verdict == "replace"
    assert "the validation split is of no use" in found.reason
    assert "0.txt" in found.reason


@pytest.mark.parametrize("name", ["visdrone2019_train", "sroie_textlines"])
def test_stock_anchors_are_replaced_on_tiny_and_on_long_boxes(shared_data, name):
    assert aj.verdict(aj.load(shared_data / "tables" / f"{name}.csv.gz")).verdict == "replace"
