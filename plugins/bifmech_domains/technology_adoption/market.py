"""Whether the market is locked in, and its critical mass."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bifmech import Section, Study, Table, percent, rounded_up

_SHARES_TRIED = 65  # at once; each round leaves one gap between two of them
_ROUNDS = 4
_EDGE = 1e-9  # a share of exactly 0 or 1 would never move
_SAME_STATE = 1e-5


def _with_share(study: Study, technology: int, sides: Collection[int], share: Any) -> Any:
    """Where the market settles if these sides have this share on a technology, the rest staying in proportion."""
    start = study.domain.situation({}, study.plan().start)
    coordinates = []
    for side, shares in enumerate(start.shares):
        if side in sides:
            scale = (1 - share) / max(1 - shares[technology], _EDGE)
            shares = [share if place == technology else other * scale for place, other in enumerate(shares)]
        coordinates += shares[:-1]
    return study.settle(*coordinates, *start.stocks)


def _critical_mass(study: Study, technology: int, sides: Collection[int]) -> float | None:
    """The share of these sides on a technology from which the market goes where it would if all were on it."""
    everyone = range(len(study.domain.sides))
    top, bottom = (_with_share(study, technology, everyone, share) for share in (1 - _EDGE, _EDGE))
    if np.abs(top - bottom).max() < _SAME_STATE:
        return None
    shares = np.linspace(_EDGE, 1 - _EDGE, _SHARES_TRIED)
    for _ in range(_ROUNDS):
        tips = np.abs(_with_share(study, technology, sides, shares) - top).max(axis=0) < _SAME_STATE
        if tips[0] or not tips.any():
            return 0.0 if tips[0] else None
        shares = np.linspace(shares[tips.argmax() - 1], shares[tips.argmax()], _SHARES_TRIED)
    return float(shares[-1])


def _critical_masses(study: Study) -> tuple[Table, dict[str, float | None]]:
    domain = study.domain
    everyone = range(len(domain.sides))
    movers: dict[str, tuple[str, Collection[int]]] = {"both": (domain.sides[0], everyone)}
    if len(everyone) > 1:
        movers = {"both": ("Both sides together" if len(everyone) == 2 else "All sides together", everyone)}
        movers |= {key: (f"{domain.sides[side]} alone", [side]) for side, key in enumerate(domain.side_keys)}
    rows, facts = [], {}
    for new, technology in enumerate(domain.technologies[:-1]):
        for key, (who, sides) in movers.items():
            mass = facts[key if len(domain.technologies) == 2 else f"{technology}.{key}"] = _critical_mass(
                study, new, sides
            )
            if mass is None:
                rows.append([technology, who, "no share changes the outcome", None])
                continue
            shown = rounded_up(mass, 4 if mass > 0.999 else 3)
            rest = _with_share(study, new, sides, np.clip(shown, _EDGE, 1 - _EDGE))
            rows.append([technology, who, percent(shown), study.describe(rest)])
    caption = "The critical mass: the share that must adopt at once for the market to tip with no support."
    return Table(
        "critical-mass", caption, ["Technology", "Who adopts", "Critical mass", "It then settles at"], rows
    ), facts


def lock_in(study: Study) -> Section:
    idle, stable = study.simulate(), study.stable_states()
    count, rest = stable.shape[1], study.describe(idle.rest)
    when = "With costs as they are at the horizon, the" if study.domain.drifts else "The"
    if count < 2:
        found = f"has one stable equilibrium, and left alone it goes to {rest}" if count else "does not come to rest"
        text = f"No lock-in was found. {when} market {'keeps cycling' if idle.cycles else found}."
        return Section("lock-in", "Is there lock-in?", [text], facts={"lock_in": False, "critical_mass": None})
    locked = not idle.lasts
    table, masses = _critical_masses(study)
    text = (
        f"{'Yes' if locked else 'No'}. {when} market has {count} stable equilibria, and left alone it goes to {rest}."
    )
    facts = {"lock_in": locked, "critical_mass": masses}
    return Section("lock-in", "Is there lock-in?", [text], tables=[table], facts=facts)
