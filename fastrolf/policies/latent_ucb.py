"""LatentUCB: optimism in RoLF's model of features plus hidden effects, with every scale learned."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import archive, checks, snapshots
from fastrolf.features import as_features
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Arm, Counts, Floats, Matrix
from fastrolf.kernels.latent.calibration import calibrate
from fastrolf.kernels.latent.horizons import Horizons
from fastrolf.kernels.latent.ladder import Ladder
from fastrolf.kernels.latent.mixed_model import MixedModel
from fastrolf.kernels.latent.tails import fit_tails
from fastrolf.kernels.loop.rounds import PolicyState
from fastrolf.kernels.loop.tournament import Tournament
from fastrolf.policies.base import Policy

_LEAST_REWARDS = 3  # Before a fit.
_TRIED_GROWTH = 1.2  # Growth by this factor in the arms with rewards brings a refit,
_EARLY_GROWTH, _LATE_GROWTH = 1.25, 1.5  # as does this growth in the rewards,
_LATE_PASSES = 16  # before and after there are this many for each arm.
_NODES = 16  # The bonuses of untried arms are interpolated on this many intervals.
_NEW_IN_2 = ("ladder.", "horizons.", "model.typical_noise", "model.pooled_noise")


class LatentUCBState(PolicyState):
    """Keys are in the model's units. Between refits, a reward changes only its own arm's key."""

    model: MixedModel
    ladder: Ladder
    tree: Tournament
    horizons: Horizons
    due_received: int
    due_tried: int
    bonuses: Floats

    pending: Counts  # Each arm's decisions since its latest reward or the latest refit.
    unanswered: Arm  # The latest choice, until that arm has a reward.
    chosen_at: int
    loss: float  # The share of decisions that had no reward at the latest refit.

    def __init__(self, vectors: Matrix, rng: np.random.Generator) -> None:
        arms = len(vectors)
        super().__init__(arms, rng)
        self.model, self.ladder, self.tree = MixedModel(vectors), Ladder(), Tournament(arms, rng)
        self.horizons = Horizons()
        self.bonuses, self.pending = np.zeros(_NODES + 1), np.zeros(arms, np.int64)
        self.unanswered = -1

    @kernel
    def choose(self) -> int:
        model, tree, last = self.model, self.tree, self.unanswered
        due = self.received >= self.due_received or self.tried >= self.due_tried
        if due or (model.unit == 0 and self.informed()):
            self.refit()
        elif last >= 0:
            self.pending[last] += self.decisions - self.chosen_at
            tree.set(last, self.index(last))
        if self.stale:
            self.rescore()
        arm = tree.top()
        self.unanswered, self.chosen_at = arm, self.decisions
        count = self.counts[arm]
        if count >= 8:
            if model.unit == 0:
                self.hold(arm, 0.0, 0.0)
                self.high_slack = 0.0
            else:
                # A tenth of a standard error keeps tied arms from swapping every round.
                lead = tree.key(arm) - tree.runner_up() + np.sqrt(model.noise / count) / 10
                self.hold(arm, self.mean(arm) - lead * model.unit, count * lead * model.unit)
            length = min(count // 4, self.due_received - self.received)
            self.until = self.decisions + length - 1
        return arm

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        self.pending[arm] = 0
        if arm == self.unanswered:
            self.unanswered = -1
        if not self.stale:
            self.tree.set(arm, self.index(arm))

    @kernel
    def informed(self) -> bool:
        """Whether the rewards give a scale. Until they do, the arms take turns."""
        return self.received >= _LEAST_REWARDS and self.spread() > 1e-150

    @kernel
    def refit(self) -> None:
        if self.informed():
            fit_tails(self.ladder, self.model, self, self.model.fit(self, True))
        model, arms = self.model, self.tried + self.waiting  # Not those switched off untried.
        clarity = min(10 * model.signal() / model.noise, 1.0) if model.unit > 0 else 0.0
        stage_end = self.horizons.guess(self.received, arms, clarity)
        growth = _EARLY_GROWTH if self.received < _LATE_PASSES * arms else _LATE_GROWTH
        self.due_received = min(int(self.received * growth), stage_end) + 1
        self.due_tried = int(self.tried * _TRIED_GROWTH) + 1
        self.loss = min(max(1 - (self.received + 1) / self.decisions, 0.0), 0.9)
        if model.unit > 0:
            for arm in range(len(self.counts)):
                self.pending[arm] = 0
        self.stale = True

    @kernel
    def condition(self, arm: int) -> float:
        """Put the arm's posterior in the ladder, and return the σ² that it rests on."""
        model = self.model
        noise = model.own_noise(self, arm)
        precision = self.counts[arm] / noise
        self.ladder.condition(model.uncertainty[arm], model.residual(self, arm), precision)
        return noise

    @kernel
    def bonus(self, count: float, noise: float) -> float:
        """Of the arm whose posterior is in the ladder, and which has this many rewards."""
        horizon, rare_horizon = self.horizons.of(count)
        return self.ladder.bonus(horizon, rare_horizon, noise)

    @kernel
    def index(self, arm: int) -> float:
        """The posterior mean plus the bonus, which sinks below 0 while rewards are awaited."""
        if not self.enabled[arm]:
            return -np.inf
        model, ladder, count = self.model, self.ladder, float(self.counts[arm])
        if model.unit == 0:
            return -count - self.pending[arm]
        noise = self.condition(arm)
        bonus = self.bonus(count, noise)
        awaited = np.floor(self.pending[arm] * (1 - self.loss) + 0.5)
        if awaited > 0:
            bonus -= (bonus + ladder.deviation) * (1 - np.sqrt(count / (count + awaited)))
        return self.key(arm, ladder.mean + bonus)

    @kernel
    def key(self, arm: int, excess: float) -> float:
        """The prediction plus `excess`. The jitter stops rounding from ranking identical arms."""
        return self.model.predicted[arm] + excess + 1e-9 * self.tree.priority[arm]

    @kernel
    def rescore(self) -> None:
        """Set every key. An untried arm's bonus is a smooth function of its width alone."""
        model, bonuses = self.model, self.bonuses
        least, most = np.inf, 0.0
        for arm in range(len(self.counts)):
            if self.counts[arm] == 0:
                least, most = min(least, model.uncertainty[arm]), max(most, model.uncertainty[arm])
        narrowest = np.sqrt(least + model.hidden)
        step = (np.sqrt(most + model.hidden) * 1.001 - narrowest) / _NODES
        if step > 0:
            for node in range(_NODES + 1):
                self.ladder.condition((narrowest + node * step) ** 2 - model.hidden, 0.0, 0.0)
                bonuses[node] = self.bonus(0.0, max(model.typical_noise, model.pooled_noise))
        for arm in range(len(self.counts)):
            place = (np.sqrt(model.uncertainty[arm] + model.hidden) - narrowest) / step
            fresh = self.counts[arm] == 0 and self.pending[arm] == 0 and self.enabled[arm]
            if fresh and step > 0 and 0 <= place < _NODES:
                node = int(place)
                bonus = bonuses[node] + (place - node) * (bonuses[node + 1] - bonuses[node])
                self.tree.put(arm, self.key(arm, bonus))
            else:
                self.tree.put(arm, self.index(arm))
        self.tree.rebuild()
        self.stale = False

    @kernel
    def fit_for_report(self) -> None:
        calibrate(self.ladder, self.model, self, self.model.fit(self, False))

    @kernel
    def describe(self, level: float, out: Floats) -> None:
        """Each arm's posterior quantile at `level`, or its posterior mean if `level` is 0."""
        model, ladder = self.model, self.ladder
        for arm in range(len(out)):
            self.condition(arm)
            excess = ladder.quantile(level) if level > 0 else ladder.mean
            out[arm] = self.origin + (model.centre + model.unit * (model.predicted[arm] + excess))

    def summaries(self, *levels: float) -> Matrix:
        """`describe` at each level, after a fit that depends on the ledger alone."""
        self.fit_for_report()
        table = np.empty((len(levels), len(self.counts)))
        for level, row in zip(levels, table, strict=True):
            self.describe(level, row)
        return table

    def estimates(self) -> Floats:
        return self.summaries(0.0)[0] if self.informed() else super().estimates()


class LatentUCB(Policy):
    """The policy for the lowest regret. It is told neither the noise nor the horizon.

    An arm's mean is linear in its features plus a hidden effect of its own. The noise, the
    strength of the features, and the size and the tails of the hidden effects are all learned, so
    it plays like a linear bandit when the features explain the rewards and like a feature-free
    one when they don't. It plays the arm with the largest posterior mean plus the value of
    learning more. The units of the rewards and of the features don't matter.

    It is not from the paper, and it carries no theorem. Memory is O(Kd). A round costs O(log K),
    apart from O(log T) refits of O(Kd²) each.
    """

    def __init__(self, features: ArrayLike, *, seed: checks.Seed = None) -> None:
        features = as_features(features)
        super().__init__(features, LatentUCBState(features.basis().vectors, checks.generator(seed)))

    def intervals(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """(low, high): each arm's central credible interval for its mean reward.

        They are infinite until there are three rewards that are not all equal. Reading them
        changes no later choice.
        """
        tail = max((1 - checks.between("level", level, 0, 1)) / 2, 1e-15)
        state = self._settled()
        assert isinstance(state, LatentUCBState)
        if not state.informed():
            return np.full(len(state.counts), -np.inf), np.full(len(state.counts), np.inf)
        low, high = state.summaries(tail, 1 - tail)
        return low, high

    def _upgrade(self, version: int, values: dict[str, Any], arrays: archive.Arrays) -> None:
        if version < 2:  # The next choice refits all that is new.
            for stored, blank in zip((values, arrays), snapshots.capture(self._state), strict=True):
                stored |= {name: blank[name] for name in blank if name.startswith(_NEW_IN_2)}
            values |= {"due_received": 0, "stale": True}
