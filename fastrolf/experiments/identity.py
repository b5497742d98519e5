"""What makes two studies the same one, so that a folder can tell its own from another."""

import hashlib
import json
from typing import Any

import numpy as np

from fastrolf import snapshots
from fastrolf.experiments.runs import Run
from fastrolf.features import Features
from fastrolf.labels import encode_labels
from fastrolf.policies.latent_ucb import LatentUCB
from fastrolf.policies.storage import CLASSES

_CHANGED_SINCE = {"0.1.0": (LatentUCB,)}
"""For each earlier release whose studies can go on, the policies that played differently in it."""


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(str(part.shape).encode())
            digest.update(np.ascontiguousarray(part).data if part.size else b"")
        else:
            digest.update(json.dumps(part).encode())
    return digest.hexdigest()


def features_digest(features: Features) -> str:
    """A digest of the values alone, which is all that a factorisation depends on."""
    return _digest(features.shape if features.varying else np.asarray(features))


def fingerprints(first: list[Run]) -> dict[str, Any]:
    """Digests of what the settings leave out, taken from each policy's unplayed first repeat."""
    problem, world = first[0].problem, first[0].world
    values, _ = snapshots.capture(world)
    inputs = [getattr(holder, name) for _, holder, name, _ in world.leaves()]
    arrays = [value for value in inputs if isinstance(value, np.ndarray)]
    starts = []
    for policy in (run.policy for run in first):
        own = None if policy.features is problem.features else features_digest(policy.features)
        starts += [own, policy.counts, policy.sample_means, policy.enabled]
    return {
        "features": features_digest(problem.features),
        "means": _digest(values, *arrays),
        "labels": _digest(encode_labels(problem.labels)),
        "starting state": _digest(*starts),
    }


def difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """The first way in which a stored study's settings differ from these, in words."""
    for key, value in wanted.items():
        if key == "fingerprints":
            for part, digest in value.items():
                if stored.get(key, {}).get(part) != digest:
                    return f"it differs in its {part}"
        elif stored.get(key) != value and not (key == "fastrolf" and _plays_alike(stored)):
            return f"it has {key} {_shown(stored.get(key))}, not {_shown(value)}"
    return None


def _plays_alike(stored: dict[str, Any]) -> bool:
    """Whether the release that began the study played its policies as this one does."""
    changed = _CHANGED_SINCE.get(stored["fastrolf"])
    classes = (CLASSES[policy["class"]] for policy in stored["policies"])
    return changed is not None and not any(issubclass(cls, changed) for cls in classes)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
