"""The list of commands. Each imports what it needs when it runs, so `--help` is quick."""

import typer

from anchorjax.cli.check import check
from anchorjax.cli.command import command
from anchorjax.cli.demo import demo
from anchorjax.cli.fit import fit
from anchorjax.cli.inspect import inspect
from anchorjax.cli.sweep import sweep

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _describe() -> None:
    """Find the best anchor boxes for an object detector."""


for function in (fit, check, inspect, sweep, demo):
    app.command()(command(function))
