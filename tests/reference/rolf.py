"""RoLF as the paper writes it: dense matrices, and sums over every round of the history."""

import numpy as np


def root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values) @ vectors.T


def lasso(design, response, penalty):
    """argmin ‖response − design·w‖² + penalty·‖w‖₁, by feature-sign search."""
    gram, target = design.T @ design, design.T @ response
    w, step = np.zeros((2, len(target)))

    def objective(w):
        return np.sum((response - design @ w) ** 2) + penalty * np.abs(w).sum()

    for _ in range(50 * len(w) + 50):
        gradient = design.T @ (response - design @ w)
        signs = np.sign(w)
        if np.abs(step).max() <= 1e-9 * (1 + np.abs(w).max()):
            excess = np.where(w == 0, np.abs(gradient) - penalty / 2, 0)
            if excess.max() <= 1e-9 * penalty + 1e-15 * np.abs(target).max():
                return w
            signs[excess.argmax()] = np.sign(gradient[excess.argmax()])
        on = signs != 0
        step = np.zeros(len(w))
        block = gram[np.ix_(on, on)]
        step[on] = np.linalg.solve(
            block + (1e-10 + 1e-15 * block.max()) * np.eye(on.sum()),
            (gradient - signs * penalty / 2)[on],
        )
        crossing = np.flatnonzero((w != 0) & (np.sign(w + step) != signs))
        if len(crossing):
            first = crossing[np.argmin(-w[crossing] / step[crossing])]
            w = w - w[first] / step[first] * step
            w[first] = 0
        else:
            w = w + step
    raise AssertionError(f"the reference Lasso did not converge: {objective(w)}")


def penalised(augmented, design, response, penalty):
    """argmin ‖response − design·μ‖² + penalty·‖(Σ x̃x̃ᵀ)^(1/2)·μ‖₁: the form of Eqs. 8 and 11."""
    unwhiten = np.linalg.inv(root(augmented.T @ augmented))
    return unwhiten @ lasso(design @ unwhiten, response, penalty)


def pseudo_rewards(augmented, imputation, arms, rewards, p):
    """Eq. 10 for matched rounds: a row for each round and a column for each arm."""
    table = np.tile(augmented @ imputation, (len(arms), 1))
    for t, (arm, reward) in enumerate(zip(arms, rewards, strict=True)):
        table[t, arm] += (reward - augmented[arm] @ imputation) / p
    return table


def paper_penalties(arms, t, p, delta, sigma):
    log = np.log(2 * arms * t**2 / delta)
    return 2 * sigma * np.sqrt(2 * t / p * log), 10 * sigma / p * np.sqrt(2 * t * log)


def lasso_estimates(augmented, arms, rewards, p, penalties):
    """Eqs. 8, 10 and 11, from a history."""
    imputation = penalised(augmented, augmented[arms], np.asarray(rewards), penalties[0])
    table = pseudo_rewards(augmented, imputation, arms, rewards, p)
    design = np.tile(augmented, (len(arms), 1))
    return augmented @ penalised(augmented, design, table.ravel(), penalties[1])


def ridge_estimates(augmented, arms, rewards, p):
    """Eqs. 15 and 14, from a history."""
    played, identity = augmented[arms], np.eye(len(augmented))
    imputation = np.linalg.solve(played.T @ played + p * identity, played.T @ rewards)
    table = pseudo_rewards(augmented, imputation, arms, rewards, p)
    gram = len(arms) * augmented.T @ augmented + identity
    return augmented @ np.linalg.solve(gram, augmented.T @ table.sum(axis=0))


def mean_pseudo_rewards(augmented, imputation, counts, means, p):
    """Eq. 10 averaged over a history too long to list."""
    imputed = augmented @ imputation
    return imputed + counts * (means - imputed) / (p * counts.sum())


def lasso_estimates_from_counts(augmented, counts, means, p, penalties):
    """`lasso_estimates`, with the equal rows of each sum of squares merged."""
    weights, total = np.sqrt(counts), np.sqrt(counts.sum())
    imputation = penalised(augmented, weights[:, None] * augmented, weights * means, penalties[0])
    pseudo = mean_pseudo_rewards(augmented, imputation, counts, means, p)
    return augmented @ penalised(augmented, total * augmented, total * pseudo, penalties[1])


def ridge_estimates_from_counts(augmented, counts, means, p):
    """`ridge_estimates`, likewise."""
    identity, total = np.eye(len(augmented)), counts.sum()
    gram = augmented.T @ (counts[:, None] * augmented) + p * identity
    imputation = np.linalg.solve(gram, augmented.T @ (counts * means))
    pseudo = mean_pseudo_rewards(augmented, imputation, counts, means, p)
    gram = total * augmented.T @ augmented + identity
    return augmented @ np.linalg.solve(gram, total * augmented.T @ pseudo)


def resample(rng, arms, greedy, t, p, delta):
    """Lines 9 to 12 of Algorithm 1. Returns the arm played, and whether the round matched."""
    epsilon, tries = t**-0.5, np.log((t + 1) ** 2 / delta) / np.log(1 / p)
    count, arm, pseudo = 0, 0, -1
    while pseudo != arm and count <= tries:
        arm = rng.choice(
            arms, p=np.where(np.arange(arms) == greedy, 1 - epsilon, epsilon / (arms - 1))
        )
        pseudo = rng.choice(arms, p=np.where(np.arange(arms) == arm, p, (1 - p) / (arms - 1)))
        count += 1
    return arm, pseudo == arm
