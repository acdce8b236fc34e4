"""Takes a study from its data to a plan: the best fit becomes its values, and the sets that fit judge its plan."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import tomlkit

from bifmech.api.editing import at_best_fit
from bifmech.api.questions import Questions
from bifmech.domain.scenario import Scenario
from bifmech.planning.planner import Plan, explained
from bifmech.studies.assurance import Assurance, assure
from bifmech.studies.calibration.handover import Handover, for_planning, hand_over
from bifmech.studies.calibration.request import Request
from bifmech.studies.calibration.results import Calibration
from bifmech.studies.common_plan import Sets
from bifmech.studies.runner import Runner

if TYPE_CHECKING:
    from bifmech.report.parts import Section

_MODEL_KEYS = ("format", "title", "domain", "seed", "start", "start_year", "parameters", "plan", "sources")

AnyStudy = TypeVar("AnyStudy", bound=Questions)


@dataclass(frozen=True)
class Evidence:
    """What stands behind a fitted study's plan.

    Attributes:
        calibration: As `Study.calibrate` gives it.
        assurance: How the plan fares over the parameter sets that fit.
        own_plan: The plan for the best fit alone.
        written: The scenario before it was fitted.
        fitted_text: A scenario file with the best fit, on which the plan's figures can be replayed.
    """

    calibration: Calibration
    assurance: Assurance
    own_plan: Plan
    written: Scenario
    fitted_text: str
    handover: Handover

    def sections(self, plan: Plan) -> list["Section"]:
        from bifmech.report.assurance_section import assurance_section
        from bifmech.report.calibration_sections import calibration_sections

        sure = assurance_section(plan, self.own_plan, self.assurance, self.handover.units)
        return [sure, *calibration_sections(self.calibration, plan.outcome.problem)]


def _model_alone(document: Any) -> str:
    """Without the keys that may name files, as it is saved in another folder."""
    return tomlkit.dumps({key: value for key, value in document.unwrap().items() if key in _MODEL_KEYS})


def fitted(study: AnyStudy, request: Request, runner: Runner) -> AnyStudy:
    from bifmech.report.assurance_section import assured
    from bifmech.report.calibration_sections import warnings

    written = study.scenario
    calibration = for_planning(request).calibrate(runner)
    handover = hand_over(written, calibration)
    document = at_best_fit(calibration, written, handover.shown, handover.start)
    best = type(study)(Scenario.of(document.unwrap(), written.path, written.registry))
    own = best.plan()
    sets = Sets.of(best.scenario, own.decision, handover.variants)
    decision, assurance = assure(sets, own.decision, handover.values, runner)
    plan = assured(explained(decision) if decision.is_for_many else own, assurance, handover, warnings(calibration))
    best._plans = {True: plan, False: plan}
    best.evidence = Evidence(calibration, assurance, own, written, _model_alone(document), handover)
    return best
