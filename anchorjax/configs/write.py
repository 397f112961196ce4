"""Write fitted anchors into the config that the detector was read from."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.files import FileName, as_path
from anchorjax.base.saving import require_saveable, save
from anchorjax.base.text import listed, printable
from anchorjax.configs.read import READERS, read_config
from anchorjax.detectors.base import Detector
from anchorjax.frameworks.common.framework import Config, Result, require_levels
from anchorjax.frameworks.common.source import LINE_END, Source, frozen
from anchorjax.frameworks.registry import for_framework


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
    config = _config_for(detector, as_path(target))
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
    config, levels = (
        _config_for(detector, target),
        [detector.trainer.written(x.anchors) for x in result.levels],
    )
    rewritten = config.source.edited(config.edits(levels))
    _verify(config, rewritten, levels)
    diff, notes = _diff(config.source, rewritten, target), config.notes(detector, target)
    return Written(target, save(target, rewritten.encoded(), like=config.source.path), diff, notes)


def _config_for(detector: Detector, target: Path) -> Config:
    """Return the detector's config as it is now, if it can take the detector's anchors to `target`."""
    if detector.config is None:
        raise InputError(
            f"--write rewrites your model's config, but the model {detector.name} was not read from a file. "
            "Give the file with --model, or paste the printed anchors"
        )
    config = read_config(detector.config)
    if config.detector.strides != detector.strides:
        raise InputError(
            f"{detector.config} has the strides {listed(config.detector.strides)}, but the anchors are for "
            f"{listed(detector.strides)}"
        )
    for_framework(detector, config.detector.framework)
    require_saveable(target)
    if READERS.get(target.suffix.lower(), type(config)) is not type(config):
        raise InputError(
            f"--write keeps the format of {detector.config}, which is not that of a {target.suffix} file. "
            "--format prints the anchors for another framework"
        )
    if target.exists() and target.stat().st_size and not _is_like(target, config):
        raise InputError(f"{target} exists and is not a config like {detector.config}: name another file")
    return config


def _is_like(path: Path, config: Config) -> bool:
    try:
        return type(read_config(path)) is type(config)
    except InputError:
        return False


def _verify(config: Config, rewritten: Source, levels: Sequence[np.ndarray]) -> None:
    """Refuse text that does not read back as exactly these anchors, each on its level."""
    try:
        again = type(config)(rewritten).detector
        if again.anchors == frozen(levels) and not again.idle:
            return
    except InputError:
        pass
    raise InputError(
        f"{config.source.path} would not read back with these anchors on their levels, so nothing was "
        "written. Paste the printed anchors"
    )


def _diff(old: Source, new: Source, target: Path) -> str:
    before, after = (LINE_END.split(source.text) for source in (old, new))
    lines = difflib.unified_diff(before, after, str(old.path), str(target), n=0, lineterm="")
    return "\n".join(printable(line.expandtabs()) for line in lines)
