"""The tails of the hidden effects: a mixture of centred Gaussians on a ladder of variances.

The ladder is fitted to a `MixedModel`'s residuals, and gives one arm's posterior at a time.
"""

import math

import numpy as np

from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.latent.mixed_model import MixedModel
from fastrolf.kernels.loop.ledger import Ledger

_RUNGS = 8
_GAUSSIAN = 1  # The rung whose variance is τ².
_WIDE = 5  # The first rung that is wider than every effect seen. Each next is twice as wide.
_WIDE_SIGNALS, _WIDE_OUTLIERS = 8.0, 4.0  # Its variance, in those of the means or the top effect.
_EM_STEPS = 8

# Imagined arms on each rung. EM starts from the first row. The second is added afterwards,
# because the next of m arms beats all before it with probability 1/(m + 1), whatever their law.
_NEARLY_GAUSSIAN = np.array([1.0, *(3.0 / 20.0 ** np.arange(_RUNGS - 1))])
_UNSEEN = np.array([*np.zeros(_WIDE), *(0.25 / 8.0 ** np.arange(_RUNGS - _WIDE))])
_HEAVY_UNSEEN = 11.0  # How many times more of the second row the heaviest tail adds.

# A thin tail is believed only once about this many arms are seen, enough to meet a kind that
# makes up a few percent. The doubt then falls as this power of their number, but never to 0.
_CENSUS, _TRUST = 300.0, 4.0

# E[(Z − u)₊] for a standard normal Z, tabulated from u = −_REACH to _REACH.
_REACH, _PER_UNIT = 8, 32
_EXCESS = np.array(
    [
        math.exp(-u * u / 2) / math.sqrt(2 * math.pi) - u * math.erfc(u / math.sqrt(2)) / 2
        for u in np.arange(-_REACH * _PER_UNIT, _REACH * _PER_UNIT + 1) / _PER_UNIT
    ]
)


class Ladder(State):
    """The prior Σ weights·N(0, variances), and the posterior that `condition` last formed."""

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
    def fit(self, model: MixedModel, ledger: Ledger, tried: int) -> None:
        """Place the rungs and weigh them, then blend them with the model's single Gaussian."""
        variances, weights = self.variances, self.weights
        signal = model.signal()
        wide, record, seen = _WIDE_SIGNALS * signal, 0.0, 0.0
        for i in range(tried):
            residual, error = _evidence(model, ledger, i)
            wide = max(wide, _WIDE_OUTLIERS * _beyond_error(residual, error))
            record = max(record, residual * residual / (model.hidden + error))
            # An arm counts as seen once an effect of twice the means' spread would show.
            seen += signal / (signal + model.noise / ledger.counts[model.order[i]] / 4)
        step = (wide / model.hidden) ** (1.0 / (_WIDE - _GAUSSIAN))
        variances[0], variances[_GAUSSIAN] = model.hidden / 16, model.hidden
        for j in range(_GAUSSIAN + 1, _RUNGS):
            variances[j] = variances[j - 1] * (step if j <= _WIDE else 4.0)
        self._count_members(model, ledger, tried)

        # The largest of m squared Gaussians is about 2·log m. Far beyond that, this nears 1.
        heaviness = max(1.0 - 2.0 * np.log(tried + 1.0) / record, 0.0) ** 2
        doubt = max(heaviness, 1.0 / (1.0 + (seen / _CENSUS) ** _TRUST))
        for j in range(_RUNGS):
            weights[j] += _UNSEEN[j] * (1.0 + _HEAVY_UNSEEN * heaviness)
        _scale_to(weights, doubt)
        weights[_GAUSSIAN] += 1.0 - doubt

    @kernel
    def _count_members(self, model: MixedModel, ledger: Ledger, tried: int) -> None:
        """Set `weights` to the expected number of arms on each rung, by a few steps of EM."""
        members, weights = self.weights, self.shares
        likelihoods = np.empty(tried * _RUNGS)
        for i in range(tried):
            residual, error = _evidence(model, ledger, i)
            for j in range(_RUNGS):
                likelihoods[i * _RUNGS + j] = _density(residual, self.variances[j] + error)
        for step in range(_EM_STEPS):
            for j in range(_RUNGS):
                weights[j] = members[j] if step else _NEARLY_GAUSSIAN[j]
                members[j] = _NEARLY_GAUSSIAN[j]
            for i in range(tried):
                total = 0.0
                for j in range(_RUNGS):
                    total += weights[j] * likelihoods[i * _RUNGS + j]
                total = 1.0 / total
                for j in range(_RUNGS):
                    members[j] += weights[j] * likelihoods[i * _RUNGS + j] * total

    @kernel
    def condition(self, uncertainty: float, residual: float, precision: float) -> None:
        """Form an arm's posterior, from a sample mean with this residual and precision n/σ²."""
        residual = min(max(residual, -1e50), 1e50)
        shares, centres, widths = self.shares, self.centres, self.widths
        for j in range(_RUNGS):
            prior = self.variances[j]
            if j == _RUNGS - 1:  # It stretches to a reward larger than any that the fit saw.
                prior = max(prior, _beyond_error(residual, uncertainty + 1.0 / precision))
            prior += uncertainty
            shares[j] = self.weights[j]
            if precision > 0:
                shares[j] *= _density(residual, prior + 1.0 / precision)
            variance = prior / (1.0 + prior * precision)
            centres[j], widths[j] = residual * precision * variance, np.sqrt(variance)
        _scale_to(shares, 1.0)
        mean = variance = 0.0
        for j in range(_RUNGS):
            mean += shares[j] * centres[j]
        for j in range(_RUNGS):
            variance += shares[j] * (widths[j] ** 2 + (centres[j] - mean) ** 2)
        self.mean, self.deviation = mean, np.sqrt(variance)

    @kernel
    def bonus(self, horizon: float, noise: float) -> float:
        """What it is worth paying to try the arm: the x that solves x = H·E[(μ − mean − x)₊].

        H is `horizon` times the share of the arm's variance that one more reward would resolve.
        """
        stakes, widths = self.stakes, self.widths
        for j in range(_RUNGS):
            stakes[j] = self.shares[j] * horizon * widths[j] ** 2 / (widths[j] ** 2 + noise)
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
def _beyond_error(residual: float, error: float) -> float:
    """How much of a squared residual lies beyond three standard errors."""
    return residual * residual - 9.0 * error


@kernel
def _evidence(model: MixedModel, ledger: Ledger, place: int) -> tuple[float, float]:
    """The residual of the arm at this place in the model's order, and its error variance."""
    arm = model.order[place]
    return model.residual(ledger, arm), model.uncertainty[arm] + model.noise / ledger.counts[arm]


@kernel
def _density(point: float, variance: float) -> float:
    """√(2π) times a centred Gaussian's density."""
    precision = 1.0 / variance
    return np.sqrt(precision) * np.exp(-0.5 * point * point * precision)


@kernel
def _scale_to(weights: Floats, target: float) -> None:
    total = 0.0
    for j in range(_RUNGS):
        total += weights[j]
    for j in range(_RUNGS):
        weights[j] *= target / total
