"""A loaded scenario's plan, and replays of any schedule or rule on it."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bifmech.domain.lever import Lever
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError, located, suggest
from bifmech.kernels.arrays import Array, numbers
from bifmech.planning import comparisons, planner
from bifmech.planning.decision import aims
from bifmech.planning.prices import appraisal_lines
from bifmech.planning.timing import as_is, short_of_averting, timed
from bifmech.planning.wording import show_schedule
from bifmech.simulation.events import Event
from bifmech.simulation.feedback import Policy, follow
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.reforms import read_reforms, read_rule
from bifmech.simulation.rules import Rule
from bifmech.simulation.runs import run
from bifmech.simulation.schedule import Schedule, Step, check_schedule
from bifmech.simulation.schedule_files import Prescription, inline_schedule, read_schedule
from bifmech.studies.lasting import with_what_would_last

if TYPE_CHECKING:
    from bifmech.api.fitted import Evidence


class Basics:
    """The methods of `Study` on which all others are built."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.levers, self.settings = scenario, scenario.levers, scenario.plan
        self.domain: Any = scenario.domain
        self.title = scenario.document.title or scenario.name
        self.start_year = scenario.document.start_year
        self.evidence: Evidence | None = None  # in a study that was fitted to data
        self._plans: dict[bool, planner.Plan] = {}
        with self._in_file():
            self._asked = Problem.of(scenario)
            written = scenario.document.schedule
            self.own_schedule = None if written is None else self._written_schedule(written).steps
            self._reforms = read_reforms(scenario.document.reforms, self._asked, self._written_schedule)

    def __repr__(self) -> str:
        return f"<Study {self.title!r}: {self.domain.name}, levers {[lever.name for lever in self.levers]}>"

    @cached_property
    def problem(self) -> Problem:
        """With several better states, which one is the target depends on which can be reached, and so on the plan."""
        if len(aims(self._asked)) < 2:
            return self._asked
        return self.plan(explain=True in self._plans).outcome.problem

    def _aimed(self, method: str) -> Problem:
        if self._asked.event:
            raise InputError('needs a target, which the objective "delay" has none of; see event_times()', method)
        return self.problem

    def _in_file(self) -> Any:
        return located(file=self.scenario.path or "")

    def _written_schedule(self, written: Any) -> Prescription:
        """From a scenario: a file's name, or tables of steps."""
        if isinstance(written, str):
            return self._prescription(self.scenario.beside(written))
        return inline_schedule(written, self.levers, self.settings.horizon, self.domain.time_unit, self.start_year)

    def _prescription(self, schedule: Schedule | str | Path, ignore: Collection[str] = ()) -> Prescription:
        horizon = self.settings.horizon
        if isinstance(schedule, str | Path):
            ignored = [*ignore, *self.scenario.document.ignore]
            return read_schedule(Path(schedule), self.levers, horizon, self.domain.time_unit, ignored, self.start_year)
        named = {name for step in schedule for name in step.levers}
        return Prescription(check_schedule(schedule, self.levers, horizon), named)

    def _steps(self, schedule: Schedule | str | Path, ignore: Collection[str] = ()) -> list[Step]:
        return self._prescription(schedule, ignore).steps

    def lever(self, name: str) -> Lever:
        """The lever with this `name`; raises InputError if there is none."""
        for lever in self.levers:
            if lever.name == name:
                return lever
        raise InputError(f"'{name}' is not a lever; {suggest(name, (lever.name for lever in self.levers))}")

    @property
    def free_levers(self) -> list[list[str]]:
        """The names of the levers that the plan may move, in the groups that are tied together."""
        return [[self.levers[member].name for member in control.members] for control in self._asked.controls]

    def changed(self, parameters: Mapping[str, Any] | None = None, **plan: Any) -> Self:
        """A copy with these parameters and [plan] settings replaced, written as in a scenario file.

        Args:
            parameters: New values by name; a dotted name such as "row.0.0" reaches inside one.
            plan: Keys of [plan].

        Returns:
            A new study, without the scenario's own schedule and reforms.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> other = study.changed({"max_rate": "70 %"}, horizon="30 year")
        >>> other.lever("tax_row").high, other.settings.horizon
        (0.7, 30.0)
        """
        scenario, parameters = self.scenario, parameters or {}
        dotted = {name: value for name, value in parameters.items() if "." in name}
        plain = {name: value for name, value in parameters.items() if name not in dotted}
        raw = dict(scenario.raw_with(dotted) if dotted else scenario.raw)
        raw["parameters"] = raw.get("parameters", {}) | plain
        for name in ("schedule", "reforms"):  # they may not fit the new bounds
            raw.pop(name, None)
        return type(self)(Scenario.of(raw, scenario.path, scenario.registry).with_plan(**plan))

    def plan(self, *, explain: bool = True) -> planner.Plan:
        """The verdict and its schedule. It is computed once, and the same input always gives the same plan.

        Args:
            explain: False skips the searches for what is missing, which is faster and leaves the schedule as it is.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> plan = study.plan()
        >>> plan.verdict, study.simulate(plan.schedule).lasts
        ('switch', True)
        """
        if explain not in self._plans:
            with self._in_file():
                found = planner.plan(self._asked, explain=explain)
                self._plans[explain] = with_what_would_last(self.scenario, found) if explain else found
        return self._plans[explain]

    def rule(self, clauses: Sequence[Mapping[str, Any]], review: Any = None) -> Rule:
        """A feedback rule, to `simulate` or to try on a `cohort`. See `Rule` for an example.

        Args:
            clauses: Written as in a scenario: each has `set`, and any of `when`, `until`, `resume` and `while`.
            review: How often it is looked at, such as "1 year"; by default, as [plan] says.
        """
        return read_rule(clauses, review, self._asked)

    @property
    def reforms(self) -> dict[str, list[Step] | Rule]:
        """The scenario's [[reforms]], by name."""
        return {name: one if isinstance(one, Rule) else one.steps for name, one in self._reforms.items()}

    def reform(self, name: str) -> list[Step] | Rule:
        """The reform with this `name`; raises InputError if there is none."""
        if name not in self._reforms:
            raise InputError(
                f"has no reform '{name}'; {suggest(name, self._reforms)}", file=str(self.scenario.path or "")
            )
        return self.reforms[name]

    def simulate(self, schedule: Schedule | Rule | str | Path = (), ignore: Collection[str] = ()) -> Outcome:
        """Replay a schedule finely.

        Args:
            schedule: Steps, a schedule file, or a rule, whose readings are then exact. By default, nothing is done.
            ignore: Columns of the file to skip.

        Returns:
            The course over time, its cost, and what lasts.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> study.simulate([Step(0, 1, {"tax_column": 0.8})]).lasting_effect
        'no lasting change'
        """
        return replay(self.problem, schedule if isinstance(schedule, Rule) else self._steps(schedule, ignore))

    def in_words(self, schedule: Schedule) -> str:
        """A schedule in one line, with nothing rounded.

        Args:
            schedule: Steps, such as a plan's.
        """
        return show_schedule(self._steps(schedule), self.levers, self.domain.time_unit, self.start_year)

    def describe(self, state: ArrayLike) -> str:
        """One state in the domain's words.

        Args:
            state: Its coordinates.
        """
        return self._asked.model.describe(numbers(state, "state"))

    def label_time(self, axis: Any) -> None:
        """Label an axis that runs over an outcome's `time`, in calendar years where the scenario has them.

        Args:
            axis: Such as `axes.xaxis`.
        """
        from bifmech.report.charts import label_time

        label_time(axis, self._asked)

    def worth(self, outcome: Outcome) -> list[str]:
        """Sentences on an outcome's net present value, payback and money, and on who loses.

        Args:
            outcome: From `simulate`, or a plan's.
        """
        return [line.text for line in appraisal_lines(self.problem, outcome.appraisal)]

    def lasts(self, schedules: Sequence[Schedule]) -> Array:
        """Whether each of many schedules ends in the target's basin.

        Args:
            schedules: Each a list of steps. They are run in one batch, which is faster than `simulate` on each.

        Returns:
            One truth value for each.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> study.lasts([[Step(0, years, {"tax_column": 0.8})] for years in (1, 8)]).tolist()
        [False, True]
        """
        if not schedules:
            return np.zeros(0, dtype=bool)
        return run(self._aimed("lasts").model, self.problem.timetable(*map(self._steps, schedules))).lasts()

    def event_times(self, schedules: Sequence[Schedule]) -> Array:
        """When each of many schedules comes to the scenario's `event`; infinite if not by the horizon.

        Args:
            schedules: Each a list of steps. They are run in one batch, and timed a little less finely than `simulate`.
        """
        problem, event = self._asked, self._event
        if not schedules:
            return np.zeros(0)
        return np.asarray(timed(problem, event, problem.timetable(*map(self._steps, schedules)), as_is(problem))[1][0])

    def averts(self, schedules: Sequence[Schedule]) -> Array:
        """Whether after each of many schedules the scenario's `event` never comes.

        Args:
            schedules: Each a list of steps.
        """
        if not schedules:
            return np.zeros(0, dtype=bool)
        table = self._asked.timetable(*map(self._steps, schedules))
        return np.asarray(short_of_averting(self._asked, self._event, table) == 0)

    @cached_property
    def _event(self) -> Event:
        with self._in_file():
            return Event.of(self.settings, self._asked.model)

    @property
    def event_level(self) -> float | None:
        """The number in the scenario's `event`, where that is a share of a first value."""
        condition = self._event.condition if self.settings.event else None
        return condition.level if condition and condition.gauge.relative else None

    def best_of(self, rules: Sequence[Rule]) -> Rule:
        """The rule that does best by the scenario's objective, margin and limits.

        Args:
            rules: Some that differ only in their levels and thresholds. They are run in one batch.
        """
        return comparisons.best_of(self.problem, rules)

    def follow(self, policy: Policy, every: float) -> list[Step]:
        """The schedule that results when a feedback policy sets the levels.

        Args:
            policy: `policy(time, x, y, levels)` gets the levels so far, and returns new ones by name. A domain of
                another shape passes all its coordinates in place of `x, y`.
            every: The time between its decisions.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> steps = study.follow(lambda time, x, y, levels: {"tax_column": 0.8 if y < 0.6 else 0}, every=1)
        >>> study.simulate(steps).lasts
        True
        """
        return follow(self.problem, policy, every)
