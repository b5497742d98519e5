"""Start from logged clicks: python examples/warm_start.py [FEATURES.csv LOG.csv]

FEATURES.csv has a column `arm` and numeric features. LOG.csv has the columns `arm` and `reward`.
Without files, it makes up a log.
"""

import sys

import numpy as np
import pandas as pd

import fastrolf as fr

if len(sys.argv) == 3:
    items, log = pd.read_csv(sys.argv[1], index_col="arm"), pd.read_csv(sys.argv[2])
else:
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.random((40, 3)), index=[f"item-{i}" for i in range(40)])
    shown = rng.choice(items.index[:35], 20_000)
    log = pd.DataFrame({"arm": shown, "reward": rng.random(20_000) < 0.1 * items.loc[shown, 0]})

policy = fr.LatentUCB(items, seed=0)
policy.update_many(items.index.get_indexer(log["arm"]), log["reward"])

print(f"{len(log)} rounds, {log['reward'].sum()} clicks, {(policy.counts == 0).sum()} unseen items")
estimates, counts = policy.estimates(), policy.counts
for arm in policy.top(3):
    print(f"{policy.labels[arm]}: click rate {estimates[arm]:.4f} from {counts[arm]} views")
print("next:", [policy.labels[arm] for arm in policy.select_many(5)])
