"""A loaded scenario: the questions that it answers, and its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bifmech.api.questions import Questions
from bifmech.domain.scenario import Scenario
from bifmech.studies.runner import Runner


class Study(Questions):
    """A scenario, as `load` gives it. `domain` holds the parameters, `settings` [plan], and `levers` what can be set.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> study.plan().verdict, study.simulate([]).lasting_effect
    ('switch', 'no lasting change')
    """

    def report(
        self, folder: str | Path | None = None, figures: Sequence[str] = (), runner: Runner | None = None
    ) -> Path:
        """Write report.html and its files.

        Args:
            folder: By default, reports/NAME.
            figures: "pdf" or "png", to write beside the SVG.
            runner: Shares out the studies that the scenario asks for.

        Returns:
            The folder.
        """
        from bifmech.api.reports import write_run  # it loads the plotting libraries, which takes a second

        with self._in_file():
            return write_run(self, Path(folder or Path("reports", self.scenario.name)), figures, runner or Runner())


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
