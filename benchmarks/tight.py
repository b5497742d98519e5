"""The baselines as an expert would write them in NumPy: the rivals for our compiled ones.

They check no input, are told the noise, use the features as given, and give a tie to the first
arm. Each has `select` and `update`, and a reward must follow its own decision.
"""

import heapq
import math

import numpy as np
from scipy.linalg.blas import daxpy, ddot, dger, dtrsv
from scipy.linalg.lapack import dpotrf


class UCB:
    """UCB(δ) on a heap, where only the played arm's index moves."""

    def __init__(self, arms, sigma, delta=1e-4):
        self.width = sigma * math.sqrt(-2 * math.log(delta))
        self.counts, self.sums = [0] * arms, [0.0] * arms
        self.heap = [(-math.inf, arm) for arm in range(arms)]

    def select(self):
        return self.heap[0][1]

    def update(self, arm, reward):
        count = self.counts[arm] = self.counts[arm] + 1
        total = self.sums[arm] = self.sums[arm] + reward
        heapq.heapreplace(self.heap, (-total / count - self.width / math.sqrt(count), arm))


class MOSS(UCB):
    """MOSS with a known horizon, on the same heap."""

    def __init__(self, arms, sigma, horizon):
        super().__init__(arms, sigma)
        self.width, self.share = 2 * sigma, horizon / arms

    def update(self, arm, reward):
        count = self.counts[arm] = self.counts[arm] + 1
        index = self.sums[arm] = self.sums[arm] + reward
        if count < self.share:
            index += self.width * math.sqrt(count * math.log(self.share / count))
        heapq.heapreplace(self.heap, (-index / count, arm))


class Thompson:
    """Gaussian Thompson sampling, with no allocation in a round."""

    def __init__(self, arms, sigma, seed=0):
        self.sigma, self.rng, self.tried = sigma, np.random.Generator(np.random.SFC64(seed)), 0
        self.counts, self.sums = [0] * arms, [0.0] * arms
        self.means, self.deviations, self.draws = np.zeros((3, arms))

    def select(self):
        if self.tried < len(self.counts):
            self.tried += 1
            return self.tried - 1
        draws = self.rng.standard_normal(out=self.draws)
        draws *= self.deviations
        draws += self.means
        return draws.argmax()

    def update(self, arm, reward):
        count = self.counts[arm] = self.counts[arm] + 1
        total = self.sums[arm] = self.sums[arm] + reward
        self.means[arm], self.deviations[arm] = total / count, self.sigma / math.sqrt(count)


class Ridge:
    """Recursive least squares, with the inverse updated in place by BLAS."""

    def __init__(self, dim, ridge):
        self.inverse, self.theta = np.eye(dim, order="F") / ridge, np.zeros(dim)

    def include(self, row, reward, weight=1.0):
        """Returns v = V⁻¹x, and the multiples of v and vvᵀ that θ gained and V⁻¹ lost."""
        direction = self.inverse.dot(row)
        gain = 1 / (1 / weight + ddot(row, direction))
        step = gain * (reward - ddot(row, self.theta))
        daxpy(direction, self.theta, a=step)
        dger(-gain, direction, direction, a=self.inverse, overwrite_a=True)
        return direction, step, gain


class LinUCB:
    """Every arm's mean and variance follow a reward by a rank-one update: one K×d product."""

    def __init__(self, features, width, ridge):
        self.rows, self.columns = np.array(features), np.array(features, order="F")
        self.model, self.width, self.t = Ridge(features.shape[1], ridge), width, 0
        self.means, self.work = np.zeros((2, len(features)))
        self.variances = (self.rows**2).sum(axis=1) / ridge

    def _play(self, means, variances):
        self.t += 1
        bounds = daxpy(np.sqrt(variances), means, a=self.width * math.sqrt(math.log(self.t)))
        return bounds.argmax()

    def select(self):
        return self._play(self.means.copy(), self.variances)

    def _follow(self, direction, step, gain):
        covariances = self.columns.dot(direction, out=self.work)
        daxpy(covariances, self.means, a=step)
        covariances *= covariances
        daxpy(covariances, self.variances, a=-gain)

    def update(self, arm, reward):
        self._follow(*self.model.include(self.rows[arm], reward))


class LinUCBWithIds(LinUCB):
    """The one-hot block is eliminated by a Schur complement, so nothing is K×K."""

    def __init__(self, features, width, ridge):
        super().__init__(features, width, ridge)
        self.ridge, self.offsets = ridge, np.zeros(len(features))
        self.shares, self.shrinks = np.full(len(features), 1 / ridge), np.ones(len(features))

    def select(self):
        means, variances = self.means * self.shrinks, self.variances * self.shrinks
        means += self.offsets
        variances *= self.shrinks
        variances += self.shares
        return self._play(means, variances)

    def update(self, arm, reward):
        share, surprise = float(self.shares[arm]), reward - float(self.offsets[arm])
        shrink, weight = share * self.ridge, 1 / (1 + share)
        self._follow(*self.model.include(self.rows[arm], surprise / shrink, weight * shrink**2))
        self.offsets[arm] += surprise * share * weight
        self.shares[arm], self.shrinks[arm] = share * weight, shrink * weight


class VaryingLinUCB:
    """With new features every round, the variances cost a K×d×d product."""

    def __init__(self, dim, width, ridge):
        self.model, self.width, self.t = Ridge(dim, ridge), width, 0

    def select(self, features):
        self.t += 1
        deviations = np.sqrt(np.einsum("ij,ij->i", features.dot(self.model.inverse), features))
        width = self.width * math.sqrt(math.log(self.t))
        return daxpy(deviations, features.dot(self.model.theta), a=width).argmax()

    def update(self, arm, reward, row):
        self.model.include(row, reward)


class LinTS:
    """One Cholesky factorisation and one K×d product. It takes fixed or varying features."""

    def __init__(self, features, scale, ridge, seed=0):
        dim = features.shape[1]
        self.rows, self.columns = np.array(features), np.array(features, order="F")
        self.gram, self.xty = ridge * np.eye(dim, order="F"), np.zeros(dim)
        self.scale, self.rng = scale, np.random.Generator(np.random.SFC64(seed))

    def select(self, features=None):
        root = dpotrf(self.gram, clean=False)[0]
        noise = self.rng.standard_normal(len(root))
        theta = dtrsv(root, daxpy(noise, dtrsv(root, self.xty, trans=1), a=self.scale))
        return (self.columns if features is None else features).dot(theta).argmax()

    def update(self, arm, reward, row=None):
        row = self.rows[arm] if row is None else row
        dger(1.0, row, row, a=self.gram, overwrite_a=True)
        daxpy(row, self.xty, a=reward)


class DRLasso:
    """On fixed features, with an incremental Gram matrix and warm-started greedy descent."""

    def __init__(self, features, seed=0):
        dim = features.shape[1]
        self.rows, self.columns = np.array(features), np.array(features, order="F")
        self.average, self.rng, self.t = self.rows.mean(axis=0), np.random.default_rng(seed), 0
        self.gram, self.xty, self.beta = np.zeros((dim, dim), order="F"), *np.zeros((2, dim))

    def select(self):
        self.t += 1
        self.rate = math.sqrt(math.log(self.t * len(self.beta)) / self.t)
        arms, epsilon = len(self.rows), 1.0 if self.t <= 10 else min(1.0, self.rate)
        best, draw = self.columns.dot(self.beta).argmax(), self.rng.random()
        arm = int(draw / epsilon * arms) if draw < epsilon else best
        self.odds = epsilon + (1 - epsilon) * arms * (arm == best)
        return arm

    def update(self, arm, reward):
        average, beta, gram = self.average, self.beta, self.gram
        pseudo = ddot(average, beta) + (reward - ddot(self.rows[arm], beta)) / self.odds
        dger(1.0, average, average, a=gram, overwrite_a=True)
        daxpy(average, self.xty, a=min(max(pseudo, -3.0), 3.0))
        threshold, diagonal = self.t * self.rate / 4, gram.diagonal()
        while True:
            target = self.xty - gram.dot(beta) + diagonal * beta
            steps = target - np.minimum(np.maximum(target, -threshold), threshold) - diagonal * beta
            j = abs(steps).argmax()
            if abs(steps[j]) <= 1e-6 * threshold:
                return
            beta[j] += steps[j] / diagonal[j]


class RoLFV:
    """Appendix B in d×d form, after one pass over the arms. No round is unmatched."""

    def __init__(self, arms, dim, p=0.6, seed=0):
        self.model, self.rng, self.t = Ridge(dim, p), np.random.default_rng(seed), 0
        self.counts, self.offsets = [p] * arms, np.zeros(arms)
        self.centres = np.zeros((arms, dim), order="F")

    def select(self, features):
        self.t += 1
        if self.t <= len(features):
            return self.t - 1
        scores = features.dot(self.model.theta)
        scores -= self.centres.dot(self.model.theta)
        scores += self.offsets
        best, draw = scores.argmax(), self.rng.random() * math.sqrt(self.t)
        if draw >= 1:
            return best
        other = int(draw * (len(features) - 1))
        return other + (other >= best)

    def update(self, arm, reward, row):
        count = self.counts[arm] = self.counts[arm] + 1
        gap, surprise = row - self.centres[arm], reward - float(self.offsets[arm])
        self.model.include(gap, surprise, 1 - 1 / count)
        self.centres[arm] += gap / count
        self.offsets[arm] += surprise / count
