"""A scenario's [fit] table."""

from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.scenario import Scenario
from bifmech.studies.fitting import Fit, fit


class FitSettings(Parameters):
    """The [fit] table."""

    data: str = parameter(..., "A CSV or xlsx file of observed choices")
    per_population: bool = parameter(False, "One temperature for each population, rather than one for both")
    group: str | None = parameter(None, "The column to bootstrap by")


def scenario_fit(scenario: Scenario) -> Fit:
    """The fit that the scenario's [fit] table asks for."""
    document = scenario.document
    asked = FitSettings.read(document.fit or {}, "fit")
    return fit(
        scenario.beside(asked.data),
        per_population=asked.per_population,
        group=asked.group,
        seed=document.seed,
        ignore=document.ignore,
    )
