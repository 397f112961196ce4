"""The one exception that bad input raises."""

from collections.abc import Collection


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the way out."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
