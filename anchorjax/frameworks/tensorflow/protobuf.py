"""Protobuf's text format. Its own parser needs TensorFlow's schemas, and forgets comments and places."""

import re
from collections.abc import Sequence

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.source import Edit, Source, quoted
from anchorjax.frameworks.common.tree import DEEPEST, Node, literal, replacing

_TOKEN = re.compile(r"""#[^\r\n]*|("(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'|[\w.+/-]+|\S)""")
_CLOSERS = {"{": "}", "<": ">"}


class Message:
    """A file's `root`. A field that occurs twice, or in brackets, is a list."""

    def __init__(self, source: Source) -> None:
        self.source, self._fields = source, dict[tuple[int, str], list[tuple[int, Node]]]()
        self._tokens = [token for token in _TOKEN.finditer(source.text) if token[1]][::-1]
        self.root = self._message(-1, "", 0)
        self.root.start = 0

    def edits(self, message: Node, name: str, values: Sequence[float]) -> list[Edit]:
        """Return the edits that give a field these values, in the style that it has. None removes it."""
        fields = self._fields.get((message.start, name), [])
        if len(fields) == 1 and isinstance(fields[0][1].value, list) and values:
            return replacing(fields[0][1], list(values))
        edits = [edit for (_, node), x in zip(fields, values, strict=False) for edit in replacing(node, x)]
        edits += [self._removal(start, node.end) for start, node in fields[len(values) :]]
        gap = self.source.gap_before(fields[-1][0] if fields else message.slot or message.start)
        end = fields[-1][1].end if fields else message.start + 1
        return [*edits, Edit(end, end, "".join(f"{gap}{name}: {literal(x)}" for x in values[len(fields) :]))]

    def _removal(self, start: int, end: int) -> Edit:
        """Return the edit that removes a field, with its line if nothing else is on that."""
        gap, text = self.source.gap_before(start), self.source.text
        end += text.startswith((",", ";"), end)
        if gap != " " and not text[end : self.source.line_end(end)].strip():
            return Edit(start - len(gap), self.source.line_end(end), "")
        return Edit(start, end, "")

    def _next(self) -> re.Match[str]:
        if not self._tokens:
            raise InputError(f"{self.source.path} ends before its last block is closed: a }} is missing")
        return self._tokens.pop()

    def _skip(self, *words: str) -> bool:
        return bool(self._tokens and self._tokens[-1][0] in words and self._tokens.pop())

    def _message(self, start: int, closer: str, depth: int) -> Node:
        node = Node({}, self.source, start, start)
        while (closer or self._tokens) and (token := self._next())[0] != closer:
            name = token[0]
            if name == "[":  # An extension, such as [lstm.protos.lstm_model].
                name, _ = self._next()[0], self._next()
            if not re.fullmatch(r"[A-Za-z_][\w./]*", name):
                raise self._unexpected(token)
            self._skip(":")
            fields = self._fields.setdefault((start, name), [])
            fields.append((token.start(), value := self._value(depth + 1)))
            node.slot = node.slot or token.start()
            if len(fields) == 1:
                node.value[name] = value
            else:
                if len(fields) == 2:
                    node.value[name] = Node(_items(fields[0][1]), self.source, fields[0][0], fields[0][0])
                node.value[name].value += _items(value)
            self._skip(",", ";")
        return node

    def _value(self, depth: int) -> Node:
        token = self._next()
        if depth > DEEPEST:
            raise InputError(
                f"{self.source.at(token.start())}: blocks are nested past the limit of {DEEPEST}"
            )
        if token[0] in _CLOSERS:
            return self._message(token.start(), _CLOSERS[token[0]], depth)
        if token[0] == "[":
            items = []
            while not (self._tokens and self._tokens[-1][0] == "]"):
                items.append(self._value(depth + 1))
                self._skip(",")
            return Node(items, self.source, token.start(), self._next().end())
        if not re.match(r"""[\w.+-]|["'].""", token[0]):
            raise self._unexpected(token)
        while token[0][0] in "\"'" and self._tokens and self._tokens[-1][0][0] in "\"'":
            self._next()  # Text may go on in further quotes.
        return Node(re.sub(r"(?<=[\d.])f$", "", token[0]).strip("\"'"), self.source, *token.span())

    def _unexpected(self, token: re.Match[str]) -> InputError:
        where = self.source.at(token.start())
        return InputError(f"{where}: this is not a valid pipeline.config: {quoted(token[0])} is out of place")


def _items(node: Node) -> list[Node]:
    return list(node.value) if isinstance(node.value, list) else [node]
