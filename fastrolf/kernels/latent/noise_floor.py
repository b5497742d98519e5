"""The least noise that `LatentUCB` allows an arm with few rewards.

Most repeats are the leader's, and it may be quiet. An arm that borrowed that noise would have one
bad reward taken for its mean, and would never be tried again.
"""

import numpy as np

from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Arms
from fastrolf.kernels.loop.ledger import Ledger

_LOUDEST = 20.0  # Over all arms together, so that one wild reward can't have them all retried.

# Doubt grows with the rewards an arm, and each arm that has been repeated puts it off by this
# factor. So about log T of the best arms get repeated, which are the cheapest to check.
_DOUBT, _PER_WITNESS = 0.2, 20.0


@kernel
def least_noise(ledger: Ledger, tried: Arms, variance: float) -> float:
    """In units of `variance`: the most that any arm has proved, or more while few have repeats."""
    level = np.log(len(tried) + 1.0)
    loudest = witnesses = 0.0
    for i in range(len(tried)):
        repeats = ledger.counts[tried[i]] - 1.0
        if repeats > 0:
            # Laurent and Massart's bound on χ², so that equal noises seldom prove more than theirs.
            bound = repeats + 2 * np.sqrt(repeats * level) + 2 * level
            loudest = max(loudest, ledger.scatter[tried[i]] / bound)
            witnesses += repeats / (repeats + 1)
    doubt = _DOUBT * np.log1p(ledger.received / len(tried) * _PER_WITNESS**-witnesses)
    return max(min(loudest / variance, _LOUDEST / len(tried)), doubt)
