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
from bifmech.theory.equilibria import qre_logits
from bifmech.theory.game import MAX_PAYOFF, Game
from bifmech.theory.payoffs import Diagonal

MAX_CELLS = 20_000
_COUNTS = ("n_up", "n_left")
_SHARES = ("share_up", "share_left")
_SHARE_ROUNDING = 0.00501  # shares are often given to two decimals


@dataclass(frozen=True)
class Choices:
    """One cell for each game and group: diagonal forms (4, cells), first-action counts (2, cells), and sample sizes."""

    gains: Array
    first: Array
    total: Array
    groups: Array | None = None  # each cell's group, numbered from 0

    @classmethod
    def of(cls, game: Game, n: float, n_up: float, n_left: float) -> Self:
        """One game in which each population chose n times."""
        if not (0 < n < np.inf and 0 <= n_up <= n and 0 <= n_left <= n):
            raise InputError("n must be above zero, and both counts between 0 and n")
        return cls(game.diagonal.packed(), np.array([[n_up], [n_left]], dtype=float), np.array([float(n)]))

    @classmethod
    def read(cls, path: str | Path, group: str | None = None, ignore: Collection[str] = ()) -> Self:
        """A CSV or xlsx table. A column named `group` groups the rows unless another is named.

        `ignore` names columns to skip.
        """
        sheet = read_table(
            Path(path), [*WIDE, "n_per_role", *_COUNTS, *_SHARES, "game", "group", group or "group"], ignore
        )
        payoffs = np.array(wide_payoffs(sheet))
        total = np.array(sheet.numbers("n_per_role"))
        if not sheet.rows:
            raise sheet.error("has a header but no rows; add one row for each game")
        _require(sheet, "n_per_role", (total >= 1) & (total % 1 == 0), "must be a whole number, at least 1")
        _require(
            sheet, "", np.abs(payoffs).max(axis=0) <= MAX_PAYOFF, f"payoffs must be at most {MAX_PAYOFF:g} in size"
        )
        first = np.array(
            [_first_actions(sheet, count, share, total) for count, share in zip(_COUNTS, _SHARES, strict=True)]
        )
        group = group or ("group" if "group" in sheet.columns else None)
        games, groups = (_numbered(sheet, name) for name in ("game" if "game" in sheet.columns else None, group))
        gains = Diagonal.of(*payoffs.reshape(2, 2, 2, -1)).packed()
        # Rows of one game and group were played in one equilibrium, so they share a branch.
        cells, cell_of = np.unique(np.vstack([gains, games, groups]), axis=1, return_inverse=True)
        check_size(cells.shape[1], "games times groups", MAX_CELLS)
        up, left, size = (np.bincount(cell_of.ravel(), counts) for counts in (*first, total))
        return cls(np.ascontiguousarray(cells[:4]), np.array([up, left]), size, cells[5].astype(int) if group else None)

    def by_cell(self, tx: Array, ty: Array) -> tuple[Array, Array]:
        """Log-likelihoods (2, points, cells) on the outer branches, NaN where there is one, and their logits."""
        cells = len(self.total)
        if cells == 1:
            logits = qre_logits(self.gains, tx, ty)[0]
        else:
            logits = qre_logits(np.tile(self.gains, len(tx)), tx.repeat(cells), ty.repeat(cells))[0]
        stable = logits[:, :, ::2].swapaxes(1, 2).reshape(2, 2, len(tx), cells)
        # n1 log(x) + n2 log(1 - x), in a form that neither overflows nor cancels.
        against = self.first[:, None, None] - self.total * (stable > 0)
        each = against * stable - self.total * np.log1p(np.exp(-np.abs(stable)))
        return each[0] + each[1], stable

    def log_likelihood(self, tx: Array, ty: Array, weights: Array | None = None) -> Array:
        """Each cell takes its likelier stable branch. `weights` (cells, k) gives k sums at each point."""
        block, parts = max(1, 100_000 // len(self.total)), []
        for at in range(0, len(tx), block):
            best = np.fmax(*self.by_cell(tx[at : at + block], ty[at : at + block])[0])
            parts.append(best.sum(axis=1) if weights is None else best @ weights)
        return np.concatenate(parts)


def _require(sheet: Sheet, column: str, good: Array, message: str) -> None:
    if not good.all():
        raise sheet.error(message, sheet.rows[int(good.argmin())][0], column)


def _first_actions(sheet: Sheet, count: str, share: str, total: Array) -> Array:
    if count not in sheet.columns and share in sheet.columns:
        shares = np.array(sheet.numbers(share))
        _require(sheet, share, (shares >= 0) & (shares <= 1), "must lie between 0 and 1; write a percentage as 52.7%")
        return np.asarray(shares * total)
    counts = np.array(sheet.numbers(count))
    _require(sheet, count, (counts >= 0) & (counts <= total), "must lie between 0 and n_per_role")
    percentages = np.array(["%" in text for text in sheet.texts(count)]) | (sheet.units[count] == "%")
    _require(
        sheet,
        count,
        ((counts == 0) | (counts >= 1)) & ~percentages,
        f"is a share, not a count; name the column {share}",
    )
    if share in sheet.columns:
        agrees = np.abs(np.array(sheet.numbers(share)) - counts / total) <= _SHARE_ROUNDING
        _require(sheet, share, agrees, f"differs from {count} / n_per_role; correct it, or use --ignore {share}")
    return counts


def _numbered(sheet: Sheet, column: str | None) -> Array:
    if not column:
        return np.zeros(len(sheet.rows))
    names = np.array([key(text) for text in sheet.texts(column)])
    if any(names):  # a blank may mean "as above", or a game or group of its own
        _require(sheet, column, names != "", "is empty; fill it in on every row")
    return np.unique(names, return_inverse=True)[1]
