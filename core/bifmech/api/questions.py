"""A loaded scenario's plan beside others, and under uncertainty."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bifmech.api.equilibria import Equilibria
from bifmech.errors import InputError, suggest
from bifmech.planning import comparisons
from bifmech.planning.robustness import Robustness, robustness
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.reforms import Reform
from bifmech.simulation.rules import Rule
from bifmech.simulation.schedule import Schedule, Strategy
from bifmech.simulation.schedule_files import Prescription, as_planned
from bifmech.studies.cohort import Cohort, CohortSettings, cohort, members_of
from bifmech.studies.rivals import Rival, rivals
from bifmech.studies.runner import Runner
from bifmech.studies.sensitivity import Sensitivity, SensitivitySettings, sensitivity
from bifmech.studies.sweep import Sweep, SweepSettings, sweep
from bifmech.studies.trial import Trial, TrialSettings, trial

if TYPE_CHECKING:
    from bifmech.report.parts import Section


class Questions(Equilibria):
    """The methods of `Study` that compare and that study many members. Its report is built on these."""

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
