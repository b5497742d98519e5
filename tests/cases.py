"""The policies that every shared test runs on. Each is a callable (features, *, seed)."""

from functools import partial

import fastrolf as fr

FIXED = {
    "ucb": partial(fr.UCB, sigma=0.1),
}

# Those that take new features every round. They are built on fr.varying(arms, dim).
VARYING = {}
