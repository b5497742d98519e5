"""The baselines from their definitions: dense matrices, and the whole history every time."""

import numpy as np
from scipy import integrate, stats


class Featureless:
    """The history of UCB, MOSS or Thompson, and the reviews that docs/baselines.md describes."""

    def __init__(self, arms, sigma):
        self.rewards = [[] for _ in range(arms)]
        self.learns, self.sigma, self.due = sigma is None, sigma, 1
        self.waiting, self.outdated, self.flat = set(range(arms)), True, False

    @property
    def counts(self):
        return np.array([len(own) for own in self.rewards])

    @property
    def means(self):
        return np.array([np.mean(own) for own in self.rewards])

    def review(self):
        """Call before each decision."""
        if self.waiting:
            return
        counts, rewards = self.counts, np.concatenate(self.rewards)
        repeats = np.maximum(counts - 1, 0).sum()
        if repeats >= self.due:
            self.due, self.outdated = repeats + 1 + repeats // 4, True
            floor = int(np.log2(counts.sum() / len(counts)) / 3) if self.learns else 1
            self.waiting = set(np.flatnonzero(counts < max(floor, 1)))
        if self.learns and (self.outdated or (self.flat and rewards.var() > 0)):
            repeated = [own for own in self.rewards if len(own) > 1]
            variances = [rewards.var(), *(np.var(own, ddof=1) for own in repeated)]
            weights = [1, *(min(len(own) - 1, 10) for own in repeated)]
            self.flat = rewards.var() == 0
            self.sigma = np.sqrt(np.average(variances, weights=weights)) or 1.0
        self.outdated = False

    def noises(self):
        own = np.array([np.std(own) for own in self.rewards])
        return np.maximum(self.sigma, own * self.learns)

    def update(self, arm, reward):
        self.waiting.discard(arm)
        self.rewards[arm].append(reward)

    def ucb(self, delta=1e-4):
        return self.means + self.noises() * np.sqrt(2 * np.log(1 / delta) / self.counts)

    def moss(self, horizon=None):
        arms = len(self.rewards)
        log = np.maximum(np.log((horizon or arms + self.due) / (arms * self.counts)), 0)
        return self.means + self.noises() * np.sqrt(4 * log / self.counts)


def largest_normal_law(means, deviations):
    """P(each is the largest), integrating over each one's own draw."""
    z = np.linspace(-9, 9, 20_001)[:, None]
    density = stats.norm.pdf(z[:, 0])
    law = []
    for arm in range(len(means)):
        below = stats.norm.cdf((means[arm] + deviations[arm] * z - means) / deviations)
        law.append(integrate.trapezoid(density * np.delete(below, arm, 1).prod(1), z[:, 0]))
    return np.array(law)


def whiten(features):
    """Centred columns with unit covariance, for a table of full rank."""
    vectors = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)[0]
    return vectors * np.sqrt(len(features))


def range_penalties(rows):
    """Each column's (range/4)², as of the last time that it had grown e-fold."""
    penalties = np.zeros(rows.shape[1])
    for spans in np.maximum.accumulate(rows) - np.minimum.accumulate(rows):
        penalties = np.where((spans / 4) ** 2 > np.e * penalties, (spans / 4) ** 2, penalties)
    return penalties


class Ridge:
    """Ridge regression of rewards on (intercept, row, one-hot id), each part optional."""

    def __init__(self, arms, played, rows, rewards, ridge, scales, intercept, ids):
        self.arms, self.intercept, self.ids = arms, intercept, ids
        design = self.design(rows, played)
        penalties = ridge * np.concatenate([[0] * intercept, scales, [1] * arms * ids])
        self.inverse = np.linalg.inv(design.T @ design + np.diag(penalties))
        self.theta = self.inverse @ design.T @ rewards
        self.objective = np.sum((rewards - design @ self.theta) ** 2) + penalties @ self.theta**2

    def design(self, rows, played):
        parts = np.ones((len(rows), 1)), rows, np.eye(self.arms)[played]
        return np.hstack(parts[1 - self.intercept : 2 + self.ids])

    def posterior(self, features):
        """The arms' means, and their covariance for σ = 1."""
        design = self.design(features, np.arange(self.arms))
        return design @ self.theta, design @ self.inverse @ design.T


def ridge_from_counts(features, counts, means, penalties):
    """Fitted means, by least squares on the merged rows: no Gram matrix is formed."""
    design = np.vstack([np.sqrt(counts)[:, None] * features, np.diag(np.sqrt(penalties))])
    sizes = np.linalg.norm(design, axis=0)
    response = np.concatenate([np.sqrt(counts) * means, 0 * penalties])
    return features / sizes @ np.linalg.lstsq(design / sizes, response, rcond=None)[0]


def appendix_b(tables, arms, rewards, p, features):
    """Eqs. 15, 10 and 14 on x̃ = (x, one-hot id), from every round's full table."""
    count = tables.shape[1]
    augmented = np.concatenate([tables, np.tile(np.eye(count), (len(tables), 1, 1))], axis=2)
    rounds, identity = np.arange(len(tables)), np.eye(augmented.shape[2])
    played = augmented[rounds, arms]
    imputation = np.linalg.solve(played.T @ played + p * identity, played.T @ rewards)
    pseudo = augmented @ imputation
    pseudo[rounds, arms] += (rewards - played @ imputation) / p
    design = augmented.reshape(-1, len(identity))
    estimate = np.linalg.solve(design.T @ design + identity, design.T @ pseudo.ravel())
    return np.hstack([features, np.eye(count)]) @ estimate


def weighted_lasso(gram, xty, penalties, start=None):
    """Cyclic coordinate descent, with each gradient from scratch, until nothing moves."""
    w = np.zeros(len(xty)) if start is None else start.copy()
    for _ in range(100_000):
        before = w.copy()
        for j in np.flatnonzero(gram.diagonal()):
            target = xty[j] - gram[j] @ w + gram[j, j] * w[j]
            w[j] = np.sign(target) * max(abs(target) - penalties[j] / 2, 0) / gram[j, j]
        if np.abs(w - before).max(initial=0) <= 1e-13 * np.abs(w).max(initial=0):
            return w
    raise AssertionError("the reference Lasso did not converge")


class DRLasso:
    """Kim and Paik's bandit, which keeps every sample."""

    def __init__(self, dim, standardize):
        self.standardize, self.beta, self.intercept = standardize, np.zeros(dim), 0.0
        self.averages, self.pseudo, self.rewards = [], [], []

    def rate(self, t):
        return np.sqrt((np.log(t) + np.log(len(self.beta))) / t)

    def estimates(self, features):
        return self.intercept + features @ self.beta

    def law(self, features):
        t, scores = len(self.rewards) + 1, self.estimates(features)
        epsilon, best = 1 if t <= 10 else min(1, self.rate(t)), scores == scores.max()
        return epsilon / len(features) + (1 - epsilon) * best / best.sum()

    def update(self, features, arm, reward):
        chance, scores = self.law(features)[arm], self.estimates(features)
        self.rewards.append(reward)
        middle, unit = (np.mean(self.rewards), np.std(self.rewards)) if self.standardize else (0, 1)
        pseudo = scores.mean() + (reward - scores[arm]) / (len(features) * chance)
        self.pseudo.append(np.clip(pseudo, middle - 3 * unit, middle + 3 * unit))
        self.averages.append(features.mean(axis=0))
        x, y, t = np.array(self.averages), np.array(self.pseudo), len(self.rewards)
        centre, level = x.mean(axis=0) * self.standardize, y.mean() * self.standardize
        scales = x.std(axis=0) if self.standardize else np.ones(len(self.beta))
        x, penalties = x - centre, 0.5 * self.rate(t) * unit * scales
        self.beta = weighted_lasso(x.T @ x / t, x.T @ (y - level) / t, penalties, self.beta)
        self.intercept = level - centre @ self.beta
