"""Anchors as text to paste into each framework's config."""

from anchorjax.frameworks.common.framework import Paste, Result
from anchorjax.frameworks.registry import FRAMEWORKS, for_framework

__all__ = ["Paste", "for_framework", "paste"]


def paste(result: Result) -> Paste:
    """Return a result's anchors in the format of its detector's framework.

    Raises:
        InputError: That framework cannot express them.
    """
    detector = result.setting.detector
    return FRAMEWORKS[for_framework(detector, detector.framework).framework].paste(result)
