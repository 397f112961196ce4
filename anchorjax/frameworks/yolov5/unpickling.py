"""Read a pickle as plain data. No class is imported and no call is made: each only leaves a record."""

import pickletools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from anchorjax.base.errors import InputError

MOST_STEPS, DEEPEST = 1_000_000, 100  # YOLOv5x6 with its EMA and its optimizer takes 230,000 steps.
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TAKEN = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "STACK_GLOBAL": 2, "BINPERSID": 1}
_TAKEN |= {"REDUCE": 2, "NEWOBJ": 2, "NEWOBJ_EX": 3, "APPEND": 1, "SETITEM": 2, "BUILD": 1, "POP": 1}


@dataclass(eq=False)
class Record:
    """Any container or object: the `items` that it was made from or given, and its `entries` by name."""

    items: list[Any] = field(default_factory=list)
    entries: dict[str, Any] = field(default_factory=dict)


def unpickle(data: bytes) -> Any:
    """Return what a pickle holds. A class is its name, and a call is a record of its function and arguments.

    Raises:
        InputError: It is past a limit.
        ValueError, LookupError, AttributeError, TypeError: It is corrupt.
    """
    stacks, memo = [list[Any]()], dict[int, Any]()
    for step, (code, argument, _) in enumerate(pickletools.genops(data)):
        name, taken = code.name, []
        if step > MOST_STEPS or len(stacks) > DEEPEST:
            raise InputError(f"its index is past the limit of {MOST_STEPS:,} steps or {DEEPEST} levels")
        if name in _TAKEN:
            taken = [stacks[-1].pop() for _ in range(_TAKEN[name])][::-1]
        elif pickletools.markobject in code.stack_before:
            taken = stacks.pop()
        stack = stacks[-1]
        match name:
            case "BINPUT" | "LONG_BINPUT" | "PUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET" | "GET":
                stack.append(memo[argument or 0])
            case "MARK":
                stacks.append([])
            case "SETITEM" | "SETITEMS":
                keys = (key if isinstance(key, str) else f"#{step}.{i}" for i, key in enumerate(taken[::2]))
                stack[-1].entries.update(zip(keys, taken[1::2], strict=True))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                stack[-1].items += taken
            case "BUILD":  # An object's attributes. They are shared, so that a step's work is bounded.
                if not stack[-1].entries and isinstance(taken[0], Record):
                    stack[-1].entries = taken[0].entries
            case "PROTO" | "FRAME" | "POP" | "POP_MARK" | "STOP":
                pass
            case _:
                is_plain = code.arg is not None or name in _CONSTANTS
                stack.append(_CONSTANTS.get(name, argument) if is_plain else Record(taken))
    return stacks[0][-1]


def records(root: Any) -> Iterator[Record]:
    """Yield each record under `root` once, the nearest first."""
    waiting, seen = deque([(root, 0)]), set[int]()
    while waiting:
        record, depth = waiting.popleft()
        if depth > DEEPEST:
            raise InputError(f"it is nested past the limit of {DEEPEST} levels")
        if isinstance(record, Record) and id(record) not in seen:
            entries = () if id(record.entries) in seen else record.entries.values()
            seen |= {id(record), id(record.entries)}
            yield record
            waiting += [(part, depth + 1) for part in (*record.items, *entries) if isinstance(part, Record)]
