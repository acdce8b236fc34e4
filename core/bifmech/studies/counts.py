"""Observed choices in games of any shape, and their likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from bifmech.errors import InputError, located
from bifmech.files.games import NamedGame, read_game
from bifmech.kernels.arrays import Array, numbers
from bifmech.populations.game import PopulationGame
from bifmech.studies.candidates import AnyShape, Search, TwoByTwo, candidates_of
from bifmech.studies.goodness import Comparison
from bifmech.studies.precision_grid import PrecisionGrid
from bifmech.theory.game import Game

OneGame: TypeAlias = str | Path | Game | PopulationGame | NamedGame
Games: TypeAlias = OneGame | Sequence[str | Path] | Mapping[str, OneGame]

MAX_COUNT = 1e15  # whole numbers are exact up to here
_SHARES_SUM = 1.5  # rounded shares add up to less, and two decisions to more
_SUMS_AT_ONCE = 2_000_000  # points times groups; bounds the memory of one block
_IMPOSSIBLE = -1e30  # the log-likelihood where no equilibrium was found; finite, since searches subtract it


def named_games(given: Games) -> dict[str, NamedGame]:
    """Each game by the name that data call it: its key, or its file's name without the ending."""
    if isinstance(given, Mapping):
        games = {str(name): _named(game) for name, game in given.items()}
    elif isinstance(given, Sequence) and not isinstance(given, str):
        if not all(isinstance(path, str | Path) for path in given):
            raise InputError("must be a game, a list of files, or a dict of games by name", "game")
        games = {Path(path).stem: _named(path) for path in given}
        if len(games) < len(given):
            raise InputError("has two files of one name; give each game a name of its own", "game")
    else:
        games = {Path(given).stem if isinstance(given, str | Path) else "game": _named(given)}
    if not games:
        raise InputError("is empty; give at least one game", "game")
    return games


def _named(game: OneGame) -> NamedGame:
    if isinstance(game, str | Path):
        return read_game(game)
    if isinstance(game, NamedGame):
        return game
    if not isinstance(game, Game | PopulationGame):
        raise InputError("must be a file, a Game or a PopulationGame; see PopulationGame.from_tables", "game")
    sizes = (2, 2) if isinstance(game, Game) else game.actions
    numbered = [f"Player {number}" for number in range(1, len(sizes) + 1)]
    populations = {1: ["Population"], 2: ["Row", "Column"]}.get(len(sizes), numbered)
    return NamedGame(game, "", populations, [[str(number) for number in range(1, size + 1)] for size in sizes])


@dataclass(frozen=True)
class Played:
    """One game's `counts` (groups, actions), with all populations' actions side by side.

    `groups` (groups,) numbers each line of them among all the data's groups.
    """

    name: str
    named: NamedGame
    counts: Array
    groups: Array

    @cached_property
    def candidates(self) -> TwoByTwo | AnyShape:
        with located(f"game {self.name}"):
            return candidates_of(self.named.game, self.counts.sum(axis=0))

    @cached_property
    def populations(self) -> list[str]:
        """Their names, or their numbers if the names do not tell them apart."""
        names = list(self.named.populations)
        return names if len(set(names)) == len(names) else [str(number) for number in range(1, len(names) + 1)]

    def by_branch(self, places: Array) -> tuple[Array, Array]:
        """At log precisions (points, populations): log-likelihoods (branches, points, groups), and log shares."""
        log_shares = self.candidates.log_shares(places)
        return np.nan_to_num(log_shares @ self.counts.T, nan=_IMPOSSIBLE), log_shares


@dataclass(frozen=True)
class Counts:
    """How often each action was chosen, in each game and group. `unread` has the file's other columns."""

    games: Sequence[Played]
    group_names: Sequence[str] = ("",)
    unread: Sequence[str] = ()

    @classmethod
    def of(cls, games: Mapping[str, NamedGame], counts: Any) -> Self:
        """From one list of counts a population; for several games, a dict of those by name."""
        if not isinstance(counts, Mapping):
            counts = {next(iter(games)): counts}
        by_name = {str(name): own for name, own in counts.items()}
        if by_name.keys() != games.keys():
            raise InputError(f"must be a dict of counts for each of the games {', '.join(games)}", "data")
        only_group = np.zeros(1, dtype=int)
        return cls([Played(name, game, _checked(by_name[name], game), only_group) for name, game in games.items()])

    @cached_property
    def populations(self) -> list[str]:
        """Those of one name are the same in every game."""
        return list(dict.fromkeys(name for played in self.games for name in played.populations))

    @property
    def has_row_and_column(self) -> bool:
        """Whether the same two populations meet in every game, in the same seats."""
        return len(self.populations) == 2 and all(played.populations == self.populations for played in self.games)

    @property
    def groups(self) -> Array:
        """The group of each cell, which is one game's play in one group."""
        return np.concatenate([played.groups for played in self.games])

    @property
    def size(self) -> float:
        return float(sum(played.counts.sum() for played in self.games))

    @property
    def searches(self) -> dict[str, Search]:
        return {played.name: played.candidates.search for played in self.games}

    def grid(self) -> PrecisionGrid:
        return PrecisionGrid.of(np.array([played.candidates.size for played in self.games]))

    def heights(self, places: Sequence[Array], weights: Array | None = None) -> Array:
        """As `Choices.heights`."""
        by_point = np.stack(np.broadcast_arrays(*places), axis=1)
        block = max(1, _SUMS_AT_ONCE // len(self.groups))
        sums = []
        for start in range(0, len(by_point), block):
            points = by_point[start : start + block]
            best = np.hstack([played.by_branch(self._own(played, points))[0].max(axis=0) for played in self.games])
            sums.append(best.sum(axis=1) if weights is None else best @ weights)
        return np.concatenate(sums)

    def compared(self, places: Sequence[float]) -> list[Comparison]:
        """As `Choices.compared`. A population that made no choice in a group is left out of it."""
        comparisons = []
        for played in self.games:
            own_places = self._own(played, np.array([places]))
            likelihoods, log_shares = played.by_branch(own_places)
            branches = likelihoods[:, 0].argmax(axis=0)
            stable = {
                branch: played.candidates.is_stable(log_shares[branch, 0], own_places[0]) for branch in set(branches)
            }
            cuts = np.cumsum([len(actions) for actions in played.named.actions])[:-1]
            for group, counts, branch in zip(played.groups, played.counts, branches, strict=True):
                seen = np.split(counts, cuts)
                fitted = np.split(log_shares[branch, 0], cuts)
                comparisons += [
                    Comparison(played.name, self.group_names[group], name, actions, own, shares, stable[branch])
                    for name, actions, own, shares in zip(
                        played.populations, played.named.actions, seen, fitted, strict=True
                    )
                    if own.any()
                ]
        return comparisons

    def _own(self, played: Played, points: Array) -> Array:
        """The columns for one game's populations, of log precisions (points, one or all populations)."""
        is_common = points.shape[1] == 1
        return points[:, [0 if is_common else self.populations.index(name) for name in played.populations]]


def _checked(counts: Any, game: NamedGame) -> Array:
    """As one line of `Played.counts`."""
    sizes = [len(actions) for actions in game.actions]
    wanted = f"must be a file, or a list of counts for each population, of length {' and '.join(map(str, sizes))}"
    if not isinstance(counts, list | tuple | np.ndarray):
        raise InputError(wanted, "data")
    is_flat = len(sizes) == 1 and all(np.isscalar(count) for count in counts)
    lists = [numbers(own, "data") for own in ([counts] if is_flat else counts)]
    if [own.shape for own in lists] != [(size,) for size in sizes]:
        raise InputError(wanted, "data")
    line = np.concatenate(lists)
    if not ((line >= 0) & (line <= MAX_COUNT)).all() or not line.any():
        raise InputError(f"counts must lie between 0 and {MAX_COUNT:g}, and not all be zero", "data")
    if any(0 < own.sum() < _SHARES_SUM and (own % 1).any() for own in lists):
        raise InputError("holds shares, not counts; multiply them by the number of choices", "data")
    return line[None]
