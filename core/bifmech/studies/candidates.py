"""The equilibria of one game that a fit may choose from: the stable ones, and Gambit's.

Gambit's counts even where it is unstable, since in a game that cycles no equilibrium is stable. In a 2x2 game it is
stable, and every equilibrium is solved for. In any other, the branches along a common temperature are traced once, and
their points are carried to whatever precisions the fit asks about.
"""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.populations.cooling import is_searchable
from bifmech.populations.game import PopulationGame
from bifmech.populations.logit_branch import trace_from_uniform
from bifmech.populations.tables import Tables
from bifmech.progress import FITTED_SETS, advance
from bifmech.studies.logit_newton import LogitSystem
from bifmech.theory.equilibria import STABLE_SLOTS, qre_logits
from bifmech.theory.game import Game

Search: TypeAlias = Literal["complete", "searched", "from uniform"]

_COLDEST_TRACED = 1e-3  # of the largest payoff gap; branches are carried further, but no new one is looked for
_COLDEST_PLACE = 13  # for payoffs of size 1: shares are within about 2e-6 of their limit, and rounding looms beyond
_LEAST_SHARE = 1e-300  # stands in for a share that has underflowed; Newton's first step restores its logarithm
_UNSEEN = 0.5  # added to each count, so that an action that nobody chose has a logarithm
_SAME_SHARES = 1e-9  # two equilibria that agree so far are one
_NUMBERS_AT_ONCE = 2_000_000  # bounds the memory that one batch of Jacobians takes


class TwoByTwo:
    """Every stable equilibrium of a 2x2 game."""

    search: Search = "complete"

    def __init__(self, game: Game) -> None:
        self._gains = game.diagonal.packed()
        self.size = float(np.abs(self._gains).max())

    def log_shares(self, places: Array) -> Array:
        """At log precisions (points, 2): (branches, points, actions), NaN where a branch does not exist."""
        logits, _ = qre_logits(self._gains, np.exp(-places[:, 0]), np.exp(-places[:, 1]))
        row, column = logits[:, :, STABLE_SLOTS].swapaxes(1, 2)
        with np.errstate(invalid="ignore"):  # of the branch that does not exist
            return np.asarray(-np.logaddexp(0, np.stack([-row, row, -column, column], axis=-1)))

    def is_stable(self, log_shares: Array, places: Array) -> bool:
        return True


@dataclass(frozen=True)
class _Track:
    """Points of a branch: ascending log precisions (points,) and log shares (points, actions).

    The branch does not exist below the common log precision `birth`.
    """

    places: Array
    states: Array
    birth: float

    @classmethod
    def of(cls, precisions: Array, shares: list[Array], birth: float) -> Self:
        order = precisions.argsort()
        states = np.log(np.concatenate(shares).clip(_LEAST_SHARE)).T
        return cls(np.log(precisions[order]), states[order], birth)


class AnyShape:
    """Gambit's equilibrium, and those on every stable branch that a search finds, unless the game is too large.

    `counts` (actions,) are the choices seen. Newton's method also starts from them, since a branch may exist only at
    uneven precisions.
    """

    def __init__(self, tables: Tables, counts: Array) -> None:
        if len(tables.seats) == 1:  # a lone chooser gets an opponent who does not matter
            (payoffs,) = tables.tables
            tables = Tables((np.outer(payoffs, np.ones(len(payoffs))),))
        self.size = tables.largest_gap
        self.search: Search = "searched" if is_searchable(tables) else "from uniform"
        self._system = LogitSystem(tables)
        self._seen = self._system.normalised(np.log(counts[None] + _UNSEEN))
        unit = self.size or 1.0
        self._coldest = _COLDEST_PLACE - np.log(unit)
        self._from_uniform = _track_from_uniform(tables, 1 / (_COLDEST_TRACED * unit))
        self._stable = _stable_tracks(tables, unit) if self.search == "searched" else []
        numbers = max(sum(tables.layout.actions) ** 2, tables.tables[0].size)
        self._batch = max(1, _NUMBERS_AT_ONCE // numbers)

    def log_shares(self, places: Array) -> Array:
        """At log precisions (points, populations): (branches, points, actions), NaN where a branch does not count."""
        places = np.minimum(places, self._coldest)
        batches = [places[start : start + self._batch] for start in range(0, len(places), self._batch)]
        return np.concatenate([self._on_each_track(batch) for batch in batches], axis=1)

    def is_stable(self, log_shares: Array, places: Array) -> bool:
        """Of one equilibrium (actions,) at its log precisions (populations,)."""
        return bool(self._system.is_stable(log_shares[None], np.minimum(places, self._coldest)[None])[0])

    def _on_each_track(self, places: Array) -> Array:
        advance(FITTED_SETS, len(places))
        # Points start from the colder side, where a branch that has just been born or has just split exists.
        coldest = places.max(axis=1)
        warmest = places.min(axis=1)
        is_uneven = warmest < coldest
        gambits = self._on(self._from_uniform, places, coldest, wanted=np.ones(len(places), dtype=bool))
        # With uneven precisions, a branch may fold on one way there and not on another, and outlive its birth.
        others = [self._on(self._from_uniform, places, warmest, wanted=is_uneven)]
        others += [self._on(track, places, coldest, is_uneven | (coldest >= track.birth)) for track in self._stable]
        if self.search == "searched":
            others.append(self._system.solved(self._seen.repeat(len(places), axis=0), places))
        has_folded = np.isnan(gambits[:, 0])
        gambits[has_folded] = others[0][has_folded]
        for states in others:
            is_new = np.abs(np.exp(states) - np.exp(np.nan_to_num(gambits))).max(axis=1) > _SAME_SHARES
            is_kept = is_new.copy()
            is_kept[is_new] = self._system.is_stable(states[is_new], places[is_new])
            states[~is_kept] = np.nan
        return np.array([gambits, *others])

    def _on(self, track: _Track, places: Array, beyond: Array, wanted: Array) -> Array:
        """Carry the track's first point `beyond` a log precision (points,) to each of the places that is `wanted`."""
        nearest = track.places.searchsorted(beyond[wanted]).clip(max=len(track.places) - 1)
        start = np.broadcast_to(track.places[nearest, None], places[wanted].shape)
        states = np.full((len(places), track.states.shape[1]), np.nan)
        states[wanted] = self._system.carried(track.states[nearest], start, places[wanted])
        return states


def _track_from_uniform(tables: Tables, until: float) -> _Track:
    """The points at which Gambit's branch first reaches their precision. Newton's method fails at special ones."""
    traced = trace_from_uniform(tables.tables, until)
    is_first = traced.precisions >= np.maximum.accumulate(traced.precisions)
    is_special = np.isin(traced.precisions, [point.parameter for point in traced.special_points])
    kept = is_first & ~is_special & (traced.precisions > 0)
    return _Track.of(traced.precisions[kept], [own[:, kept] for own in traced.shares], birth=-np.inf)


def _stable_tracks(tables: Tables, unit: float) -> list[_Track]:
    """The stable branches, without their ends, which are special points as a rule."""
    hottest = unit * len(tables.seats)  # the equilibrium is unique before this
    diagram = PopulationGame(tables).bifurcation((_COLDEST_TRACED * unit, hottest))
    return [
        _Track.of(
            1 / branch.parameter[1:-1],
            tables.layout.shares(branch.coordinates[:, 1:-1]),
            birth=-np.log(branch.parameter.max()),
        )
        for branch in diagram.branches
        if branch.stable and len(branch.parameter) > 2
    ]


def candidates_of(game: Game | PopulationGame, counts: Array) -> TwoByTwo | AnyShape:
    if isinstance(game, Game):
        return TwoByTwo(game)
    if game.actions == (2, 2):
        return TwoByTwo(Game(*game.tables))
    return AnyShape(Tables(game.tables), counts)
