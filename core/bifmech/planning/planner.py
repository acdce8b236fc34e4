"""The plan: a decision, the replay of its schedule, and its reason."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bifmech.domain.checks import Moment
from bifmech.domain.settings import FORMAT
from bifmech.kernels.arrays import Coordinates, point
from bifmech.planning import delay_reasons, reasons
from bifmech.planning.answer import Line, Topic, by_topic
from bifmech.planning.audit import margin_reached
from bifmech.planning.decision import Decision, Verdict, decide
from bifmech.planning.delaying import Delay, with_full_strength, with_price_of_margin
from bifmech.planning.findings import Findings, investigate
from bifmech.planning.holding import followed_past
from bifmech.planning.instructions import schedule_sentences
from bifmech.planning.prices import price_lines
from bifmech.planning.remedies import Remedy
from bifmech.simulation.appraisal import Appraisal, appraisal_fields
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Rule
from bifmech.simulation.schedule import Step


@dataclass(frozen=True)
class Plan:
    """The verdict and its schedule.

    Attributes:
        verdict: "switch", "fragile", "hold", "no-gain", "impossible", "not-found", "reach" or "delay".
        reason: The `headline`, and the sentences behind it.
        start: The state at time 0.
        end: The state at the horizon.
        target: The stable state that the verdict is about; empty in a model that has none.
        cost: The schedule's effort.
        margin: How much weaker or stronger each lever may be; None where no schedule has a goal to miss.
        arrival: When the state comes within tolerance of the target, to stay.
        welfare: At the `start`, and at the horizon with the plan (`end`) and without it (`unaided`).
        held: For a hold, the `state`, `welfare` and relative `gain` in the long run; under doses, means over a cycle.
        delay: Under that objective, when the event comes `unaided`, at the worst of the margin, and with none.
        units: Of the times, the cost and any money or doses.
        schedule: The steps to take; empty where there are none.
        worth_it: Whether the schedule pays, in a word or two; empty in a domain with no money.
        lines: The sentences behind the headline, each with its topic.
        remedy: Where no switch was found, the changes that would do.
        outcome: The schedule's whole replay.
        decision: What the planner settled on, before it was put in words.

    >>> import bifmech
    >>> plan = bifmech.load("tax-two-sectors").plan()
    >>> plan.verdict, plan.outcome.lasts, plan.margin >= 0.1
    ('switch', True, True)
    >>> list(plan.to_frame().columns)
    ['start', 'end', 'tax_row', 'tax_column']
    """

    verdict: Verdict
    reason: str
    start: Coordinates
    end: Coordinates
    target: Coordinates
    cost: float
    margin: float | None
    arrival: float | None
    welfare: dict[str, float]
    held: dict[str, Any] | None
    delay: Delay | None
    units: dict[str, str]
    schedule: list[Step]
    headline: str = field(repr=False)
    worth_it: str = field(repr=False)
    lines: tuple[Line, ...] = field(repr=False)
    remedy: Remedy | None = field(repr=False, compare=False)
    outcome: Outcome = field(repr=False, compare=False)
    decision: Decision = field(repr=False, compare=False)
    format: int = FORMAT

    @property
    def switches(self) -> bool:
        """Whether the verdict is switch or fragile, and the system would not get there unaided."""
        return self.verdict in ("switch", "fragile") and self.outcome.switches

    @cached_property
    def followed(self) -> Outcome:
        """What to draw: the `outcome` or, of a hold, a longer one in which the gain wears off after the horizon."""
        if not self.held or self.outcome.problem.model.system.drifts:  # a later horizon would freeze other conditions
            return self.outcome
        return replay(followed_past(self.outcome), self.schedule)

    @property
    def rule(self) -> Rule | None:
        """With `review`, the rule to follow. `schedule` is then what it comes to when readings are exact."""
        return self.outcome.rule

    @property
    def appraisal(self) -> Appraisal | None:
        """Net present value, money, payback and who loses; None in a domain with no money."""
        return self.outcome.appraisal

    @property
    def net_present_value(self) -> float | None:
        """The discounted gain over doing nothing, for all time."""
        return self.outcome.net_present_value

    @property
    def money(self) -> float | None:
        """The undiscounted sum paid out or raised by the horizon."""
        return self.outcome.money

    @property
    def event_time(self) -> float | None:
        """When the event to put off first comes, or the level of `reach` is first met."""
        return self.outcome.event_time

    @property
    def answer(self) -> dict[str, str]:
        """The first screen: a paragraph under each heading that applies, such as "What to do" or "How sure"."""
        if not self.schedule:
            return by_topic(self.lines)
        instructions = [] if self.rule else schedule_sentences(self.outcome)
        in_a_word = Topic.WORTH.says(self.worth_it)
        return by_topic([*Topic.DO.says(*instructions), *in_a_word, *price_lines(self.outcome), *self.lines])

    def saying(self, *, first: Iterable[Line] = (), last: Iterable[Line] = ()) -> "Plan":
        """The same plan with further sentences before and after its own."""
        lines = (*first, *self.lines, *last)
        return replace(self, lines=lines, reason=_reason(self.headline, lines))

    def to_dict(self) -> dict[str, Any]:
        """What `bifmech plan --json` prints."""
        return {
            "format": self.format,
            "verdict": self.verdict,
            "reason": self.reason,
            "answer": self.answer,
            "coordinates": self.outcome.names,
            "start": list(self.start),
            "end": list(self.end),
            "target": list(self.target) or None,
            **{name: getattr(self, name) for name in ("cost", "margin", "arrival", "event_time", "welfare", "held")},
            "delay": self.delay and self.delay.to_dict(),
            "cure_time": self.outcome.cure_time,
            "time_gained": self.outcome.time_gained if self.schedule else None,
            **appraisal_fields(self.appraisal),
            "units": self.units,
            "schedule": [vars(step) for step in self.schedule],
            "rule": self.rule and self.rule.to_dict(),
            "remedy": self.remedy and self.remedy.to_dict(),
        }

    def to_frame(self) -> Any:
        """The schedule as a pandas DataFrame, one row a step."""
        import pandas as pd

        steps = [{"start": step.start, "end": step.end, **step.levers} for step in self.schedule]
        return pd.DataFrame(steps, columns=["start", "end", *self.outcome.levels])

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(index=False) if self.schedule else ""
        topics = "".join(f"<dt>{topic}</dt><dd>{html.escape(text)}</dd>" for topic, text in self.answer.items())
        return f"<p><strong>{self.verdict}</strong>: {html.escape(self.headline)}</p><dl>{topics}</dl>{table}"


def _reason(headline: str, lines: Iterable[Line]) -> str:
    return " ".join([headline, *(line.text for line in lines)])


def _margin(decision: Decision, outcome: Outcome) -> float | None:
    problem = decision.problem
    if not outcome.schedule or decision.holding or problem.hastens:
        return None
    checked = 0.0 if decision.verdict == "fragile" else problem.settings.margin
    return max(margin_reached(problem, outcome), checked)


def plan(problem: Problem, *, explain: bool = True) -> Plan:
    """Without `explain`, the reason skips the further searches for what is missing or disputed."""
    return explained(decide(problem), explain=explain)


def explained(decision: Decision, *, explain: bool = True) -> Plan:
    problem = decision.problem
    model, words = problem.model, problem.model.domain.words()
    outcome = decision.outcome or replay(problem, [])
    findings, delay = Findings(), decision.delay
    if problem.event and delay:
        margin = problem.settings.margin if outcome.schedule else None
        if explain and decision.verdict == "delay" and not decision.is_for_many:
            delay = with_price_of_margin(problem, problem.event, outcome, delay)
        if explain and decision.verdict == "delay":
            delay = with_full_strength(problem, delay)
        details = delay_reasons.details(problem, problem.event, decision, delay, outcome)
    else:
        margin = _margin(decision, outcome)
        findings = investigate(problem, decision, margin, explain=explain)
        details = reasons.details(problem, decision, margin, findings)
    headline = reasons.headline(words, decision)
    lines = (*details, *Topic.ALSO.says(words.remark))
    holding = decision.holding
    idle = outcome.trace.idle
    start = model.welfare(Moment(model.baseline, model.start_coordinates, 0.0)).item()
    unaided = model.welfare(model.at_rest(model.baseline, idle.at(problem.settings.horizon))).item()
    return Plan(
        verdict=decision.verdict,
        reason=_reason(headline, lines),
        start=outcome.start,
        end=outcome.end,
        target=point(model.target) if model.has_target else (),
        cost=outcome.cost,
        margin=margin,
        arrival=outcome.arrival,
        welfare={"start": start, "end": float(outcome.welfare[-1]), "unaided": unaided},
        held={"state": list(holding.state), "welfare": holding.welfare, "gain": holding.share} if holding else None,
        delay=delay,
        units=problem.units,
        schedule=outcome.schedule,
        headline=headline,
        worth_it="" if outcome.net_present_value is None else "Yes." if outcome.net_present_value > 0 else "No.",
        lines=lines,
        remedy=findings.remedy,
        outcome=outcome,
        decision=decision,
    )
