"""The prior for play, in which the upper tail of the hidden effects is what matters.

The ladder's bulk is the model's Gaussian. Its next two rungs widen with the residuals' kurtosis,
and so extend the tail that was seen. The last stands for a rare kind of arm not yet met.
"""

import math

import numpy as np

from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.latent.ladder import BULK, RARE, SHOULDER, TAIL, Ladder, beyond_error
from fastrolf.kernels.latent.mixed_model import MixedModel
from fastrolf.kernels.loop.ledger import Ledger

_LOWER_HALF = 0.1  # The weight of a negative residual in z⁴, against a positive one's.
_MASKED_KURTOSIS = 3.0  # Added while noise hides the arms' effects, as with rare clicks.

# The next of m arms beats all before it with probability 1/(m + 1), whatever their law. So the
# last two rungs hold these many arms in m + _FEW.
_TAIL_ARMS, _RARE_ARMS, _FEW = 0.25, 0.1, 10.0

# Belief in a rare kind fades, as this power, once this many arms have been seen: enough to meet a
# kind that makes up 1%. Heavy tails multiply the number. The belief is back in full when trying
# the rest has become cheap: half the arms have been seen, or there are this many rewards an arm.
_CENSUS, _TRUST, _LONG_RUN = 330.0, 10.0, 1e4


@kernel
def fit_tails(ladder: Ladder, model: MixedModel, ledger: Ledger, tried: int) -> None:
    """Place the rungs and weigh them."""
    signal, middle = model.signal(), model.middle()
    arms = tried + ledger.waiting
    lead = seen = 0.0
    for i in range(tried):
        arm = model.order[i]
        error = model.noise / ledger.counts[arm]
        lead = max(lead, beyond_error(max(model.sample(ledger, arm) - middle, 0.0), error))
        # An arm counts as seen once an effect of three times the means' spread would show.
        seen += signal / (signal + error / 10)
    kurtosis = _kurtosis(model, ledger, tried) + _MASKED_KURTOSIS * (1 - seen / tried) ** 2
    heavy = max(kurtosis, 1.0)
    doubt = 1.0 / (1.0 + (seen / (_CENSUS * heavy)) ** _TRUST)
    if 2 * seen > arms or ledger.received > _LONG_RUN * arms:
        doubt = 1.0

    variances, weights = ladder.variances, ladder.weights
    variances[RARE] = max(16 * signal, 4 * lead)  # Wide enough to overtake any leader.
    variances[TAIL] = 4 * min(model.hidden * kurtosis**3, variances[RARE])
    variances[SHOULDER] = min(model.hidden * kurtosis**2, variances[RARE])
    variances[BULK] = model.hidden
    weights[RARE], weights[TAIL] = doubt * _RARE_ARMS / (tried + _FEW), _TAIL_ARMS / (tried + _FEW)
    weights[SHOULDER], weights[BULK] = 0.5 / heavy**3, 1.0


@kernel
def _kurtosis(model: MixedModel, ledger: Ledger, tried: int) -> float:
    """E[z⁴]/E[|z|]⁴ of the standardised residuals, as a multiple of a Gaussian's.

    As far as a residual is error and not the arm's own effect, it counts as Gaussian. So does one
    imagined arm.
    """
    effect = model.hidden + model.signal() / 10  # An outlier can be real even where τ is 0.
    fourth = first = 1.0
    for i in range(tried):
        arm = model.order[i]
        error = model.error(ledger, arm)
        z = model.residual(ledger, arm) / np.sqrt(model.hidden + error)
        trust = (effect / (effect + error)) ** 2
        side = (2.0 if z > 0 else 2.0 * _LOWER_HALF) / (1 + _LOWER_HALF)
        fourth += 1 + trust * (side * z**4 / 3 - 1)
        first += 1 + trust * (abs(z) * math.sqrt(math.pi / 2) - 1)
    return fourth / first * ((tried + 1) / first) ** 3
