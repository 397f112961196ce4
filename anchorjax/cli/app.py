"""The list of commands. Each imports what it needs when it runs, so `--help` is quick."""

from typing import Annotated
lazy from importlib.metadata import version

import typer

from anchorjax.cli.check import check
from anchorjax.cli.command import command
from anchorjax.cli.demo import demo
from anchorjax.cli.fit import fit
from anchorjax.cli.inspect import inspect
from anchorjax.cli.sweep import sweep

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"anchorjax {version('anchorjax')}, jax {version('jax')}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Find the best anchor boxes for an object detector."""


for function in (fit, check, inspect, sweep, demo):
    app.command()(command(function))
