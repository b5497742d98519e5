"""The Gaussian model behind `LatentUCB`, and the fit of its three variances.

    reward = c + xᵀθ + b + noise,    θ ~ N(0, αI),    b ~ N(0, τ²),    noise ~ N(0, σ²)

With b integrated out, an arm's sample mean has variance τ² + σ²/n about c + xᵀθ, so (c, θ) comes
from one weighted r×r regression. No K×K array is formed.
"""

import numpy as np

from fastrolf.kernels.algebra.vectors import add_outer, combine, dot, multiply, set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel, vector_kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Matrix
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.latent.noise_floor import least_noise
from fastrolf.kernels.loop.ledger import Ledger

_BLOCK = 64  # Arms taken at once, so that the inner loops run across arms.
_INTERCEPT_VARIANCE = 100.0
_LEAST_HIDDEN = 1e-6  # Bounds the regression's weights, and so its condition number.
_TYPICAL_COUNTS = 3.0  # In the typical σ², no arm weighs more than this many typical counts.
_BORROWED_REPEATS = 4.0  # An arm's own σ² starts from this many repeats of a typical arm.


class MixedModel(State):
    """Rewards are measured from `centre` in units of `unit`, so the variances are at most about 1.

    After `fit`, c + xᵀθ for each arm is N(`predicted`, `uncertainty`) given the *other* arms'
    rewards. That is a prior to which the arm's own rewards can be added in O(1).
    """

    vectors: Matrix  # Orthonormal columns, the intercept first. x is √K times a row.
    centre: float
    unit: float  # 0 until the first fit.
    slope: float  # α
    hidden: float  # τ²
    typical_noise: float  # σ² with all arms weighed about alike. In play it has a floor.
    pooled_noise: float  # σ² over all rewards, most of which are the best arms'.
    noise: float  # The smaller of the two, which errs towards a larger τ² and more exploring.
    predicted: Floats
    uncertainty: Floats

    order: Arms  # The arms with rewards, then the rest.
    block: Matrix  # Column i holds x and the sample mean of one arm.
    column: Floats
    gram: Matrix  # The precision of (c, θ), below the diagonal. The last row is XᵀWȳ.
    root: Matrix  # The inverse of the precision's Cholesky factor.
    covariance: Matrix
    coefficients: Floats

    def __init__(self, vectors: Matrix) -> None:
        arms, rank = vectors.shape
        self.vectors = vectors
        self.predicted, self.uncertainty = np.zeros(arms), np.zeros(arms)
        self.order = np.arange(arms)
        self.block, self.column = np.zeros((rank + 1, _BLOCK)), np.zeros(max(rank + 1, _BLOCK))
        self.gram, self.coefficients = np.zeros((rank + 1, rank + 1)), np.zeros(rank)
        self.root, self.covariance = np.zeros((rank, rank)), np.zeros((rank, rank))

    @inline_kernel
    def sample(self, ledger: Ledger, arm: int) -> float:
        """The arm's sample mean."""
        return (ledger.mean(arm) - self.centre) / self.unit

    @inline_kernel
    def residual(self, ledger: Ledger, arm: int) -> float:
        """The arm's sample mean less its prediction."""
        return self.sample(ledger, arm) - self.predicted[arm]

    @inline_kernel
    def error(self, ledger: Ledger, arm: int) -> float:
        """The variance of the arm's residual about its hidden effect."""
        return self.uncertainty[arm] + self.noise / ledger.counts[arm]

    @inline_kernel
    def own_noise(self, ledger: Ledger, arm: int) -> float:
        """σ² for the arm's own posterior.

        A quiet leader doesn't vouch for the others, so this follows the arm's own scatter. It is
        never below the leaders', because noise may grow with the mean, as with rare clicks.
        """
        scatter = ledger.scatter[arm] / self.unit**2 + _BORROWED_REPEATS * self.typical_noise
        own = scatter / (max(ledger.counts[arm] - 1, 0) + _BORROWED_REPEATS)
        own = min(own, 1.0 + 4 * self.typical_noise)  # One wild reward must not pass for noise.
        return max(own, self.pooled_noise)

    @inline_kernel
    def middle(self) -> float:
        """The average of the arms' means, tried or not."""
        return self.coefficients[0] * self.vectors[0, 0] * np.sqrt(float(len(self.order)))

    @inline_kernel
    def signal(self) -> float:
        """The variance of the arms' means."""
        return self.hidden + self.slope * (len(self.coefficients) - 1)

    @kernel
    def fit(self, ledger: Ledger, playing: bool) -> int:
        """Refit everything, and return how many arms have rewards. The rewards must not all tie.

        For `playing`, α and τ² take a few steps from the last fit. Otherwise the fit is for
        reporting: it starts afresh and converges, so it depends on the ledger alone.
        """
        tolerance, steps = (0.15, 6) if playing else (1e-4, 50)
        arms, tried = len(self.order), 0
        for arm in range(arms):
            if ledger.counts[arm] > 0:
                self.order[tried] = arm
                tried += 1
            else:
                self.order[arms - 1 - (arm - tried)] = arm
        self._fit_noise(ledger, tried, playing)
        for step in range(1, steps + 1):
            self._regress(ledger, tried)
            self._predict(ledger, 0, tried)
            hidden, slope = self._leave_one_out(ledger, tried), self._next_slope()
            change = max(abs(hidden / self.hidden - 1), abs(slope / self.slope - 1))
            if step == steps or change < tolerance:
                break
            self.hidden, self.slope = hidden, slope
        self._predict(ledger, tried, arms)
        return tried

    @kernel
    def _fit_noise(self, ledger: Ledger, tried: int, playing: bool) -> None:
        """Set the units, and σ² from the scatter within arms."""
        total = logs = 0.0
        for i in range(tried):
            total += ledger.mean(self.order[i])
            logs += np.log(float(ledger.counts[self.order[i]]))
        self.centre, cap = total / tried, _TYPICAL_COUNTS * np.exp(logs / tried)
        between = scatter = weights = 0.0
        for i in range(tried):
            arm = self.order[i]
            repeats = ledger.counts[arm] - 1.0
            between += (ledger.mean(arm) - self.centre) ** 2
            scatter += ledger.scatter[arm] * min(1.0, cap / repeats)
            weights += min(repeats, cap)
        variance = max(ledger.grand_scatter / (ledger.received - 1.0), between / max(tried - 1, 1))
        if self.unit == 0 or not playing:
            self.hidden, self.slope = 0.5, 0.5 / max(len(self.coefficients) - 1, 1)
        self.unit = np.sqrt(variance)
        # One imagined repeat says that half the variance is noise, so σ² is never 0 or unknown.
        # That caution suits play but would widen intervals, so in a report it fades faster.
        repeats = float(ledger.received - tried)
        imagined = 0.5 if playing else 0.5 / np.sqrt(1 + repeats)
        self.pooled_noise = (imagined + ledger.within_scatter / variance) / (1 + repeats)
        typical = scatter / variance / max(weights, 1.0)
        self.typical_noise = (imagined + repeats * typical) / (1 + repeats)
        self.noise = min(self.typical_noise, self.pooled_noise)
        if playing:
            floor = least_noise(ledger, self.order[:tried], variance)
            self.typical_noise = max(self.typical_noise, floor)

    @inline_kernel
    def _weight(self, ledger: Ledger, arm: int) -> float:
        return 1.0 / (self.hidden + self.noise / ledger.counts[arm])

    @kernel
    def _gather(self, ledger: Ledger, start: int, stop: int, weighted: bool) -> None:
        """Fill `block` with `order[start:stop]`, each times its weight's root if `weighted`."""
        block, vectors = self.block, self.vectors
        arms, rank = vectors.shape
        for i in range(_BLOCK):
            arm = self.order[min(start + i, stop - 1)]
            scale = 1.0 if start + i < stop else 0.0
            if weighted:
                scale *= np.sqrt(self._weight(ledger, arm))
                block[rank, i] = scale * self.sample(ledger, arm)
            scale *= np.sqrt(float(arms))
            for k in range(rank):
                block[k, i] = scale * vectors[arm, k]

    @kernel
    def _regress(self, ledger: Ledger, tried: int) -> None:
        """The posterior of (c, θ): `coefficients`, and `root` and `covariance`."""
        gram, root, column, rank = self.gram, self.root, self.column, len(self.root)
        for k in range(rank + 1):
            for j in range(rank):
                gram[k, j] = 0.0
                if k < rank:
                    root[k, j] = self.covariance[k, j] = 0.0
        for start in range(0, tried, _BLOCK):
            self._gather(ledger, start, tried, True)
            for k in range(rank + 1):
                multiply(self.block[: k + 1], self.block[k], column)
                for j in range(min(k + 1, rank)):
                    gram[k, j] += column[j]
        for k in range(rank):  # Each row of the inverse factor follows from those above it.
            multiply(root[:k], gram[k], column)
            combine(column, root[:k], root[k])
            root[k, k] = -1.0
            pivot = max(gram[k, k] - dot(column[:k], column), 0.0)
            pivot += 1.0 / (self.slope if k else _INTERCEPT_VARIANCE)
            set_scaled(root[k], -1.0 / np.sqrt(pivot), root[k])
            add_outer(self.covariance[: k + 1], 1.0, root[k], root[k])
        multiply(root, gram[rank], column)
        combine(column, root, self.coefficients)

    @vector_kernel
    def _predict(self, ledger: Ledger, first: int, stop: int) -> None:
        """The mean and variance of c + xᵀθ given all rewards, for `order[first:stop]`."""
        rank = len(self.root)
        column, variances = self.column[:_BLOCK], self.block[rank]
        for start in range(first, stop, _BLOCK):
            self._gather(ledger, start, stop, False)
            for i in range(_BLOCK):
                variances[i] = 0.0
            for k in range(rank):
                combine(self.root[k], self.block[: k + 1], column)
                for i in range(_BLOCK):
                    variances[i] += column[i] * column[i]
            combine(self.coefficients, self.block[:rank], column)
            for i in range(min(_BLOCK, stop - start)):
                arm = self.order[start + i]
                self.predicted[arm], self.uncertainty[arm] = column[i], variances[i]

    @kernel
    def _leave_one_out(self, ledger: Ledger, tried: int) -> float:
        """Take each arm's own rewards out of its prediction, and return the next τ²."""
        score = information = 0.0
        for i in range(tried):
            arm = self.order[i]
            weight, residual = self._weight(ledger, arm), self.residual(ledger, arm)
            kept = max(1.0 - weight * self.uncertainty[arm], 1e-12)
            score += (weight * residual) ** 2 - weight * kept
            information += weight * weight * kept
            self.predicted[arm] -= residual * (1.0 / kept - 1.0)
            self.uncertainty[arm] /= kept
        return max(_upper_estimate(self.hidden, score, information, 1.0), _LEAST_HIDDEN)

    @kernel
    def _next_slope(self) -> float:
        rank, slope = len(self.root), self.slope
        score = information = 0.0
        for k in range(1, rank):
            score += (self.coefficients[k] ** 2 + self.covariance[k, k] - slope) / slope**2
            for j in range(1, rank):
                information += ((j == k) / slope - self.covariance[k, j] / slope**2) ** 2
        return _upper_estimate(slope, score, information, 1.0 / max(rank - 1, 1))


@kernel
def _upper_estimate(variance: float, score: float, information: float, most: float) -> float:
    """A Fisher-scoring step on the marginal likelihood, plus one standard error.

    `score` and `information` are twice the likelihood's. The plain estimate is often 0 on few
    rewards, and a policy that believed it would stop collecting the rewards that could refute it.
    """
    information = max(information, 1e-12)
    return min(max(variance + score / information, 0.0) + np.sqrt(2.0 / information), most)
