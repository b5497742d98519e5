"""Appendix B's problem: features that change every round, and a hidden offset for each arm."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import varying
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.loop.rounds import PolicyState
from fastrolf.kernels.loop.varying_worlds import CyclingWorld, DrawnWorld
from fastrolf.kernels.loop.worlds import World
from fastrolf.problems import Problem


def _frozen(array: Any) -> Any:
    """A read-only view, which a checkpoint leaves out."""
    view = array.view()
    view.flags.writeable = False
    return view


class VaryingProblem(Problem):
    """Arm a's mean in round t is `features[t, a] @ coefficients + offsets[a]`.

    `features` is a (rounds, K, d) array, which is cycled through, or None to draw standard
    normal ones every round. The attribute `features` is `varying(K, d)`, to build policies on,
    and `means` holds each arm's mean over all rounds.
    """

    coefficients: Floats
    offsets: Floats
    _tables: tuple[Matrix, Matrix, Floats] | None  # Each round's features, means and best mean.

    def __init__(
        self,
        features: ArrayLike | None,
        coefficients: ArrayLike,
        offsets: ArrayLike,
        noise: float | str = 0.1,
        *,
        labels: Iterable[Any] | None = None,
    ) -> None:
        self.coefficients = _frozen(checks.floats("coefficients", coefficients, 1).copy())
        self.offsets = _frozen(checks.floats("offsets", offsets, 1).copy())
        shape = checks.table_size(len(self.offsets), len(self.coefficients))
        bernoulli = checks.noise_level(noise) == "bernoulli"
        if features is None:
            if bernoulli:
                raise ValueError('noise="bernoulli" needs an array of features, to bound the means')
            self._tables, means = None, self.offsets[None]
        else:
            table = checks.floats("features", features, 3)
            if table.shape[1:] != shape or len(table) == 0:
                raise ValueError(
                    f"features must have shape (rounds, {shape[0]}, {shape[1]}), to match offsets "
                    f"and coefficients, and at least one round, not {table.shape}"
                )
            means = checks.floats("the means", table @ self.coefficients + self.offsets, 2)
            if bernoulli and not 0 <= means.min() <= means.max() <= 1:
                raise ValueError('every round\'s means must be from 0 to 1 for noise="bernoulli"')
            rows = table.reshape(len(table), shape[0] * shape[1])
            self._tables = rows.copy(), means, means.max(axis=1)
        super().__init__(varying(*shape), means.mean(axis=0), noise, labels=labels)

    @classmethod
    def _linear(
        cls, seen: Matrix, latent: Matrix, noise: float | str, rng: np.random.Generator
    ) -> Self:
        """For `gaussian`: the latent features stay, and `seen` only sets the scale."""
        coefficients = rng.uniform(-0.5, 0.5, seen.shape[1])
        offsets = latent @ rng.uniform(-0.5, 0.5, latent.shape[1])
        scale = max(1.0, np.abs(seen @ coefficients + offsets).max())
        problem = cls(None, coefficients / scale, offsets / scale, noise)
        problem.latent = latent
        return problem

    def world(self, policy: PolicyState, rng: np.random.Generator) -> World:
        if len(policy.context) and policy.context.shape != self.features.shape:
            raise ValueError(
                f"the policy expects features of shape {policy.context.shape}, "
                f"but the problem's have shape {self.features.shape}"
            )
        if self._tables is None:
            return DrawnWorld(_frozen(self.coefficients), _frozen(self.offsets), self.noise, rng)
        features, means, bests = map(_frozen, self._tables)
        return CyclingWorld(features, means, bests, self.noise, rng)
