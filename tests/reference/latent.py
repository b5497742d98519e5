"""LatentUCB's model as one dense Gaussian over the arms' means, with no shortcuts."""

import numpy as np
from scipy import optimize, stats


def prior_covariance(features, intercept, slope, hidden):
    """Of the K means. `hidden` may differ by arm, and the features are whitened to XᵀX = K·I."""
    arms = len(features)
    centred = features - features.mean(axis=0)
    projection = centred @ np.linalg.pinv(centred, rcond=1e-10)
    return intercept + slope * arms * projection + np.diag(np.broadcast_to(hidden, arms))


def gaussian_posterior(covariance, counts, sample_means, noise):
    """(means, variances, log marginal likelihood). `noise` is each arm's variance per reward."""
    seen = counts > 0
    errors = np.broadcast_to(noise, len(counts))[seen] / counts[seen]
    observed = covariance[np.ix_(seen, seen)] + np.diag(errors)
    gain = np.linalg.solve(observed, covariance[seen]).T
    variances = np.diag(covariance - gain @ covariance[seen])
    evidence = stats.multivariate_normal(cov=observed).logpdf(sample_means[seen])
    return gain @ sample_means[seen], variances, evidence


def mixture_posterior(arm, features, counts, sample_means, scales, rungs, weights, own_noise):
    """(shares, centres, widths) of one arm's mean, when its hidden effect alone is a mixture.

    `scales` is (intercept, slope, hidden, noise), all variances.
    """
    intercept, slope, hidden, noise = scales
    is_arm = np.arange(len(counts)) == arm
    parts = []
    for rung in rungs:
        covariance = prior_covariance(features, intercept, slope, np.where(is_arm, rung, hidden))
        means, variances, evidence = gaussian_posterior(
            covariance, counts, sample_means, np.where(is_arm, own_noise, noise)
        )
        parts.append((evidence, means[arm], np.sqrt(variances[arm])))
    evidence, centres, widths = np.transpose(parts)
    shares = weights * np.exp(evidence - evidence.max())
    return shares / shares.sum(), centres, widths


def noises_in_play(rewards):
    """(typical, pooled) variance per reward in the model's units, from each tried arm's rewards."""
    counts = np.array([len(own) for own in rewards])
    variance = max(
        np.var(np.concatenate(rewards), ddof=1), np.var([arm.mean() for arm in rewards], ddof=1)
    )
    own = np.array([np.var(arm, ddof=1) / variance if len(arm) > 1 else 0.0 for arm in rewards])
    repeats = counts - 1
    capped = np.minimum(repeats, 3 * stats.gmean(counts))
    typical = capped @ own / max(capped.sum(), 1)
    level = np.log(len(counts) + 1)
    loudest = np.max(repeats * own / (repeats + 2 * np.sqrt(repeats * level) + 2 * level))
    doubt = np.log(1 + counts.mean() * 20 ** -np.sum(repeats / counts)) / 5
    floor = max(min(loudest, 20 / len(counts)), doubt)
    return (
        max((0.5 + repeats.sum() * typical) / (1 + repeats.sum()), floor),
        (0.5 + repeats @ own) / (1 + repeats.sum()),
    )


def own_noises(counts, scatter, typical, pooled):
    """Each arm's variance per reward, in its own posterior."""
    blended = (scatter + 4 * typical) / (np.maximum(counts - 1, 0) + 4)
    return np.maximum(np.minimum(blended, 1 + 4 * typical), pooled)


def left_out(features, counts, sample_means, scales):
    """Each sample mean's (residual, variance) given all the others, and the intercept's mean."""
    intercept, slope, hidden, noise = scales
    tried = counts > 0
    covariance = prior_covariance(features, intercept, slope, hidden)[np.ix_(tried, tried)]
    precision = np.linalg.inv(covariance + np.diag(noise / counts[tried]))
    solved, spreads = precision @ sample_means[tried], 1 / np.diag(precision)
    return solved * spreads, spreads, intercept * solved.sum()


def calibrated(features, counts, sample_means, scales):
    """(variances, weights) of the four rungs, for reports."""
    residuals, spreads, _ = left_out(features, counts, sample_means, scales)
    hidden = scales[2]
    errors = spreads - hidden
    widest = max(16 * hidden, np.max(residuals**2 - 9 * errors))
    variances = np.array([hidden / 16, hidden, np.sqrt(hidden * widest), widest])
    densities = stats.norm.pdf(residuals[:, None], 0, np.sqrt(variances + errors[:, None]))
    weights = imagined = np.array([1, 3, 0.15, 0.01])
    for _ in range(8):
        weights = imagined + weights * (densities.T @ (1 / (densities @ weights)))
    return variances, weights


def tails(features, counts, sample_means, scales):
    """(variances, weights) of the four rungs, for play."""
    residuals, spreads, middle = left_out(features, counts, sample_means, scales)
    _, slope, hidden, noise = scales
    tried = counts > 0
    z, errors = residuals / np.sqrt(spreads), noise / counts[tried]
    signal = hidden + slope * np.linalg.matrix_rank(features - features.mean(axis=0))
    trust = ((hidden + signal / 10) / (spreads + signal / 10)) ** 2
    sides = np.where(z > 0, 1, 0.1) / 0.55
    fourth = np.mean([1, *(trust * sides * z**4 / 3 + 1 - trust)])
    first = np.mean([1, *(trust * np.abs(z) / stats.halfnorm.mean() + 1 - trust)])
    seen = np.sum(signal / (signal + errors / 10))
    kurtosis = fourth / first**4 + 3 * (1 - seen / tried.sum()) ** 2
    doubt = 1 / (1 + (seen / 330 / max(kurtosis, 1)) ** 10) if seen <= len(counts) / 2 else 1
    above = np.maximum(sample_means[tried] - middle, 0)
    rare = max(16 * signal, 4 * np.max(above**2 - 9 * errors))
    variances = hidden, min(hidden * kurtosis**2, rare), 4 * min(hidden * kurtosis**3, rare), rare
    next_arm = 1 / (tried.sum() + 10)
    return variances, (1, 0.5 / max(kurtosis, 1) ** 3, next_arm / 4, doubt * next_arm / 10)


def horizons(received, arms, count, signal_to_noise):
    """Each rung's horizon, for an arm with `count` rewards."""
    if received <= arms:
        usual, rare = received, 9 * arms * (received > arms / 8)
    else:
        ample = received / arms * min(10 * signal_to_noise, 1) / 550
        usual = received * (4 + 26 / (1 + count) ** 2 + min(ample**3, 2000))
        rare = 10 * received + 1000 * arms
    return np.array([usual, usual, usual, rare]) * (1 + count / 50) ** np.array([0.5, 0.5, 0.5, 1])


def bonus(shares, centres, widths, horizons, noise):
    """The x that solves x = Σ share·horizon·width²/(width² + noise)·E[(μ − mean − x)₊]."""

    def surplus(x):
        u = (shares @ centres + x - centres) / widths
        excess = widths * (stats.norm.pdf(u) - u * stats.norm.sf(u))
        return (horizons * shares * widths**2 / (widths**2 + noise)) @ excess - x

    return optimize.brentq(surplus, 0, 20 * widths.max() + np.ptp(centres))
