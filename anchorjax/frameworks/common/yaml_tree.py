"""YAML configs that inherit through `_BASE_`, as Detectron2's and PaddleDetection's do."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common import yaml_nodes
from anchorjax.frameworks.common.expressions import Evaluator, parsed
from anchorjax.frameworks.common.source import Edit, Source
from anchorjax.frameworks.common.tree import (
    CODE,
    DEEPEST,
    Family,
    Keys,
    Node,
    appended,
    base_names,
    in_place,
    literal,
    merged,
)

_ANCHOR = re.compile(r"(&\S+\s+)?")  # A name for aliases, which stays when the value changes.


class YamlTree:
    """A file's `own` values, the names of its `bases`, and the `root` of its values over theirs."""

    def __init__(self, source: Source, family: Family | None = None) -> None:
        self.source, self._done = source, dict[int, Node]()
        syntax = yaml_nodes.compose(source, re.sub(r"[\xa0\ud800-\udfff]", " ", source.text))
        self.own = self._node(syntax, 0) if syntax else Node({}, source, 0, 0)
        if not isinstance(self.own.value, dict):
            raise InputError(f"{source.path} must hold `name: value` entries")
        sum(1 for _ in self.own.walk())  # Aliases can multiply the values past any limit.
        self.bases = base_names(self.own.at("_BASE_"))
        family = family or Family(lambda *both: YamlTree(*both).root)
        self.root = merged(family.inherited(source, self.bases), self.own)

    def edits(self, changes: Mapping[Keys, Any]) -> list[Edit]:
        """Return the edits that set values in this file, also where it inherits them."""
        edits, rest = in_place(self.root, self.source, changes)
        return edits + self._added(self.own, _with_lists(self.root, rest))

    def _added(self, own: Node, entries: dict[str, Any]) -> list[Edit]:
        held = {key: value for key, value in entries.items() if isinstance(own.at(key).value, dict)}
        edits = [edit for key, value in held.items() for edit in self._added(own.at(key), value)]
        if not (new := {key: value for key, value in entries.items() if key not in held}):
            return edits
        slot, text = own.slot or 0, self.source.text
        if text[own.start] == "{":
            return [*edits, Edit(slot, slot, literal(new)[1:-1] + ", ")]
        indent = " " * (slot - self.source.position(self.source.line(slot), 0))
        if own is self.own:
            return edits + appended(self.source, [indent + line for line in block(new)])
        return [*edits, Edit(slot, slot, "".join(line + self.source.newline + indent for line in block(new)))]

    def _node(self, syntax: yaml_nodes.Node, depth: int) -> Node:
        if depth > DEEPEST:
            where = yaml_nodes.place(self.source, syntax)
            raise InputError(f"{where}: values are nested past the limit of {DEEPEST}")
        if id(syntax) not in self._done:
            self._done[id(syntax)] = self._new_node(syntax, depth)
        return self._done[id(syntax)]

    def _new_node(self, syntax: yaml_nodes.Node, depth: int) -> Node:
        start = next(_ANCHOR.finditer(self.source.text, syntax.start_mark.index)).end()
        node = Node(None, self.source, start, max(start, syntax.end_mark.index))
        if syntax.id == "scalar":
            node.value = None if yaml_nodes.is_null(syntax) else syntax.value
        elif syntax.id == "sequence":
            node.value = [self._node(item, depth + 1) for item in syntax.value]
            node.end = node.end if syntax.flow_style else node.value[-1].end
        else:
            entries = {yaml_nodes.word(key): self._node(value, depth + 1) for key, value in syntax.value}
            for other in base_names(entries.pop("<<")) if "<<" in entries else ():
                entries = other.children | entries
            node.value, node.slot = entries, syntax.value[0][0].start_mark.index if syntax.value else None
        if re.search("python/(object|name)", str(syntax.tag)):
            node.value = _evaluated(node) if str(syntax.tag).endswith("apply:eval") else CODE
        return node


def _evaluated(call: Node) -> Any:
    """Return the value of an `eval` tag, if it is plain arithmetic. Its parts have the place of the tag."""
    source = replace(call.source, text=str(call.at(0).value).strip())
    try:
        match parsed(source, source.text).body:
            case [ast.Expr(expression)]:
                evaluator = Evaluator(source)
                result = evaluator.copy(evaluator.value(expression))
                for _, node in result.walk():
                    node.source, node.start, node.end = call.source, call.start, call.start - 1
                return result.value
    except InputError:
        pass
    return CODE


def _with_lists(node: Node, changes: Any, whole: bool = False) -> Any:
    """Return nested changes with each list that they reach into spelled out, since lists do not merge."""
    if not isinstance(changes, dict):
        return changes
    if not (whole or isinstance(node.value, list)):
        return {key: _with_lists(node.at(key), value) for key, value in changes.items()}
    parts = {key: _with_lists(child, changes.get(key, {}), True) for key, child in node.children.items()}
    if isinstance(node.value, list | dict):
        return list(parts.values()) if isinstance(node.value, list) else parts
    return node.source.text[node.start : node.end] or "null"


def block(entries: Mapping[str, Any]) -> list[str]:
    """Return nested entries as lines of YAML."""
    lines = []
    for key, value in entries.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {line}" for line in block(value))]
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            lines += [f"{key}:", *(f"  - {literal(item)}" for item in value)]
        else:
            lines.append(f"{key}: {literal(value)}")
    return lines
