"""What defines a run, and the folder in which sets, their anchors and finished runs are kept."""

import argparse
import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import anchorjax as aj
from experiments.training.sets import Packed

RULES = {"darknet": "yolov3", "yolov5": "yolov5"}  # Each rule of assignment, and the preset that has it.


class Schedule(NamedTuple):
    """How long and how fast to train. `checkpoints`, the points of the learning curve, divides `steps`."""

    steps: int
    batch: int
    rate: float
    checkpoints: int


class Recipe(NamedTuple):
    """The size of a YOLOv3 that trains from scratch, and its schedule."""

    width: float
    depth: float
    schedule: Schedule


RECIPES = {
    "quick": Recipe(1 / 16, 0, Schedule(steps=4, batch=2, rate=4e-3, checkpoints=2)),
    "cpu": Recipe(1 / 8, 0.15, Schedule(steps=1800, batch=8, rate=0.015, checkpoints=4)),
    "gpu": Recipe(1 / 4, 0.25, Schedule(steps=1500, batch=16, rate=8e-3, checkpoints=6)),
    "full": Recipe(1, 1, Schedule(steps=1500, batch=16, rate=1e-3, checkpoints=6)),
}


@dataclass(frozen=True)
class Store:
    """A folder of results. A run is filed under all that decides it, so equal anchors share their runs."""

    folder: Path

    def names(self) -> list[str]:
        """Return the names of the sets that are prepared."""
        return sorted(path.stem for path in self.folder.glob("sets/*.json"))

    def add_set(self, name: str, packed: Packed, policies: dict[str, Any]) -> None:
        """Keep a set, and its anchors under each rule and policy."""
        packed.save(self.folder / "sets" / f"{name}.npz")
        _write(self.folder / "sets" / f"{name}.json", policies)

    def read_set(self, name: str) -> tuple[Packed, dict[str, Any]]:
        """Return what `add_set` kept."""
        if name not in self.names():
            raise aj.InputError(f"{self.folder} has no set {name!r}: run experiments.training.prepare first")
        path = self.folder / "sets" / f"{name}.json"
        return Packed.read(path.with_suffix(".npz")), json.loads(path.read_text())

    def find(self, run: dict[str, Any]) -> dict[str, Any] | None:
        """Return the record of the run with this definition, if it has finished."""
        path = self._path(run)
        return json.loads(path.read_text()) if path.exists() else None

    def keep(self, run: dict[str, Any], outcome: dict[str, Any]) -> None:
        """Record a finished run."""
        _write(self._path(run), run | outcome)

    def _path(self, run: dict[str, Any]) -> Path:
        digest = hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()
        return self.folder / "runs" / f"{digest[:16]}.json"


def define(fingerprint: str, rule: str, recipe: Recipe, anchors: list, seed: int) -> dict[str, Any]:
    """Return the definition of a run from scratch."""
    training = {"scaling": recipe[:2], "schedule": recipe.schedule._asdict()}
    return {"set": fingerprint, "rule": rule, **training, "anchors": anchors, "seed": seed}


def positive[Number: (int, float)](kind: type[Number]) -> Callable[[str], Number]:
    """Return the type of an option that takes a finite number above 0."""

    def number(text: str) -> Number:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above 0; got {text}")
        return kind(text)

    return number


def parser_for(description: str | None, *, seeds: bool = True) -> argparse.ArgumentParser:
    """Return a parser with the options that all the training scripts share."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--results",
        dest="store",
        type=lambda folder: Store(Path(folder)),
        default="results",
        metavar="FOLDER",
        help="where sets and runs are kept (default: results)",
    )
    parser.add_argument("--quick", action="store_true", help="a few seconds, to check that it works")
    if seeds:
        parser.add_argument("--seeds", type=positive(int), default=3, help="runs of each kind (default: 3)")
    return parser


def _write(path: Path, record: dict[str, Any]) -> None:
    """Write a file whole or not at all, so that an interruption leaves no broken record."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(record))
    draft.replace(path)
