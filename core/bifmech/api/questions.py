"""Everything that can be asked of a loaded scenario."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bifmech.domain.declaration import Levels
from bifmech.domain.lever import Lever
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError, located, suggest
from bifmech.kernels.arrays import Array, Numbers, Point, check_size, numbers, rows
from bifmech.planning import comparisons, planner
from bifmech.planning.decision import aims
from bifmech.planning.prices import appraisal_lines
from bifmech.planning.robustness import Robustness, robustness
from bifmech.planning.timing import as_is, short_of_averting, timed
from bifmech.planning.wording import show_schedule
from bifmech.simulation import tipping
from bifmech.simulation.events import Event
from bifmech.simulation.feedback import Policy, follow
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.reforms import Reform, read_reforms, read_rule
from bifmech.simulation.rules import Rule
from bifmech.simulation.runs import run
from bifmech.simulation.schedule import Schedule, Step, Strategy, check_schedule
from bifmech.simulation.schedule_files import Prescription, as_planned, inline_schedule, read_schedule
from bifmech.simulation.systems.base import Diagram
from bifmech.studies.cohort import Cohort, CohortSettings, cohort, members_of
from bifmech.studies.lasting import with_what_would_last
from bifmech.studies.rivals import Rival, rivals
from bifmech.studies.runner import Runner
from bifmech.studies.sensitivity import Sensitivity, SensitivitySettings, sensitivity
from bifmech.studies.sweep import Sweep, SweepSettings, sweep
from bifmech.studies.trial import Trial, TrialSettings, trial

if TYPE_CHECKING:
    from bifmech.api.fitted import Evidence
    from bifmech.report.parts import Section
    from bifmech.simulation.systems.paper import Paper
    from bifmech.theory.game import Game


class Questions:
    """The methods of `Study` that compute, on which its report is built."""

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

    def _paper(self, method: str) -> "Paper":
        if (paper := self._asked.model.system.paper) is None:
            raise InputError(f"is only for a 2x2 domain, and '{self.domain.name}' is none; see bifurcation()", method)
        return paper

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

    def stable_states(self) -> Array:
        """The coordinates (d, k) of the stable equilibria found at baseline, under the conditions at the horizon."""
        model = self._asked.model
        landscape = model.system.landscape(model.baseline, model.horizon) if model.asked is None else model.landscape
        return model.layout.coordinates(landscape.stable[: landscape.count[0], :, 0].T)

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

    def _levels(self, levels: Levels | None) -> dict[str, Numbers]:
        return {lever.name: lever.baseline for lever in self.levers} | {
            self.lever(name).name: v for name, v in (levels or {}).items()
        }

    def game(self, levels: Levels | None = None) -> tuple["Game", Point]:
        """The game and its two temperatures when this much of each lever acts; the others are at baseline.

        Args:
            levels: By lever name.

        Raises:
            InputError: Unless the domain is a 2x2 game.
        """
        return self._paper("game").game(self._levels(levels))

    def settle(self, *state: Any, levels: Levels | None = None) -> Array:
        """The states that others come to if this much of each lever stays on.

        Args:
            state: Each coordinate, such as `x, y`, and then any `levels`. All may be arrays.
            levels: By lever name; the others are at baseline.

        Returns:
            Coordinates (d, n). On a cycle, it is one point of it.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> study.settle([0.1, 0.9], [0.1, 0.9]).round(2).tolist()
        [[0.01, 1.0], [0.02, 0.88]]
        """
        model = self._asked.model
        count = model.layout.dimensions
        if len(state) == count + 1:
            *coordinates, levels = state
        elif len(coordinates := list(state)) != count:
            raise InputError(
                f"takes {count} coordinates, for {', '.join(model.shape.keys)}; got {len(state)}", "settle"
            )
        states = model.layout.state(rows(*coordinates).reshape(count, -1))
        return model.layout.coordinates(model.settle(self._levels(levels), states).states)

    def separatrix(self) -> Array:
        """Rows (x, y) along the border between the two basins at baseline."""
        return self._paper("separatrix").separatrix(self._levels(None))

    def _group(self, levers: str | Sequence[str], span: Point | None) -> tuple[list[str], Point]:
        chosen = [self.lever(name) for name in ([levers] if isinstance(levers, str) else levers)]
        low, high = span or (chosen[0].low, chosen[0].steady_peak(chosen[0].high))
        if not low < high:
            raise InputError("must be (low, high) with low below high", "span")
        return [lever.name for lever in chosen], (float(low), float(high))

    def bifurcation(
        self, levers: str | Sequence[str], span: Point | None = None, others: Levels | None = None
    ) -> Diagram:
        """Every branch and fold along a lever, or several at one level. For a dose, along the amount acting.

        Args:
            levers: A lever's name, or several that move together.
            span: (low, high); by default, the first lever's whole range.
            others: The levels of other levers; by default, their baselines.

        Returns:
            A diagram with `branches`, `folds` and `to_frame()`.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> [round(fold.parameter, 2) for fold in study.bifurcation("tax_column").folds]
        [0.59]
        """
        return tipping.along_levers(self._asked.model, *self._group(levers, span), self._levels(others))

    def tipping_level(self, levers: str | Sequence[str], span: Point | None = None) -> float | None:
        """The lowest level that, held long enough, switches to the target; None if there is none in the span.

        Args:
            levers: A lever's name, or several that move together.
            span: (low, high); by default, the first lever's whole range.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> round(study.tipping_level("tax_column"), 2)
        0.59
        """
        return tipping.tipping_level(self._aimed("tipping_level").model, *self._group(levers, span))

    def tipping_map(
        self, levers: str | Sequence[str], levels: ArrayLike, durations: ArrayLike, others: Levels | None = None
    ) -> tipping.TippingMap:
        """Which constant levels, held for which durations, switch for good.

        Args:
            levers: A lever's name, or several that move together.
            levels: The levels to try.
            durations: The times to hold each for, from time 0 and within the horizon.
            others: The levels of other levers, which are on for as long.

        Returns:
            A map whose `lasts` is (levels, durations).

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> study.tipping_map("tax_column", levels=[0.2, 0.8], durations=[1, 15]).lasts.tolist()
        [[False, False], [False, True]]
        """
        heights, lengths = numbers(levels, "levels").ravel(), numbers(durations, "durations").ravel()
        check_size(heights.size * lengths.size, "runs", 1_000_000)
        if not ((lengths >= 0) & (lengths <= self.settings.horizon)).all():
            raise InputError("must lie between 0 and the horizon", "durations")
        return tipping.tipping_map(
            self._aimed("tipping_map").model, self._group(levers, (0, 1))[0], heights, lengths, self._levels(others)
        )

    def robustness(self) -> Robustness | None:
        """What the margin costs, the point of no return, and how stochastic learners fare; None without a switch."""
        return robustness(self.problem, self.plan(), self.scenario.document.seed) if self.plan().switches else None

    @cached_property
    def hurried(self) -> list[tuple[float, Outcome]]:
        """Deadlines, each with the outcome of the least effort found for it; none without a switch."""
        drifts = self._asked.model.system.drifts  # then an earlier deadline would freeze other conditions
        has_frontier = self.plan().switches and not (drifts or self.plan().rule)
        return comparisons.frontier(self.problem, self.plan()) if has_frontier else []

    def frontier(self) -> list[tuple[float, float]]:
        """Pairs (deadline, least effort found); none without a switch."""
        return [(deadline, outcome.cost) for deadline, outcome in self.hurried]

    @cached_property
    def _compared(self) -> tuple[list[comparisons.Comparison], list[str]]:
        added, faults = self.scenario.registry.collect("bifmech_strategies", Strategy, study=self)
        return comparisons.compare(self.problem, self.plan(), self.own_schedule, added), faults

    def compare(self) -> list[comparisons.Comparison]:
        """The plan beside doing nothing, the paper's mechanism, the scenario's own schedule and plugins' strategies."""
        return self._compared[0]

    @cached_property
    def _rivals(self) -> dict[str, Reform]:
        """What the plan is set beside: if it is a rule, the best fixed schedule; and the scenario's reforms."""
        fixed = comparisons.fixed_rival(self.problem) if self.plan().rule else None
        return ({comparisons.FIXED_RIVAL: as_planned(fixed.schedule, self.levers)} if fixed else {}) | self._reforms

    def side_by_side(self) -> list[comparisons.Comparison]:
        """The plan beside the scenario's reforms and, if it is a rule, the best fixed schedule; none without those."""
        others = [Strategy(name, one if isinstance(one, Rule) else one.steps) for name, one in self._rivals.items()]
        return comparisons.side_by_side(self.problem, self.plan(), others) if others else []

    def _planned(self) -> Reform:
        # Explaining changes only the reason, so whichever plan exists already has the schedule.
        plan = self.plan(explain=True in self._plans)
        return plan.rule or as_planned(plan.schedule, self.levers)

    def under_uncertainty(self, *, runner: Runner | None = None, **settings: Any) -> list[Rival]:
        """How often each of `side_by_side` works on the members of the cohort, and at what cost.

        Args:
            runner: Where the work is done.
            settings: Keys of [cohort], such as `vary` and `size`.
        """
        with self._in_file():
            chosen = CohortSettings.read(self._table("cohort", settings), "cohort")
            own = {"The plan": self._planned()} if self.plan().schedule else {}
            return rivals(self.scenario, self.problem, chosen, own | self._rivals, runner or Runner())

    def sections(self) -> tuple[list["Section"], list[str]]:
        """The report sections that plugins add, and the faults of plugins that failed."""
        from bifmech.report.parts import Section

        found, faults = self.scenario.registry.collect("bifmech_report_sections", Section, study=self)
        return found, self._compared[1] + faults

    def _table(self, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """A study's table in the scenario, under what the caller gives."""
        given = {
            key: value for key, value in given.items() if value is not None and (key not in ("ignore", "arms") or value)
        }
        own = dict(getattr(self.scenario.document, name) or {})
        if given.keys() & {"vary", "table"}:
            own = {key: value for key, value in own.items() if key not in ("vary", "table")}
        return own | given | ({"table": str(Path(given["table"]).absolute())} if "table" in given else {})

    def sweep(self, vary: Mapping[str, Any] | None = None, *, runner: Runner | None = None, **settings: Any) -> Sweep:
        """A plan for each value of one or two parameters, or each row of a `table`.

        Args:
            vary: Parameters, each with a list of values or {from, to, points}. By default, those of [sweep].
            runner: Where the work is done.
            settings: Other keys of [sweep].

        Returns:
            A sweep whose `frame` has one row a plan.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> study.sweep({"max_rate": [0.75, 0.8]}).frame["verdict"].tolist()
        ['switch', 'switch']
        """
        with self._in_file():
            return sweep(
                self.scenario,
                SweepSettings.read(self._table("sweep", {"vary": vary, **settings}), "sweep"),
                runner or Runner(),
            )

    def cohort(
        self,
        vary: Mapping[str, Any] | None = None,
        *,
        schedule: Schedule | Rule | str | Path | None = None,
        runner: Runner | None = None,
        **settings: Any,
    ) -> Cohort:
        """One schedule over many members.

        Args:
            vary: Parameters, each with a normal, lognormal or uniform distribution. By default, those of [cohort].
            schedule: Steps, a schedule file or a rule. By default, the plan's.
            runner: Where the work is done.
            settings: Other keys of [cohort], such as `size`.

        Returns:
            A cohort whose `frame` has one row a member.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> members = study.cohort({"row.0.0": {"normal": [10, 1]}}, size=20, share=0, individual=0)
        >>> len(members.frame)
        20
        """
        with self._in_file():
            chosen = CohortSettings.read(self._table("cohort", {"vary": vary, **settings}), "cohort")
            course = self._planned() if schedule is None else schedule
            if not isinstance(course, Rule | Prescription):
                course = self._prescription(course, chosen.ignore)
            return cohort(self.scenario, self.problem, chosen, course, runner or Runner())

    def sensitivity(
        self, vary: Mapping[str, Any] | None = None, *, runner: Runner | None = None, **settings: Any
    ) -> Sensitivity:
        """Sobol indices of cost and outcome.

        Args:
            vary: Parameters, each with a range [low, high]. By default, those of [sensitivity].
            runner: Where the work is done.
            settings: Other keys of [sensitivity], such as `samples`.

        Returns:
            A result whose `frame` has one row for each output and parameter.
        """
        with self._in_file():
            chosen = SensitivitySettings.read(self._table("sensitivity", {"vary": vary, **settings}), "sensitivity")
            return sensitivity(self.scenario, chosen, runner or Runner())

    def _arms(self, names: Sequence[str]) -> dict[str, Reform]:
        """Those named or else all, the control first."""
        compared = sorted(
            self.compare(), key=lambda one: (not one.is_control, bool(one.outcome and one.outcome.schedule))
        )
        arms: dict[str, Reform] = {}
        for one in compared:
            if one.outcome:
                arms[one.name] = one.outcome.rule or as_planned(one.outcome.schedule, self.levers)
        if self.scenario.document.schedule is not None:  # as it was written, which says what its doses follow
            arms["Your schedule"] = self._written_schedule(self.scenario.document.schedule)
        arms |= self._rivals
        for name in names:
            if name not in arms:
                raise InputError(f"'{name}' is not an arm; {suggest(name, arms)}", "trial.arms")
        return {name: arms[name] for name in names or arms}

    def trial(self, vary: Mapping[str, Any] | None = None, *, runner: Runner | None = None, **settings: Any) -> Trial:
        """Several arms on the same members, each timed to the scenario's `event`.

        Args:
            vary: As for `cohort`. By default, those of [trial], or else of [cohort].
            runner: Where the work is done.
            settings: Other keys of [trial], such as `size` and `arms`.

        Returns:
            A trial whose `frame` has one row for each member and arm.

        >>> import bifmech
        >>> study = bifmech.load("cancer-short-course")
        >>> found = study.trial({"T_h": {"normal": [1.8, 0.05]}}, size=10, arms=["Untreated", "The plan"])
        >>> [arm.name for arm in found.arms], len(found.frame)
        (['Untreated', 'The plan'], 20)
        """
        with self._in_file():
            table = self._table("trial", {"vary": vary, **settings})
            if not table.keys() & {"vary", "table"}:
                members = self.scenario.document.cohort or {}
                table = {name: members[name] for name in ("vary", "table", "size", "ignore") if name in members} | table
            chosen = TrialSettings.read(table, "trial")
            self._event  # noqa: B018 - a missing event is named before any work is done
            variants = members_of(self.scenario, chosen)
            return trial(self.scenario, variants, self._arms(chosen.arms), runner or Runner())
