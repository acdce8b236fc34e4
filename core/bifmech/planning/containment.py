"""Staircases that put off an event by using, step by step, the least that keeps it away.

Where the push itself breeds what will undo it, as a drug does resistance, that lasts far longer than any one pulse
(Viossat and Noble, A theoretical analysis of tumour containment, 2021).
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.rounding import LEVEL_DIGITS, enactable, rounded_down
from bifmech.planning.thresholds import Thresholds
from bifmech.simulation.enacting import enact
from bifmech.simulation.events import Event, Stopwatch
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import Snapshot, run
from bifmech.simulation.timetable import Timetable

_LEVELS = 24  # tried at once for a step, and as many again between the least that works and the one below
_PARTS = 4  # of a step, at which the event is looked for
_SLACKS = (4e-4, 1e-2)  # of the event's level, kept in hand; a lagging lever needs more room to turn things round
_STEPS = 24  # in the time that the event is put off for
_STEPS_OF_FIXED_SIZES = 120  # more, where doses come in a few sizes only, and the mix of them must do
_MOST_DIRECTIONS = 8
_RULE_LEVELS = (1.0, 0.6)  # of a control's room
_RULE_PROGRESS = np.geomspace(0.01, 0.6, 24)  # thresholds, as shares of the way back from the event
_TIME_DIGITS = 2  # of a step's length


def _directions(problem: Problem) -> Array:
    """Pushes (controls, k) to scale: each way that one control can move, and then all of them at once."""
    rooms = np.array([[problem.sustainable(control), control.down] for control in problem.controls])
    alone = np.hstack([np.diag(rooms[:, 0]), np.diag(rooms[:, 1])])
    together = np.where(rooms[:, 0] > 0, rooms[:, 0], rooms[:, 1])[:, None]
    return np.unique(np.hstack([together, alone[:, alone.any(axis=0)][:, : _MOST_DIRECTIONS - 1]]), axis=1)


class _Containment:
    """Builds one staircase. It follows each version of the levers' strength, `factors` (levers, versions), at once."""

    def __init__(self, problem: Problem, event: Event, factors: Array, slack: float) -> None:
        self.problem = problem
        self.model = problem.model.roughly()
        self.event = event
        self.factors = factors
        self.slack = slack
        self.meter = event.meter(problem.model)
        self.directions = _directions(problem)
        versions = factors.shape[1]
        self.now = Snapshot(problem.model.start.repeat(versions, axis=1), [0.0] * len(problem.levers))

    def _tried(self, start: float, end: float, per_control: Array) -> tuple[Array, Array, Snapshot]:
        """For pushes (controls, m): them as enacted (levers, m), the least room they leave, and where they lead."""
        problem, versions = self.problem, self.factors.shape[1]
        rounded = [
            enactable(replace(control, up=problem.sustainable(control)), row)
            for control, row in zip(problem.controls, per_control, strict=True)
        ]
        push = problem.pushes(np.array(rounded))
        count = push.shape[1]
        scaled = problem.scaled(push.repeat(versions, axis=1)[:, None], np.tile(self.factors, count))
        table = Timetable(np.array([[start], [end]]).repeat(count * versions, axis=1), scaled)
        begin = self.now.take(np.tile(np.arange(versions), count))
        done = run(self.model, table, parts=_PARTS, washout=False, start=begin)
        room = self.event.condition.room(self.meter.read(done.coordinates[:, 1:])[0])
        return push, room.min(axis=0).reshape(count, versions).min(axis=1), done.final

    def step(self, start: float, end: float) -> tuple[Array, bool]:
        """Take the push (levers,) of least effort that keeps the event away, or else the one that comes closest."""
        shares = np.linspace(0, 1, _LEVELS + 1)
        tried = (self.directions[:, :, None] * shares).reshape(len(self.directions), -1)
        push, room, reached = self._tried(start, end, tried)
        chosen = self._least(push, room)
        if room[chosen] >= self.slack and push[:, chosen].any():
            closer = tried[:, chosen - 1, None] + np.diff(tried[:, chosen - 1 : chosen + 1]) * shares
            push, room, reached = self._tried(start, end, closer)
            chosen = self._least(push, room)
        versions = self.factors.shape[1]
        self.now = reached.take(chosen * versions + np.arange(versions))
        return push[:, chosen], bool(room[chosen] > 0)

    def _least(self, push: Array, room: Array) -> int:
        works = room >= self.slack
        effort = self.problem.weights @ np.abs(push)
        return int(np.where(works, effort, np.inf).argmin() if works.any() else room.argmax())


def _staircase(containment: _Containment, wait: float, length: float) -> Timetable:
    horizon = containment.problem.settings.horizon
    knots = np.unique([0.0, *np.arange(wait, horizon, length).round(9), horizon])
    pushes = []
    for start, end in pairwise(knots):
        push, is_contained = containment.step(start, end)
        pushes.append(push)
        if not is_contained:
            break
    return Timetable(knots[: len(pushes) + 1, None], np.array(pushes).T[:, :, None])


def _on_time(problem: Problem, time: float, digits: int) -> float:
    """Rounded down to whole periods, or else to a few digits."""
    period = max(control.period for control in problem.controls)
    return float(np.floor(time / period) * period) if period else rounded_down(time, digits)


def _with_hard_finishes(problem: Problem, stairs: Timetable) -> Timetable:
    """From each step on, each direction at full strength: when the end is near, there is nothing left to save."""
    directions = problem.pushes(_directions(problem))
    steps = stairs.push.shape[1] + 1
    own = np.concatenate([stairs.push, stairs.push[:, -1:]], axis=1)
    has_finished = np.arange(steps)[:, None] >= np.arange(steps + 1)  # (segments, the first step at full strength)
    push = np.concatenate([np.where(has_finished, full[:, None, None], own) for full in directions.T], axis=2)
    knots = np.append(stairs.knots, problem.settings.horizon)
    return Timetable(knots[:, None].repeat(push.shape[2], axis=1), push)


def staircases(problem: Problem, event: Event, factors: Array, unaided: float) -> Iterator[Timetable]:
    """Batches of schedules to choose from. `unaided` is when the event comes with nothing done."""
    period = max(control.period for control in problem.controls)
    has_fixed_sizes = any(control.lever.is_discrete for control in problem.controls)
    steps = _STEPS_OF_FIXED_SIZES if has_fixed_sizes else _STEPS

    def built(slack: float, span: float, count: int) -> Timetable:
        length = max(_on_time(problem, span / count, _TIME_DIGITS), period)
        # The first step is the wait, cut short so that the slack is left.
        room = event.condition.room(event.meter(problem.model).read(problem.model.start_coordinates)[0])[0]
        wait = _on_time(problem, unaided * max(1 - 2 * slack / room, 0.0), LEVEL_DIGITS)
        return _staircase(_Containment(problem, event, factors, slack), wait, length)

    span = built(_SLACKS[0], problem.settings.horizon, _STEPS).knots[-1, 0]
    for slack in _SLACKS if problem.model.delayed else _SLACKS[:1]:
        yield _with_hard_finishes(problem, built(slack, span, steps))


def by_thresholds(problem: Problem, event: Event) -> Iterator[Timetable]:
    """Where doses come in a few sizes: what rules that look before every dose come to, to keep as fixed schedules."""
    period = max(control.period for control in problem.controls)
    if not period or not any(control.lever.is_discrete for control in problem.controls):
        return
    family = Thresholds(problem, period)
    levels, progress = (grid.ravel() for grid in np.meshgrid(_RULE_LEVELS, _RULE_PROGRESS))
    clauses = np.ones((family.parts, 1))
    genes = np.vstack([clauses * levels, clauses * progress, clauses * 0 * levels, 0 * levels])
    model = problem.model.roughly()
    stopwatch = Stopwatch(model, event, len(levels))
    yield enact(model, family.courses(genes), problem.settings.horizon, stopwatch=stopwatch).merged()
