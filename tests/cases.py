"""The policies that every shared test runs on. Each is a callable (features, *, seed)."""

from functools import partial

import fastrolf as fr

_PAPER = {"alpha": "paper", "ridge": 0.6, "standardize": False}

# These take either kind of features.
_LINEAR = {
    "linucb": fr.LinUCB,
    "linucb-ids": partial(fr.LinUCB, arm_ids=True),
    "linucb-paper": partial(fr.LinUCB, sigma=1, **_PAPER),
    "lints": fr.LinTS,
    "lints-paper": partial(fr.LinTS, sigma=0.1, **_PAPER),
    "dr-lasso": fr.DRLasso,
    "dr-lasso-paper": partial(fr.DRLasso, standardize=False),
}

FIXED = {
    "lasso": fr.RoLFLasso,
    "lasso-short": partial(fr.RoLFLasso, exploration=2, penalties=(0.3, 3.0), standardize=False),
    "lasso-paper": partial(fr.RoLFLasso, penalties="paper", sigma=0.01),
    "ridge": fr.RoLFRidge,
    "ridge-short": partial(fr.RoLFRidge, exploration=2, standardize=False),
    "latent-ucb": fr.LatentUCB,
    "ucb": fr.UCB,
    "ucb-paper": partial(fr.UCB, sigma=1),
    "moss": fr.MOSS,
    "moss-told": partial(fr.MOSS, horizon=1000, sigma=0.1),
    "thompson": fr.Thompson,
    "thompson-told": partial(fr.Thompson, sigma=0.1),
    **_LINEAR,
}

# Those that take new features every round. They are built on fr.varying(arms, dim).
VARYING = {
    "rolf-v": fr.RoLFV,
    "rolf-v-short": partial(fr.RoLFV, exploration=2, standardize=False),
    **_LINEAR,
}
