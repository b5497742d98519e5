"""A policy inside your own compiled simulator: pricing, where demand is simulated each round."""

import numba
import numpy as np

import fastrolf as fr


@numba.njit(cache=True)
def sell(policy, prices, rng, customers):
    revenue = 0.0
    for _ in range(customers):
        arm = policy.select()
        earned = prices[arm] * (rng.exponential(20.0) > prices[arm])
        policy.update(arm, earned)
        revenue += earned
    return revenue / customers


prices = np.linspace(1, 60, 60)
policy = fr.LatentUCB(np.column_stack([prices, prices**2]), seed=0)
revenue = sell(policy, prices, np.random.default_rng(0), 2_000_000)
print(f"most offered price: {prices[policy.counts.argmax()]:.0f} (the best is 20)")
print(f"revenue a customer: {revenue:.2f} (the best is {20 / np.e:.2f})")
