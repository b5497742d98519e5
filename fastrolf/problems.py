"""Problems to simulate: arms with features, true means and noise."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import Features, as_features
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.loop.rounds import PolicyState
from fastrolf.kernels.loop.worlds import NoisyWorld, World

_DRAWS = 1  # The stream that problems are drawn from, apart from a policy's with the same seed.


def draws(seed: checks.Seed) -> np.random.Generator:
    """The generator that a random problem is drawn from."""
    return checks.generator(seed, _DRAWS)


def _is_reordered(index: Any, other: Any) -> bool:
    """Whether these are pandas indexes with the same labels in different orders."""
    both = hasattr(index, "equals") and hasattr(other, "equals")
    return both and not index.equals(other) and set(index) == set(other)


class Problem:
    """K arms with fixed features and mean rewards.

    `noise` is the standard deviation of Gaussian noise, or "bernoulli" for 0/1 rewards.
    `labels` default to a DataFrame's index. `latent` holds the hidden features, where known.
    """

    features: Features
    means: Floats
    noise: float | str
    latent: Matrix | Any = None

    def __init__(
        self,
        features: ArrayLike,
        means: ArrayLike,
        noise: float | str = 0.1,
        *,
        labels: Iterable[Any] | None = None,
    ) -> None:
        self.noise = checks.noise_level(noise)
        self.features = as_features(features, labels)
        self.means = checks.floats("means", means, 1).copy()
        self.means.flags.writeable = False
        if len(self.means) != len(self.features):
            raise ValueError(f"there are {len(self.means)} means for {len(self.features)} arms")
        if _is_reordered(getattr(means, "index", None), getattr(features, "index", None)):
            raise ValueError("means and features list the arms in different orders: reindex one")
        if self.noise == "bernoulli" and not 0 <= self.means.min() <= self.means.max() <= 1:
            raise ValueError(
                'means must be from 0 to 1 for noise="bernoulli", '
                f"but they run from {self.means.min():g} to {self.means.max():g}"
            )

    @classmethod
    def gaussian(
        cls,
        arms: float = 50,
        observed: int = 15,
        total: int = 31,
        noise: float | str = 0.1,
        seed: checks.Seed = None,
    ) -> Self:
        """Section 6's problem: `total` standard normal features, of which `observed` are seen.

        The parameter is uniform on (−1/2, 1/2). Means are divided by the largest in size if that
        exceeds 1, and for 0/1 rewards are then mapped from [−1, 1] to [0, 1].
        """
        arms, total = checks.table_size(arms, total)
        observed = checks.integer("observed", observed, 0, total)
        rng = draws(seed)
        seen = rng.standard_normal((arms, observed))
        return cls._linear(seen, rng.standard_normal((arms, total - observed)), noise, rng)

    @classmethod
    def _linear(
        cls, seen: Matrix, latent: Matrix, noise: float | str, rng: np.random.Generator
    ) -> Self:
        means = seen @ rng.uniform(-0.5, 0.5, seen.shape[1])
        means += latent @ rng.uniform(-0.5, 0.5, latent.shape[1])
        means /= max(1.0, np.abs(means).max())
        problem = cls(seen, (1 + means) / 2 if noise == "bernoulli" else means, noise)
        problem.latent = latent
        return problem

    @property
    def labels(self) -> Sequence[Any]:
        """Each arm's label."""
        return self.features.labels

    def world(self, policy: PolicyState, rng: np.random.Generator) -> World:
        """The compiled form, for one run of `policy`."""
        if len(policy.context):
            raise ValueError("the policy expects features that vary, but this problem's are fixed")
        return NoisyWorld(self.means, self.noise, rng)

    def __repr__(self) -> str:
        arms, dim = self.features.shape
        return f"<{type(self).__name__}: {arms} arms, {dim} features, noise {self.noise}>"
