"""The JSON of labelling tools and data sets, each described by where it keeps its numbers."""

import math
import re
from typing import Any

from anchorjax.labels.origins import CROWD, NO_AREA
from anchorjax.labels.paths import IMAGE_SUFFIX
from anchorjax.labels.reading import NO_BOX, number, round_ellipse, turned
from anchorjax.labels.records import Export, Outline

_SIZE = "width", "height"
_CORNER_AND_SIZE = "x y width height"


def _flat(points: Any) -> list[Any]:
    return [value for x, y in points for value in (x, y)]


# Apple's x and y are the centre.
createml = Export(
    image="image|imagefilename|imageFilename|imageFileName",
    objects="annotations|annotation",
    box="coordinates",
    keys=_CORNER_AND_SIZE,
    layout="cxcywh",
)

# `bounding_boxes.labels` has the boxes by image name, and `info.labels` has a list of files.
edge_impulse = Export(
    within=("boundingBoxes", "files"), image="key|path", objects="value|boundingBoxes", keys=_CORNER_AND_SIZE
)


def _lane_or_cuboid(label: Any, *_: float) -> Outline:
    return Outline(() if label.get("box2d") is None else NO_BOX)


# A list of frames, or a file for each image with one frame in it.
bdd100k = Export(
    within=("frames",),
    image="name",
    size=("size.width", "size.height"),
    objects="labels|objects",
    label="category",
    box="box2d",
    keys="x1 y1 x2 y2",
    layout="xyxy",
    skip={CROWD: ("attributes.crowd", (True,))},
    outline=_lane_or_cuboid,
)

# One file an image, or an export that has the same records by id.
vott, vott_export = (
    Export(
        within=within,
        image=f"{at}asset.name",
        size=(f"{at}asset.size.width", f"{at}asset.size.height"),
        objects=f"{at}regions",
        label="tags",
        box="boundingBox",
        keys="left top width height",
        skip={NO_AREA: ("type", ("POINT", "POLYLINE"))},
    )
    for within, at in (((), ""), (("assets",), "value."))
)


def _supervisely_shape(shape: Any, *_: float) -> Outline:
    kind = shape.get("geometryType", "bitmap" if shape.get("bitmap") else "polygon").strip().lower()
    if kind in ("rectangle", "polygon"):
        return Outline(_flat(shape["points"]["exterior"]))
    return Outline(() if kind in ("point", "line", "bitmap", "alpha_mask", "graph", "cuboid") else NO_BOX)


def _with_corners(image: Any) -> Any:
    """Return an image with the two points of each rectangle as its box."""
    for shape in image.get("objects", ()):
        if shape.get("geometryType") == "rectangle" and len(points := shape["points"]["exterior"]) == 2:
            shape["box"] = points[0] + points[1]
    return image


supervisely = Export(
    adapt=_with_corners,
    size=("size.width", "size.height"),
    objects="objects",
    label="classTitle",
    box="box",
    outline=_supervisely_shape,
    layout="xyxy",
)


def _via_image(record: Any) -> Any:
    """Return an image of VIA's JSON, whose regions version 1 keeps by number, or a row of its CSV."""
    if "value" not in record:
        if (shape := record.get("region_shape_attributes")) is None:
            return None  # A row of totals, or a note under the table.
        region = {"shape_attributes": shape, "region_attributes": record.get("region_attributes")}
        return {"filename": record["filename"], "regions": [region] if shape else []}
    image = record["value"]
    return image | {"regions": list(regions.values())} if type(regions := image["regions"]) is dict else image


def _via_shape(region: Any, *_: float) -> Outline:
    shape = region["shape_attributes"]
    if shape["name"] in ("circle", "ellipse"):
        sides = (number(shape.get(key, shape.get("r"))) for key in ("cx", "cy", "rx", "ry"))
        return Outline(round_ellipse(*sides, number(shape.get("theta", 0))))  # type: ignore[call-arg]
    if shape["name"] in ("point", "polyline"):
        return Outline()
    return Outline(_flat(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))


via = Export(
    within=("_via_img_metadata", ""),
    adapt=_via_image,
    image="filename",
    objects="regions",
    label="region_attributes",
    box="shape_attributes",
    keys=_CORNER_AND_SIZE,
    outline=_via_shape,
)


def _studio_task(task: Any) -> Any:
    """Return the regions of a task in Label Studio's full export, or in its minimal JSON or CSV."""
    if type(data := task.get("data")) is dict:
        done = [
            each for each in task.get("annotations") or task.get("completions") or () if each.get("result")
        ]
        results = [result for each in done if not each.get("was_cancelled") for result in each["result"]]
        regions = [result.get("value", {}) for result in results]
    else:
        data, lists = task, (some for some in task.values() if type(some) is list)
        regions = results = [each for some in lists for each in some if type(each) is dict]
    if not all("rectanglelabels" in region for region in regions):
        merged: dict[str, Any] = {}  # A region is repeated for each text or choice that it was given.
        for region in regions:
            if any(place := [region.get(key) for key in ("x", "y", "width", "height", "points", "rle")]):
                merged[str(place)] = region | merged.get(str(place), {})
        regions = list(merged.values())
    sized: dict[str, Any] = next((result for result in results if "original_width" in result), {})
    if data is task and not regions and not re.search(r"[./]", str(task.get("image"))):
        return None  # A row of totals, or a note under the table.
    names = (text for text in data.values() if type(text) is str and re.search(IMAGE_SUFFIX, text.lower()))
    return sized | {"image": data.get("image") or next(names, task.get("id")), "regions": regions}


def _studio_shape(region: Any, width: float, height: float) -> Outline:
    """Return a region in percent. It turns clockwise about its x and y, in the image's pixels."""
    if "points" in region or not {"height", "radiusX"} & set(region):
        return Outline(_flat(region.get("points", ())))
    angle = math.radians(number(region.get("rotation") or 0))
    aspect = width / height if angle else 1
    x, y = number(region["x"]) * aspect, number(region["y"])
    if "radiusX" in region:
        points = round_ellipse(x, y, number(region["radiusX"]) * aspect, number(region["radiusY"]), angle)
    else:
        side = complex(number(region["width"]) * aspect, number(region["height"]))
        centre = complex(x, y) + side / 2 * complex(math.cos(angle), math.sin(angle))
        points = turned(centre.real, centre.imag, side.real, side.imag, angle)
    return Outline([value / (1 if at % 2 else aspect) for at, value in enumerate(points)], "height" in region)


label_studio = Export(
    adapt=_studio_task,
    image="image",
    size=("original_width", "original_height"),
    objects="regions",
    label="rectanglelabels|polygonlabels|ellipselabels|labels",
    keys=_CORNER_AND_SIZE,
    percent=True,
    turn="rotation",
    outline=_studio_shape,
)


def _by_object(record: Any) -> Any:
    """Return a record with a list of objects, where it had a list for each of their fields."""
    if type(fields := record.get("objects")) is not dict:
        return record
    boxes = fields.get("bbox") or fields.get("bboxes") or []
    kinds = next(filter(None, map(fields.get, ("category", "categories", "label", "labels"))), None)
    absent = [None] * len(boxes)
    each = zip(boxes, kinds or absent, fields.get("area") or absent, strict=True)
    return record | {"objects": [{"bbox": box, "category": kind, "area": area} for box, kind, area in each]}


hugging_face = Export(
    adapt=_by_object,
    image="file_name|image|image_id",
    size=_SIZE,
    objects="objects",
    label="category|category_id|label",
    box="bbox",
    area="area",
)


def _last_job(record: Any) -> Any:
    """Return the boxes of a record's last labelling job: a later job corrects an earlier one."""
    name = next(
        (key for key, job in reversed(record.items()) if type(job) is dict and "annotations" in job), ""
    )
    job = record.get(name, {})
    return (job.get("image_size") or [{}])[0] | {
        "image": record["source-ref"],
        "objects": job.get("annotations", []),
        "about": record.get(f"{name}-metadata"),
    }


sagemaker = Export(
    adapt=_last_job,
    size=_SIZE,
    image="image",
    objects="objects",
    label="class_id|label",
    keys="left top width height",
    names="about.class-map",
)


def _yolo_rows(record: Any) -> Any:
    """Return an image with its YOLO rows, each a class and then a box, a pose or a polygon."""
    rows = record.get("annotations") or {}
    boxes = next(filter(None, map(rows.get, ("boxes", "bboxes", "pose"))), ())
    objects = [{"label": row[0], "box": row[1:5]} for row in boxes] or [
        {"label": row[0], kind: row[1:]} for kind in ("segments", "obb") for row in rows.get(kind, ())
    ]
    return record | {"objects": objects if "file" in record else None}


ultralytics_ndjson = Export(
    adapt=_yolo_rows,
    size=_SIZE,
    image="file",
    objects="objects",
    box="box",
    layout="cxcywh",
    names="class_names",
    outline=lambda row, *_: Outline(row.get("segments") or row["obb"], "obb" in row),
)


def _with_zeros(record: Any) -> Any:
    """Return a record with the zeros that Google's exports leave out."""
    boxes = [{"xMin": 0, "yMin": 0} | box for box in record.get("boundingBoxAnnotations", ())]
    return record | {"boundingBoxAnnotations": boxes}


vertex_jsonl = Export(
    adapt=_with_zeros,
    image="imageGcsUri",
    objects="boundingBoxAnnotations",
    label="displayName",
    keys="xMin yMin xMax yMax",
    layout="xyxy",
)
