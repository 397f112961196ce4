"""A generated data set, for the demo and for experiments that are given no data."""

import csv
from pathlib import Path

import numpy as np

IMAGE_WH = (1920, 1080)

# For each class: its share of the boxes, its usual width and height, and how much its size varies (in logs).
_CLASSES = {
    "car": (0.45, 90, 55, 0.6),
    "person": (0.3, 22, 60, 0.55),
    "sign": (0.15, 20, 20, 0.4),
    "bus": (0.05, 260, 170, 0.4),
    "barrier": (0.05, 200, 24, 0.45),
}


def write_street_scenes(path: Path, *, images: int = 1500, seed: int = 0) -> Path:
    """Write a CSV file with the labels of imaginary street scenes, eight boxes to an image on average."""
    rng = np.random.default_rng(seed)
    shares, widths, heights, spreads = np.array(list(_CLASSES.values())).T
    kinds = rng.choice(len(shares), 8 * images, p=shares)
    distance = rng.normal(0, spreads[kinds])[:, None]
    wh = np.stack([widths, heights], axis=1)[kinds] * np.exp(distance + rng.normal(0, 0.15, (len(kinds), 2)))
    wh = np.minimum(wh, IMAGE_WH)
    corner = rng.random(wh.shape) * (IMAGE_WH - wh)
    names, corners = list(_CLASSES), np.hstack([corner, corner + wh]).round(1).tolist()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "image_width", "image_height", "label", "xmin", "ymin", "xmax", "ymax"])
        for image, kind, box in zip(
            np.sort(rng.integers(images, size=len(kinds))), kinds, corners, strict=True
        ):
            writer.writerow([f"{image:06}.jpg", *IMAGE_WH, names[kind], *box])
    return path
