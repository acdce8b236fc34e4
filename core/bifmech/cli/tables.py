"""The option of every command that reads a table."""

import click

ignore_option = click.option(
    "--ignore", multiple=True, metavar="COLUMN", help="Skip this column of the table; repeat for more."
)
