"""Tell which program will train a model's file, from the checkout around it and from its keys."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from anchorjax.base.files import read_start
from anchorjax.detectors.base import Detector
from anchorjax.detectors.trainer import Trainer
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.source import Source
from anchorjax.frameworks.registry import FRAMEWORKS

_FOLDERS_UP = 5  # As far as from runs/train/exp/weights/best.pt.


def with_likeliest_trainer[D: Detector](detector: D, source: Source) -> D:
    """Return a file's detector with the trainer that the evidence shows, or else with all that remain."""
    if detector.trainer.name or not isinstance(detector, Yolo):
        return detector
    trainers = FRAMEWORKS[detector.framework].trainers
    code = re.sub(r"#[^\r\n]*", "", source.text)
    by_keys = (each for each in trainers if each.keys and re.search(each.keys, code))
    if shown := _by_checkout(source.path, trainers) or next(by_keys, None):
        return detector.with_trainer(shown)
    # Whole numbers are what every one of them reads.
    whole = any(each.whole_numbers for each in trainers)
    first, *others = (replace(each, whole_numbers=whole) for each in trainers)
    return replace(detector.with_trainer(first), other_trainers=tuple(others))


def _by_checkout(path: Path, trainers: Sequence[Trainer]) -> Trainer | None:
    """Return the trainer whose files lie nearest. Forks keep their parent's, so the last is asked first."""
    for folder in path.resolve().parents[:_FOLDERS_UP]:
        for trainer in reversed(trainers):
            if any(_holds(folder, *mark.partition(":")[::2]) for mark in trainer.marks):
                return trainer
        if (folder / ".git").exists():
            break
    return None


def _holds(folder: Path, name: str, text: str) -> bool:
    try:
        return text.encode() in read_start(str(folder / name), 1 << 20)
    except OSError:
        return False
