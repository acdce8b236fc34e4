"""The command line. Heavy libraries are imported only inside a command."""

import gc
import io
import logging
import sys
from functools import partial
from typing import Any, cast

import click

from bifmech.cli import calibrating, fitting, games, kit, planning, studies
from bifmech.errors import InputError, PluginError, place_in_plugin
from bifmech.progress import told_to
from bifmech.version import __version__

_LOG = logging.getLogger("bifmech")


def _show_tracebacks(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    """Tracebacks are logged at the debug level; this prints that log until the command ends."""
    if wanted and not context.meta.get("bifmech.debug"):
        context.meta["bifmech.debug"] = True
        handler = logging.StreamHandler()
        _LOG.addHandler(handler)
        _LOG.setLevel(logging.DEBUG)
        context.find_root().call_on_close(lambda: _LOG.removeHandler(handler))
        context.find_root().call_on_close(lambda: _LOG.setLevel(logging.NOTSET))


_debug_option = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_show_tracebacks, help="Print the traceback of any error."
)


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with told_to(partial(click.echo, err=True)):
                return super().invoke(context)
        except Exception as error:
            if isinstance(error, InputError):
                fault = error
            elif place := place_in_plugin(error):
                fault = PluginError(f"the plugin failed with {type(error).__name__}: {error}", file=place)
            else:
                raise
            _LOG.debug("The command failed:", exc_info=True)
            click.echo(f"Error: {fault}", err=True)
            context.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@_debug_option
@click.version_option(__version__, prog_name="bifmech")
def main() -> None:
    """Find the least temporary intervention that moves a game to a better equilibrium for good.

    Start with: bifmech run tax-two-sectors
    """


def start() -> None:
    """The entry point. Most objects are libraries' and live to the end, so collecting them only costs time."""
    gc.set_threshold(500_000)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="replace")  # a legacy console lacks most characters
    try:
        main()
    finally:
        gc.freeze()


for _module in (planning, games, studies, fitting, calibrating, kit):
    for _command in _module.COMMANDS:
        main.add_command(_debug_option(_command))
