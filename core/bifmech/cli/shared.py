"""Options and printing that several commands share."""

import _thread
import shutil
import signal
import sys
import textwrap
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from bifmech.report.parts import Section, Table
    from bifmech.studies.runner import Runner

MOST_ROWS = 60  # of a table that is printed
_MOST_COLUMNS = 14  # a wider table with few rows is turned on its side
_WIDEST = 100  # letters of a paragraph
_SOON = 0.05  # seconds, by which an object that is being freed is gone
FILE = click.Path(path_type=Path)

plugin_option = click.option(
    "--plugin", "plugins", multiple=True, type=FILE, metavar="FILE", help="Also load this Python file as a plugin."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def output_options(default: str) -> Callable[[Any], Any]:
    return together(
        click.option("-o", "--output", type=FILE, metavar="DIR", help=f"The folder to write to. {default}"),
        click.option(
            "--figures",
            multiple=True,
            type=click.Choice(["svg", "pdf", "png"]),
            help="A format to write figures in, besides SVG; repeat for more.",
        ),
    )


scenario_arguments = together(click.argument("scenario"), plugin_option)
runner_options = together(
    click.option("--workers", type=click.IntRange(1, 1024), help="Processes to use. Default: every core."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."),
)


def _repeat_lost_stop(lost: Any) -> None:
    """Python drops an exception that is raised while it frees an object, and a signal may come at such a time."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(_SOON, _thread.interrupt_main, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)


def runner_for(folder: Path, workers: int | None, scheduler: str | None) -> "Runner":
    from bifmech.studies.runner import Runner

    # A plain `kill`, or a batch queue's time limit, stops the command as Ctrl-C does.
    context = click.get_current_context()
    context.call_on_close(partial(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM)))
    context.call_on_close(partial(setattr, sys, "unraisablehook", sys.unraisablehook))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _repeat_lost_stop
    return Runner(workers, scheduler, folder / ".bifmech-chunks")


def print_json(value: object) -> None:
    from bifmech.files.output import json_text

    click.echo(json_text(value), nl=False)


def print_table(table: "Table") -> None:
    from rich import box, console, text
    from rich import table as tables

    from bifmech.report.parts import shown

    if table.on_page and 0 < len(table.rows) <= MOST_ROWS:
        lines = [list(table.columns)]
        lines += [list(map(shown, row)) for row in table.rows]
        if len(table.columns) > max(_MOST_COLUMNS, len(lines)):
            lines = [list(column) for column in zip(*lines, strict=True)]
        headings, *rows = lines
        columns = (tables.Column(text.Text(name), overflow="fold") for name in headings)
        grid = tables.Table(*columns, box=box.SIMPLE_HEAD)
        for row in rows:
            grid.add_row(*map(text.Text, row))
        click.echo(table.caption)
        terminal = console.Console()
        (terminal if terminal.is_terminal else console.Console(width=200)).print(grid)


def print_topics(paragraphs: Mapping[str, str]) -> None:
    """Each under its heading. Only a terminal's lines are wrapped, so that a log can be searched."""
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else sys.maxsize
    for heading, text in paragraphs.items():
        click.secho(heading, bold=True)
        click.echo(textwrap.fill(text, width, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False))
    click.echo()


def print_section(section: "Section") -> None:
    for paragraph in section.text:
        click.echo(paragraph + "\n")
    for table in section.tables:
        print_table(table)
