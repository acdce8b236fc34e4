"""Observed choices in 2x2 games, and their likelihood."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from bifmech.errors import InputError
from bifmech.files.games import WIDE, wide_payoffs
from bifmech.files.tables import Sheet, has_header, key, read_table
from bifmech.kernels.arrays import Array, check_size
from bifmech.studies.candidates import Search
from bifmech.studies.choice_columns import headings_for, labels, require
from bifmech.studies.goodness import Comparison
from bifmech.studies.precision_grid import PrecisionGrid
from bifmech.theory.equilibria import STABLE_SLOTS, qre_logits
from bifmech.theory.game import MAX_PAYOFF, Game
from bifmech.theory.payoffs import Diagonal

MAX_CELLS = 20_000  # every cell is solved at every precision that a fit tries
_SOLVES_AT_ONCE = 100_000  # bounds the memory that one call of the solver takes
_COUNTS = ("n_up", "n_left")
_SHARES = ("share_up", "share_left")
_ROLES = (*WIDE, "n_per_role", *_COUNTS, *_SHARES, "game", "group")
_ACTIONS = {"Row": ("Up", "Down"), "Column": ("Left", "Right")}
_SHARE_ROUNDING = 0.00501  # shares are often given to two decimals


@dataclass(frozen=True)
class Choices:
    """Observed choices, in one cell for each game and group. Make them with `of` or `read`.

    Attributes:
        gains: Each cell's game in diagonal form, (4, cells).
        first: How often the row chose up and the column left, (2, cells).
        total: How often each population chose, (cells,).
        groups: Each cell's group, numbered from 0; None without groups.
        names: Each cell's game and group, as the file calls them.

    Example:
        >>> choices = Choices.of(Game([[4, 0], [0, 1]], [[0, 4], [4, 0]]), 100, 52, 37)
        >>> (choices.first / choices.total).tolist()
        [[0.52], [0.37]]
    """

    gains: Array
    first: Array
    total: Array
    groups: Array | None = None
    names: Sequence[tuple[str, str]] = ()

    populations: ClassVar[Sequence[str]] = ("row", "column")
    has_row_and_column: ClassVar[bool] = True
    unread: ClassVar[Sequence[str]] = ()

    @classmethod
    def of(cls, game: Game, n: float, n_up: float, n_left: float) -> Self:
        """The choices in one game.

        Args:
            game: The game that was played.
            n: How often each population chose.
            n_up: How often the row took its first action.
            n_left: How often the column took its first action.

        Returns:
            One cell; see the class's example.
        """
        if not (0 < n < np.inf and 0 <= n_up <= n and 0 <= n_left <= n):
            raise InputError("n must be above zero, and both counts between 0 and n")
        return cls(game.diagonal.packed(), np.array([[n_up], [n_left]], dtype=float), np.array([float(n)]))

    @classmethod
    def read(
        cls,
        path: str | Path,
        group: str | None = None,
        ignore: Collection[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> Self:
        r"""The choices in a table.

        Args:
            path: A CSV or xlsx file with the eight payoffs, `n_per_role`, and either `n_up` and `n_left` or
                `share_up` and `share_left`. A column `game` tells apart games with the same payoffs.
            group: The column that names each row's group; by default `group`, if there is one.
            ignore: Columns to skip.
            columns: The file's own heading for any of those names.

        Returns:
            A cell for each game and group, with its rows added up.

        Example:
            >>> header = "row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left"
            >>> lines = [header, "4,0,0,1,0,4,4,0,60,31,22", "4,0,0,1,0,4,4,0,40,21,15"]
            >>> _ = Path("choices.csv").write_text("\n".join(lines))
            >>> Choices.read("choices.csv").first.tolist()
            [[52.0], [37.0]]
        """
        sheet = _sheet(Path(path), {**(columns or {}), **({"group": group} if group else {})}, ignore)
        payoffs = np.array(wide_payoffs(sheet))
        total = np.array(sheet.numbers("n_per_role"))
        if not sheet.rows:
            raise sheet.error("has a header but no rows; add one row for each game")
        require(sheet, "n_per_role", (total >= 1) & (total % 1 == 0), "must be a whole number, at least 1")
        largest = np.abs(payoffs).max(axis=0)
        require(sheet, "", largest <= MAX_PAYOFF, f"payoffs must be at most {MAX_PAYOFF:g} in size")
        up = _first_actions(sheet, "n_up", "share_up", total)
        left = _first_actions(sheet, "n_left", "share_left", total)
        game_names, games = labels(sheet, "game" if "game" in sheet.columns else None)
        group_names, groups = labels(sheet, "group" if "group" in sheet.columns else None)
        row_table, column_table = payoffs.reshape(2, 2, 2, -1)
        gains = Diagonal.of(row_table, column_table).packed()

        # Rows of one game and group were played in one equilibrium, so they share a branch.
        cells = np.vstack([gains, games, groups])
        _, examples, cell_of_row = np.unique(cells, axis=1, return_index=True, return_inverse=True)
        check_size(len(examples), "games times groups", MAX_CELLS)
        game_labels = _game_labels(sheet, gains, game_names, games)

        def added_up(counts: Array) -> Array:
            return np.bincount(cell_of_row.ravel(), counts)

        return cls(
            gains=np.ascontiguousarray(gains[:, examples]),
            first=np.array([added_up(up), added_up(left)]),
            total=added_up(total),
            groups=groups[examples] if "group" in sheet.columns else None,
            names=[(game_labels[row], group_names[groups[row]]) for row in examples],
        )

    @property
    def size(self) -> float:
        """How many choices one population made."""
        return float(self.total.sum())

    @property
    def searches(self) -> dict[str, Search]:
        """For each game, how its equilibria are found."""
        return {game: "complete" for game, _ in self._names()}

    def grid(self) -> PrecisionGrid:
        """Where a fit first reads the likelihood."""
        return PrecisionGrid.of(np.abs(self.gains).max(axis=0))

    def heights(self, places: Sequence[Array], weights: Array | None = None) -> Array:
        """`log_likelihood` at log precisions: one array (points,) for all populations, or one for each."""
        temperatures = [np.exp(-own) for own in places]
        return self.log_likelihood(temperatures[0], temperatures[-1], weights)

    def fitted_logits(self, places: Sequence[float]) -> Array:
        """Each cell's logits (2, cells) on the branch that fits it best, at one log precision or one a population."""
        likelihoods, logits = self.by_cell(np.exp([-places[0]]), np.exp([-places[-1]]))
        on_lower, on_upper = likelihoods[:, 0]
        lower, upper = logits[:, :, 0].swapaxes(0, 1)
        return np.asarray(np.where(on_upper > on_lower, upper, lower))

    def compared(self, places: Sequence[float]) -> list[Comparison]:
        """Each cell's choices beside its likeliest equilibrium, at one log precision or one a population."""
        logits = self.fitted_logits(places)
        log_shares = -np.logaddexp(0, np.stack([-logits, logits], axis=-1))
        counts = np.stack([self.first, self.total - self.first], axis=-1)
        return [
            Comparison(game, group, population, actions, counts[own, cell], log_shares[own, cell])
            for cell, (game, group) in enumerate(self._names())
            for own, (population, actions) in enumerate(_ACTIONS.items())
        ]

    def _names(self) -> Sequence[tuple[str, str]]:
        return self.names or [(str(cell), "") for cell in range(1, len(self.total) + 1)]

    def by_cell(self, tx: Array, ty: Array) -> tuple[Array, Array]:
        """Each cell's log-likelihood on the lower and the upper stable branch.

        Args:
            tx: The row's temperatures, (points,).
            ty: The column's, (points,).

        Returns:
            Log-likelihoods (branch, points, cells), and the equilibria's logits (population, branch, points, cells).
            Where the equilibrium is unique, the upper branch is NaN.

        Example:
            >>> choices = Choices.of(Game([[10, 0], [0, 5]], [[2, 0], [0, 4]]), 100, 90, 80)
            >>> choices.by_cell(np.ones(1), np.ones(1))[0].round().ravel().tolist()
            [-743.0, -135.0]
        """
        cells = len(self.total)
        if cells == 1:  # the solver broadcasts one game itself, which saves three copies
            logits, _ = qre_logits(self.gains, tx, ty)
        else:
            logits, _ = qre_logits(np.tile(self.gains, len(tx)), tx.repeat(cells), ty.repeat(cells))
        stable = logits[:, :, STABLE_SLOTS].swapaxes(1, 2).reshape(2, 2, len(tx), cells)
        # With x = sigmoid(u), k log(x) + (n - k) log(1 - x) = (k - n [u > 0]) u - n log(1 + exp(-|u|)),
        # which neither overflows nor cancels.
        slope = self.first[:, None, None] - self.total * (stable > 0)
        by_population = slope * stable - self.total * np.log1p(np.exp(-np.abs(stable)))
        return by_population[0] + by_population[1], stable

    def log_likelihood(self, tx: Array, ty: Array, weights: Array | None = None) -> Array:
        """The log-likelihood, without binomial coefficients, when each cell takes its likelier stable branch.

        Args:
            tx: The row's temperatures, (points,).
            ty: The column's, (points,).
            weights: How often each cell counts in each of k sums, (cells, k).

        Returns:
            An array (points,), or (points, k) with weights.

        Example:
            >>> choices = Choices.of(Game([[4, 0], [0, 1]], [[0, 4], [4, 0]]), 100, 52, 37)
            >>> choices.log_likelihood(np.array([1.0, 2.0]), np.array([1.0, 2.0])).round(1).tolist()
            [-138.3, -137.0]
        """
        block = max(1, _SOLVES_AT_ONCE // len(self.total))
        sums = []
        for start in range(0, len(tx), block):
            points = slice(start, start + block)
            by_branch, _ = self.by_cell(tx[points], ty[points])
            best = np.fmax(by_branch[0], by_branch[1])
            sums.append(best.sum(axis=1) if weights is None else best @ weights)
        return np.concatenate(sums)


def _sheet(path: Path, columns: Mapping[str, str], ignore: Collection[str]) -> Sheet:
    """The table, with its columns under the names in `_ROLES` whatever their headings."""
    heading = headings_for(_ROLES, columns, ignore)
    try:
        # A column named group is passed over when another is chosen as the group.
        sheet = read_table(path, [*heading.values(), "group"], ignore)
    except InputError as error:
        if not error.file or not path.is_file() or has_header(path, [heading.get(name, name) for name in WIDE]):
            raise
        error.message += ". For a table of decisions without payoffs, give the game with --game"
        raise
    sheet.require(*columns.values())
    found = {key(role): key(name) for role, name in heading.items() if key(name) in sheet.columns}
    return replace(
        sheet,
        columns={role: sheet.columns[name] for role, name in found.items()},
        units={role: sheet.units[name] for role, name in found.items()},
    )


def _game_labels(sheet: Sheet, gains: Array, names: Sequence[str], named: Array) -> list[str]:
    """Each row's game by its name; by its first row too, where the name does not tell it from other payoffs."""
    _, first_rows, game_of_row = np.unique(np.vstack([gains, named]), axis=1, return_index=True, return_inverse=True)
    sharing = np.bincount(named[first_rows])
    found = []
    for row in first_rows:
        name = names[named[row]]
        is_clear = name and sharing[named[row]] == 1
        found.append(name if is_clear else f"{name} (row {sheet.rows[row][0]})".strip())
    return [found[game] for game in game_of_row.ravel()]


def _first_actions(sheet: Sheet, count: str, share: str, total: Array) -> Array:
    """How often one population took its first action on each row, from its column of counts or else of shares."""
    if count not in sheet.columns and share in sheet.columns:
        shares = np.array(sheet.numbers(share))
        require(sheet, share, (shares >= 0) & (shares <= 1), "must lie between 0 and 1; write a percentage as 52.7%")
        return np.asarray(shares * total)
    counts = np.array(sheet.numbers(count))
    require(sheet, count, (counts >= 0) & (counts <= total), "must lie between 0 and n_per_role")
    percentages = np.array(["%" in text for text in sheet.texts(count)]) | (sheet.units[count] == "%")
    is_count = ((counts == 0) | (counts >= 1)) & ~percentages
    require(sheet, count, is_count, f"is a share, not a count; name the column {share}")
    if share in sheet.columns:
        agrees = np.abs(np.array(sheet.numbers(share)) - counts / total) <= _SHARE_ROUNDING
        require(sheet, share, agrees, f"differs from {count} / n_per_role; correct it, or use --ignore {share}")
    return counts
