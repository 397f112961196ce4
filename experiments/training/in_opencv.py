"""Check our forward pass against OpenCV's reader of Darknet's files. It fails if they disagree.

    .venv-peers/bin/python -m experiments.training.in_opencv yolov3.cfg yolov3-tiny.cfg yolo-fastest-1.1.cfg

A cfg gets the .weights file of its name, or random weights if there is none. OpenCV 5 has no such reader.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import jax
import numpy as np
lazy import cv2

import anchorjax as aj
from anchorjax.frameworks.common.source import Source
from experiments.measure import machine, print_table
from experiments.training.layers import Layers, read_layers
from experiments.training.network import forward
from experiments.training.weights import read_weights, starting_weights

_TOLERANCE = 1e-3


def write_random_weights(layers: Layers, path: Path) -> Path:
    """Write a `.weights` file in which no shift, scale, mean or variance is at a value that hides it."""
    rng, parts = np.random.default_rng(0), [np.int32([0, 2, 0, 0, 0]).view(np.float32)]
    for index, own in starting_weights(layers, 0).convolutions.items():
        centres = [0, 1, 0, 1] if layers[index].normalised else [0]
        parts += [*(rng.uniform(x - 0.2, x + 0.2, len(own.shift)) for x in centres), own.kernel.ravel()]
    np.concatenate(parts, dtype="<f4").tofile(path)
    return path


def difference(cfg: Path, weights: Path | None, size: int, scratch: Path) -> float:
    """Return the largest difference between the two sets of logits, as a share of the largest logit."""
    layers = read_layers(Source.read(cfg))
    weights = weights or write_random_weights(layers, scratch / "random.weights")
    images = np.random.default_rng(0).random((1, size, size, 3), np.float32)
    with jax.default_matmul_precision("highest"):
        ours, _ = jax.jit(partial(forward, layers))(read_weights(weights, layers), images)
    peer = cv2.dnn.readNetFromDarknet(str(cfg), str(weights))
    peer.setInput(images.transpose(0, 3, 1, 2))
    theirs = peer.forward([f"conv_{index - 1}" for index, layer in enumerate(layers) if layer.mask])
    pairs = zip(jax.device_get(ours), theirs, strict=True)
    return np.max([np.abs(a.transpose(0, 3, 1, 2) - b).max() / np.abs(b).max() for a, b in pairs])


def main() -> None:
    """Run the script."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cfgs", nargs="+", type=Path, help="Darknet cfgs")
    parser.add_argument("--size", type=int, default=160, help="the side of the random image (default: 160)")
    options, rows = parser.parse_args(), []
    try:
        for cfg in options.cfgs:
            weights = path if (path := cfg.with_suffix(".weights")).exists() else None
            with tempfile.TemporaryDirectory() as scratch:
                found = difference(cfg, weights, options.size, Path(scratch))
            rows.append((cfg.name, "its own" if weights else "random", found))
    except aj.InputError as error:
        parser.error(str(error))
    print(f"{machine()}, OpenCV {cv2.__version__}")
    print_table(("Cfg", "Weights", "Relative difference"), ((*row, f"{found:.1e}") for *row, found in rows))
    sys.exit(not all(found < _TOLERANCE for *_, found in rows))


if __name__ == "__main__":
    main()
