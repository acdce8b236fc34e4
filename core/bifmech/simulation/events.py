"""An event to put off, and the times at which runs come to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bifmech.domain.settings import PlanSettings
from bifmech.errors import InputError, located
from bifmech.kernels.arrays import Array, Numbers
from bifmech.simulation.conditions import Condition, read_condition
from bifmech.simulation.gauges import Meter
from bifmech.simulation.goals import first_at_or_below_zero
from bifmech.simulation.model import Model
from bifmech.simulation.runs import Run


@dataclass(frozen=True)
class Event:
    """It happens when its `condition` comes to hold, unless its `cure` has held before."""

    condition: Condition
    cure: Condition | None

    @classmethod
    def of(cls, settings: PlanSettings, model: Model) -> Self:
        if not settings.event:
            raise InputError('is missing; say what to time, as in event = "NAME > 50 %"', "plan.event")
        with located("plan.event"):
            condition = read_condition(settings.event, model)
        with located("plan.cure"):
            return cls(condition, read_condition(settings.cure, model) if settings.cure else None)

    @classmethod
    def to_put_off(cls, settings: PlanSettings, model: Model) -> Self:
        event = cls.of(settings, model)
        first = event.meter(model).read(model.start_coordinates)
        for field, condition, reading in zip(("plan.event", "plan.cure"), event.conditions, first, strict=False):
            if condition.room(reading)[0] <= 0:
                raise InputError(
                    f"holds already at the start, where {condition}; choose a level that lies ahead", field
                )
        return event

    @property
    def conditions(self) -> list[Condition]:
        return [self.condition, *filter(None, [self.cure])]

    def meter(self, model: Model) -> Meter:
        return Meter(model, [condition.gauge for condition in self.conditions])

    def times(self, done: Run) -> tuple[Array, Array]:
        """For finely followed runs, when (n,) each comes to the event and when to the cure. One at most is finite."""
        readings = self.meter(done.model).read(done.nodes.coordinates)
        found = np.full((2, readings.shape[-1]), np.inf)
        for row, (condition, reading) in enumerate(zip(self.conditions, readings, strict=True)):
            found[row] = done.curve(-condition.room(reading)).first_above_zero()
        event, cure = np.where(found <= found[::-1], found, np.inf)
        return event, cure


class Stopwatch:
    """Watches runs for an event, a stretch at a time, along straight lines between the points that it sees.

    Where the condition holds at the start, as for a relapse, the event is its coming back.

    Attributes:
        times: When each run came to the event; infinite if it has not.
        cured: Likewise for the cure.
        armed: Whether the condition has ever been false.
        room: How far the last reading was from the event, as `Condition.room` has it.
    """

    def __init__(self, model: Model, event: Event, size: int) -> None:
        self.model = model
        self.event = event
        self.meter = event.meter(model)
        self.times = np.full(size, np.inf)
        self.cured = np.full(size, np.inf)
        self.room = self.most_room = event.condition.room(self.meter.read(model.start_coordinates)[0]) + np.zeros(size)
        self.armed = self.room > 0

    @property
    def is_running(self) -> Array:
        return np.asarray(np.isinf(self.times) & np.isinf(self.cured))

    def see(self, time: Array, coordinates: Array, scale: Numbers = 1.0) -> None:
        """The coordinates (d, points, n) at these times (points, n). The first point is the last one seen before.

        The event is judged as if its reading were `scale` times what it is.
        """
        condition, running = self.event.condition, self.is_running
        readings = self.meter.read(coordinates)
        room = condition.room(scale * readings[0])
        self.room = room[-1]
        event = _first_time(time, room if self.armed.all() else self._once_armed(room), running)
        cure = _first_time(time, self.event.cure.room(readings[1]), running) if self.event.cure else np.inf
        self.times = np.minimum(self.times, np.where(event <= cure, event, np.inf))
        self.cured = np.minimum(self.cured, np.where(cure < event, cure, np.inf))
        self.most_room = np.maximum(self.most_room, room.max(axis=0, where=running & (time <= event), initial=-np.inf))

    def _once_armed(self, room: Array) -> Array:
        """The room, counted as plenty until it has first been above zero."""
        armed = self.armed | np.logical_or.accumulate(room > 0, axis=0)
        self.armed = armed[-1]
        return np.where(armed, room, 1.0)

    @property
    def best(self) -> Array:
        """The reading furthest from the event so far."""
        condition = self.event.condition
        return np.asarray(
            condition.level + (-1 if condition.above else 1) * (abs(condition.level) or 1.0) * self.most_room
        )


def _first_time(time: Array, room: Array, running: Array) -> Numbers:
    """When the room (points, n) of each running member is first used up; infinite if it is not."""
    used_up = running & (room <= 0).any(axis=0)
    if not used_up.any():
        return np.inf
    return np.where(used_up, first_at_or_below_zero(np.broadcast_to(time, room.shape), room), np.inf)
