"""The command line. Heavy libraries are imported only inside a command."""

import gc
from typing import Any

import click

from bifmech.cli import games, kit, planning, studies
from bifmech.errors import InputError
from bifmech.version import __version__


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            context.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bifmech")
def main() -> None:
    """Find the least temporary intervention that moves a 2x2 game to a better equilibrium for good.

    Start with: bifmech run tax-two-sectors
    """


def start() -> None:
    """The entry point. Most objects are libraries' and live to the end, so collecting them only costs time."""
    gc.set_threshold(500_000)
    try:
        main()
    finally:
        gc.freeze()


for _module in (planning, games, studies, kit):
    for _command in _module.COMMANDS:
        main.add_command(_command)
