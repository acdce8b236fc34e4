"""run, plan and simulate."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

import bifmech
from bifmech.cli.shared import (
    FILE,
    MOST_ROWS,
    json_option,
    output_options,
    print_json,
    print_table,
    print_topics,
    runner_for,
    runner_options,
    scenario_arguments,
)
from bifmech.cli.tables import ignore_option
from bifmech.errors import InputError

if TYPE_CHECKING:
    from bifmech.api.study import Study

_MOST_STEPS_OF_A_RULE = 12  # that are printed; they only illustrate it


def _say_if_unfitted(study: "Study") -> None:
    if study.awaits_fitting:
        click.echo("This is for the values as written. `bifmech run` fits them first, and saves fitted.toml.", err=True)


def _print_plan(study: "Study") -> None:
    from bifmech.report.plan_sections import schedule_table

    found = study.plan()
    click.echo(f"Verdict: {click.style(found.verdict, bold=True)}\n\n{found.headline}\n")
    print_topics(found.answer)
    table = schedule_table(found.schedule, study.problem, is_held=bool(found.held))
    if len(table.rows) > (_MOST_STEPS_OF_A_RULE if found.rule else MOST_ROWS):
        click.echo(f"The schedule's {len(table.rows)} steps are in the report of `run`, and in `plan --json`.\n")
    else:
        print_table(table)
    for line in study.domain.words().caveats:
        click.echo(line)


@click.command()
@scenario_arguments
@output_options("Default: reports/NAME.")
@runner_options
def run(
    scenario: str,
    plugins: list[Path],
    output: Path | None,
    figures: list[str],
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Plan, check and write the report. SCENARIO is a file or a shipped example's name."""
    study = bifmech.load(scenario, plugins)
    folder = output or Path("reports", study.scenario.name)
    runner = runner_for(folder, workers, scheduler)
    if study.awaits_fitting:
        study = study.fitted(runner=runner)
    with suppress(BrokenPipeError):  # the report is wanted even if nothing reads the terminal's text
        _print_plan(study)
    click.echo(f"Report: {study.report(folder, figures, runner) / 'report.html'}")


@click.command()
@scenario_arguments
@json_option
def plan(scenario: str, plugins: list[Path], as_json: bool) -> None:
    """Print the verdict and the schedule."""
    study = bifmech.load(scenario, plugins)
    _say_if_unfitted(study)
    if as_json:
        print_json(study.plan().to_dict())
    else:
        _print_plan(study)


@click.command()
@scenario_arguments
@click.option(
    "--schedule", type=FILE, metavar="FILE", help="Columns start, end and one a lever. Default: the scenario's own."
)
@click.option("--reform", metavar="NAME", help="Instead, one of the scenario's [[reforms]].")
@ignore_option
@json_option
def simulate(
    scenario: str, plugins: list[Path], schedule: Path | None, reform: str | None, ignore: list[str], as_json: bool
) -> None:
    """Run your own schedule or rule."""
    from bifmech.planning.reasons import outcome_sentences

    study = bifmech.load(scenario, plugins)
    _say_if_unfitted(study)
    if schedule and reform:
        raise InputError("give either --schedule or --reform, not both")
    steps = study.reform(reform) if reform else schedule or study.own_schedule
    if steps is None:
        raise InputError("has no schedule of its own; give one with --schedule FILE or --reform NAME", file=scenario)
    outcome = study.simulate(steps, ignore)
    if as_json:
        print_json(outcome.to_dict())
        return
    for line in outcome_sentences(outcome):
        click.echo(line)


COMMANDS = [run, plan, simulate]
