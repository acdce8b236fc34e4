"""fit."""

from pathlib import Path

import click

import bifmech
from bifmech.cli.shared import FILE, json_option, output_options, plugin_option, print_json, print_section
from bifmech.cli.tables import ignore_option


@click.command()
@click.argument("data", type=FILE)
@click.option("--per-population", is_flag=True, help="One temperature for each population.")
@click.option("--group", metavar="COLUMN", help="Bootstrap by this column. Default: one named group.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seeds the bootstrap.")
@click.option(
    "--into",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="SCENARIO",
    help="Write the temperatures into this file.",
)
@ignore_option
@plugin_option
@json_option
@output_options("Without it, no figures are written.")
def fit(
    data: Path,
    per_population: bool,
    group: str | None,
    seed: int,
    into: Path | None,
    ignore: list[str],
    plugins: list[Path],
    as_json: bool,
    output: Path | None,
    figures: list[str],
) -> None:
    """Fit temperatures to observed choices in a CSV or xlsx file."""
    from bifmech.report.fit_section import fit_section

    found = bifmech.fit(data, per_population=per_population, group=group, seed=seed, ignore=ignore)
    section = fit_section(found)
    if as_json:
        print_json(dict(section.facts))
    else:
        print_section(section)
    if into:
        from bifmech.api.editing import write_fit

        write_fit(found, bifmech.load(into, plugins).scenario, data.name)
        click.echo(f"Written into {into}", err=as_json)
    if output:
        from bifmech.api.reports import write_sections

        click.echo(f"Report: {write_sections(output, 'fit', f'Fit to {data.name}', [section], figures)}", err=as_json)


COMMANDS = [fit]
