"""The one exception that bad input raises."""

import re
from collections.abc import Collection
from contextvars import ContextVar

IN_COMMAND = ContextVar("in_command", default=False)

# What a caller of the library writes in place of each flag. `{}` is its value, if the message gives one.
_KEYWORDS = {
    **{
        flag: f"{flag.replace('-', '_')}={{}}"
        for flag in (
            "anchors box-format columns hyp image-size input-sizes model resize size strides tile trainer"
        ).split()
    },
    **{
        flag: f"with_settings({flag.replace('-', '_')}={{}})"
        for flag in "hold max-size ratios scales sizes".split()
    },
    "labels-format": "format={}",
    "per-level": "with_counts({})",
    "format": "for_framework({})",
    "write": "write_config({})",
}
_FLAG = re.compile(
    rf"(?<![^\s(])--({'|'.join(_KEYWORDS)})(?![\w-])"
    r"(?: (WxH|none|stretch|points|retinanet|[cxywh]{4,6}|\w+(?:[,-]+\w+)+|[a-z]*\d\w*)(?![\w-]))?"
)


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the way out.

    Messages are written with the command's flags. A caller of the library reads its keywords instead.

    >>> print(InputError("Give --image-size WxH, or use --resize none or --model none"))
    Give image_size="WxH", or use resize="none" or model=None
    """

    def __str__(self) -> str:
        return super().__str__() if IN_COMMAND.get() else _FLAG.sub(_keyword, super().__str__())


def _keyword(found: re.Match[str]) -> str:
    flag, value = found.groups()
    if flag == "per-level" and value:
        return f"with_counts([{value}])"
    return _KEYWORDS[flag].format(
        "None" if (flag, value) == ("model", "none") else f'"{value}"' if value else ""
    )


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
