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


def bonus(shares, centres, widths, horizon, noise):
    """The x that solves x = Σ share·horizon·width²/(width² + noise)·E[(μ − mean − x)₊]."""

    def surplus(x):
        u = (shares @ centres + x - centres) / widths
        excess = widths * (stats.norm.pdf(u) - u * stats.norm.sf(u))
        return horizon * (shares * widths**2 / (widths**2 + noise)) @ excess - x

    return optimize.brentq(surplus, 0, 20 * widths.max() + np.ptp(centres))
