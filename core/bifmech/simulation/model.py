"""A domain's system with its baseline equilibria, its start and its target."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from bifmech.domain.checks import Moment, checked_levers, checked_welfare, described
from bifmech.domain.declaration import BaseDomain, Levels
from bifmech.domain.recording import known_start
from bifmech.errors import InputError, located
from bifmech.kernels.arrays import Array, Numbers
from bifmech.kernels.fates import PURE_START, LongAfter
from bifmech.kernels.integrator import TOLERANCE
from bifmech.kernels.pieces import FIT_TOLERANCE, Coefficients, fit_pieces
from bifmech.kernels.record import Record
from bifmech.simulation.systems import system_for
from bifmech.simulation.systems.base import Landscape, Unexplored

NO_TARGET = -9  # the target's slot where there is no stable state; no run's fate equals it
_PACES_A_HORIZON = 50  # where there are no equilibria to give a pace
_ROUGH_FIT = 3e-3
_TIED = 1e-9  # values that differ by less than this share are equal


class Model:
    """One system or, where the domain's parameters are arrays of length `size`, that many.

    `start` and `target` are as a scenario writes them; `start` may also be states (d, n). Conditions that drift are
    frozen from the `horizon` on, and the `landscape` is that of the frozen game at baseline. With a `target` of None,
    no equilibria are looked for.
    """

    def __init__(self, domain: BaseDomain, start: Any, target: Any, horizon: float, size: int = 1) -> None:
        self.domain = domain
        self.size = size
        self.horizon = horizon
        self.earliest = 0.0  # the time that the conditions start from
        self.fit_tolerance = FIT_TOLERANCE  # of coefficients that vary in time
        self.tolerance = TOLERANCE  # of each step of the integrator
        self.system = system_for(domain, size)
        self.shape = self.system.shape
        self.layout = self.shape.layout
        self.levers = checked_levers(domain)
        self.delayed = any(lever.lags for lever in self.levers)
        self.baseline = self.levels([np.zeros(size)] * len(self.levers))
        self.asked = target
        self.landscape: Landscape = Unexplored(self.layout.dimensions, size, horizon / _PACES_A_HORIZON)
        if target is not None:
            self.landscape = self.system.landscape(self.baseline, horizon)
        self.values = self._values(self.landscape, horizon)
        with located("start"):
            self.start = self._start(start)
        self.unaided = self.landscape.destination(self._drifted(self.start))
        with located("plan.target"):
            self._aim(self._target_slot(target))

    def _values(self, landscape: Landscape, time: float) -> Array:
        """Each stable state's value (slots, n); NaN in the slots that a member does not fill."""
        coordinates = self.layout.coordinates(landscape.stable.swapaxes(0, 1))
        values = self.value(Moment(self.baseline, coordinates, time))
        return np.where(np.arange(len(values))[:, None] < landscape.count, values, np.nan)

    def _start(self, place: Any) -> Array:
        if isinstance(place, np.ndarray):
            return place
        known = known_start(self.domain, self.shape, self.size)
        if isinstance(place, str) and np.isnan(known).any():
            is_open = np.isnan(known[self.shape.coordinate_rows])
            return np.where(is_open, self._resting_start(place), self.shape.state_of(known))
        state = self.shape.state_of(known if isinstance(place, str) else self.shape.whole_place(place, known))
        if np.isnan(state).any():
            raise InputError("leaves a population's last action with a share of 0; start just inside, as at 0.001")
        return state

    def _resting_start(self, place: str) -> Array:
        landscape = (
            self.system.landscape(self.baseline, 0.0) if self.system.drifts or self.asked is None else self.landscape
        )
        slot = _extreme(self._values(landscape, 0.0), place)
        start = _in_slot(landscape, slot)
        if landscape.is_pure(start).any():
            raise InputError(f"is the {place} stable state, which with no noise lacks an action. {PURE_START}")
        if (slot == NO_TARGET).any():  # then it starts on whatever it keeps doing, reached from an uneven state
            uneven = np.linspace(0.3, 0.7, self.layout.dimensions)[:, None] + np.zeros(self.size)
            start = np.where(slot == NO_TARGET, self.system.settle(self.baseline, 0.0, uneven).states, start)
        return start

    def _drifted(self, states: Array) -> Array:
        """Where states are, unaided, once the conditions have stopped drifting."""
        if not self.system.drifts or self.asked is None:
            return states

        def field_at(_: Array, elapsed: Array) -> Coefficients:
            return self.coefficients(self.baseline, elapsed, elapsed)

        pieces = fit_pieces(field_at, np.full((1, 1), self.horizon), self.system.weigh)
        return np.asarray(pieces.follow(self.record, states)[-1])

    def _target_slot(self, place: Any) -> Array:
        if place is None:
            return np.full(self.size, NO_TARGET)
        if not isinstance(place, str):
            amounts = self.shape.amounts(self.layout.coordinates(self.landscape.stable.swapaxes(0, 1)))
            gaps = self.shape.scaled(amounts) - self.shape.scaled(self.shape.place(place))[:, None, None]
            distance = np.nansum(gaps**2, axis=0)  # over the amounts that the target names
            distance[np.isnan(self.values)] = np.nan  # in the slots that a member does not fill
            return _extreme(-distance, "best")
        slot = _extreme(self.values, place)
        members = np.arange(self.size)
        own, chosen = self.values[self.unaided.clip(0), members], self.values[slot.clip(0), members]
        # Of two equally good states, the one that needs no push.
        tied = (place == "best") & (self.unaided >= 0) & np.isclose(own, chosen, rtol=_TIED, atol=0)
        return np.where(tied, self.unaided, slot)

    def _aim(self, slot: Array) -> None:
        """Without a target, its states and coordinates (d, n) mean nothing."""
        self.target_slot = slot
        self.target_state = _in_slot(self.landscape, slot)
        self.target = self.layout.coordinates(self.target_state)

    def aiming_at(self, slot: int) -> "Model":
        aimed = copy(self)
        aimed._aim(np.full(self.size, slot))
        return aimed

    def until(self, horizon: float) -> "Model":
        """The same for another horizon, which changes the frozen game only where conditions drift."""
        if self.system.drifts:
            target = self.asked if self.target_slot[0] == NO_TARGET else tuple(self.target[:, 0])
            return Model(self.domain, self.start, target, horizon, self.size)
        moved = copy(self)
        moved.horizon = horizon
        return moved

    def frozen(self) -> "Model":
        """The same with the conditions of the horizon at all times."""
        frozen = copy(self)
        frozen.earliest = self.horizon
        return frozen

    def roughly(self, tolerance: float = _ROUGH_FIT) -> "Model":
        """The same, following doses and drift less closely: by default, enough to time an event to four digits."""
        rough = copy(self)
        rough.fit_tolerance = tolerance
        return rough

    def read_as(self, parameters: Mapping[str, object]) -> "Model":
        """The same system from the same state, with welfare counted under other parameters."""
        return Model(self.domain.model_copy(update=parameters), self.start, self.asked, self.horizon, self.size)

    def _for_members(self, domain: BaseDomain, size: int) -> "Model":
        other = copy(self)
        other.domain, other.size = domain, size
        other.system = self.system.for_members(domain, size)
        vars(other).pop("record", None)  # a number and an array of them are recorded in different ways
        other.levers = checked_levers(domain)
        other.baseline = other.levels([np.zeros(size)] * len(other.levers))
        return other

    def only_to_run(self, domain: BaseDomain, start: Any, size: int) -> "Model":
        """Of a model with no target: other members of the same form, which can be run and nothing else."""
        other = self._for_members(domain, size)
        with located("start"):
            other.start = other._start(start)
        return other

    def repeated(self, domain: BaseDomain, copies: int) -> "Model":
        """All members over again, with no equilibrium solved anew. `domain` has its parameters repeated so."""
        members = np.tile(np.arange(self.size), copies)
        many = self._for_members(domain, len(members))
        many.landscape = self.landscape.take(members)
        for name in ("values", "start", "unaided", "target_slot", "target_state", "target"):
            setattr(many, name, getattr(self, name)[..., members])
        return many

    @property
    def start_coordinates(self) -> Array:
        return self.layout.coordinates(self.start)

    @property
    def has_target(self) -> bool:
        return bool(self.target_slot[0] != NO_TARGET)

    def levels(self, pushes: Sequence[Numbers] | Array) -> dict[str, Numbers]:
        return {lever.name: lever.baseline + push for lever, push in zip(self.levers, pushes, strict=True)}

    def clock(self, time: Numbers) -> Numbers:
        """The time as the domain sees it."""
        return np.minimum(np.maximum(time, self.earliest), self.horizon)

    def equations(self, level: Levels, time: Numbers, like: Array) -> tuple[Record, Array]:
        return self.system.equations(level, self.clock(time) if self.system.drifts else 0.0, like)

    def coefficients(self, level: Levels, time: Numbers, like: Array) -> Coefficients:
        return self.system.coefficients(level, self.clock(time) if self.system.drifts else 0.0, like)

    @cached_property
    def record(self) -> Record:
        return self.equations(self.baseline, 0.0, np.zeros(self.size))[0]

    def at_rest(self, level: Levels, states: Array) -> Moment:
        """States (d, n) under the frozen conditions."""
        return Moment(level, self.layout.coordinates(states), self.horizon)

    def welfare(self, moment: Moment) -> Array:
        return np.asarray(checked_welfare(self.domain, self.shape, moment)[0])

    def value(self, moment: Moment) -> Array:
        """Welfare net of running cost, signed so that more is better."""
        welfare, cost = checked_welfare(self.domain, self.shape, moment)
        return np.asarray((welfare if self.domain.maximise else -welfare) - cost)

    def describe(self, coordinates: Array | Sequence[float]) -> str:
        """One state in the domain's words."""
        return described(self.domain, self.shape, np.ravel(coordinates), self.horizon)

    def settle(self, level: Levels, states: Array) -> LongAfter:
        """What becomes of states (d, n) if this much of each lever stays on."""
        return self.system.settle(level, self.horizon, states)

    @cached_property
    def pace(self) -> float:
        """The time in which the slowest part of any member forgets its past."""
        return float(self.landscape.pace.max())

    @cached_property
    def usual_value(self) -> float:
        """The size of the differences in welfare that matter here, to make measures free of its unit."""
        values = self.values[~np.isnan(self.values)]
        at_start = np.abs(self.value(self.at_rest(self.baseline, self.start))).max()
        return float((np.ptp(values) if len(values) else 0) or np.abs(values).max(initial=0) or at_start or 1.0)

    @cached_property
    def gains_by_lingering(self) -> bool:
        """Whether a tipping point is better than every stable state, as it can be where welfare should be low."""
        unstable = self.landscape.unstable()
        if not (unstable.size and self.has_target):
            return False
        return bool(self.value(self.at_rest(self.baseline, unstable)).max() > np.nanmax(self.values))

    def times(self, horizon: float, count: int) -> Array:
        """Sample times from 0 to the horizon, closer together early on, when things move."""
        times = np.geomspace(4 * self.pace, horizon + 4 * self.pace, count) - 4 * self.pace
        return np.concatenate([[0.0], times[1:-1], [horizon]])


def _extreme(values: Array, which: str) -> Array:
    """For each member, the slot of the "best" or the "worst" of its values (slots, n)."""
    signed = np.nan_to_num(values if which == "best" else -values, nan=-np.inf, neginf=-np.inf)
    return np.where(np.isnan(values[0]), NO_TARGET, signed.argmax(axis=0))


def _in_slot(landscape: Landscape, slot: Array) -> Array:
    return landscape.stable[slot.clip(0), :, np.arange(len(slot))].T
