"""Small configs, stand-ins for results, and a reader of cfgs that shares no code with the package."""

import re
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

SIX = "10,14,  23,27,  37,58,  81,82,  135,169,  344,319"
HALVE = "[convolutional]\nfilters=8\nsize=3\nstride=2\npad=1\n\n"


def head(mask, anchors=SIX, *, kind="yolo", num=6, classes=2, filters=None):
    channels = classes + (9 if kind == "Gaussian_yolo" else 5)
    filters = filters or channels * (len(mask.split(",")) if mask else num)
    masked = f"mask = {mask}\n" if mask else ""
    return (
        f"[convolutional]\nsize=1\nfilters={filters}\n\n"
        f"[{kind}]\n{masked}anchors = {anchors}\nclasses={classes}\nnum={num}\n\n"
    )


def net(*layers, options=""):
    return f"# A test model\n[net]\nwidth=416\nheight=320\n{options}\n" + "".join(layers)


def two_heads(coarse=None, fine=None):
    """Return a cfg with a head on stride 32, and then one on stride 16."""
    neck = "[route]\nlayers = -3\n\n[upsample]\nstride=2\n\n[route]\nlayers = -1, 3\n\n"
    return net(HALVE * 5, coarse or head("3,4,5"), neck, fine or head("0,1,2"))


ROWS = "anchors:\n  - [10,14, 23,27, 37,58]  # P4/16\n  - [81,82, 135,169, 344,319]  # P5/32\n"


def yaml(anchors=ROWS, detect="[[3, 4], 1, Detect, [nc, anchors]]", layers=("Conv, [8, 3, 2]",) * 5):
    """Return a model YAML whose layers 3 and 4 have, by default, the strides 16 and 32."""
    rows = "".join(f"  - {layer if layer[0] == '[' else f'[-1, 1, {layer}]'}\n" for layer in layers)
    return f"# A test model\nnc: 2\ndepth_multiple: 0.5\n{anchors}\nbackbone:\n{rows}head:\n  - {detect}\n"


def saved(folder, name, text):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def result_for(detector, seed=0):
    """Return what the writers read of a result, with random anchors that grow with the level."""
    rng = np.random.default_rng(seed)
    levels = [
        SimpleNamespace(stride=stride, anchors=(stride * rng.uniform(3, 5, (count, 2))).round(2))
        for stride, count in zip(detector.strides, detector.counts, strict=True)
    ]
    anchors = np.concatenate([level.anchors for level in levels])
    return SimpleNamespace(setting=SimpleNamespace(detector=detector), levels=levels, anchors=anchors)


def by_stride(result):
    return {level.stride: level.anchors.tolist() for level in result.levels}


def darknet_reads(text):
    """Return each head's anchors in pixels by stride, from the layers' widths as Darknet builds them."""
    sections = []
    for line in (re.sub(r"\s", "", line) for line in text.split("\n")):
        if line.startswith("["):
            sections.append({"type": line})
        elif "=" in line and line[0] not in "#;":
            key, value = line.split("=", 1)
            sections[-1].setdefault(key, value.split("#")[0])
    side, widths, heads = int(sections[0]["width"]), [], {}
    for before, layer in pairwise(sections):
        width, stride = widths[-1] if widths else side, int(layer.get("stride", 1))
        if layer["type"] in ("[convolutional]", "[maxpool]", "[reorg]"):
            width = (width - 1) // stride + 1
        elif layer["type"] == "[upsample]":
            width *= stride
        elif layer["type"] == "[route]":
            width = widths[int(layer["layers"].split(",")[0])]
        elif "anchors" in layer:
            anchors = np.array(layer["anchors"].split(","), float).reshape(int(layer["num"]), 2)
            mask = list(map(int, layer["mask"].split(","))) if "mask" in layer else range(len(anchors))
            channels = int(layer["classes"]) + (9 if "Gaussian" in layer["type"] else 5)
            assert int(before["filters"]) == len(mask) * channels
            unit = side // width if layer["type"] == "[region]" else 1
            heads[side // width] = (anchors[list(mask)] * unit).tolist()
        widths.append(width)
    return heads


def changed_keys(before, after):
    """Return the keys of the lines that differ between two texts with as many lines."""
    lines = zip(before.splitlines(keepends=True), after.splitlines(keepends=True), strict=True)
    return {old.split("=")[0].strip() for old, new in lines if old != new}
