"""calibrate."""

from dataclasses import replace
from pathlib import Path

import click

import bifmech
from bifmech.cli.shared import (
    json_option,
    output_options,
    print_json,
    print_section,
    runner_for,
    runner_options,
    scenario_arguments,
)


@click.command()
@scenario_arguments
@click.option(
    "--into", is_flag=True, help="Write the estimates into the scenario, and the sets that fit as its cohort."
)
@click.option("--series", metavar="NAME", help="The series for --into. Default: the scenario's plan_for.")
@json_option
@output_options("Default: reports/NAME-calibrate; with --json, no page is written without it.")
@runner_options
def calibrate(
    scenario: str,
    plugins: list[Path],
    into: bool,
    series: str | None,
    as_json: bool,
    output: Path | None,
    figures: list[str],
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Estimate parameters from the time series that the scenario's [calibrate] names."""
    from bifmech.api.editing import check_writable, write_calibration

    study = bifmech.load(scenario, plugins)
    request = study._calibration_request({"plan_for": series})
    if into:
        check_writable(request)
    folder = output or Path("reports", f"{study.scenario.name}-calibrate")
    runner = runner_for(folder, workers, scheduler)
    calibration = request.calibrate(runner)
    if as_json:
        print_json(calibration.to_dict())
    if output or not as_json:
        from bifmech.api.reports import write_sections
        from bifmech.report.calibration_sections import calibration_sections

        sections = calibration_sections(calibration, study._asked)
        page = write_sections(folder, "calibrate", study.title, sections, figures, study=study)
        for section in () if as_json else sections:
            print_section(replace(section, tables=[table for table in section.tables if table.on_page]))
        click.echo(f"Report: {page}", err=as_json)
    if into:
        for path in write_calibration(calibration, study.scenario):
            click.echo(f"Written: {path}", err=as_json)
    runner.forget()


COMMANDS = [calibrate]
