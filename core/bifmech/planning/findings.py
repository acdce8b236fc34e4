"""The further searches and replays behind a verdict's reason, as frozen results that `reasons` puts in words."""

from dataclasses import dataclass, field, replace

from bifmech.planning.audit import has_margin, is_sound, range_of_spending
from bifmech.planning.decision import Decision, decide
from bifmech.planning.holding import Holding, better_than_target
from bifmech.planning.no_return import point_of_no_return
from bifmech.planning.remedies import CapsRuledOut, Remedy, caps_ruled_out, find_remedy
from bifmech.planning.tidying import cut_out, pauses
from bifmech.planning.traps import is_provable, looks_trapped
from bifmech.simulation.long_run import left_alone
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem

_DRAWN_OUT = 2  # times as long as the switch needs


@dataclass(frozen=True)
class Pause:
    """A spell in which the plan does nothing, and the `rival` that does without it; None if none found is sound."""

    start: float
    end: float
    rival: Outcome | None


@dataclass(frozen=True)
class Dissent:
    """Another reading of welfare that disagrees: its own `decision`, and what it makes of the plan's schedule."""

    reading: str
    decision: Decision
    same_schedule: Outcome | None


@dataclass(frozen=True)
class Barred:
    """A better stable state than the plan's: the `decision` on it, and what would put it in reach."""

    decision: Decision
    remedy: Remedy | None


@dataclass(frozen=True)
class Findings:
    unaided_period: float = 0.0  # of what the system does left alone, as in `Sustained`
    barred: list[Barred] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    spending: tuple[float, float] | None = None  # of a rule: the least and the most within its margin
    ruled_out: CapsRuledOut | None = None
    searched_for_remedy: bool = False
    remedy: Remedy | None = None
    better_hold: Holding | None = None
    safe_from: float | None = None  # where a switch is drawn out only because holding pays: its point of no return
    dissents: list[Dissent] = field(default_factory=list)


def investigate(problem: Problem, decision: Decision, margin: float | None, *, explain: bool) -> Findings:
    """`margin` is what the schedule reaches. Without `explain`, no further search is made."""
    model = problem.model
    findings = Findings(
        unaided_period=0.0 if model.unaided[0] >= 0 else float(left_alone(model, model.start).period[0]),
        barred=[_barred(better, explain and better is decision.passed_over[0]) for better in decision.passed_over],
        pauses=_pauses(problem.changed(margin=min(problem.settings.margin, margin or 0.0)), decision),
    )
    if decision.outcome and decision.outcome.rule and has_margin(problem, is_rule=True):
        findings = replace(findings, spending=range_of_spending(problem, decision.outcome, margin or 0.0))
    if not explain:
        return findings
    lacking = decision.obstacle in ("trapped", "not found")
    fragile = decision.verdict == "fragile"
    if problem.level is None and problem.controls and (lacking or (fragile and is_provable(problem))):
        weakened = problem.with_caps(1 - problem.settings.margin) if fragile else problem
        findings = replace(findings, ruled_out=caps_ruled_out(problem) if looks_trapped(weakened) else None)
    if lacking or (fragile and findings.ruled_out):
        findings = replace(findings, searched_for_remedy=True, remedy=find_remedy(problem, keep_margin=fragile))
    if decision.verdict in ("switch", "fragile") and problem.settings.target == "best":
        findings = replace(findings, better_hold=better_than_target(problem))
    if (
        findings.better_hold
        and problem.settings.objective == "welfare"
        and decision.outcome
        and decision.outcome.switches
        and not decision.is_for_many
    ):
        stop, _ = point_of_no_return(decision.outcome)
        drawn_out = decision.outcome.schedule[-1].end > _DRAWN_OUT * stop
        findings = replace(findings, safe_from=stop if drawn_out else None)
    return replace(findings, dissents=_dissents(problem, decision))


def _barred(better: Decision, search: bool) -> Barred:
    lacking = better.obstacle in ("trapped", "not found")
    return Barred(better, find_remedy(better.problem, keep_margin=False) if search and lacking else None)


def _pauses(problem: Problem, decision: Decision) -> list[Pause]:
    if decision.outcome is None or decision.outcome.rule or decision.is_for_many:
        return []
    schedule = decision.outcome.schedule
    found = []
    between_doses = max((lever.interval or 0.0 for lever in problem.levers), default=0.0) * (1 - 1e-9)
    for start, end in pauses(schedule):
        if end - start < between_doses:  # no wait, only the time until the next dose is due
            continue
        rival = decision.without_waiting if start == 0 else None
        if rival is None and (closed := cut_out(problem, schedule, start, end)):
            rival = replay(problem, closed)
        found.append(Pause(start, end, rival if rival and is_sound(problem, rival) else None))
    return found


def _pays(outcome: Outcome | None) -> bool:
    return outcome is not None and (outcome.net_present_value or 0.0) > 0


def _dissents(problem: Problem, decision: Decision) -> list[Dissent]:
    dissents = []
    for reading, parameters in problem.model.domain.other_readings().items():
        other = replace(problem, model=problem.model.read_as(parameters))
        same_schedule = replay(other, decision.outcome.schedule) if decision.outcome else None
        if _pays(decision.outcome) and _pays(same_schedule):
            continue
        theirs = decide(other)
        acts_differently = (theirs.outcome is None) != (decision.outcome is None)
        if acts_differently or _pays(decision.outcome) != _pays(same_schedule):
            dissents.append(Dissent(reading, theirs, same_schedule))
    return dissents
