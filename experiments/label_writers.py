"""Generate a labelled set, and write the same boxes in every label format. Tests use it too."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

CLASSES = ("pedestrian", "people", "bicycle", "car")  # VisDrone's first four, so that every format has them.
Box = tuple[int, int, int, int, int]  # Class, left, top, right, bottom.


@dataclass(frozen=True)
class Image:
    """One labelled image."""

    stem: str
    width: int
    height: int
    boxes: list[Box]

    @property
    def name(self) -> str:
        """The image's file name."""
        return f"{self.stem}.jpg"

    def normalised(self, *points: float) -> list[str]:
        """Return x, y, x, y, … as shares of the image."""
        return [f"{value / (self.height if i % 2 else self.width):.6f}" for i, value in enumerate(points)]

    def centred(self) -> Iterator[list[str]]:
        """Yield each box as class, cx, cy, w, h."""
        for c, x0, y0, x1, y1 in self.boxes:
            yield [str(c), *self.normalised((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0)]


Writer = Callable[[Path, list[Image]], Path]


def generate(
    images: int, boxes: int, *, seed: int = 0, sizes: Iterable = ((640, 480), (500, 800))
) -> list[Image]:
    """Return so many images, with the boxes dealt out evenly among them."""
    rng = np.random.default_rng(seed)
    size = rng.choice(list(sizes), images)
    owner = np.sort(np.arange(boxes) % images)
    wh = np.clip(np.exp(rng.normal(3.8, 0.7, (boxes, 2))), 4, size[owner] - 1).astype(int)
    start = (rng.random((boxes, 2)) * (size[owner] - wh)).astype(int)
    rows = list(
        map(tuple, np.column_stack([rng.integers(len(CLASSES), size=boxes), start, start + wh]).tolist())
    )
    ends = np.searchsorted(owner, np.arange(images + 1)).tolist()
    return [
        Image(f"img_{i:06d}", *sides, rows[ends[i] : ends[i + 1]]) for i, sides in enumerate(size.tolist())
    ]


def _lines(rows: Iterable[Iterable[object]], separator: str = " ") -> str:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _each(suffix: str, text: Callable[[Image], str]) -> Writer:
    def write(folder: Path, images: list[Image]) -> Path:
        (folder / "labels").mkdir(parents=True)
        for image in images:
            (folder / "labels" / f"{image.stem}{suffix}").write_text(text(image))
        return folder

    return write


def _one(name: str, text: Callable[[list[Image]], str]) -> Writer:
    def write(folder: Path, images: list[Image]) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text(images))
        return folder / name

    return write


def _table(header: str, row: Callable[..., Iterable[object]]) -> Writer:
    return _one(
        "boxes.csv",
        lambda images: header + _lines((row(image, *box) for image in images for box in image.boxes), ","),
    )


def _rows(row: Callable[..., Iterable[object]], separator: str = " ", title: str = "") -> Writer:
    return _each(".txt", lambda image: title + _lines((row(image, *box) for box in image.boxes), separator))


def _pose(image: Image, c: int, x0: int, y0: int, x1: int, y1: int) -> list[object]:
    centre = image.normalised((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0)
    return [c, *centre, *image.normalised(x0 + 1, y0 + 1), 2, *image.normalised(x1 - 1, y1 - 1), 1]


def _voc(image: Image) -> str:
    objects = "".join(
        f"  <object>\n    <name>{CLASSES[c]}</name>\n    <difficult>0</difficult>\n    <bndbox>"
        f"<xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox>\n  </object>\n"
        for c, x0, y0, x1, y1 in image.boxes
    )
    size = f"<size><width>{image.width}</width><height>{image.height}</height></size>"
    return f"<annotation>\n  <filename>{image.name}</filename>\n  {size}\n{objects}</annotation>\n"


def _labelme(image: Image) -> str:
    shapes = [
        {"label": CLASSES[c], "points": [[x0, y0], [x1, y1]], "shape_type": "rectangle"}
        for c, x0, y0, x1, y1 in image.boxes
    ]
    size = {"imageHeight": image.height, "imageWidth": image.width}
    return json.dumps({"shapes": shapes, "imagePath": image.name, "imageData": None, **size}, indent=2)


def _cvat(images: list[Image]) -> str:
    lines = ["<annotations>", "<version>1.1</version>"]
    for index, image in enumerate(images):
        lines.append(
            f'<image id="{index}" name="{image.name}" width="{image.width}" height="{image.height}">'
        )
        lines += (
            f'<box label="{CLASSES[c]}" xtl="{x0}" ytl="{y0}" xbr="{x1}" ybr="{y1}"/>'
            for c, x0, y0, x1, y1 in image.boxes
        )
        lines.append("</image>")
    return "\n".join([*lines, "</annotations>\n"])


def _coco(images: list[Image]) -> str:
    """Write each box with a polygon of 25 points, which is about COCO's own mean."""
    polygons = np.random.default_rng(0).uniform(0, 640, (1000, 1, 50)).round(2).tolist()
    outlines = [json.dumps(polygon, separators=(",", ":")) for polygon in polygons]
    boxes = ((index, *box) for index, image in enumerate(images) for box in image.boxes)
    annotations = ",\n".join(
        f'{{"segmentation": {outlines[id % 1000]},"area": {(x1 - x0) * (y1 - y0)}.0,"iscrowd": 0,"image_id": '
        f'{index},"bbox": [{x0}.0,{y0}.0,{x1 - x0}.0,{y1 - y0}.0],"category_id": {2 * c + 1},"id": {id}}}'
        for id, (index, c, x0, y0, x1, y1) in enumerate(boxes, 1)
    )
    listed = [
        {"id": i, "file_name": im.name, "width": im.width, "height": im.height} for i, im in enumerate(images)
    ]
    categories = [{"id": 2 * index + 1, "name": name} for index, name in enumerate(CLASSES)]
    return (
        f'{{"images": {json.dumps(listed)},\n"annotations": [{annotations}],\n'
        f'"categories": {json.dumps(categories)}}}\n'
    )


def _parquet(folder: Path, images: list[Image]) -> Path:
    import polars as pl

    table = WRITERS["tensorflow-csv"](folder, images)
    pl.read_csv(table).write_parquet(folder / "boxes.parquet")
    table.unlink()
    return folder / "boxes.parquet"


def _image_lines(
    groups: Callable[[Image], Iterable[Iterable[object]]],
) -> Writer:
    return _one(
        "train.txt",
        lambda images: _lines([f"images/{im.name}", *_lines(groups(im), ",").split()] for im in images),
    )


def _json(name: str, record: Callable[[Image], object], whole: Callable[[Any], object] = list) -> Writer:
    return _one(name, lambda images: json.dumps(whole([record(image) for image in images])))


def _json_lines(name: str, record: Callable[[Image], object], *first: object) -> Writer:
    return _one(
        name, lambda images: "".join(f"{json.dumps(each)}\n" for each in (*first, *map(record, images)))
    )


def _quoted(header: str, rows: Callable[[Image], Iterable[Iterable[object]]]) -> Writer:
    def text(images: list[Image]) -> str:
        file = io.StringIO()
        csv.writer(file, lineterminator="\n").writerows(row for image in images for row in rows(image))
        return f"{header}\n{file.getvalue()}"

    return _one("boxes.csv", text)


def _sized(image: Image, keys: str = "x y width height") -> Iterator[tuple[int, dict[str, int]]]:
    """Yield each box's class, and its left, top, width and height under these keys."""
    for c, x0, y0, x1, y1 in image.boxes:
        yield c, dict(zip(keys.split(), (x0, y0, x1 - x0, y1 - y0), strict=True))


def _studio_regions(image: Image) -> list[dict[str, object]]:
    sides = (image.width, image.height) * 2
    return [
        {key: 100 * value / side for (key, value), side in zip(box.items(), sides, strict=True)}
        | {"rotation": 0, "rectanglelabels": [CLASSES[c]]}
        for c, box in _sized(image)
    ]


def _studio_size(image: Image) -> dict[str, int]:
    return {"original_width": image.width, "original_height": image.height}


def _studio_task(image: Image) -> dict[str, object]:
    about = {"from_name": "label", "to_name": "image", "type": "rectanglelabels", "image_rotation": 0}
    results = [_studio_size(image) | about | {"value": region} for region in _studio_regions(image)]
    return {"annotations": [{"result": results, "was_cancelled": False}], "data": {"image": image.name}}


def _studio_cell(image: Image) -> list[dict[str, object]]:
    return [region | _studio_size(image) for region in _studio_regions(image)]


def _via_regions(image: Image) -> list[dict[str, object]]:
    return [
        {"shape_attributes": {"name": "rect"} | box, "region_attributes": {"kind": CLASSES[c]}}
        for c, box in _sized(image)
    ]


def _vott(image: Image) -> dict[str, object]:
    boxes = _sized(image, "left top width height")
    return {
        "asset": {"name": image.name, "size": {"width": image.width, "height": image.height}},
        "regions": [{"type": "RECTANGLE", "tags": [CLASSES[c]], "boundingBox": box} for c, box in boxes],
    }


def _supervisely(image: Image) -> str:
    objects = [
        {"classTitle": CLASSES[c], "geometryType": "rectangle", "points": {"exterior": [box[:2], box[2:]]}}
        for c, *box in image.boxes
    ]
    return json.dumps({"size": {"height": image.height, "width": image.width}, "objects": objects}, indent=2)


def _createml(image: Image) -> dict[str, object]:
    boxes = (
        (c, box | {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2})
        for c, box in _sized(image)
    )
    return {
        "image": image.name,
        "annotations": [{"label": CLASSES[c], "coordinates": box} for c, box in boxes],
    }


def _bdd100k(image: Image) -> dict[str, object]:
    labels = [
        {"category": CLASSES[c], "box2d": dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))}
        for c, *box in image.boxes
    ]
    return {"name": image.name, "labels": labels}


def _sagemaker(image: Image) -> dict[str, object]:
    boxes = [{"class_id": c} | box for c, box in _sized(image, "left top width height")]
    job = {"annotations": boxes, "image_size": [{"width": image.width, "height": image.height, "depth": 3}]}
    return {
        "source-ref": f"s3://set/{image.name}",
        "job": job,
        "job-metadata": {"class-map": dict(enumerate(CLASSES))},
    }


def _hugging_face(image: Image) -> dict[str, object]:
    boxes = [list(box.values()) for _, box in _sized(image)]
    return {"file_name": image.name, "objects": {"bbox": boxes, "category": [c for c, *_ in image.boxes]}}


def _ultralytics(image: Image) -> dict[str, object]:
    rows = [[int(c), *map(float, box)] for c, *box in image.centred()]
    size = {"width": image.width, "height": image.height}
    return {"type": "image", "file": image.name, **size, "annotations": {"boxes": rows}}


def _vertex(image: Image) -> dict[str, object]:
    keys = "xMin", "yMin", "xMax", "yMax"
    boxes = [
        {"displayName": CLASSES[c]} | dict(zip(keys, map(float, image.normalised(*box)), strict=True))
        for c, *box in image.boxes
    ]
    return {"imageGcsUri": f"gs://set/{image.name}", "boundingBoxAnnotations": boxes}


def _wider_face(image: Image) -> str:
    rows = [[*box.values(), *[0] * 6] for _, box in _sized(image)]
    return _lines([[image.name], [len(rows)], *(rows or [[0] * 10])])


def _mot(folder: Path, images: list[Image]) -> Path:
    rows = ([frame, 1, *box.values(), 1, c, 1] for frame, im in enumerate(images, 1) for c, box in _sized(im))
    return _one("gt.txt", lambda _: _lines(rows, ","))(folder / "gt", images)


# Each writer takes a folder and the images, and returns the path to load.
WRITERS: dict[str, Writer] = {
    "yolo": _each(".txt", lambda image: _lines(image.centred())),
    "yolo-segment": _rows(
        lambda im, c, x0, y0, x1, y1: [c, *im.normalised(x0, y0, x1, y0, *[x1, y1] * (1 + 2 * c))]
    ),
    "yolo-oriented": _rows(
        lambda im, c, x0, y0, x1, y1: [c, *im.normalised(x0, y0 + 1, x1 - 1, y0, x1, y1 - 1, x0 + 1, y1)]
    ),
    "yolo-pose": _rows(_pose),
    "voc": _each(".xml", _voc),
    "coco": _one("instances.json", _coco),
    "cvat": _one("annotations.xml", _cvat),
    "labelme": _each(".json", _labelme),
    "kitti": _rows(lambda _, c, *box: [CLASSES[c], "0.00 0 -1.57", *box, "1.5 1.6 3.9 0.4 1.5 40.2 -1.56"]),
    "visdrone": _rows(lambda _, c, x0, y0, x1, y1: [x0, y0, x1 - x0, y1 - y0, 1, c + 1, 0, 0], ","),
    "dota": _rows(
        lambda _, c, x0, y0, x1, y1: [x0, y0, x1, y0, x1, y1, x0, y1, CLASSES[c], c % 2],
        title="imagesource:GoogleEarth\ngsd:0.25\n",
    ),
    "tensorflow-csv": _table(
        "filename,width,height,class,xmin,ymin,xmax,ymax\n",
        lambda im, c, *box: [im.name, im.width, im.height, CLASSES[c], *box],
    ),
    "retinanet-csv": _table("", lambda im, c, *box: [f"images/{im.name}", *box, CLASSES[c]]),
    "open-images": _table(
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsTruncated,IsGroupOf\n",
        lambda im, c, *box: [
            im.stem,
            "xclick",
            CLASSES[c],
            1,
            *(xy := im.normalised(*box))[::2],
            *xy[1::2],
            0,
            0,
            0,
        ],
    ),
    "sizes": _table("w,h\n", lambda _, c, x0, y0, x1, y1: [x1 - x0, y1 - y0]),
    "parquet": _parquet,
    "keras-yolo3": _image_lines(lambda image: ([*box, c] for c, *box in image.boxes)),
    "yolo-lines": _image_lines(Image.centred),
    "text-rows": _rows(lambda _, c, *box: [CLASSES[c], *box]),
    "mot": _mot,
    "wider-face": _one("faces.txt", lambda images: "".join(map(_wider_face, images))),
    "makesense": _table(
        "", lambda im, c, x0, y0, x1, y1: [CLASSES[c], x0, y0, x1 - x0, y1 - y0, im.name, im.width, im.height]
    ),
    "vertex-csv": _table(
        "",
        lambda im, c, *box: [
            "TRAIN",
            f"gs://set/{im.name}",
            CLASSES[c],
            "{},{},,,{},{},,".format(*im.normalised(*box)),
        ],
    ),
    "list-cell": _quoted(
        "image,width,height,bbox,class",
        lambda im: ([im.name, im.width, im.height, list(box.values()), CLASSES[c]] for c, box in _sized(im)),
    ),
    "dict-cell": _quoted(
        "image,annotations", lambda im: [[im.name, [box | {"label": CLASSES[c]} for c, box in _sized(im)]]]
    ),
    "label-studio": _json("tasks.json", _studio_task),
    "label-studio-min": _json("tasks.json", lambda im: {"image": im.name, "label": _studio_cell(im)}),
    "label-studio-csv": _quoted(
        "annotation_id,image,label", lambda im: [[1, im.name, json.dumps(_studio_cell(im))]]
    ),
    "via": _json(
        "via.json",
        lambda im: (f"{im.name}9", {"filename": im.name, "regions": _via_regions(im), "file_attributes": {}}),
        dict,
    ),
    "via-csv": _quoted(
        "filename,region_id,region_shape_attributes,region_attributes",
        lambda im: (
            [im.name, at, *map(json.dumps, each.values())] for at, each in enumerate(_via_regions(im))
        ),
    ),
    "vott": _each(".json", lambda image: json.dumps(_vott(image), indent=2)),
    "vott-export": _json("export.json", lambda im: (im.stem, _vott(im)), lambda all: {"assets": dict(all)}),
    "supervisely": _each(".jpg.json", _supervisely),
    "createml": _json("annotations.json", _createml),
    "edge-impulse": _json(
        "bounding_boxes.labels",
        lambda im: (im.name, [box | {"label": CLASSES[c]} for c, box in _sized(im)]),
        lambda all: {"version": 1, "type": "bounding-box-labels", "boundingBoxes": dict(all)},
    ),
    "bdd100k": _json("det_train.json", _bdd100k),
    "hugging-face": _json_lines("metadata.jsonl", _hugging_face),
    "sagemaker": _json_lines("output.manifest", _sagemaker),
    "ultralytics-ndjson": _json_lines(
        "set.ndjson", _ultralytics, {"type": "dataset", "class_names": dict(enumerate(CLASSES))}
    ),
    "vertex-jsonl": _json_lines("set.jsonl", _vertex),
}


def write_pictures(folder: Path, images: list[Image]) -> None:
    """Write a blank JPEG for each image, into `folder/images`."""
    import PIL.Image

    (folder / "images").mkdir(parents=True, exist_ok=True)
    first: dict[tuple[int, int], Path] = {}
    for index, image in enumerate(images):
        path, size = folder / "images" / image.name, (image.width, image.height)
        if index % 50_000 == 0:  # A file takes only so many links.
            first.clear()
        if size in first:
            path.hardlink_to(first[size])
        else:
            PIL.Image.new("L", size).save(first.setdefault(size, path))
