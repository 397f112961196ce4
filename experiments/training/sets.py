"""Image sets for training: packed once from any labels that `aj.load` reads, then unpacked at the input size.

A packed set is one file with the boxes and the images' own bytes, or for rendered scenes the boxes alone.
"""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageOps

import anchorjax as aj
from anchorjax.labels.origins import join_indices, join_names
from anchorjax.labels.resizing import box_sizes, label_scale
from experiments.training import scenes

GREY = 114
_HELD_OUT_SHARE = 0.2


class Split(NamedTuple):
    """(I, size, size, 3) images, their padded (I, N, 4) corners and (I, N) labels, and which are real."""

    images: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    mask: np.ndarray


class ImageSet(NamedTuple):
    """The images to train on and those to score on."""

    train: Split
    held_out: Split
    class_names: tuple[str, ...]


@dataclass(frozen=True)
class Packed:
    """A set as it is stored. The images to train on come first, and the others are held out.

    Attributes:
        size: The side of the input.
        class_names: The classes' names.
        training_images: How many of the images are trained on.
        boxes: (I, N, 4) padded corners in input pixels.
        labels: (I, N) classes.
        mask: (I, N) false for padding.
        files: The bytes of all the image files, end to end; empty for rendered scenes.
        ends: (I,) where each file ends.
        resize: How an image reaches the input: "stretch", or "letterbox" into its top left corner.
    """

    size: int
    class_names: tuple[str, ...]
    training_images: int
    boxes: np.ndarray
    labels: np.ndarray
    mask: np.ndarray
    files: np.ndarray
    ends: np.ndarray
    resize: str = "letterbox"

    @property
    def is_rendered(self) -> bool:
        """Whether its pictures are painted, and not photographs."""
        return not len(self.files)

    @property
    def fingerprint(self) -> str:
        """A digest of the contents, by which runs know their set."""
        parts = (np.int64([self.size, self.training_images]), self.boxes, self.labels, self.files)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:12]

    def training_labels(self) -> aj.Dataset:
        """Return the boxes of the training split, which are all that anchors may be fitted to."""
        images, slots = np.nonzero(self.mask[: self.training_images])
        boxes, classes = self.boxes[images, slots], np.array(self.class_names)[self.labels[images, slots]]
        size = (self.size, self.size)
        return aj.Dataset.from_arrays(
            boxes, image_size=size, images=images, classes=classes, normalised=False
        )

    def unpack(self) -> ImageSet:
        """Decode or paint the images."""
        images = np.stack([self._picture(index) for index in range(len(self.boxes))])
        columns, cut = (images, self.boxes, self.labels, self.mask), self.training_images
        splits = (Split(*(column[part] for column in columns)) for part in (slice(cut), slice(cut, None)))
        return ImageSet(*splits, self.class_names)

    def _picture(self, index: int) -> np.ndarray:
        if self.is_rendered:
            real = self.mask[index]
            return scenes.render(self.boxes[index, real], self.labels[index, real], self.size, index)
        file = self.files[self.ends[index - 1] if index else 0 : self.ends[index]]
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(file.tobytes()))).convert("RGB")
        square = (self.size, self.size)
        if self.resize == "stretch":
            return np.asarray(image.resize(square, Image.BILINEAR))
        return np.asarray(ImageOps.pad(image, square, Image.BILINEAR, (GREY,) * 3, centering=(0, 0)))

    def save(self, path: Path) -> None:
        """Write the set to one `.npz` file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, **vars(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        with np.load(path) as file:
            fields = {name: array if array.ndim else array.item() for name, array in file.items()}
        return cls(**fields | {"class_names": tuple(fields["class_names"].tolist())})


def pack_photographs(
    data: aj.Dataset, folder: Path, size: int, resize: str = "letterbox", most: int | None = None
) -> Packed:
    """Pack labelled images, found by name anywhere under `folder`.

    The labels' own validation split is held out. If they have none, a fixed fifth of the images is.
    With `most`, only so many images are kept, at even steps through both splits.
    """
    splits = list(filter(None, (data, data.validation())))
    paths = [path for split in splits for path in _image_paths(split, folder)]
    if len(splits) > 1:
        order, training_images = np.arange(len(paths)), len(data.image_names)
    else:
        order, training_images = np.random.default_rng(0).permutation(len(paths)), _training_count(len(paths))
    images = join_indices([each.image_index for each in splits], [len(each.image_names) for each in splits])
    labels, names = join_names([each.class_index for each in splits], [each.class_names for each in splits])
    boxes = np.concatenate([_at_input(each, size, resize) for each in splits])
    padded = aj.yolo.pad(boxes, labels, np.argsort(order)[images], images=len(paths))
    kept = np.linspace(0, len(paths) - 1, min(max(most or len(paths), 2), len(paths))).round().astype(int)
    padded, training_images = (column[kept] for column in padded), int(sum(kept < training_images))
    files = [paths[index].read_bytes() for index in order[kept]]
    ends = np.cumsum([len(file) for file in files])
    return Packed(
        size, names, training_images, *padded, np.frombuffer(b"".join(files), np.uint8), ends, resize
    )


def _image_paths(data: aj.Dataset, folder: Path) -> Iterator[Path]:
    """Yield each image's file. Of several with its name, that whose path is most like the labels' path."""
    known, by_stem = Image.registered_extensions(), defaultdict(list)
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in known:
            by_stem[path.stem].append(path)
    for name in map(Path, data.image_names):
        if not (paths := by_stem[name.name] or by_stem[name.stem]):
            raise aj.InputError(f"the image {name} is not under {folder}: give their folder as --images")
        words = {*name.parts, *Path(data.origins.files[0]).parts}
        yield max(paths, key=lambda path: len(words.intersection(path.parts)))


def pack_scenes(data: aj.Dataset, size: int, count: int) -> Packed:
    """Lay out `count` scenes from a label set. The held-out scenes come from images of their own."""
    rng = np.random.default_rng(0)
    padded = aj.yolo.pad(
        _at_input(data, scenes.SOURCE_INPUT, "letterbox"), data.class_index, data.image_index
    )
    sources = rng.permutation(np.unique(data.image_index))
    pools, layouts = np.split(sources, [_training_count(len(sources))]), []
    for index in range(count):
        source = rng.choice(pools[index >= _training_count(count)])
        layouts.append(scenes.window(padded.boxes[source, padded.mask[source]], size, rng))
    places = np.repeat(np.arange(count), [len(layout) for layout in layouts])
    labels = rng.integers(len(scenes.CLASS_NAMES), size=len(places))
    padded = aj.yolo.pad(np.concatenate(layouts), labels, places, images=count)
    return Packed(
        size, scenes.CLASS_NAMES, _training_count(count), *padded, np.zeros(0, np.uint8), np.zeros(0, int)
    )


def _training_count(images: int) -> int:
    if images < 2:
        raise aj.InputError(f"a set needs an image to train on and one to hold out; got {images}")
    return images - max(round(images * _HELD_OUT_SHARE), 1)


def _at_input(data: aj.Dataset, size: int, rule: str) -> np.ndarray:
    resize = aj.Resize(rule, (size, size))
    box_sizes(data, resize)  # Refuses labels whose image sizes are unknown.
    return (data.boxes_xyxy * np.tile(label_scale(data, resize), 2)[data.image_index]).clip(0, size)
