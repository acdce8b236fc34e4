"""A loaded scenario: the questions that it answers, and its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bifmech.api.questions import Questions
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError
from bifmech.studies.runner import Runner

if TYPE_CHECKING:
    from bifmech.studies.calibration.request import Request
    from bifmech.studies.calibration.results import BestFit, Calibration


class Study(Questions):
    """A scenario, as `load` gives it. `domain` holds the parameters, `settings` [plan], and `levers` what can be set.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> study.plan().verdict, study.simulate([]).lasting_effect
    ('switch', 'no lasting change')
    """

    @property
    def awaits_fitting(self) -> bool:
        """Whether the scenario has a [calibrate] table, and this study has its values as they are written."""
        return self.scenario.document.calibrate is not None and self.evidence is None

    def _calibration_request(self, settings: Mapping[str, Any]) -> "Request":
        from bifmech.studies.calibration.request import Request  # it loads SciPy's optimisers
        from bifmech.studies.calibration.settings import CalibrateSettings

        table = self._table("calibrate", settings)
        if settings.get("data") is not None:
            table["data"] = Path(settings["data"]).absolute()
        with self._in_file():
            if not table.keys() - {"plan_for"}:
                raise InputError(
                    "is missing; add a [calibrate] table with data, time, observe and estimate", "calibrate"
                )
            return Request.of(self.scenario, CalibrateSettings.read(table, "calibrate"))

    def calibrate(self, *, runner: Runner | None = None, **settings: Any) -> "Calibration":
        """Estimate parameters from time series.

        Args:
            runner: Where the work is done.
            settings: Keys of [calibrate], in place of the scenario's own.

        Returns:
            The `fits`, with `values()` for the best estimates and `parameter_sets()` for all that fit.
        """
        return self._calibration_request(settings).calibrate(runner or Runner())

    def best_fits(self, **settings: Any) -> list["BestFit"]:
        """The best fits alone, in a small part of the time that `calibrate` takes for its intervals and checks.

        Args:
            settings: Keys of [calibrate], in place of the scenario's own.

        Returns:
            For each fit, its `name`, its `rmse`, and its `estimates` by series.
        """
        from bifmech.studies.calibration.fitting import best_fit_alone

        request = self._calibration_request(settings)
        with self._in_file():
            return [best_fit_alone(request.usual, request.settings, request.unknowns, one) for one in request.groups]

    def fitted(self, *, runner: Runner | None = None, **settings: Any) -> "Study":
        """The study at the best fit to the data, with a plan for 90% of the parameter sets that fit.

        Args:
            runner: Where the work is done.
            settings: Keys of [calibrate], in place of the scenario's own.

        Returns:
            A study whose `plan()` is that plan, and whose `evidence` has the `calibration` and the `assurance`.
        """
        from bifmech.api.fitted import fitted  # it loads SciPy's optimisers

        with self._in_file():
            return fitted(self, self._calibration_request(settings), runner or Runner())

    def report(
        self, folder: str | Path | None = None, figures: Sequence[str] = (), runner: Runner | None = None
    ) -> Path:
        """Write report.html and its files; with a [calibrate] table, those of the `fitted` study.

        Args:
            folder: By default, reports/NAME.
            figures: "pdf" or "png", to write beside the SVG.
            runner: Shares out the studies that the scenario asks for.

        Returns:
            The folder.
        """
        from bifmech.api.reports import write_run  # it loads the plotting libraries, which takes a second

        runner = runner or Runner()
        study = self.fitted(runner=runner) if self.awaits_fitting else self
        with self._in_file():
            return write_run(study, Path(folder or Path("reports", self.scenario.name)), figures, runner)


def load(scenario: str | Path | Mapping[str, Any], plugins: Sequence[str | Path] = ()) -> Study:
    """Load and check a scenario.

    Args:
        scenario: A file, a shipped example's name, or a mapping with a file's contents.
        plugins: Local Python files that add domains.

    Raises:
        InputError: With the file, the field and the fix.

    >>> load({"domain": "taxation", "plan": {"horizon": "50 year"}}).settings.horizon
    50.0
    """
    return Study(Scenario.load(scenario, plugins))
