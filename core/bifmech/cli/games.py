"""solve and paper-figures."""

import re
from itertools import pairwise
from pathlib import Path

import click

import bifmech
from bifmech.cli.shared import FILE, json_option, output_options, print_json, print_section, print_table
from bifmech.cli.tables import ignore_option
from bifmech.errors import located

_NUMBER = re.compile(r"[-+]?([\d.,_]*\d[\d.,_]*(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)
_WITH_ITS_VALUE = re.compile(r"-t.|--temperature=")


class _SeveralTemperatures(click.Command):
    """click gives an option a fixed number of values, so `-t 1 2` is passed on as `-t 1 -t 2`."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        passed: list[str] = []
        follows_temperature = False
        for before, word in pairwise(["", *args]):
            if follows_temperature and _NUMBER.fullmatch(word):
                passed.append("--temperature")
            else:
                follows_temperature = before in ("-t", "--temperature") or bool(_WITH_ITS_VALUE.match(word))
            passed.append(word)
        return super().parse_args(context, passed)


@click.command(cls=_SeveralTemperatures)
@click.argument("game", type=FILE)
@click.option(
    "-t",
    "--temperature",
    multiple=True,
    type=float,
    default=[1.0],
    metavar="T...",
    help="One for all, or one for each population, as in -t 1 2. Default: 1.",
)
@ignore_option
@json_option
@output_options("Without it, no figures are written.")
def solve(
    game: Path,
    temperature: tuple[float, ...],
    ignore: list[str],
    as_json: bool,
    output: Path | None,
    figures: list[str],
) -> None:
    """Analyse a game of any shape, from a TOML, CSV, xlsx or .nfg file."""
    from bifmech.api.solve import analyse, analyse_populations, temperatures_for
    from bifmech.report.game_sections import analysis_section
    from bifmech.report.population_sections import population_section

    named = bifmech.read_game(game, ignore)
    with located(file=game):
        heat = temperatures_for(named, temperature)
        if isinstance(named.game, bifmech.Game):
            facts = analyse(named.game, *heat)
            section = analysis_section(named, named.game, facts)
        else:
            facts, diagram = analyse_populations(named, named.game, heat)
            section = population_section(named, named.game, facts, diagram)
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
