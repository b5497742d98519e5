"""The prior behind `estimates` and `intervals`: a ladder with weights fitted to the residuals.

The prior for play overstates the upper tail on purpose, and would shrink small effects too little.
"""

import numpy as np

from fastrolf.kernels.algebra.vectors import add_scaled, set_scaled
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.latent.ladder import Ladder, beyond_error
from fastrolf.kernels.latent.mixed_model import MixedModel
from fastrolf.kernels.loop.ledger import Ledger

_IMAGINED = (1.0, 3.0, 0.15, 0.01)  # Arms on each rung. EM starts here: nearly Gaussian.
_EM_STEPS = 8


@kernel
def calibrate(ladder: Ladder, model: MixedModel, ledger: Ledger, tried: int) -> None:
    """Spread the rungs from far below τ² to the largest effect seen, and weigh them by EM."""
    variances, weights, members = ladder.variances, ladder.weights, ladder.stakes
    widest = 16 * model.hidden
    for i in range(tried):
        arm = model.order[i]
        widest = max(widest, beyond_error(model.residual(ledger, arm), model.error(ledger, arm)))
    variances[0], variances[1] = model.hidden / 16, model.hidden
    variances[2], variances[3] = np.sqrt(model.hidden * widest), widest
    for step in range(_EM_STEPS):
        for j, imagined in enumerate(_IMAGINED):
            weights[j] = members[j] if step else imagined
            members[j] = imagined
        for i in range(tried):
            arm = model.order[i]
            precision = ledger.counts[arm] / model.noise
            ladder.condition(model.uncertainty[arm], model.residual(ledger, arm), precision)
            add_scaled(members, 1.0, ladder.shares)
    set_scaled(weights, 1.0, members)
