"""Looks for rest points from many starts, where a proof is out of reach. It may miss some."""

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.record import Record
from bifmech.populations.tape import decays, linearised, own_layout
from bifmech.progress import STARTS, advance

_WORK = 3e5  # one round's starts times the cost of a Jacobian, for about a tenth of a second
_FEWEST_STARTS = 4
_MOST_STARTS = 256
_MOST_CONSENSUS = 50  # starts; as many as a domain's population may have actions
_NEARLY_ALL = 10.0  # a logit
_ROUNDS = 4  # at most, while the indices show that a point is missing
_STEPS = 60  # enough for the linear convergence at a fold
_LONGEST_STOCK_STEP = 0.25  # of its range
_SHARE_STEP = 2.0  # the most that one step may raise the log of a share that matters
_NEGLIGIBLE = -4.0  # the log of a share, against the largest, up to which it may rise freely
_FIRST_TIME_STEP = 0.5  # in units of a row's own time scale
_TIME_STEP_GROWTH = 1.4  # so that the flow has become Newton's method half way through the steps
_RESIDUAL = 1e-13  # of the size of a slope's terms: some hundreds of roundings
_LEAST_BLUR = 1e-9  # points that are nearer than this, relatively, are one
_MOST_BLUR = 1e-3  # beyond the error of a triple root, which is the cube root of the residual
_MOST_SINGULAR = 8  # samples of a continuum that are listed
_REGULARISER = 1e-14  # of a row's size, so that a singular Jacobian still gives a step
_HOMOTOPY_STEPS = 600  # a path takes about a hundred
_CORRECTIONS = 4  # Newton steps back to the path, beyond which the stride was too long
_PATH_ERROR = 1e-4  # relative; the end is polished anyway
_STRAIGHT = 0.9  # the least cosine between successive tangents, lest the trace jump to another path


def search(record: Record, coefficients: Array, known: Array) -> Array:
    """The `known` rest points (d, k) for `coefficients` (C,), and then the others that many starts lead to."""
    random = np.random.default_rng(0)
    column = coefficients[:, None]
    cost = len(record.operations) + record.dimensions**2 + record.dimensions**3 / 100
    count = int(np.clip(_WORK / cost, _FEWEST_STARTS, _MOST_STARTS))
    points = known
    with np.errstate(all="ignore"):  # a start may stray to where the record is undefined
        points = _merge(record, column, points, _settle(record, column, _consensus_states(record), follow_flow=True))
        for attempt in range(_ROUNDS):
            starts = _random_states(record, count, random)
            if record.actions:
                origin = starts[:, 0] if attempt else np.where(_is_stock(record), 0.5, 0.0)
                points = _merge(record, column, points, _settle(record, column, _homotopy(record, column, origin)))
            points = _merge(record, column, points, _settle(record, column, starts, follow_flow=True))
            points = _merge(record, column, points, _settle(record, column, starts))
            if points.shape[1] > 1:
                points = _merge(record, column, points, _settle(record, column, _between(points, count, random)))
            if _indices_add_up(record, column, points):
                break
    return points


def _is_stock(record: Record) -> Array:
    return np.arange(record.dimensions) >= own_layout(record).free_shares


def _random_states(record: Record, count: int, random: np.random.Generator) -> Array:
    """(d, count): from nearly uniform play to nearly pure, with some stocks on their edges."""
    spread = np.geomspace(0.5, 16, count)
    blocks = []
    for actions in record.actions:
        scores = random.normal(size=(actions, count)) * spread
        blocks.append(scores[:-1] - scores[-1])
    stocks = random.uniform(-0.1, 1.1, (_is_stock(record).sum(), count)).clip(0, 1)
    return np.concatenate([*blocks, stocks])


def _consensus_states(record: Record) -> Array:
    """(d, k): nearly everyone on their first action, on their second, and so on. Random states seldom come near."""
    places = np.arange(min(max(record.actions, default=1), _MOST_CONSENSUS))
    blocks = []
    for actions in record.actions:
        scores = _NEARLY_ALL * (np.arange(actions)[:, None] == np.minimum(places, actions - 1))
        blocks.append(scores[:-1] - scores[-1])
    return np.concatenate([*blocks, np.full((_is_stock(record).sum(), len(places)), 0.5)])


def _between(points: Array, count: int, random: np.random.Generator) -> Array:
    """(d, count) states between pairs of `points`, where saddles tend to lie."""
    one, other = random.integers(points.shape[1], size=(2, count))
    weight = random.uniform(size=count)
    return np.asarray(weight * points[:, one] + (1 - weight) * points[:, other])


def _tolerances(states: Array, jacobians: Array) -> Array:
    """(n, d): the slopes that rounding alone could leave at `states` (d, n)."""
    return np.asarray(_RESIDUAL * np.einsum("nij,jn->ni", np.abs(jacobians), 1 + np.abs(states)))


def _solve(matrices: Array, vectors: Array) -> Array:
    """(n, d) from `matrices` (n, d, d) and `vectors` (n, d), by least squares if a matrix is singular."""
    try:
        return np.linalg.solve(matrices, vectors[..., None])[..., 0]
    except np.linalg.LinAlgError:
        return np.asarray((np.linalg.pinv(matrices) @ vectors[..., None])[..., 0])


def _damping(record: Record, states: Array, steps: Array) -> Array:
    """(n,): how much of each step (d, n) to take. Slopes are linear in a logit while its share is negligible."""
    longest = np.abs(steps[_is_stock(record)]).max(axis=0, initial=0.0)
    fraction = np.minimum(1.0, _LONGEST_STOCK_STEP / longest)
    last = np.zeros((1, states.shape[1]))
    cases = np.arange(states.shape[1])
    start = 0
    for actions in record.actions:
        block = slice(start, start + actions - 1)
        start = block.stop
        logits = np.concatenate([states[block], last])
        moves = np.concatenate([steps[block], last])
        leader = logits.argmax(axis=0)
        room = _SHARE_STEP + np.maximum(_NEGLIGIBLE - (logits - logits[leader, cases]), 0)
        rise = (moves - moves[leader, cases]).clip(0)
        fraction = np.minimum(fraction, (room / rise).min(axis=0))
    return np.asarray(fraction)


def _settle(record: Record, column: Array, starts: Array, follow_flow: bool = False) -> Array:
    """The rest points (d, k) that damped Newton steps reach from `starts` (d, n).

    With `follow_flow`, the first steps are implicit Euler steps, which lead to stable points (Kelley and Keyes 1998).
    """
    advance(STARTS, starts.shape[1])
    states = starts
    arrived = [starts[:, :0]]
    identity = np.eye(record.dimensions)
    is_stock = _is_stock(record)
    for step in range(_STEPS):
        slopes, jacobians = linearised(record, column, states)
        is_defined = np.isfinite(slopes).all(axis=0) & np.isfinite(jacobians).all(axis=(1, 2))
        at_rest = is_defined & (np.abs(slopes.T) <= _tolerances(states, jacobians)).all(axis=1)
        arrived.append(states[:, at_rest])
        going = is_defined & ~at_rest
        if not going.any():
            break
        states = states[:, going]
        jacobians = jacobians[going]
        rates = np.abs(jacobians).sum(axis=2)
        shift = _REGULARISER * rates
        if follow_flow:
            rates[:, ~is_stock] = decays(record, column, states).T
            shift += rates / (_FIRST_TIME_STEP * _TIME_STEP_GROWTH**step)
        steps = _solve(shift[:, :, None] * identity - jacobians, slopes.T[going]).T
        states = states + steps * _damping(record, states, steps)
        states[is_stock] = states[is_stock].clip(0, 1)
    points = np.concatenate(arrived, axis=1)
    points[is_stock[:, None] & (points < _RESIDUAL)] = 0.0  # an empty stock is approached, but seldom reached
    return points


def _homotopy(record: Record, column: Array, origin: Array) -> Array:
    """Follow `t slopes + (1 - t) rate (origin - state) = 0` from t = 0 to 1, and give the end, (d, 1) or (d, 0).

    From uniform play, this cools every population together. From almost any `origin` (d,) the path arrives (Chow,
    Mallet-Paret and Yorke 1978). It is traced by arc length (Allgower and Georg 1990, chapter 6).
    """
    rates = np.ones(record.dimensions)
    rates[~_is_stock(record)] = decays(record, column, origin[:, None])[:, 0]
    slopes, _ = linearised(record, column, origin[:, None])
    end = 1 + np.abs(slopes[:, 0] / rates).max()  # t is stretched to about the length that the logits travel

    def bordered(point: Array, tangent: Array) -> tuple[Array, Array]:
        state = point[:-1]
        t = point[-1] / end
        slopes, jacobians = linearised(record, column, state[:, None])
        pull = rates * (origin - state)
        by_state = t * jacobians[0] - (1 - t) * np.diag(rates)
        by_t = (slopes[:, 0] - pull) / end
        matrix = np.vstack([np.column_stack([by_state, by_t]), tangent])
        return np.append(t * slopes[:, 0] + (1 - t) * pull, 0.0), matrix

    point = np.append(origin, 0.0)
    forwards = np.append(np.zeros(record.dimensions), 1.0)
    tangent = np.append(slopes[:, 0] / rates / end, 1.0)
    tangent /= np.linalg.norm(tangent)
    stride = 1.0
    for _ in range(_HOMOTOPY_STEPS):
        if point[-1] >= end:
            return point[:-1, None]
        trial = point + stride * tangent
        stride /= 2
        for _ in range(_CORRECTIONS):
            residual, matrix = bordered(trial, tangent)
            try:
                correction, direction = np.linalg.solve(matrix, np.column_stack([residual, forwards])).T
            except np.linalg.LinAlgError:
                break
            trial = trial - correction
            if np.abs(correction).max() < _PATH_ERROR:
                direction = direction / np.linalg.norm(direction)
                if direction @ tangent > _STRAIGHT and trial[-1] < end + 1:
                    point = trial
                    tangent = direction
                    stride *= 3
                break
    return np.empty((record.dimensions, 0))


def _blurs(record: Record, column: Array, points: Array) -> Array:
    """(d, k): how far rounding may have moved each of `points` (d, k). It is large where the Jacobian is singular."""
    _, jacobians = linearised(record, column, points)
    blurs = np.full(points.shape, np.inf)
    regular = np.linalg.slogdet(jacobians)[0] != 0
    inverses = np.abs(np.linalg.inv(jacobians[regular]))
    blurs[:, regular] = 4 * np.einsum("nij,nj->in", inverses, _tolerances(points, jacobians)[regular])
    return np.asarray(np.fmin(blurs + _LEAST_BLUR * (1 + np.abs(points)), _MOST_BLUR))


def _merge(record: Record, column: Array, points: Array, candidates: Array) -> Array:
    """`points` (d, k), and then those of `candidates` (d, n) that can be told from them and from each other."""
    singular = np.count_nonzero((_blurs(record, column, points) == _MOST_BLUR).any(axis=0))
    for candidate, blur in zip(candidates.T, _blurs(record, column, candidates).T, strict=True):
        is_known = (np.abs(points.T - candidate) <= 2 * blur).all(axis=1).any()
        is_singular = (blur == _MOST_BLUR).any()
        if not is_known and not (is_singular and singular >= _MOST_SINGULAR):
            points = np.column_stack([points, candidate])
            singular += is_singular
    return points


def _indices_add_up(record: Record, column: Array, points: Array) -> bool:
    """By Poincaré and Hopf, the signs of det(-J) sum to one where the flow points inwards all round.

    A stock's edge need not be such a place, so with stocks the sum says nothing, and any point is taken as enough.
    """
    if _is_stock(record).any():
        return bool(points.size) or not record.actions
    _, jacobians = linearised(record, column, points)
    return bool(np.linalg.slogdet(-jacobians)[0].sum() == 1)
