"""The faces of the simplex, on which a population with no decay (the replicator equation) can also rest.

On a face, such a population rests where the actions that it uses earn the same. Its logits have no bound, but its
shares do. So a face has a record of its own, in which those shares are stocks, and the same search serves it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.layout import Layout
from bifmech.kernels.record import Op, Record, Recorder, Symbol, Term
from bifmech.populations.stability import growth_rates

_WITHOUT_LAST = 700.0  # added to the logits if the last action is missing: exp(-700) is nothing, and exp(700) is finite
_KEPT_FACES = 1024  # as many as a search goes through

Support = tuple[int, ...] | None  # the actions that a population uses; None if it has decay, and so uses them all


@dataclass(frozen=True)
class Face:
    """A face of the states of `whole`, with one of `supports` for each population.

    Its own state is the logits of the populations with decay, the stocks, and then the others' used shares but one.
    """

    whole: Record
    supports: tuple[Support, ...]

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.whole.actions)

    @cached_property
    def _kept_rows(self) -> list[int]:
        """The rows of the whole state that the face's own state starts with."""
        rows = range(self.whole.dimensions)
        blocks = zip(self._layout.blocks, self.supports, strict=True)
        logits = [row for block, support in blocks if support is None for row in rows[block]]
        return [*logits, *rows[self._layout.free_shares :]]

    @cached_property
    def _replicators(self) -> list[tuple[slice, tuple[int, ...]]]:
        blocks = zip(self._layout.blocks, self.supports, strict=True)
        return [(block, support) for block, support in blocks if support is not None]

    @cached_property
    def equations(self) -> tuple[Record, Array]:
        """The face's record, and the constants that follow the whole record's coefficients in its own."""
        whole = self.whole
        stocks = whole.dimensions - self._layout.free_shares
        actions = [count for count, support in zip(whole.actions, self.supports, strict=True) if support is None]
        recorder = Recorder(actions, stocks + sum(len(support) - 1 for _, support in self._replicators))
        coefficients = [recorder.place(0.0) for _ in range(whole.coefficients)]
        zero = Symbol(recorder, recorder.place(0.0))
        one = Symbol(recorder, recorder.place(1.0))

        noisy_shares = iter(recorder.shares)
        spare_stocks = iter(recorder.stocks[stocks:])
        shares: list[Symbol] = []
        for count, support in zip(whole.actions, self.supports, strict=True):
            if support is None:
                shares += next(noisy_shares)
            else:
                used = {action: next(spare_stocks) for action in support[:-1]}
                used[support[-1]] = one - sum(used.values())
                shares += [used.get(action, zero) for action in range(count)]

        places: list[int] = []
        for op, first, second in whole.operations:
            if op == Op.SHARE:
                places.append(shares[first].place)
            elif op == Op.STOCK:
                places.append(recorder.stocks[first].place)
            elif op == Op.COEFFICIENT:
                places.append(coefficients[first])
            else:
                places.append(recorder.note(op, places[first], places[second] if op < Op.NEGATE else 0).place)

        whole_drives = [Symbol(recorder, places[place]) for place in whole.drives]
        drives: list[Term] = [whole_drives[row] for row in self._kept_rows]
        for block, support in self._replicators:
            gaps = [*whole_drives[block], zero]
            drives += [gaps[action] - gaps[support[-1]] for action in support[:-1]]
        noisy_rows = [row for row in self._kept_rows if row < self._layout.free_shares]
        decays = [Symbol(recorder, places[whole.decays[row]]) for row in noisy_rows]
        record, constants = recorder.finish(drives, decays)
        return record, constants[whole.coefficients :]

    def used_shares(self, point: Array) -> list[Array]:
        """For each population with no decay, the shares of the actions that it uses at the face's own `point`."""
        start = len(self._kept_rows)
        shares = []
        for _, support in self._replicators:
            free = point[start : start + len(support) - 1]
            shares.append(np.append(free, 1 - free.sum()))
            start += len(free)
        return shares

    def whole_state(self, point: Array) -> Array:
        """The state (d,) of the whole record at the face's own `point`. A missing action has a logit of -inf."""
        state = np.full(self.whole.dimensions, -np.inf)
        state[self._kept_rows] = point[: len(self._kept_rows)]
        for (block, support), shares in zip(self._replicators, self.used_shares(point), strict=True):
            rows = block.start + np.array(support)
            if rows[-1] == block.stop:
                state[rows[:-1]] = np.log(shares[:-1] / shares[-1])
            else:
                state[rows] = _WITHOUT_LAST + np.log(shares)
        return state

    def growth_rates(self, slopes: Array, jacobian: Array) -> list[complex]:
        """The eigenvalues within the face, and each missing action's rate of invasion, at a rest point on the face.

        `slopes` (d,) and `jacobian` (d, d) are those of the whole record.
        """
        columns = list(self._kept_rows)
        rows = list(jacobian[columns])
        invasions = []
        for block, support in self._replicators:
            gaps = np.append(slopes[block], 0.0)
            gradients = np.vstack([jacobian[block], np.zeros(len(slopes))])
            columns += [block.start + action for action in support[:-1]]
            rows += [gradients[action] - gradients[support[-1]] for action in support[:-1]]
            invasions += list(np.delete(gaps, support) - gaps[support[-1]])
        within = np.reshape(rows, (len(rows), len(slopes)))[:, columns]
        return [*growth_rates(within), *invasions]


_face = lru_cache(maxsize=_KEPT_FACES)(Face)


def faces(record: Record, has_no_decay: Sequence[bool]) -> Iterator[Face]:
    """Every face of `record`, given which populations have no decay. The smallest come first, vertices before edges."""
    counts = [count if free else None for count, free in zip(record.actions, has_no_decay, strict=True)]
    for dimensions in range(sum(count - 1 for count in counts if count) + 1):
        for supports in _supports(counts, dimensions):
            yield _face(record, supports)


def _supports(counts: Sequence[int | None], dimensions: int) -> Iterator[tuple[Support, ...]]:
    """Each choice of supports that has `dimensions` free shares in all."""
    if not counts:
        if dimensions == 0:
            yield ()
        return
    count, *others = counts
    for own in range(min(count or 1, dimensions + 1)):
        for rest in _supports(others, dimensions - own):
            for support in combinations(range(count), own + 1) if count else [None]:
                yield (support, *rest)
