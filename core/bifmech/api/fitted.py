"""Takes a study from its data to a plan: the best fit becomes its values, and the sets that fit judge its plan."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from bifmech.api.editing import calibrated_sources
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

AnyStudy = TypeVar("AnyStudy", bound=Questions)


@dataclass(frozen=True)
class Evidence:
    """What stands behind a fitted study's plan.

    Attributes:
        calibration: As `Study.calibrate` gives it.
        assurance: How the plan fares over the parameter sets that fit.
        own_plan: The plan for the best fit alone.
        written: The scenario before it was fitted.
    """

    calibration: Calibration
    assurance: Assurance
    own_plan: Plan
    written: Scenario
    handover: Handover

    def sections(self, plan: Plan) -> list["Section"]:
        from bifmech.report.assurance_section import assurance_section
        from bifmech.report.calibration_sections import calibration_sections

        sure = assurance_section(plan, self.own_plan, self.assurance, self.handover.units)
        return [sure, *calibration_sections(self.calibration, plan.outcome.problem)]


def fitted(study: AnyStudy, request: Request, runner: Runner) -> AnyStudy:
    from bifmech.report.assurance_section import assured

    written = study.scenario
    calibration = for_planning(request).calibrate(runner)
    handover = hand_over(written, calibration)
    sources = written.sources | calibrated_sources(calibration, written, handover.shown)
    best = type(study)(Scenario.of({**handover.raw, "sources": sources}, written.path, written.registry))
    own = best.plan()
    sets = Sets.of(best.scenario, own.decision, handover.variants)
    decision, assurance = assure(sets, own.decision, handover.values, runner)
    plan = assured(explained(decision) if decision.is_for_many else own, assurance, handover)
    best._plans = {True: plan, False: plan}
    best.evidence = Evidence(calibration, assurance, own, written, handover)
    return best
