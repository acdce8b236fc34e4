"""The best fit: many starts are screened, the better ones descend together, and SciPy finishes the best."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import least_squares

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.studies.calibration.misfit import Misfit
from bifmech.studies.calibration.unknowns import Kind

_SCREENED = 512  # starts; each costs a run, where a step of descent costs one for each unknown
_ROUNDS = ((48, 5), (16, 7), (4, 6))  # how many of the best go on, and for how many steps
_FIRST_DAMPING = 1e-2  # of the mean curvature
_EASING = 5.0  # the factor on the damping after a step that gains
_STIFFENING = 8.0  # and after one that does not
_SETTLED = 2e-3  # of a range; once no set moves further, the order of the best is clear
_MOST_ENTRIES = 2_000_000  # in the Jacobians of a round; a large fit has fewer starts, and needs fewer
_FINISHING_STEPS = 60
_FINISHED = 1e-7  # relative gain of a step
_REWEIGHINGS = 2  # the noises barely move after that


@dataclass(frozen=True)
class Best:
    """`misfit` has the noises at the best `point`. `others` (sets, dimensions) are where other starts ended."""

    misfit: Misfit
    point: Array
    others: Array


def _descend(misfit: Misfit, sets: Array, steps: int) -> Array:
    """Levenberg-Marquardt steps for all sets at once, since a batch costs little more than one run.

    Returns the sets, the best first.
    """
    sets = sets.copy()
    residuals, jacobians = misfit.linearised(sets)
    damping = np.full(len(sets), _FIRST_DAMPING)
    for _ in range(steps):
        slopes = (residuals[:, None] @ jacobians)[:, 0]
        free = ~(((sets <= 0) & (slopes > 0)) | ((sets >= 1) & (slopes < 0)))  # not pressed against a bound
        curvatures = (jacobians.mT @ jacobians) * free[:, None] * free[:, :, None]
        usual = np.trace(curvatures, axis1=1, axis2=2) / misfit.dimensions + np.finfo(float).eps
        damped = curvatures + (damping * usual)[:, None, None] * np.eye(misfit.dimensions)
        tried = np.clip(sets - np.linalg.solve(damped, (slopes * free)[..., None])[..., 0], 0, 1)
        new_residuals, new_jacobians = misfit.linearised(tried)
        gains = (new_residuals**2).sum(axis=1) < (residuals**2).sum(axis=1)
        has_settled = np.abs(tried - sets).max() < _SETTLED
        sets[gains] = tried[gains]
        residuals[gains] = new_residuals[gains]
        jacobians[gains] = new_jacobians[gains]
        damping = np.where(gains, damping / _EASING, damping * _STIFFENING)
        if has_settled:
            break
    return sets[np.argsort((residuals**2).sum(axis=1), kind="stable")]


def finish(misfit: Misfit, point: Array) -> Array:
    """The nearest minimum."""

    @lru_cache(maxsize=1)  # SciPy asks for the residuals and then for their Jacobian
    def linearised(at: tuple[float, ...]) -> tuple[Array, Array]:
        return misfit.linearised(np.array([at]))

    found = least_squares(
        lambda at: linearised(tuple(at))[0][0],
        point,
        jac=lambda at: linearised(tuple(at))[1][0],
        bounds=(0, 1),
        ftol=_FINISHED,
        max_nfev=_FINISHING_STEPS,
    )
    return np.asarray(found.x)


def _starts(misfit: Misfit, generator: np.random.Generator) -> Array:
    """Random sets, the best first. All series begin alike, and with the free scales that suit them."""
    count = max(_SCREENED // len(misfit.series), _ROUNDS[0][0])
    sets = np.empty((count, misfit.dimensions))
    for one, slots in zip(misfit.unknowns, misfit.slots, strict=True):
        sets[:, slots] = 0.5 if one.kind is Kind.CORRECTION else generator.random((count, 1))
    sets = sets[np.argsort(misfit.deviance(sets), kind="stable")]
    if not np.isfinite(np.hstack(misfit.at_points(sets[:1]))).all():
        misfit.simulator.read(misfit.values(sets[:1]))  # raises the reason, if there is one
        raise InputError("has bounds within which the model gives no numbers; change them", "calibrate.estimate")
    return sets


def best_fit(misfit: Misfit, generator: np.random.Generator) -> Best:
    sets = _starts(misfit, generator)
    noise_matters = len(misfit.points) > 1 or misfit.points[0].censored.any()
    affordable = max(_MOST_ENTRIES // (len(misfit.owners) * misfit.dimensions), _ROUNDS[-1][0])
    ends = []
    for kept, steps in _ROUNDS:
        sets = _descend(misfit, sets[: min(kept, affordable)], steps)
        ends.append(sets)
        if noise_matters:
            misfit = misfit.weighed_at(sets[0])
    point = finish(misfit, sets[0])
    for _ in range(_REWEIGHINGS * int(noise_matters)):
        misfit = misfit.weighed_at(point)
        point = finish(misfit, point)
    return Best(misfit.weighed_at(point), point, np.vstack(ends))
