"""YAML as nodes that know their place in the text. Nothing is constructed, so no tag runs."""

import math
import re
import warnings
from typing import Any

lazy from ruamel.yaml import YAML, YAMLError

from anchorjax.base.errors import InputError
from anchorjax.base.files import corrupt, too_deep_at
from anchorjax.frameworks.common.source import Source, quoted
from anchorjax.frameworks.common.tree import DEEPEST

Node = Any  # ruamel.yaml's: `id` is "scalar", "sequence" or "mapping", and `value` holds the content.


def top_level(source: Source) -> tuple[Node, dict[str, Node]]:
    """Return the root, and its entries if it is a map. As for YOLOv5, the last copy of a key wins."""
    # YOLOv5 reads only the ASCII of a file. A space for each other character keeps every position.
    root = compose(source, re.sub(r"[^\r\n -~]", " ", source.text))
    is_map = root is not None and root.id == "mapping"
    return root, {word(key): value for key, value in root.value} if is_map else {}


def compose(source: Source, text: str) -> Node:
    """Return the root of a file's text, or None if it has no values."""
    if (position := too_deep_at(text, DEEPEST)) is not None:
        raise InputError(f"{source.at(position)}: brackets are nested past the limit of {DEEPEST}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="base", pure=True).compose(text)
    except (YAMLError, RecursionError, ValueError, AssertionError) as error:
        if mark := getattr(error, "problem_mark", None):
            problem = getattr(error, "problem", "")
            raise InputError(f"{source.at(mark.index)}: this is not valid YAML: {problem}") from None
        raise corrupt(str(source.path), error) from None


def place(source: Source, node: Node) -> str:
    """Return the file and line of a node."""
    return source.at(node.start_mark.index)


def word(node: Node) -> str:
    """Return a scalar's text; nothing for a list or a map."""
    return node.value if node.id == "scalar" else ""


def items(node: Node) -> list[Node]:
    """Return a list's items; none for a scalar or a map."""
    return node.value if node.id == "sequence" else []


def is_null(node: Node) -> bool:
    """Return whether a node is YAML's null or Python's None."""
    return node.id == "scalar" and node.value.lower() in ("", "~", "null", "none")


def real(source: Source, node: Node, name: str) -> float:
    """Return a finite number."""
    try:
        if math.isfinite(value := float(word(node))):
            return value
    except ValueError:
        pass
    got = quoted(word(node)) if node.id == "scalar" else f"a {node.id}"
    raise InputError(f"{place(source, node)}: {name} must be a number; got {got}")
