"""The kinds of measurement error, each as residuals whose squares add up to minus twice the log-likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, logit, rel_entr

from bifmech.kernels.arrays import Array

_TINY = 1e-300  # keeps a logarithm finite
_NEARLY_ONE = 1 - 1e-16
_LEAST_NOISE = 1e-6  # of the values' own spread: below it, the integrator's error would pass for information
_NOISE_RANGE = 10.0  # the factor by which censored values may move the noise from that of the others


def transformed(error: str, values: Array) -> Array:
    """On the scale where errors are of one size: logarithms, logits, or as they are."""
    if error == "lognormal":
        return np.asarray(np.log(np.maximum(values, _TINY)))
    if error == "logit-normal":
        return np.asarray(logit(np.clip(values, _TINY, _NEARLY_ONE)))
    return values


@dataclass(frozen=True)
class Points:
    """All measurements of one quantity in a fit, by series and then by time. Predictions are (sets, points)."""

    error: str
    series: Array
    rows: Array
    values: Array
    censored: Array
    trials: Array

    def gaps(self, predicted: Array) -> Array:
        """Measured less predicted, on the scale of the errors."""
        return np.asarray(transformed(self.error, self.values) - transformed(self.error, predicted))

    def residuals(self, predicted: Array, noise: float) -> Array:
        if self.error == "binomial":  # deviance residuals
            share = np.clip(predicted, _TINY, _NEARLY_ONE)
            divergence = rel_entr(self.values, share) + rel_entr(1 - self.values, 1 - share)
            return np.asarray(np.sign(self.values - share) * np.sqrt(2 * self.trials * divergence.clip(0)) / noise)
        residuals = self.gaps(predicted) / noise
        # Of a censored value, all that is known is that it fell below its limit.
        residuals[..., self.censored] = -np.sqrt(-2 * log_ndtr(residuals[..., self.censored]))
        return residuals

    def best_scales(self, predicted: Array, count: int) -> Array:
        """For each set and each of `count` series, the scale that fits its uncensored values best."""
        belongs = ((self.series[:, None] == np.arange(count)) & ~self.censored[:, None]).astype(float)
        if self.error == "lognormal":
            return np.asarray(np.exp(self.gaps(predicted) @ belongs / belongs.sum(axis=0)))
        return np.asarray(np.maximum((predicted * self.values) @ belongs / (predicted**2 @ belongs), _TINY))

    @property
    def spread(self) -> float:
        """The noise to assume before anything is fitted."""
        if self.error == "binomial":
            return 1.0
        return float(transformed(self.error, self.values).std()) or 1.0

    def noise(self, predicted: Array, freedom: float) -> float:
        """The size of the errors about one prediction, where `freedom` is the share of points not used up by the fit.

        Counts get a factor on binomial scatter, which is at least 1.
        """
        squares = self.residuals(predicted, 1.0)[~self.censored] ** 2
        noise = max(float(np.sqrt(squares.mean())), _LEAST_NOISE * self.spread)
        if self.censored.any():

            def deviance(size: float) -> float:
                return float((self.residuals(predicted, size) ** 2).sum() + 2 * len(squares) * np.log(size))

            noise = float(minimize_scalar(deviance, bounds=(noise / _NOISE_RANGE, noise * _NOISE_RANGE)).x)
        return max(noise / float(np.sqrt(freedom)), 1.0 if self.error == "binomial" else 0.0)
