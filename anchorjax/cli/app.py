"""The list of commands. Each imports what it needs when it runs, so `--help` is quick."""

lazy from importlib.metadata import version

import click

from anchorjax.cli.check import check
from anchorjax.cli.command import Command
from anchorjax.cli.demo import demo
from anchorjax.cli.fit import fit
from anchorjax.cli.inspect import inspect
from anchorjax.cli.sweep import sweep


def _print_version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        click.echo(f"anchorjax {version('anchorjax')}, jax {version('jax')}")
        context.exit()


@click.group(commands=[Command(function) for function in (fit, check, inspect, sweep, demo)])
@click.option(
    "--version",
    is_flag=True,
    expose_value=False,
    is_eager=True,
    callback=_print_version,
    help="Print the version.",
)
def app() -> None:
    """Find the best anchor boxes for an object detector."""
