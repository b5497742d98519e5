"""The policies that every shared test runs on. Each is a callable (features, *, seed)."""

from functools import partial

import fastrolf as fr

FIXED = {
    "lasso": fr.RoLFLasso,
    "lasso-short": partial(fr.RoLFLasso, exploration=2, penalties=(0.3, 3.0), standardize=False),
    "lasso-paper": partial(fr.RoLFLasso, penalties="paper", sigma=0.01),
    "ridge": fr.RoLFRidge,
    "ridge-short": partial(fr.RoLFRidge, exploration=2, standardize=False),
    "latent-ucb": fr.LatentUCB,
    "ucb": partial(fr.UCB, sigma=0.1),
}

# Those that take new features every round. They are built on fr.varying(arms, dim).
VARYING = {}
