"""Turn a function into a command: groups of flags go in, and bad input comes out as one message."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from anchorjax.base.errors import IN_COMMAND, InputError
lazy from anchorjax.base.text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
VerboseFlag = Annotated[
    bool, typer.Option("--verbose", "-v", help="Also show every score, and the new anchors after keep.")
]


def panel(title: str) -> Callable[..., Any]:
    """Return a maker of options, from a metavar, a help text and any names, that `--help` shows together."""
    return lambda metavar, help, *names: typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel=title
    )


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Give Typer a flag for each field of the function's dataclass parameters, so commands can share them."""
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        p.name: (p.annotation, inspect.signature(p.annotation).parameters)
        for p in parameters
        if hasattr(p.annotation, "__dataclass_fields__")
    }

    @functools.wraps(function)
    def run(**flags: Any) -> None:
        wording = IN_COMMAND.set(True)
        try:
            for name, (group, fields) in groups.items():
                flags[name] = group(**{field: flags.pop(field) for field in fields})
            function(**flags)
        except InputError as error:
            typer.echo(f"error: {printable(str(error))}", err=True)
            raise typer.Exit(2) from None
        finally:
            IN_COMMAND.reset(wording)

    flat = [flag for p in parameters for flag in (groups[p.name][1].values() if p.name in groups else [p])]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
