"""Turn a function into a command: groups of flags go in, and bad input comes out as one message."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import UnionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import click

from anchorjax.base.errors import IN_COMMAND, InputError
lazy from anchorjax.base.text import printable


class Flag(NamedTuple):
    """How `--help` shows a parameter: under which title, with what value and text, and by what names."""

    title: str
    metavar: str | None
    help: str
    names: str = ""


def panel(title: str) -> Callable[..., Flag]:
    """Return a maker of flags that `--help` shows together."""
    return partial(Flag, title)


general = panel("Options")

JsonFlag = Annotated[bool, general(None, "Print one JSON object, and nothing else.")]
VerboseFlag = Annotated[
    bool, general(None, "Also show every score, and the new anchors after keep.", "--verbose -v")
]


class Command(click.Command):
    """A function's command. Each field of a dataclass parameter is a flag, so commands can share them."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function, self.groups = function, {}
        flat: dict[str, inspect.Parameter] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if hasattr(group := parameter.annotation, "__dataclass_fields__"):
                self.groups[name] = group
                flat |= inspect.signature(group).parameters
            else:
                flat[name] = parameter
        self.titles = {name: get_args(parameter.annotation)[1].title for name, parameter in flat.items()}
        params = [_as_click(parameter) for parameter in flat.values()]
        text = function.__doc__
        super().__init__(function.__name__, params=params, help=text, short_help=text, callback=self._run)

    def _run(self, **given: Any) -> None:
        flags = {name: list(x) or None if isinstance(x, tuple) else x for name, x in given.items()}
        wording = IN_COMMAND.set(True)
        try:
            for name, group in self.groups.items():
                flags[name] = group(**{field: flags.pop(field) for field in group.__dataclass_fields__})
            self.function(**flags)
        except InputError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            raise click.exceptions.Exit(2) from None
        except EOFError as error:  # Click would take it for a user who gave up at a prompt.
            raise OSError(repr(error)) from error
        finally:
            IN_COMMAND.reset(wording)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the flags under their titles."""
        rows = defaultdict(list)
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                rows[self.titles.get(option.name or "", "Options")].append(row)
        for title, listed in rows.items():
            with formatter.section(title):
                formatter.write_dl(listed)


def _as_click(parameter: inspect.Parameter) -> click.Parameter:
    """Return an option, or the arguments if there is no default. A list may be given many times."""
    kind, flag = get_args(parameter.annotation)
    kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
    shown = {"metavar": flag.metavar, "help": flag.help}
    if parameter.default is parameter.empty:
        return click.Argument([parameter.name], nargs=-1, required=True, **shown)
    names = flag.names.split() or [f"--{parameter.name.replace('_', '-')}"]
    if kind is bool or get_origin(kind) is list:
        return click.Option(names, is_flag=kind is bool, multiple=kind is not bool, **shown)
    return click.Option(names, type=kind, default=parameter.default, show_default=True, **shown)
