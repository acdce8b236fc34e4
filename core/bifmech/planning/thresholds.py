"""The family of rules that the planner searches: one clause for each way that a control can move.

All clauses watch one *dial*: a gauge, with the way that it has to go. A clause holds its level until the dial has come
some part of that way, its *progress*. It may first wait for some progress too. A rule's genes are every level, then
every `until`, every `when`, and last the dial's number. An island's support is the clauses that it may use, and then
its dial's number.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bifmech.errors import located
from bifmech.kernels.arrays import Array
from bifmech.planning.evolution import Judge, Population
from bifmech.planning.families import Family, groups_around, groups_of
from bifmech.planning.pulses import NEARLY_FULL, moves_of
from bifmech.planning.rounding import enactable, round_reading
from bifmech.simulation.conditions import Condition
from bifmech.simulation.enacting import ALWAYS, NEVER, Rules, Tests
from bifmech.simulation.events import Event
from bifmech.simulation.gauges import Gauge, Meter
from bifmech.simulation.model import Model
from bifmech.simulation.outcome import replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Clause, Rule

_MOST_DIALS = 3  # each has islands of its own
_MOVES_LITTLE = 0.05  # of its range; a gauge that ends so near its start cannot tell the goal from the start
_SAME_MOVEMENT = 2  # decimals to which gauges that move equally far keep their order
_LEAST_LEVEL = 1e-3  # of a control's room; less is no clause
_WEAKEST_DRAW = 0.02  # of a control's room
_AT_FULL = 0.5  # the share of the first clauses that are at full strength
_WAITING = 0.25  # and the share that wait for some progress
_LEAST_SCATTER = 0.01  # by which a rule's nearest neighbour differs, to refine it
_MOST_SCATTER = 0.5  # and its furthest, to leave its plateau
_MOST_BLUR = 0.02  # about the last digit of a threshold
_SNAP = 0.1  # the share of trials that are moved to full strength, and the share that are freed of their wait
_FAR_SIDE = 4  # times the start's distance from an event, where the reading has no natural end
_NEAR_THE_EVENT = 3  # the power of a uniform draw, as the best thresholds lie just short of the event
_GENES_A_CLAUSE = 3


class Genes(NamedTuple):
    """Genes by name. Each is (clauses, ...), but `dial` is (1, ...). A `when` of zero is no wait."""

    level: Array  # as a share of the control's room
    until: Array
    when: Array
    dial: Array


@dataclass(frozen=True)
class Dial:
    """A gauge that goes from `first` to `last`. If it `stays` there, a clause resumes whenever it falls back."""

    gauge: Gauge
    first: float
    last: float
    stays: bool


def _dial_to_event(problem: Problem, event: Event, name: str) -> Dial:
    """From the reading at the event, away from it. A clause is on whenever the reading is on the event's side."""
    model, condition = problem.model, event.condition
    gauge = Gauge.named(name, model, in_percent=condition.gauge.relative) if name else condition.gauge
    at_event = condition.level
    if gauge != condition.gauge:
        idle = replay(problem, [])
        readings = Meter(model, [gauge]).read(idle.coordinates)[0]
        at_event = float(np.interp(idle.event_time or np.inf, idle.time, readings))
    start = gauge.first(model)
    if gauge.is_share or at_event > start >= 0:
        return Dial(gauge, at_event, 0.0 if at_event > start else 1.0, stays=True)
    return Dial(gauge, at_event, at_event + _FAR_SIDE * (start - at_event), stays=True)


def _dial(problem: Problem, name: str) -> Dial:
    model = problem.model
    gauge = Gauge.named(name, model)
    first, last = gauge.first(model), gauge.at(model, model.target)
    if not gauge.rows:  # a marker, which has no range
        return Dial(gauge, first, last, stays=True)
    row = gauge.rows[0]
    low, high = (0.0, 1.0) if gauge.is_share else model.layout.stocks[row - len(model.shape.pairs)]
    if problem.level:
        return Dial(gauge, first, high if problem.level.raises(gauge.rows) else low, stays=False)
    if _movement(model, gauge) < _MOVES_LITTLE:  # it can only be of use by rising on the way
        return Dial(gauge, first, high, stays=False)
    return Dial(gauge, first, last, stays=True)


def _movement(model: Model, gauge: Gauge) -> float:
    """From the start to the target, as a share of its range."""
    start, target = (model.shape.scaled(model.shape.amounts(one)) for one in (model.start_coordinates, model.target))
    return float(abs((target - start)[list(gauge.rows)].mean()))


def dials(problem: Problem) -> list[Dial]:
    """The one that the scenario names, or else those that move furthest."""
    if problem.event:
        return [_dial_to_event(problem, problem.event, problem.settings.watch)]
    if problem.settings.watch:
        with located("plan.watch"):
            return [_dial(problem, problem.settings.watch)]
    shape = problem.model.shape
    background = {len(shape.pairs) + stock for stock in shape.layout.background}
    useless = set(range(len(shape.labels))) - set(shape.shown_rows) | background
    names: dict[tuple[int, ...], str] = {}
    for name, rows in shape.rows_by_name.items():
        if useless.isdisjoint(rows):
            names.setdefault(tuple(rows), name)

    def movement(dial: Dial) -> float:
        if problem.level:
            return float(problem.level.raises(dial.gauge.rows))
        return round(_movement(problem.model, dial.gauge), _SAME_MOVEMENT) if dial.stays else 0.0

    ranked = sorted((_dial(problem, name) for name in names.values()), key=movement, reverse=True)
    return ranked[:1] + [dial for dial in ranked[1:_MOST_DIALS] if problem.level or movement(dial)]


class Thresholds(Family[Rules]):
    def __init__(self, problem: Problem, review: float) -> None:
        self.problem = problem
        self.review = review
        # A rule may stay on for any time.
        self.controls = [replace(control, up=problem.sustainable(control)) for control in problem.controls]
        self.moves = [move._replace(room=min(move.room, self.controls[move.control].up)) for move in moves_of(problem)]
        self.dials = dials(problem)
        self.parts = len(self.moves)
        self.by_ratio = np.arange(self.parts)

    def _split(self, genes: Array) -> Genes:
        return Genes(*np.split(genes, self.parts * np.arange(1, _GENES_A_CLAUSE + 1)))

    def in_use(self, genes: Array) -> Array:
        return np.asarray(self._split(genes).level > _LEAST_LEVEL)

    def courses(self, genes: Array, *, rounded: bool = True) -> Rules:
        """Thresholds are rounded in any case, as they act only at reviews, and so have no gradient to lose."""
        problem, rule = self.problem, self._split(genes)
        level = np.where(rule.level > NEARLY_FULL, 1, rule.level) * self.in_use(genes)
        push = np.zeros((len(problem.levers), *level.shape))
        sets = np.zeros(push.shape[:2], dtype=bool)
        for clause, move in enumerate(self.moves):
            control = self.controls[move.control]
            exact = move.room * level[clause]
            push[control.members, clause] = enactable(control, exact) if rounded or control.lever.is_discrete else exact
            sets[control.members, clause] = True

        number = np.broadcast_to(rule.dial.astype(int), level.shape)
        first = np.array([dial.first for dial in self.dials])[number]
        last = np.array([dial.last for dial in self.dials])[number]
        stays = np.array([dial.stays for dial in self.dials])[number]
        is_share = np.array([dial.gauge.is_share for dial in self.dials])[number]
        sign = np.where(last < first, -1.0, 1.0)

        def bound(progress: Array) -> Array:
            return np.asarray(
                sign
                * round_reading(
                    first + progress * (last - first), is_share, further_digits=int(problem.event is not None)
                )
            )

        waits = np.where(rule.when > 0, bound(rule.when), ALWAYS)
        when = Tests(number, sign, np.where(push.any(axis=0), waits, NEVER))
        until = Tests(number, sign, np.nextafter(bound(rule.until), -np.inf))
        resume = Tests(number, -sign, np.where(stays, -bound(rule.until), NEVER))
        return Rules(self.review, [dial.gauge for dial in self.dials], push, sets, when, until, resume)

    def stated(self, genes: Array) -> Rule:
        rules = self.courses(genes[:, None])
        dial = self.dials[int(self._split(genes).dial[0])]
        rises = bool(dial.last >= dial.first)
        sign = 1 if rises else -1
        clauses = []
        for clause in np.flatnonzero(rules.push.any(axis=0)):
            pushes = zip(self.problem.levers, rules.push[:, clause, 0], strict=True)
            levels = {lever.name: float(f"{lever.baseline + push:.14g}") for lever, push in pushes if push}
            until = Condition(dial.gauge, rises, float(f"{sign * rules.until.bound[clause, 0]:.12g}"), inclusive=True)
            wait = float(f"{sign * rules.when.bound[clause, 0]:.12g}")
            when = replace(until, level=wait, inclusive=False) if np.isfinite(wait) else None
            clauses.append(Clause(levels, when, until, until.opposite() if dial.stays else None))
        return Rule(self.review, tuple(clauses))

    def _on_every_dial(self, groups: Array) -> Array:
        """The first dial goes last, as the last island is never dropped."""
        numbers = np.arange(len(self.dials))[::-1]
        return np.vstack([np.tile(groups, len(numbers)), numbers.repeat(groups.shape[1])])

    def _repair(self, genes: Array, supports: Array) -> Array:
        rule = self._split(genes)
        allowed, dial = supports[:-1, :, None], supports[-1:, :, None]
        until = rule.until.clip(0, 1)
        when = rule.when.clip(0, until) * (self.problem.event is None)  # there is no progress to wait for
        return np.concatenate([rule.level.clip(0, 1) * allowed, until, when, dial + 0 * rule.dial])

    def _drawn(self, islands: int, count: int, generator: Generator) -> Array:
        size = (self.parts, islands, count)
        level = np.where(generator.random(size) < _AT_FULL, 1, _WEAKEST_DRAW ** generator.random(size) ** 2)
        until = generator.random(size) ** (_NEAR_THE_EVENT if self.problem.event else 1)
        when = until * generator.random(size) * (generator.random(size) < _WAITING)
        return np.concatenate([level, until, when, np.zeros((1, islands, count))])

    def _jittered(self, best: Array, islands: int, spread: Array, generator: Generator) -> Array:
        old = self._split(best[:, None, None])
        level, until, when = spread * generator.standard_normal((_GENES_A_CLAUSE, self.parts, islands, len(spread)))
        dial = np.zeros((1, islands, len(spread)))
        return np.concatenate([old.level * np.exp(level), old.until + until, old.when * np.exp(when), dial])

    def first_supports(self) -> Array:
        return self._on_every_dial(groups_of(self.parts))

    def seeds(self, supports: Array, count: int, judge: Judge, generator: Generator) -> Population:
        return Population.judged(self._repair(self._drawn(supports.shape[1], count, generator), supports), judge)

    def neighbours(self, best: Array, count: int, generator: Generator) -> tuple[Array, Array]:
        used = self.in_use(best)
        groups = groups_around(used)
        islands = groups.shape[1]
        supports = np.vstack([groups, np.full(islands, self._split(best).dial[0])])
        jittered = self._jittered(best, islands, np.geomspace(_LEAST_SCATTER, _MOST_SCATTER, count), generator)
        is_kept = np.append(np.tile(used, _GENES_A_CLAUSE), True)[:, None, None]
        genes = self._repair(np.where(is_kept, jittered, self._drawn(islands, count, generator)), supports)
        genes[:, 0, 0] = best
        return genes, supports

    def nudge(self, genes: Array, supports: Array, generator: Generator) -> Array:
        rule = self._split(genes)  # views, so writing to them writes to the genes
        dice = generator.random(rule.level.shape)
        rule.level[dice < _SNAP] = 1
        rule.when[dice > 1 - _SNAP] = 0
        return self._repair(genes, supports)

    def blurred(self, best: Array, count: int, generator: Generator) -> Array:
        return self.in_form_of(best, self._jittered(best, 1, np.linspace(0, _MOST_BLUR, count), generator))

    def in_form_of(self, best: Array, genes: Array) -> Array:
        return self._repair(genes, np.append(self.in_use(best), self._split(best).dial)[:, None])
