"""Anchors for no framework in particular."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Format, Paste, pairs

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
    return Paste("Anchors, as width,height in pixels", pairs(result.anchors, " "))


FORMAT = Format("plain", _paste, require=lambda detector: None, aliases=("none",))
