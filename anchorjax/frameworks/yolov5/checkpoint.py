"""Read the anchors and strides of a YOLOv5 or YOLOv7 checkpoint, without PyTorch."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self
lazy import zipfile

import numpy as np

from anchorjax.base.arguments import MOST_ANCHORS
from anchorjax.base.errors import InputError
from anchorjax.base.files import naming, read_start
from anchorjax.base.resize import LARGEST_INPUT
from anchorjax.detectors.numbers import parse_strides
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import Given, Source, frozen
from anchorjax.frameworks.common.strides import ASK
from anchorjax.frameworks.yolov5.model_yaml import detector_of
lazy from anchorjax.frameworks.yolov5.unpickling import Record, records, unpickle

LARGEST_FILE, LARGEST_PART = 4 << 30, 16 << 20
_TYPES = {"HalfStorage": "f2", "FloatStorage": "f4", "DoubleStorage": "f8", "BFloat16Storage": "u2"}


class Checkpoint(Config):
    """A zip from `torch.save`. Its `source` holds the names of its classes, which tell its trainer."""

    suffixes: ClassVar[tuple[str, ...]] = (".pt", ".pth")

    @classmethod
    def takes(cls, path: Path) -> bool:
        """Return whether a file is a zip under one of these suffixes, or a backup of one."""
        with naming(str(path)):
            is_named = any(suffix.lower() in cls.suffixes for suffix in path.suffixes)
            return is_named and path.is_file() and read_start(str(path), 4) == b"PK\3\4"

    @classmethod
    def read(cls, path: Path, given: Given) -> Self:
        """Read the EMA model if there is one, as the trainers do, and else the plain one."""
        with naming(str(path)):
            try:
                if path.stat().st_size > LARGEST_FILE:
                    raise InputError(f"it is larger than the limit of {LARGEST_FILE >> 30} GiB")
                with zipfile.ZipFile(path) as archive:
                    return cls._of(_Archive(archive), Source(path, "", given=given))
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            except (
                *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
                *(ValueError, LookupError, AttributeError, TypeError, OverflowError),
            ):
                raise InputError(f"{path} is truncated or corrupt, or is not a PyTorch checkpoint") from None

    @classmethod
    def _of(cls, archive: _Archive, source: Source) -> Self:
        saved = unpickle(archive.part("data.pkl"))
        model = _entry(saved, "ema") or _entry(saved, "model") or saved
        parts = list(records(model))
        cells, strides = _head(archive, parts, source.given.strides)
        names = {name for part in parts for name in part.items[:1] if isinstance(name, str)}
        config = cls(replace(source, text=" ".join(names)))
        order = np.argsort(strides)
        detector = detector_of(source, parse_strides(strides[order].tolist()), cells.shape[1])
        if np.isfinite(cells).all() and cells.min() > 0:  # Placeholders have a side of 0.
            detector = replace(detector, anchors=frozen((cells * strides[:, None, None])[order].round(2)))
        if isinstance(size := _entry(saved, "opt", "imgsz"), int) and 0 < size <= LARGEST_INPUT:
            detector = replace(detector, resize=detector.resize.overruled(None, size))
        if isinstance(limit := _entry(model, "hyp", "anchor_t"), int | float) and 1 < limit < 100:
            detector = replace(detector, threshold=1 / limit)
        config.detector = detector
        return config

    def require_text(self) -> None:
        """Refuse: new anchors need training, which starts from a YAML."""
        raise InputError(
            f"{self.source.path} is a checkpoint, which is never written. Give --model the model's YAML with "
            f"--write fitted.yaml, and then train with: --cfg fitted.yaml --weights {self.source.path.name} "
            "--noautoanchor"
        )


class _Archive:
    """The parts of a checkpoint, which lie in one folder of any name."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._folder = archive, archive.namelist()[0].partition("/")[0]

    def part(self, name: str) -> bytes:
        with self._archive.open(f"{self._folder}/{name}") as file:
            if len(data := file.read(LARGEST_PART + 1)) > LARGEST_PART:
                raise InputError(f"its index or its anchors are past the limit of {LARGEST_PART >> 20} MiB")
        return data

    def array(self, tensor: Record) -> np.ndarray:
        storage, offset, shape, steps = _arguments(tensor)[:4]
        _, kind, key, *_ = storage.items[0].items
        kind = (kind if isinstance(kind, str) else kind.items[1]).split()[-1]
        if np.prod(np.array(shape.items, float)) > 2 * MOST_ANCHORS or len(shape.items) > 3:
            raise InputError(f"it is past the limit of {MOST_ANCHORS} anchors")
        values = np.frombuffer(self.part(f"data/{key}"), "<" + _TYPES[kind])
        values = values[offset + np.tensordot(np.array(steps.items), np.indices(shape.items), 1)]
        is_upper_half = values.dtype.kind == "u"
        return ((values.astype(np.uint32) << 16).view(np.float32) if is_upper_half else values).astype(float)


def _entry(record: Any, *names: str) -> Any:
    for name in names:
        record = record.entries.get(name) if isinstance(record, Record) else None
    return record


def _arguments(tensor: Any) -> list[Any]:
    """Return what rebuilds a tensor or a parameter: its storage, offset, shape and steps; else nothing."""
    for _ in range(2):
        match tensor:
            case Record([_, Record([_, int(), Record(), Record(), *_] as arguments)]):
                return arguments
            case Record([_, Record([inner, *_])]):
                tensor = inner
    return []


def _head(archive: _Archive, parts: list[Record], given: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return (levels, n, 2) anchors in cells, and each level's stride. Bare weights hold no strides."""
    for part in parts:
        entries = (_entry(part, "_buffers") or part).entries
        for tensor in (value for name, value in entries.items() if name.rpartition(".")[2] == "anchors"):
            if (arguments := _arguments(tensor)) and arguments[2].items[2:] == [2]:
                cells, stride = archive.array(tensor), _entry(part, "stride")
                strides = archive.array(stride) if _arguments(stride) else np.array(given, float)
                if strides.shape != cells.shape[:1]:
                    raise InputError(
                        f"it holds anchors for {len(cells)} levels, but not their strides. {ASK}"
                    )
                return cells, strides
    raise InputError(
        "this model has no anchor boxes in its checkpoint. YOLOv8 and later are anchor-free. Of the others, "
        "only YOLOv5 and YOLOv7 save their anchors: give --model the config that it was trained with"
    )
