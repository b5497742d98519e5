"""One arm's posterior and bonus, when its hidden effect is a mixture of centred Gaussians."""

import math

import numpy as np

from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.glue.state import State

_RUNGS = 4
BULK, SHOULDER, TAIL, RARE = range(_RUNGS)

# E[(Z − u)₊] for a standard normal Z, tabulated from u = −_REACH to _REACH.
_REACH, _PER_UNIT = 8, 32
_EXCESS = np.array(
    [
        math.exp(-u * u / 2) / math.sqrt(2 * math.pi) - u * math.erfc(u / math.sqrt(2)) / 2
        for u in np.arange(-_REACH * _PER_UNIT, _REACH * _PER_UNIT + 1) / _PER_UNIT
    ]
)


class Ladder(State):
    """The prior ∝ Σ weights·N(0, variances), and the posterior that `condition` last formed."""

    variances: Floats
    weights: Floats

    shares: Floats  # The posterior is Σ shares·N(centres, widths²), about the arm's prediction.
    centres: Floats
    widths: Floats
    mean: float
    deviation: float
    stakes: Floats

    def __init__(self) -> None:
        self.variances, self.weights, self.stakes = (np.ones(_RUNGS) for _ in range(3))
        self.shares, self.centres, self.widths = (np.ones(_RUNGS) for _ in range(3))

    @kernel
    def condition(self, uncertainty: float, residual: float, precision: float) -> None:
        """Form an arm's posterior, from a sample mean with this residual and precision n/σ²."""
        residual = min(max(residual, -1e50), 1e50)
        shares, centres, widths = self.shares, self.centres, self.widths
        total = mean = 0.0
        for j in range(_RUNGS):
            prior = self.variances[j]
            if j == RARE:  # It stretches to a reward larger than any that the fit saw.
                prior = max(prior, beyond_error(residual, uncertainty + 1.0 / precision))
            prior += uncertainty
            shares[j] = self.weights[j]
            if precision > 0:
                shares[j] *= _density(residual, prior + 1.0 / precision)
            variance = prior / (1.0 + prior * precision)
            centres[j], widths[j] = residual * precision * variance, np.sqrt(variance)
            total += shares[j]
        variance = 0.0
        for j in range(_RUNGS):
            shares[j] /= total
            mean += shares[j] * centres[j]
        for j in range(_RUNGS):
            variance += shares[j] * (widths[j] ** 2 + (centres[j] - mean) ** 2)
        self.mean, self.deviation = mean, np.sqrt(variance)

    @kernel
    def bonus(self, horizon: float, rare_horizon: float, noise: float) -> float:
        """What it is worth paying to try the arm: the x that solves x = H·E[(μ − mean − x)₊].

        H is `horizon` times the share of the arm's variance that one more reward would resolve.
        The rare rung has a horizon of its own.
        """
        stakes, widths = self.stakes, self.widths
        for j in range(_RUNGS):
            stakes[j] = self.shares[j] * widths[j] ** 2 / (widths[j] ** 2 + noise)
            stakes[j] *= rare_horizon if j == RARE else horizon
        bonus = self.deviation
        for _ in range(40):  # Newton's method, in log x.
            gain, fall = 1e-300, 0.0
            for j in range(_RUNGS):
                place = ((self.mean + bonus - self.centres[j]) / widths[j] + _REACH) * _PER_UNIT
                if place < len(_EXCESS) - 1:  # Below the table, its first line is exact.
                    cell = int(max(place, 0.0))
                    slope = _EXCESS[cell + 1] - _EXCESS[cell]
                    gain += stakes[j] * widths[j] * (_EXCESS[cell] + (place - cell) * slope)
                    fall -= stakes[j] * slope * _PER_UNIT
            step = np.log(gain / bonus) / (1.0 + bonus * fall / gain)
            bonus *= np.exp(min(max(step, -1.0), 1.0))
            if not abs(step) > 0.05:
                break
        return bonus

    @kernel
    def quantile(self, level: float) -> float:
        """A quantile of the posterior, by bisection between the bounds of Cantelli's inequality."""
        low = self.mean - self.deviation * np.sqrt((1 - level) / level)
        high = self.mean + self.deviation * np.sqrt(level / (1 - level))
        middle = (low + high) / 2
        while high - low > 1e-7 * self.deviation and low < middle < high:
            below = 0.0
            for j in range(_RUNGS):
                distance = (self.centres[j] - middle) / self.widths[j]
                below += self.shares[j] * math.erfc(distance / math.sqrt(2.0)) / 2
            low, high = (middle, high) if below < level else (low, middle)
            middle = (low + high) / 2
        return middle


@kernel
def beyond_error(residual: float, error: float) -> float:
    """How much of a squared residual lies beyond three standard errors."""
    return residual * residual - 9.0 * error


@kernel
def _density(point: float, variance: float) -> float:
    """√(2π) times a centred Gaussian's density."""
    precision = 1.0 / variance
    return np.sqrt(precision) * np.exp(-0.5 * point * point * precision)
