"""The NumPy versions that the benchmarks race against are the same policies as ours."""

from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from benchmarks import tight

TABLES = np.random.default_rng(0).normal(0.3, 1, (300, 12, 4))
RAW = {"alpha": 1, "sigma": 0.3, "ridge": 0.6, "standardize": False}


@pytest.mark.parametrize(
    ("ours", "rival", "varies"),
    [
        (partial(fr.UCB, sigma=0.3), partial(tight.UCB, 12, 0.3), False),
        (partial(fr.MOSS, sigma=0.3, horizon=300), partial(tight.MOSS, 12, 0.3, 300), False),
        (partial(fr.Thompson, sigma=0.3), partial(tight.Thompson, 12, 0.3), False),
        (partial(fr.LinUCB, **RAW), partial(tight.LinUCB, TABLES[0], 0.3, 0.6), False),
        (
            partial(fr.LinUCB, arm_ids=True, **RAW),
            partial(tight.LinUCBWithIds, TABLES[0], 0.3, 0.6),
            False,
        ),
        (partial(fr.LinUCB, **RAW), partial(tight.VaryingLinUCB, 4, 0.3, 0.6), True),
        (partial(fr.LinTS, **RAW), partial(tight.LinTS, TABLES[0], 0.3, 0.6), True),
        (partial(fr.DRLasso, standardize=False), partial(tight.DRLasso, TABLES[0]), False),
        (partial(fr.RoLFV, standardize=False), partial(tight.RoLFV, 12, 4), True),
    ],
)
def test_the_rivals_choices_are_as_likely_as_our_own(ours, rival, varies):
    ours, rival = ours(fr.varying(12, 4) if varies else TABLES[0], seed=0), rival()
    surplus = variance = 0.0
    for t, table in enumerate(TABLES[:80]):
        given = [table] * varies
        law, arm = ours.probabilities(*given), int(rival.select(*given))
        ours.select(*given)
        if t >= 12:
            surplus += law[arm] - law @ law
            variance += law @ law**2 - (law @ law) ** 2
        row = table[arm] if varies else TABLES[0, arm]
        for policy in (ours, rival):
            policy.update(arm, row[0] / 3 + np.sin(arm) / 5 + np.cos(t) / 3, *[row] * varies)
    assert abs(surplus) <= 3.5 * np.sqrt(abs(variance)) + 1e-9
