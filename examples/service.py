"""A service's loop: batches of decisions, rewards that are late or lost, and a restart."""

import heapq
import tempfile
from pathlib import Path

import numpy as np

import fastrolf as fr

rng = np.random.default_rng(0)
world = fr.Problem.gaussian(arms=200, observed=8, total=10, seed=0)  # Stands in for real users.
in_flight = []  # (the tick it arrives, arm, reward): your message queue.


def serve(policy, ticks):
    for tick in ticks:
        for arm in policy.select_many(20).tolist():
            if rng.random() < 0.9:  # The other rewards never come.
                reward = world.means[arm] + 0.1 * rng.standard_normal()
                heapq.heappush(in_flight, (tick + rng.integers(1, 30), arm, reward))
        while in_flight and in_flight[0][0] <= tick:
            _, arm, reward = heapq.heappop(in_flight)
            policy.update(arm, reward)


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "bandit.policy")
    policy = fr.RoLFLasso(world.features, seed=0)
    serve(policy, range(300))
    policy.save(path)

    policy = fr.load(path)  # After a restart. Rewards for earlier decisions are still welcome.
    serve(policy, range(300, 600))

print(f"{policy.decisions} decisions, {policy.counts.sum()} rewards")
print(f"best arm: {policy.top(1)[0]} (the truth is {world.means.argmax()})")
