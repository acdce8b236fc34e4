"""A drug's dose model: how it is given, what the body does with it, and how its effect follows its concentration."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from bifmech import InputError, Kinetics, Lever, Numbers, Parameters, parameter
from bifmech_domains.treatments.amounts import DOSE_FORMS, lacking
from bifmech_domains.treatments.cycles import Cycle

_AGREEMENT = 0.02  # of a half-life with the clearance and volume beside it, as published values are rounded
_SHORTEST_HALF_LIFE = 5e-4  # days
_LONGEST_HALF_LIFE = 1000


class DoseModel(Parameters):
    ec50: float = parameter(..., "The concentration with half of the largest effect", unit="mg/L", above=0)
    hill: float = parameter(1, "The steepness of the Hill curve", at_least=0.3, at_most=20)
    volume: float = parameter(..., "The volume that a dose spreads through; of two, the central", unit="L", above=0)
    half_life: float | None = parameter(
        None,
        "The time in which the concentration halves",
        unit="day",
        at_least=_SHORTEST_HALF_LIFE,
        at_most=_LONGEST_HALF_LIFE,
    )
    clearance: float | None = parameter(None, "Instead, the volume cleared in a unit of time", unit="L/day", above=0)
    peripheral_volume: float | None = parameter(None, "That of a second compartment", unit="L", above=0)
    exchange: float | None = parameter(None, "The clearance between the two compartments", unit="L/day", above=0)
    absorption: float | None = parameter(None, "The rate at which an oral dose is taken up", unit="1/day", above=0)
    bioavailability: float = parameter(1, "The share of a dose that reaches the blood", above=0, at_most=1)
    infusion: float | None = parameter(None, "The time over which each dose is infused", unit="day", above=0)
    interval: float = parameter(..., "The time between doses; the plan doses at its multiples", unit="day", above=0)
    cycle: Cycle | None = parameter(None, "The days on which doses may be given")
    max_dose: float | None = parameter(
        None, "The largest single dose; by default, the top dose level", unit="mg", at_least=0
    )
    dose_levels: tuple[float, ...] = parameter([], "The only doses that the plan may use", unit="mg", above=0)
    tablet: float | None = parameter(None, "Instead, doses come in whole tablets of this size", unit="mg", above=0)
    max_total: float | None = parameter(None, "The largest cumulative dose", unit="mg", at_least=0)
    max_concentration: float | None = parameter(None, "The highest concentration allowed", unit="mg/L", above=0)
    dosed_per: Literal["mg/kg", "mg/m^2"] | None = parameter(
        None, "What the plan's doses follow in a cohort; by default, the unit of max_dose"
    )
    molar_mass: float | None = parameter(None, "Converts a molar concentration or dose", unit="g/mol", above=0)

    @model_validator(mode="after")
    def _consistent_doses(self) -> Self:
        if self.max_dose is None and not self.dose_levels:
            raise InputError("is missing; add it (the largest single dose), or dose_levels", "max_dose")
        if self.tablet and self.dose_levels:
            raise InputError("cannot stand beside dose_levels, which say what can be given; keep one", "tablet")
        if self.tablet and self.tablet > self.highest > 0:
            raise InputError(f"one tablet is more than max_dose ({self.highest:g} mg); change either", "tablet")
        if self.dose_levels and min(self.dose_levels) > self.highest > 0:
            raise InputError(f"are all above max_dose ({self.highest:g} mg); change either", "dose_levels")
        if self.cycle:
            self.cycle.slots(self.interval)
        return self

    @model_validator(mode="after")
    def _consistent_kinetics(self) -> Self:
        if (self.exchange is None) != (self.peripheral_volume is None):
            missing = "exchange" if self.exchange is None else "peripheral_volume"
            raise InputError("is missing; a second compartment needs both exchange and peripheral_volume", missing)
        if self.exchange and self.half_life:
            raise InputError("is ambiguous with two compartments, which have two; give clearance instead", "half_life")
        if self.half_life is None and self.clearance is None:
            raise InputError(
                "is missing; add it (the time in which the concentration halves), or clearance", "half_life"
            )
        if self.clearance:
            self._check_half_life(math.log(2) * self.volume / self.clearance)
        if self.infusion and self.absorption:
            raise InputError("is for a dose by mouth, and infusion for one into a vein; keep one", "absorption")
        if self.infusion and self.bioavailability < 1:
            raise InputError("is 1 for an infusion, as all of it reaches the blood; remove either", "bioavailability")
        if self.infusion and self.infusion > self.interval:
            raise InputError(
                f"outlasts the interval of {self.interval:g} days; shorten it, or lengthen that", "infusion"
            )
        return self

    def _check_half_life(self, implied: float) -> None:
        given = f"clearance and volume give a half-life of {24 * implied:.4g} hours"
        if self.half_life and not math.isclose(implied, self.half_life, rel_tol=_AGREEMENT):
            raise InputError(f"is {24 * self.half_life:.4g} hours, but {given}; correct one, or remove it", "half_life")
        if not _SHORTEST_HALF_LIFE <= implied <= _LONGEST_HALF_LIFE:
            raise InputError(f"is out of range, as {given}; check their units", "clearance")

    @property
    def highest(self) -> float:
        """The largest single dose."""
        highest: float = np.max(self.dose_levels, axis=0) if self.max_dose is None else self.max_dose
        return highest

    @property
    def kinetics(self) -> Kinetics:
        if self.clearance is not None:
            elimination = self.clearance / self.volume
        else:
            elimination = math.log(2) / (math.inf if self.half_life is None else self.half_life)
        one = Kinetics(elimination, self.absorption, self.bioavailability, infusion=self.infusion)
        if self.exchange is None or self.peripheral_volume is None:
            return one
        return replace(
            one, to_peripheral=self.exchange / self.volume, from_peripheral=self.exchange / self.peripheral_volume
        )

    def lever(self, name: str, body: Mapping[str, float | None]) -> Lever:
        """`body` has body_mass and body_surface, where they are known."""
        sizes = {**body, "molar_mass": self.molar_mass}
        scales = {form: lacking(size) if (scale := sizes[size]) is None else scale for form, size in DOSE_FORMS.items()}
        kinetics = self.kinetics
        is_plain = (
            self.half_life is not None
            and all(one is None for one in (self.clearance, self.absorption, self.infusion))
            and np.all(self.bioavailability == 1)
        )
        return Lever(
            name,
            self.highest,
            unit="mg",
            half_life=self.half_life if is_plain else None,
            kinetics=None if is_plain else kinetics,
            interval=self.interval,
            cycle=self.cycle.slots(self.interval) if self.cycle else (True,),
            increment=self.tablet,
            levels=self.dose_levels,
            max_total=self.max_total,
            max_exposure=None if self.max_concentration is None else self.max_concentration * self.volume,
            dose_scales=scales,
            dosed_per=self.dosed_per or "",
        )

    def occupancy(self, amount: Numbers) -> Numbers:
        """The share of the largest effect that this many mg in the central compartment have."""
        bound: Numbers = (amount / (self.volume * self.ec50)) ** self.hill
        return bound / (1 + bound)
