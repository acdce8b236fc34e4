"""Carries logit equilibria from one set of precisions to another, many at once.

This is continuation in the parameter, with Newton's method as the corrector (Allgower and Georg, Introduction to
Numerical Continuation Methods, 2003, chapter 1). It ends at a fold, where the equilibrium does. States are log shares
(n, actions), with all populations' actions side by side, and places are log precisions (n, populations).
"""

from itertools import accumulate, pairwise

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.populations.tables import Tables

_NEWTON_STEPS = 7  # a start that needs more is too far away, and a shorter stride is cheaper
_CONVERGED = 1e-7  # a relative step; the error that it leaves is about its square
_LONGEST_MOVE = 0.3  # of a share in one stride; a longer one may have landed on another branch
_SHORTEST_STRIDE = 1e-3  # in log precision; a branch that allows no longer one has folded
_MOST_STRIDES = 60  # several times what the longest way across the grid takes
_SHRINK = 4  # a stride after a failure; after a success it doubles
_NUDGE = 1e-13  # on the Jacobian's diagonal, so that an exact bifurcation does not make a whole batch singular


class LogitSystem:
    """The equations of one game: each log share is its precision times its payoff, up to a constant a population."""

    def __init__(self, tables: Tables) -> None:
        self.actions = tables.layout.actions
        ends = [0, *accumulate(self.actions)]
        self._blocks = [slice(start, end) for start, end in pairwise(ends)]
        self._starts = ends[:-1]
        self._owners = np.repeat(np.arange(len(self.actions)), self.actions)
        own_first = [np.moveaxis(table, own, 0) for own, table in enumerate(tables.tables)]
        self._gaps = [table - table[0] for table in own_first]  # a large common payoff would only cost digits
        self._others = [tables.seats[:own] + tables.seats[own + 1 :] for own in range(len(self.actions))]

    def carried(self, states: Array, start: Array, end: Array) -> Array:
        """The equilibria at places `end` that those at `start` lead to; NaN where the branch folds on the way."""
        states = states.copy()
        distance = np.abs(end - start).max(axis=1)
        done = np.zeros(len(states))  # as a part of the way, like the stride
        stride = np.ones(len(states))
        going = np.arange(len(states))
        for _ in range(_MOST_STRIDES):
            aim = np.minimum(done[going] + stride[going], 1.0)
            places = start[going] + aim[:, None] * (end - start)[going]
            solved = self.solved(states[going], places)
            arrived = np.abs(np.exp(solved) - np.exp(states[going])).max(axis=1) < _LONGEST_MOVE
            states[going[arrived]] = solved[arrived]
            stride[going] = (aim - done[going]) * np.where(arrived, 2, 1 / _SHRINK)
            done[going[arrived]] = aim[arrived]
            has_room = arrived | (stride[going] * distance[going] > _SHORTEST_STRIDE)
            going = going[has_room & (done[going] < 1)]
            if not len(going):
                break
        states[done < 1] = np.nan
        return states

    def is_stable(self, states: Array, places: Array) -> Array:
        """Whether each equilibrium is stable at equal speeds, (n,)."""
        _, slopes = self._payoffs(np.exp(states))
        decay = np.exp(-places)[:, self._owners, None] * np.eye(len(self._owners))
        return np.asarray(np.linalg.eigvals(slopes - decay).real.max(axis=1) < 0)

    def solved(self, guesses: Array, places: Array) -> Array:
        """Newton's method from log shares that are near an equilibrium; NaN where it does not converge."""
        found = np.full(guesses.shape, np.nan)
        precisions = np.exp(places)[:, self._owners]
        identity = (1 + _NUDGE) * np.eye(len(self._owners))
        going = np.arange(len(guesses))
        states = guesses
        for _ in range(_NEWTON_STEPS):
            shares = np.exp(states)
            payoffs, slopes = self._payoffs(shares)
            residual = states - precisions[going] * payoffs
            residual -= self._summed(shares * residual)  # the constant that is free in each population
            jacobian = identity - precisions[going, :, None] * slopes
            moved = self.normalised(states - np.linalg.solve(jacobian, residual[:, :, None])[:, :, 0])
            converged = (np.abs(moved - states) < _CONVERGED * (1 - moved)).all(axis=1)
            found[going[converged]] = moved[converged]
            going = going[~converged]
            states = moved[~converged]
            if not len(going):
                break
        return found

    def _payoffs(self, shares: Array) -> tuple[Array, Array]:
        """Each action's payoff (n, actions), and its derivatives by the logits (n, actions, actions)."""
        count, size = shares.shape
        payoffs = np.empty((count, size))
        slopes = np.zeros((count, size, size))
        for own, gaps, others in zip(self._blocks, self._gaps, self._others, strict=True):
            met = [shares[:, self._blocks[other]] for other in others]
            for seat, other in enumerate(others):
                against = np.moveaxis(gaps, seat + 1, 1)[None]  # (n, own action, this seat's, the other seats'...)
                for rest in reversed(met[:seat] + met[seat + 1 :]):
                    against = np.einsum("n...a,na->n...", against, rest)
                earned = against * met[seat][:, None]
                payoffs[:, own] = earned.sum(axis=2)
                slopes[:, own, self._blocks[other]] += earned - payoffs[:, own, None] * met[seat][:, None]
        return payoffs, slopes

    def _summed(self, values: Array) -> Array:
        """For each action, the sum over its population."""
        return np.asarray(np.add.reduceat(values, self._starts, axis=1)[:, self._owners])

    def normalised(self, logits: Array) -> Array:
        below_top = logits - np.maximum.reduceat(logits, self._starts, axis=1)[:, self._owners]
        return np.asarray(below_top - np.log(self._summed(np.exp(below_top))))
