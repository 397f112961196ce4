import jax
import numpy as np
import pytest
from PIL import Image

import anchorjax as aj
from experiments.training import scenes
from experiments.training.scores import Found, all_scores, average_precision
from experiments.training.sets import GREY, Packed, pack_photographs, pack_scenes
from experiments.training.trainer import augment


def test_augmented_boxes_follow_their_pixels():
    image, box = np.zeros((64, 64, 3), np.float32), np.float32([[18, 26, 30, 44]])
    image[26:44, 18:30] = 1
    centres = np.arange(64) + 0.5
    for draws in np.random.default_rng(0).random((12, 5), np.float32):
        moved, boxes, mask = jax.device_get(jax.jit(augment)(image, box, np.ones(1, bool), draws))
        cover, (low, high) = moved[..., 0] / moved.max(), boxes.reshape(2, 2)
        middle = [np.average(centres, weights=cover.sum(axis)) for axis in (0, 1)]
        assert mask.all()
        np.testing.assert_allclose(middle, (low + high) / 2, atol=0.2)
        np.testing.assert_allclose(cover.sum(), (high - low).prod(), rtol=0.06)
        np.testing.assert_allclose(high - low, (0.5 + draws[0]) * np.array([12, 18]), rtol=1e-4)


def test_a_box_that_leaves_the_picture_is_not_trained():
    boxes, draws = np.float32([[0, 0, 12, 12], [28, 28, 36, 36]]), np.float32([1, 1, 0.5, 0.5, 0.5])
    _, _, mask = jax.jit(augment)(np.zeros((64, 64, 3), np.float32), boxes, np.ones(2, bool), draws)
    assert mask.tolist() == [False, True]


def test_an_object_is_painted_in_its_box_and_in_its_hue():
    box = np.float32([[10, 20, 50, 30]])
    red, blue = (scenes.render(box, [label], 64, seed=3).astype(int) for label in (0, 2))
    rows, columns = np.nonzero((red != blue).any(axis=2))
    assert [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] == box[0].tolist()
    assert (red[25, 30].argmax(), blue[25, 30].argmax()) == (0, 2)


def test_scenes_have_their_labels_sizes_and_hold_out_whole_images(tmp_path):
    sides = np.arange(10, 30)  # Each image is known by the side of its box.
    boxes = np.column_stack([sides * 0, sides * 0, sides, sides]) * 2
    data = aj.Dataset.from_arrays(boxes, image_size=(1280, 720), images=sides)
    pack_scenes(data, 64, 100).save(tmp_path / "set.npz")
    packed = Packed.read(tmp_path / "set.npz")
    assert packed.fingerprint == pack_scenes(data, 64, 100).fingerprint
    seen, held = (set((split.boxes[:, 0, 2] - split.boxes[:, 0, 0]).round()) for split in packed.unpack()[:2])
    assert seen | held <= set(sides) and held and not seen & held
    assert set(packed.training_labels().wh.round().ravel()) == seen


def test_photographs_are_letterboxed_with_their_own_boxes(tmp_path):
    names, boxes = [f"{n}.png" for n in range(5)], [[20 * n, 10, 20 * n + 40, 50] for n in range(5)]
    for name, box in zip(names, boxes, strict=True):
        image = Image.new("L", (128, 64))
        image.paste(255, box)
        image.save(tmp_path / name)
    data = aj.Dataset.from_arrays(boxes, image_size=(128, 64), images=names)
    training, held_out, _ = pack_photographs(data, tmp_path, 64).unpack()
    assert (len(training.images), len(held_out.images)) == (4, 1)
    for image, (box,) in zip(training.images, training.boxes, strict=True):
        assert Image.fromarray(image[..., 0] > 200).getbbox() == tuple(box)
        assert (image[32:] == GREY).all()
    few, _, _ = pack_photographs(data, tmp_path, 64, most=3).unpack()
    assert all(np.array_equal(some, every[::2]) for some, every in zip(few, training, strict=True))
    (tmp_path / "3.png").unlink()
    with pytest.raises(aj.InputError, match=r"3\.png is not under"):
        pack_photographs(data, tmp_path, 64)


def test_photographs_keep_their_own_split_and_may_be_stretched(tmp_path):
    for split, label in (("train", 0), ("val", 1)):  # The two images have the same name.
        for kind in ("images", "labels"):
            (tmp_path / kind / split).mkdir(parents=True)
        Image.new("L", (128, 64), 255 * label).save(tmp_path / "images" / split / "a.png")
        (tmp_path / "labels" / split / "a.txt").write_text(f"{label} 0.5 0.5 0.5 0.5")
    (tmp_path / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [cat, dog]")
    pack_photographs(aj.load(tmp_path / "data.yaml"), tmp_path, 32, "stretch").save(tmp_path / "set.npz")
    packed = Packed.read(tmp_path / "set.npz")
    for label, split in enumerate(packed.unpack()[:2]):
        assert (split.images == 255 * label).all() and split.labels.tolist() == [[label]]
        assert split.boxes.tolist() == [[[8, 8, 24, 24]]]
    assert packed.training_labels().class_names == ("cat",)


def test_scores_of_a_case_worked_by_hand():
    small, long = [0, 0, 10, 10], [0, 50, 200, 60]
    truth = Found.truth(np.float32([[small, long]]), np.zeros((1, 2), int), np.ones((1, 2), bool))
    assert all_scores(truth, truth) == pytest.approx(
        {"ap": 100, "ap50": 100, "small_recall": 100, "elongated_false": 0, "crowded_ap75": 100}
    )
    # The small object is found first. Two false long boxes follow, of which only one is among the best two.
    boxes = np.float32([[small, [0, 80, 200, 90], [0, 100, 200, 110]]])
    found = Found(boxes, np.float32([[0.9, 0.8, 0.7]]), np.zeros((1, 3), int))
    half = 100 * 51 / 101
    assert all_scores(truth, found) == pytest.approx(
        {"ap": half, "ap50": half, "small_recall": 100, "elongated_false": 100, "crowded_ap75": half}
    )
    assert average_precision(truth, found._replace(labels=np.full((1, 3), -1))) == 0
