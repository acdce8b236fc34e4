"""Observed choices in 2x2 games, and their likelihood."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from bifmech.errors import InputError
from bifmech.files.games import WIDE, wide_payoffs
from bifmech.files.tables import Sheet, key, read_table
from bifmech.kernels.arrays import Array, check_size
from bifmech.theory.equilibria import STABLE_SLOTS, qre_logits
from bifmech.theory.game import MAX_PAYOFF, Game
from bifmech.theory.payoffs import Diagonal

MAX_CELLS = 20_000  # every cell is solved at every precision that a fit tries
_SOLVES_AT_ONCE = 100_000  # bounds the memory that one call of the solver takes
_COUNTS = ("n_up", "n_left")
_SHARES = ("share_up", "share_left")
_SHARE_ROUNDING = 0.00501  # shares are often given to two decimals


@dataclass(frozen=True)
class Choices:
    """Observed choices, in one cell for each game and group. Make them with `of` or `read`.

    Attributes:
        gains: Each cell's game in diagonal form, (4, cells).
        first: How often the row chose up and the column left, (2, cells).
        total: How often each population chose, (cells,).
        groups: Each cell's group, numbered from 0; None without groups.

    Example:
        >>> choices = Choices.of(Game([[4, 0], [0, 1]], [[0, 4], [4, 0]]), 100, 52, 37)
        >>> (choices.first / choices.total).tolist()
        [[0.52], [0.37]]
    """

    gains: Array
    first: Array
    total: Array
    groups: Array | None = None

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
    def read(cls, path: str | Path, group: str | None = None, ignore: Collection[str] = ()) -> Self:
        r"""The choices in a table.

        Args:
            path: A CSV or xlsx file with the eight payoffs, `n_per_role`, and either `n_up` and `n_left` or
                `share_up` and `share_left`. A column `game` tells apart games with the same payoffs.
            group: The column that names each row's group; by default `group`, if there is one.
            ignore: Columns to skip.

        Returns:
            A cell for each game and group, with its rows added up.

        Example:
            >>> header = "row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left"
            >>> lines = [header, "4,0,0,1,0,4,4,0,60,31,22", "4,0,0,1,0,4,4,0,40,21,15"]
            >>> _ = Path("choices.csv").write_text("\n".join(lines))
            >>> Choices.read("choices.csv").first.tolist()
            [[52.0], [37.0]]
        """
        known = [*WIDE, "n_per_role", *_COUNTS, *_SHARES, "game", "group", group or "group"]
        sheet = read_table(Path(path), known, ignore)
        payoffs = np.array(wide_payoffs(sheet))
        total = np.array(sheet.numbers("n_per_role"))
        if not sheet.rows:
            raise sheet.error("has a header but no rows; add one row for each game")
        _require(sheet, "n_per_role", (total >= 1) & (total % 1 == 0), "must be a whole number, at least 1")
        largest = np.abs(payoffs).max(axis=0)
        _require(sheet, "", largest <= MAX_PAYOFF, f"payoffs must be at most {MAX_PAYOFF:g} in size")
        up = _first_actions(sheet, "n_up", "share_up", total)
        left = _first_actions(sheet, "n_left", "share_left", total)
        group = group or ("group" if "group" in sheet.columns else None)
        games = _numbered(sheet, "game" if "game" in sheet.columns else None)
        groups = _numbered(sheet, group)
        row_table, column_table = payoffs.reshape(2, 2, 2, -1)
        gains = Diagonal.of(row_table, column_table).packed()

        # Rows of one game and group were played in one equilibrium, so they share a branch.
        labels = np.vstack([gains, games, groups])
        _, examples, cell_of_row = np.unique(labels, axis=1, return_index=True, return_inverse=True)
        check_size(len(examples), "games times groups", MAX_CELLS)

        def added_up(counts: Array) -> Array:
            return np.bincount(cell_of_row.ravel(), counts)

        return cls(
            gains=np.ascontiguousarray(gains[:, examples]),
            first=np.array([added_up(up), added_up(left)]),
            total=added_up(total),
            groups=groups[examples].astype(int) if group else None,
        )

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


def _require(sheet: Sheet, column: str, good: Array, message: str) -> None:
    if not good.all():
        line_number = sheet.rows[int(good.argmin())][0]
        raise sheet.error(message, line_number, column)


def _first_actions(sheet: Sheet, count: str, share: str, total: Array) -> Array:
    """How often one population took its first action on each row, from its column of counts or else of shares."""
    if count not in sheet.columns and share in sheet.columns:
        shares = np.array(sheet.numbers(share))
        _require(sheet, share, (shares >= 0) & (shares <= 1), "must lie between 0 and 1; write a percentage as 52.7%")
        return np.asarray(shares * total)
    counts = np.array(sheet.numbers(count))
    _require(sheet, count, (counts >= 0) & (counts <= total), "must lie between 0 and n_per_role")
    percentages = np.array(["%" in text for text in sheet.texts(count)]) | (sheet.units[count] == "%")
    is_count = ((counts == 0) | (counts >= 1)) & ~percentages
    _require(sheet, count, is_count, f"is a share, not a count; name the column {share}")
    if share in sheet.columns:
        agrees = np.abs(np.array(sheet.numbers(share)) - counts / total) <= _SHARE_ROUNDING
        _require(sheet, share, agrees, f"differs from {count} / n_per_role; correct it, or use --ignore {share}")
    return counts


def _numbered(sheet: Sheet, column: str | None) -> Array:
    """A number for each row, the same where the column holds the same name."""
    if not column:
        return np.zeros(len(sheet.rows))
    names = np.array([key(text) for text in sheet.texts(column)])
    if any(names):  # a blank may mean "as above", or a game or group of its own
        _require(sheet, column, names != "", "is empty; fill it in on every row")
    return np.unique(names, return_inverse=True)[1]
