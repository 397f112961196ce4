"""Rendered scenes: painted shapes in the places of a label set's boxes, for labels that come without images.

A scene is a window on one labelled image at a 640 px input, so it has that set's sizes and crowding. An
object's class is its hue. Grey shapes and coloured lines lie among the objects, and are not labelled.
"""

import colorsys

import numpy as np
from PIL import Image, ImageDraw

CLASS_NAMES = ("red", "green", "blue")
SOURCE_INPUT = 640
MOST_OBJECTS = 40
_LEAST_SIDE = 2.0
_DECOYS, _LINES = 6, 4


def window(boxes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return the (N, 4) boxes that lie wholly in a window around one of them, largest first."""
    chosen = boxes[rng.integers(len(boxes))]
    corner = chosen[:2] - rng.random(2) * (size - (chosen[2:] - chosen[:2]))
    boxes = boxes - np.tile(corner, 2)
    boxes = boxes[((boxes >= 0) & (boxes <= size)).all(axis=1)]
    boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= _LEAST_SIDE]
    boxes = boxes[np.argsort(np.abs(boxes - size / 2).sum(axis=1), kind="stable")[:MOST_OBJECTS]]
    return boxes[np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(axis=1), kind="stable")]


def render(boxes: np.ndarray, labels: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return a (size, size, 3) picture with an object in each of the (N, 4) boxes, painted in order."""
    rng = np.random.default_rng(seed)
    ground = rng.normal(120, 30, (6, 6, 1)) + rng.normal(0, 10, (6, 6, 3))
    picture = Image.fromarray(ground.clip(0, 255).astype(np.uint8)).resize((size, size), Image.BILINEAR)
    for _ in range(_LINES):
        colour = tuple(_colour(rng.random(), rng.uniform(0.2, 0.7), rng).astype(int))
        ImageDraw.Draw(picture).line(rng.uniform(0, size, 4).tolist(), colour, int(rng.integers(1, 4)))
    canvas = np.array(picture, np.float32)
    for box in boxes[rng.integers(len(boxes), size=_DECOYS)] if len(boxes) else ():
        corner = rng.random(2) * (size - (wh := box[2:] - box[:2]))
        _paint(canvas, np.concatenate([corner, corner + wh]), _colour(rng.random(), 0.1, rng), rng)
    for box, label in zip(boxes, labels, strict=True):
        hue = label / len(CLASS_NAMES) + rng.normal(0, 0.05)
        _paint(canvas, box, _colour(hue % 1, rng.uniform(0.35, 0.9), rng), rng)
    canvas += rng.integers(-12, 13, (size, size, 1), np.int8)
    return canvas.clip(0, 255).astype(np.uint8)


def _colour(hue: float, saturation: float, rng: np.random.Generator) -> np.ndarray:
    return np.float32(colorsys.hsv_to_rgb(hue, saturation, rng.uniform(110, 240)))


def _paint(canvas: np.ndarray, box: np.ndarray, colour: np.ndarray, rng: np.random.Generator) -> None:
    """Paint a striped shape, between an ellipse and a rectangle, that touches all four sides of its box."""
    (left, top), (right, bottom) = (
        np.floor(box[:2]).astype(int),
        np.ceil(box[2:]).astype(int).clip(0, len(canvas)),
    )
    half = (box[2:] - box[:2]) / 2
    x = np.arange(left, right, dtype=np.float32)[None] + np.float32(0.5 - box[0] - half[0])
    y = np.arange(top, bottom, dtype=np.float32)[:, None] + np.float32(0.5 - box[1] - half[1])
    # The distance to the edge of a rectangle with round corners gives edges that are exact below a pixel.
    radius = float(rng.uniform(0.2, 1) * half.min())
    across, down = np.abs(x) - float(half[0]) + radius, np.abs(y) - float(half[1]) + radius
    outside = np.hypot(across.clip(0), down.clip(0)) + np.maximum(across, down).clip(None, 0) - radius
    cover = (0.5 - outside).clip(0, 1)[..., None]
    shade = 0.85 + 0.15 * np.sin(rng.normal(0, 0.8) * x + rng.normal(0, 0.8) * y)
    patch = canvas[top:bottom, left:right]
    patch += cover * (shade[..., None] * colour - patch)
