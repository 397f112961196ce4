"""Write fitted anchors into the config that the detector was read from."""

import difflib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.files import FileName, as_path
from anchorjax.base.saving import require_saveable, save
from anchorjax.base.text import listed, printable
from anchorjax.configs.read import kinds_named, read_config
from anchorjax.detectors.base import Detector
from anchorjax.detectors.tiled import Tiled
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Config, Result, require_levels
from anchorjax.frameworks.common.source import LINE_END, Given, Source, frozen
from anchorjax.frameworks.common.tree import moved_bases
from anchorjax.frameworks.registry import for_framework

# The detector has all that it needs, so its file may leave any of these to code.
_FLAGS = frozenset(("size", "max-size", "sizes", "scales", "ratios"))


class Written(NamedTuple):
    """What a write did.

    Attributes:
        path: The file that now holds the anchors.
        backup: The copy of what that file held; none if it is new, or already held the same.
        diff: A unified diff from the model's config to that file, safe to print; empty if they are the same.
        notes: What the user must know to train with it.
    """

    path: Path
    backup: Path | None
    diff: str
    notes: tuple[str, ...]


def check_writable(detector: Detector, target: FileName) -> None:
    """Raise `InputError` now if anchors fitted for this detector, with its counts, could not be written."""
    config = _config_for(detector, target := as_path(target))
    if isinstance(detector, Tiled):
        _rewritten(config, detector.settings_of(*detector.values()), target)
    else:
        config.edits([np.ones((count, 2)) for count in require_levels(detector, "A config").counts])


def write_config(result: Result, target: FileName) -> Written:
    """Write the detector's config to `target` with the result's anchors, and all else as it is.

    The write is atomic, and a file that it replaces is first copied to NAME.bak beside it.

    Args:
        result: A result for a detector that was read from a file.
        target: That file, a new one, or an earlier config of the same kind.

    Raises:
        InputError: The anchors cannot be written there. No file was changed.
    """
    detector, target = result.setting.detector, as_path(target)
    config = _config_for(detector, target)
    levels = (detector.trainer.written(level.anchors) for level in result.levels)
    rewritten = _rewritten(config, result.parameters if isinstance(detector, Tiled) else list(levels), target)
    diff, notes = _diff(config.source, rewritten, target), config.notes(detector, target)
    return Written(target, save(target, rewritten.encoded(), like=config.source.path), diff, notes)


def _config_for(detector: Detector, target: Path) -> Config:
    """Return the detector's config as it is now, if it can take the detector's anchors to `target`."""
    if detector.config is None:
        raise InputError(
            f"--write rewrites your model's config, but the model {detector.name} was not read from a file. "
            "Give the file with --model, or paste the printed anchors"
        )
    config = read_config(detector.config, given := Given(detector.strides, _FLAGS))
    config.require_text()
    if config.detector.strides != detector.strides:
        raise InputError(
            f"{detector.config} has the strides {listed(config.detector.strides)}, but the anchors are for "
            f"{listed(detector.strides)}"
        )
    for_framework(detector, config.detector.framework)
    require_saveable(target)
    if type(config) not in (kinds_named(target) or [type(config)]):
        raise InputError(
            f"--write keeps the format of {detector.config}, which is not that of a {target.suffix} file. "
            "--format prints the anchors for another framework"
        )
    if target.exists() and target.stat().st_size and not _is_like(target, config, given):
        raise InputError(f"{target} exists and is not a config like {detector.config}: name another file")
    return config


def _is_like(path: Path, config: Config, given: Given) -> bool:
    for each in (given, given._replace(strides=())):
        with suppress(InputError):
            return type(read_config(path, each)) is type(config)
    return False


def _rewritten(config: Config, values: Any, target: Path) -> Source:
    """Return the text for `target`, once it reads back as exactly these anchors, each on its level."""
    edits = config.edits(values) + moved_bases(config.bases, target)
    rewritten = replace(config.source.edited(edits), path=target)
    try:
        if _holds(type(config)(rewritten).detector, values):
            return rewritten
        why = "the anchors differ"
    except InputError as error:
        why = str(error)
    raise InputError(
        f"{config.source.path} would not read back with these anchors on their levels ({why}), so nothing "
        "was written. Paste the printed anchors"
    )


def _holds(detector: Detector, values: Any) -> bool:
    if isinstance(detector, Tiled):
        held = detector.settings_of(*detector.values())
        both = ((np.hstack(held[name]), np.hstack(values[name])) for name in ("sizes", "ratios"))
        return all(
            ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-4) for ours, theirs in both
        )
    return isinstance(detector, Yolo) and detector.anchors == frozen(values) and not detector.idle


def _diff(old: Source, new: Source, target: Path) -> str:
    before, after = (LINE_END.split(source.text) for source in (old, new))
    lines = difflib.unified_diff(before, after, str(old.path), str(target), n=0, lineterm="")
    return "\n".join(printable(line.expandtabs()) for line in lines)
