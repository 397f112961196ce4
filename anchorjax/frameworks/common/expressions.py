"""Work out Python's literals and arithmetic from their syntax. Nothing is executed."""

import ast
import operator
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.source import Source
from anchorjax.frameworks.common.tree import CODE, MOST_VALUES, Node

_LONGEST = 4096  # Of a list or a text that arithmetic makes.
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if 0 <= power <= 64 else float(base) ** power,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (int, float, round, len, min, max, list, tuple)},
    "range": lambda *ends: list(range(*ends)[: _LONGEST + 1]),
}


def parsed(source: Source, text: str) -> ast.Module:
    """Return the syntax of a file's text."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.encode(errors="replace").decode())
    except SyntaxError as error:
        raise InputError(
            f"{source.path}, line {error.lineno}: this is not valid Python: {error.msg}"
        ) from None
    except RecursionError, MemoryError:
        raise InputError(f"{source.path} is nested past the limit of a few hundred levels") from None


class Evaluator:
    """Gives expressions their values, as nodes. What it does not know becomes `CODE`.

    Attributes:
        source: The file of the expressions.
        names: The variables.
    """

    def __init__(self, source: Source) -> None:
        self.source, self.names, self._steps = source, dict[str, Node](), 0

    def node(self, value: Any, syntax: ast.expr | ast.stmt) -> Node:
        """Return a value at the place of a piece of syntax."""
        self._steps += 1 + (len(value) if isinstance(value, list | tuple | dict) else 0)
        if self._steps > MOST_VALUES:
            raise InputError(f"{self.source.path} is past the limit of {MOST_VALUES:,} values")
        start = self.source.position(syntax.lineno, syntax.col_offset)
        end = self.source.position(syntax.end_lineno or 1, syntax.end_col_offset or 0)
        return Node(value, self.source, start, end)

    def value(self, syntax: ast.expr) -> Node:
        """Return an expression's value. A variable gives its own node, so that changes reach it."""
        try:
            found = self._value(syntax)
        except InputError:
            raise
        except LookupError, TypeError, ValueError, ArithmeticError, RecursionError:
            found = CODE
        return found if isinstance(found, Node) else self.node(found, syntax)

    def copy(self, node: Node) -> Node:
        """Return a deep copy."""
        self._steps += sum(1 for _ in node.walk())
        return _copied(node)

    def _value(self, syntax: ast.expr) -> Any:
        match syntax:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.names[name]
            case ast.List(parts) | ast.Tuple(parts):
                nodes = [node for part in parts for node in self._spread(part)]
                return nodes if isinstance(syntax, ast.List) else tuple(nodes)
            case ast.Dict(keys, values):
                names = [key and self.value(key).value for key in keys]
                return self._dict(names, values, syntax, keys[-1] if keys else None)
            case ast.Call(ast.Name("dict"), positional, keywords):
                names = [None] * len(positional) + [each.arg for each in keywords]
                values = positional + [each.value for each in keywords]
                return self._dict(names, values, syntax, keywords[-1] if keywords else None)
            case ast.Attribute(owner, key):
                return self._item(self.value(owner), key)
            case ast.Subscript(owner, ast.Slice(first, last, step)):
                ends = (end and self.value(end).value for end in (first, last, step))
                return self.value(owner).value[slice(*ends)]
            case ast.Subscript(owner, key):
                return self._item(self.value(owner), self.value(key).value)
            case ast.UnaryOp(ast.USub(), operand):
                return -self.value(operand).value
            case ast.BinOp(left, sign, right):
                return _bounded(_arithmetic(type(sign), self.value(left).value, self.value(right).value))
            case ast.ListComp(element, [ast.comprehension(ast.Name(name), items, [], 0)]):
                return self._each(element, name, self.value(items).value[:])
            # MMEngine's {{_base_.name}} is a copy too.
            case ast.Set([ast.Set([inner])]) | ast.Call(
                ast.Name("deepcopy") | ast.Attribute(attr="deepcopy"), [inner], []
            ):
                return self.copy(self.value(inner))
            case ast.Call(ast.Attribute(owner, "copy"), [], []):
                return self.value(owner).value.copy() if self.value(owner).children else CODE
            case ast.Call(ast.Name(name), arguments, []) if name not in self.names:
                given = [self.value(each).value for each in arguments]
                if name == "round" and len(given) > 1 and not 0 <= given[1] <= 20:
                    return CODE
                if isinstance(found := _bounded(_FUNCTIONS[name](*given)), list | tuple):
                    return type(found)(x if isinstance(x, Node) else self.node(x, syntax) for x in found)
                return found
        return CODE

    def _item(self, owner: Node, key: Any) -> Node:
        if owner.value is CODE:
            return owner
        return owner.value[key] if owner.children else owner.children[key]

    def _spread(self, syntax: ast.expr) -> list[Node]:
        return self.value(syntax.value).value[:] if isinstance(syntax, ast.Starred) else [self.value(syntax)]

    def _dict(self, keys: list[Any], values: list[ast.expr], syntax: ast.expr, last_key: Any) -> Node:
        entries: dict[Any, Node] = {}
        for key, value in zip(keys, values, strict=True):
            if not isinstance(key, str | int | None):
                raise TypeError
            entries |= self.value(value).value if key is None else {key: self.value(value)}
        node = self.node(entries, syntax)
        node.slot = last_key and self.node(None, last_key).start
        return node

    def _each(self, element: ast.expr, name: str, items: list[Node]) -> list[Node]:
        outer, nodes = self.names, []
        try:
            for item in items:
                self.names = outer | {name: item}
                self._steps += len(outer) // 16
                nodes.append(self.value(element))
        finally:
            self.names = outer
        return nodes


def _copied(node: Node) -> Node:
    if isinstance(node.value, dict):
        return replace(node, value={key: _copied(child) for key, child in node.value.items()}, slot=None)
    return replace(node, value=type(node.value)(map(_copied, node.value)) if node.children else node.value)


def _arithmetic(sign: type, left: Any, right: Any) -> Any:
    counts = [side for side in (left, right) if isinstance(side, int | float)]
    repeats = sign is ast.Mult and len(counts) == 1 and counts[0] <= _LONGEST
    if len(counts) == 2 or sign is ast.Add or repeats:
        return _OPERATORS[sign](_bounded(left), _bounded(right))
    return CODE


def _bounded(value: Any) -> Any:
    if isinstance(value, str | bytes | list | tuple):
        return value if len(value) <= _LONGEST else CODE
    return value if isinstance(value, int | float) and abs(value) < 1e18 else CODE
