"""Train with the yolov5 package for one epoch, with `aj.check_anchors` in place of its own.

It passes if the data loader's workers run, and the checkpoint holds the anchors that the hook chose.
"""

import multiprocessing
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageDraw

import anchorjax as aj
from experiments.measure import keep_peers_offline

SIZE = 160


def write_lines(folder: Path) -> Path:
    """Write images of thin bars with their labels, and return the data set's yaml."""
    rng = np.random.default_rng(0)
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for number in range(32):
        wh = rng.uniform((60, 4), (140, 7), (4, 2))
        centres = np.column_stack([np.full(4, 80), np.arange(20, SIZE, 40)])
        image = Image.new("RGB", (SIZE, SIZE))
        for corners in np.hstack([centres - wh / 2, centres + wh / 2]).tolist():
            ImageDraw.Draw(image).rectangle(corners, "white")
        image.save(folder / "images" / f"{number}.png")
        np.savetxt(
            folder / "labels" / f"{number}.txt", np.hstack([np.zeros((4, 1)), centres, wh]) / SIZE, "%g"
        )
    (folder / "data.yaml").write_text(f"train: {folder}/images\nval: {folder}/images\nnc: 1\nnames: [bar]\n")
    return folder / "data.yaml"


def main() -> None:
    """Run the check."""
    keep_peers_offline()
    import torch
    from yolov5 import train

    multiprocessing.set_start_method("fork")  # The way that a running JAX would make unsafe.
    with tempfile.TemporaryDirectory() as folder:
        data, model = write_lines(Path(folder)), Path(train.__file__).parent / "models/yolov5n.yaml"
        load = torch.load
        with (
            patch.object(train, "check_anchors", aj.check_anchors),
            patch("yolov5.utils.general.check_font"),
            patch.object(
                torch, "load", lambda *given, **more: load(*given, **more | {"weights_only": False})
            ),
        ):
            train.run(
                data=str(data),
                cfg=str(model),
                weights="",
                epochs=1,
                batch_size=8,
                imgsz=SIZE,
                workers=2,
                project=folder,
                noplots=True,
            )
        saved = aj.check(aj.load(data), next(Path(folder).rglob("last.pt")), size=SIZE)
        fitted = aj.fit(aj.load(data), model=model, size=SIZE)
    np.testing.assert_allclose(saved.anchors, fitted.anchors, rtol=0.02)
    print(f"The checkpoint holds the fitted anchors, and not {fitted.baseline}:\n{saved}")


if __name__ == "__main__":
    main()
