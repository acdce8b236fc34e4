"""solve and paper-figures."""

from pathlib import Path

import click

import bifmech
from bifmech.cli.shared import FILE, json_option, output_options, print_json, print_section, print_table
from bifmech.cli.tables import ignore_option
from bifmech.errors import located


@click.command()
@click.argument("game", type=FILE)
@click.option(
    "-t",
    "--temperature",
    nargs=2,
    type=float,
    default=(1.0, 1.0),
    metavar="TX TY",
    help="The row's and the column's. Default: 1 1.",
)
@ignore_option
@json_option
@output_options("Without it, no figures are written.")
def solve(
    game: Path,
    temperature: tuple[float, float],
    ignore: list[str],
    as_json: bool,
    output: Path | None,
    figures: list[str],
) -> None:
    """Analyse a game from a TOML, CSV, xlsx or .nfg file."""
    from bifmech.api.solve import analyse
    from bifmech.kernels.arrays import temperatures
    from bifmech.report.game_sections import analysis_section

    named = bifmech.read_game(game, ignore)
    with located(file=game):
        temperatures(temperature, "--temperature")
        facts = analyse(named.game, *temperature)
    section = analysis_section(named, facts)
    if as_json:
        print_json(facts)
    else:
        print_section(section)
    if output:
        from bifmech.api.reports import write_sections

        click.echo(f"Report: {write_sections(output, 'solve', named.title, [section], figures)}", err=as_json)


@click.command()
@output_options("Default: reports/paper.")
def paper_figures(output: Path | None, figures: list[str]) -> None:
    """Redraw the paper's figures, with its numbers beside ours."""
    from bifmech.api.paper import paper_sections
    from bifmech.api.reports import write_sections

    sections = paper_sections()
    print_table(sections[-1].tables[0])
    page = write_sections(output or Path("reports", "paper"), "paper", "The paper, redrawn", sections, figures)
    click.echo(f"Report: {page}")


COMMANDS = [solve, paper_figures]
