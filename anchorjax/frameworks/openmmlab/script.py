"""Follow a Python config's assignments as MMEngine would, without running it; and add to them."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.expressions import Evaluator, parsed
from anchorjax.frameworks.common.source import Edit, Source
from anchorjax.frameworks.common.tree import (
    CODE,
    Family,
    Keys,
    Node,
    appended,
    base_names,
    in_place,
    literal,
    merged,
)

_METHODS = ("update", "pop", "append", "insert")


class Script(Evaluator):
    """A file's `own` variables, the names of its `bases`, and the `root` of its values over theirs."""

    def __init__(self, source: Source, family: Family | None = None) -> None:
        super().__init__(source)
        family = family or Family(lambda *both: Script(*both).root, _installed)
        body, self.bases = parsed(source, source.text).body, list[Node]()
        for statement in body:
            match statement:
                case ast.Assign([ast.Name("_base_")], names):
                    self.bases = base_names(self.value(names))
                case ast.With([ast.withitem(ast.Call(ast.Name("read_base")))]):
                    raise InputError(
                        f"{source.path}, line {statement.lineno}: read_base() imports modules, and a config "
                        "is never executed. Give the whole config that training saves in its work_dir"
                    )
        self.names["_base_"] = inherited = family.inherited(source, self.bases)
        for statement in body:
            try:
                self._follow(statement)
            except InputError:
                raise
            except LookupError, TypeError, ValueError, AttributeError:
                self._forget(statement)
        self.own = Node({name: node for name, node in self.names.items() if name != "_base_"}, source, 0, 0)
        self.root = merged(self.copy(inherited), self.copy(self.own))

    def _follow(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Name("_base_")]) | ast.Expr(ast.Constant()) | ast.Assert() | ast.Import():
                pass
            case ast.Assign(targets, value):
                node = self.value(value)
                for target in targets:
                    self._assign(target, node)
            case ast.Delete(targets):
                for target in targets:
                    with suppress(KeyError):
                        owner, key = self._slot(target)
                        del owner[key]
            case ast.Expr(ast.Call(ast.Attribute(owner, method), arguments, keywords)) if method in _METHODS:
                held, nodes = self.value(owner).value, [self.value(each) for each in arguments]
                if method == "update":
                    changes = self.value(
                        ast.copy_location(ast.Call(ast.Name("dict"), arguments, keywords), owner)
                    )
                    # What is inherited is a ConfigDict, whose update reaches into nested dicts.
                    is_deep = self.value(owner).source is not self.source
                    for key, node in changes.value.items():
                        held[key] = merged(held[key], node) if is_deep and key in held else node
                else:
                    first = nodes[:1] if method == "append" else [node.value for node in nodes[:1]]
                    getattr(held, method)(*first, *nodes[1:])
            case _:
                self._forget(statement)

    def _assign(self, target: ast.expr, node: Node) -> None:
        if isinstance(target, ast.Tuple):
            for both in zip(target.elts, node.value, strict=True):
                self._assign(*both)
        else:
            owner, key = self._slot(target)
            owner[key] = node

    def _slot(self, target: ast.expr) -> tuple[Any, Any]:
        """Return the dict or list that holds what a target names, and its key there."""
        match target:
            case ast.Name(name):
                return self.names, name
            case ast.Attribute(owner, key):
                return self.value(owner).value, key
            case ast.Subscript(owner, index) if isinstance(key := self.value(index).value, str | int):
                return self.value(owner).value, key
        raise TypeError

    def _forget(self, statement: ast.stmt) -> None:
        """Mark as code each variable that a statement may set, and each dict or list that it may change."""
        start, waiting = self.node(None, statement).start, list[ast.AST]([statement])
        while waiting:
            match syntax := waiting.pop():
                case ast.Name(name, ast.Store()) | ast.alias(name, None) | ast.alias(asname=str(name)):
                    self.names[name] = Node(CODE, self.source, start, start)
                case ast.Name() | ast.Attribute() | ast.Subscript() if (node := self.value(syntax)).children:
                    node.value, node.source, node.start, node.end = CODE, self.source, start, start
                case _:
                    waiting += ast.iter_child_nodes(syntax)

    def edits(self, changes: Mapping[Keys, Any]) -> list[Edit]:
        """Return the edits that set values of the `model` in this file, also where it inherits them."""
        others = (node for keys, node in self.root.at("model").walk() if ("model", *keys) not in changes)
        shared = {node.start for node in others if node.source is self.source and node.start < node.end}
        edits, rest = in_place(self.root, self.source, changes, shared)
        lines: list[str] = []
        return edits + self._added(self.own, "", rest, lines) + appended(self.source, lines)

    def _added(self, own: Node, name: str, entries: dict[str, Any], lines: list[str]) -> list[Edit]:
        """Return the edits that add entries to a dict. Where it has no place for them, add to `lines`."""
        edits, text = [], ""
        for key, value in entries.items():
            path, code = f"{name}[{key!r}]" if name else key, literal(value, "{}={}", "dict({})")
            if isinstance(value, dict) and isinstance(own.at(key).value, dict):
                edits += self._added(own.at(key), path, value, lines)
            elif own.source is self.source and own.slot and key not in own.value:
                text += f"{key!r}: {code}," if self.source.text[own.start] == "{" else f"{key}={code},"
                text += self.source.gap_before(own.slot)
            else:
                lines.append(f"{path} = {code}")
        return [*edits, Edit(own.slot, own.slot, text)] if text and own.slot else edits


def _installed(name: str) -> str:
    """Return the path of a base such as mmdet::ssd/ssd300_coco.py, if that package is installed here."""
    if (found := re.fullmatch(r"(\w+)::(.*)", name)) and (package := PathFinder.find_spec(found[1])):
        return str(Path(package.origin or "").parent / ".mim" / "configs" / found[2])
    return name
