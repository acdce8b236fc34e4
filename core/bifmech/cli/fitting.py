"""fit."""

from collections.abc import Sequence
from pathlib import Path

import click

import bifmech
from bifmech.cli.shared import FILE, json_option, output_options, plugin_option, print_json, print_section
from bifmech.cli.tables import ignore_option
from bifmech.errors import InputError


def _by_name(pairs: Sequence[tuple[str, str]], option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in pairs:
        if not name.strip() or not value.strip():
            raise InputError("needs a name before its =, and something after it; see bifmech fit --help", option)
        if name.strip() in found:
            raise InputError(f"gives '{name}' twice; keep one, or name them apart", option)
        found[name.strip()] = value.strip()
    return found


def _split(pair: str) -> tuple[str, str]:
    name, _, value = pair.partition("=")
    return name, value


def _game_and_file(given: str) -> tuple[str, str]:
    """A file's own name may hold an equals sign."""
    return _split(given) if "=" in given and not Path(given).exists() else (Path(given).stem, given)


def _check_writable(found: "bifmech.Fit", into: Path) -> None:
    """A scenario has room for two temperatures, the row's and the column's."""
    names = [estimate.name for estimate in found.estimates]
    if len(names) > 1 and not found.choices.has_row_and_column:
        raise InputError(
            f"was left as it is: it takes a row's and a column's temperature, and this fit has those of "
            f"{', '.join(names)}; leave out --per-population, or copy them in by hand",
            file=str(into),
        )


@click.command()
@click.argument("data", type=FILE)
@click.option(
    "--game",
    "games",
    multiple=True,
    metavar="[NAME=]FILE",
    help="The game played, as for solve; repeat for more. DATA then has one row a decision.",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=HEADING",
    help="Your heading for action, population, count or game, or for a column of a 2x2 table; repeat for more.",
)
@click.option("--per-population", is_flag=True, help="One temperature for each population.")
@click.option(
    "--group", metavar="COLUMN", help="The column of independent groups, such as sessions. Default: one named group."
)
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
    games: list[str],
    columns: list[str],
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

    found = bifmech.fit(
        data,
        game=_by_name([_game_and_file(given) for given in games], "--game") or None,
        columns=_by_name([_split(given) for given in columns], "--column"),
        per_population=per_population,
        group=group,
        seed=seed,
        ignore=ignore,
    )
    section = fit_section(found)
    if as_json:
        print_json(dict(section.facts))
        if not found.goodness.fits:
            click.echo(section.text[0], err=True)
    else:
        print_section(section)
    if into:
        from bifmech.api.editing import write_fit

        _check_writable(found, into)
        write_fit(found, bifmech.load(into, plugins).scenario, data.name)
        click.echo(f"Written into {into}", err=as_json)
    if output:
        from bifmech.api.reports import write_sections

        click.echo(f"Report: {write_sections(output, 'fit', f'Fit to {data.name}', [section], figures)}", err=as_json)


COMMANDS = [fit]
