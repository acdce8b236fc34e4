"""A scenario's [fit] table."""

from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.scenario import Scenario
from bifmech.studies.counts import Games
from bifmech.studies.fitting import Fit, fit


class FitSettings(Parameters):
    """The [fit] table."""

    data: str = parameter(..., "A CSV or xlsx file of observed choices")
    game: str | list[str] | dict[str, str] | None = parameter(
        None, "The game's file, unless the data hold the payoffs; for several, a list, or a table of files by name"
    )
    columns: dict[str, str] = parameter({}, 'The data\'s own headings, such as `columns.action = "Choice"`')
    per_population: bool = parameter(False, "One temperature for each population, rather than one for all")
    group: str | None = parameter(None, "The column of independent groups, such as sessions")


def _beside(scenario: Scenario, files: str | list[str] | dict[str, str] | None) -> Games | None:
    if isinstance(files, dict):
        return {name: scenario.beside(file) for name, file in files.items()}
    if isinstance(files, list):
        return [scenario.beside(file) for file in files]
    return None if files is None else scenario.beside(files)


def scenario_fit(scenario: Scenario) -> Fit:
    """The fit that the scenario's [fit] table asks for."""
    document = scenario.document
    asked = FitSettings.read(document.fit or {}, "fit")
    return fit(
        scenario.beside(asked.data),
        game=_beside(scenario, asked.game),
        columns=asked.columns,
        per_population=asked.per_population,
        group=asked.group,
        seed=document.seed,
        ignore=document.ignore,
    )
