"""One round of any policy: `select`, `update`, and the streaks that make both cheap.

A policy supplies two kernels, `choose` and `learn`. Most rounds call neither: `choose` may
`hold` its arm for as long as that arm's next rewards stay between two lines, and until then a
round is a few additions. The rewards of such a streak reach `learn` in one lump.
"""

import functools
from typing import Any, ClassVar, cast

import numpy as np

from fastrolf.kernels.glue.compiler import Kernel, inline_kernel, kernel
from fastrolf.kernels.glue.fields import Arm, Floats, Local, Matrix
from fastrolf.kernels.glue.intrinsics import address_of, call_int, call_void, release
from fastrolf.kernels.loop.ledger import Ledger

FOREVER = 2**62


@functools.cache
def _addresses(cls: Any) -> tuple[int, int]:
    for name in ("choose", "learn"):
        if not isinstance(getattr(cls, name), Kernel):
            raise TypeError(f"{cls.__name__}.{name} must be decorated with @kernel")
    return address_of(cls.choose.entry(cls)), address_of(cls.learn.entry(cls))


class PolicyState(Ledger):
    """The state that all policies share. Subclass it, and write `choose` and `learn`."""

    carried: ClassVar[tuple[str, ...]] = ()
    """Fields that the ledger can't rebuild, which are copied over when arms are added."""

    choose_address: Local
    learn_address: Local
    decisions: int  # t, the current decision included.
    stale: bool  # Arms were added or switched: `choose` must rebuild from the ledger, and clear it.
    drops: int  # How many of the next rewards to discard: RoLF's unmatched rounds.

    chosen: Arm
    chance: float  # The probability of `chosen`. NaN where it has no closed form.
    dithered: bool  # If set, that probability is 1 − t^(−1/2) instead.
    unchanged: bool  # Nothing has been learned or switched since that choice.

    context: Matrix  # This round's features, where they vary. Otherwise it has no rows.
    row: Floats  # The features that the reward being learned was earned with.

    held: Arm
    expired: Arm  # For `choose`: the arm whose streak just ran out of decisions, but not of slack.
    until: int  # The last decision that may repeat `held`.
    room: int  # The most rewards that the streak may take.
    low: float  # The streak ends when Σ(y − low) falls below −low_slack,
    low_slack: float
    high: float  # or when Σ(high − y) falls below −high_slack.
    high_slack: float
    centre: float
    streak_count: int
    streak_sum: float
    streak_squares: float  # About `centre`.

    def __init__(self, arms: int, rng: np.random.Generator, varying: int | None = None) -> None:
        """`varying` is the number of features, for a policy that is given new ones each round."""
        super().__init__(arms, rng)
        self.choose_address, self.learn_address = _addresses(cast(Any, type(self)))
        self.context = np.zeros((0, 0) if varying is None else (arms, varying))
        self.row = np.zeros(varying or 0)
        self.chosen = self.held = self.expired = -1
        self.stale = True

    @kernel
    def choose(self) -> int:
        """Return an enabled arm. Set `chance` unless the choice was certain."""
        raise NotImplementedError("a policy's state must define the kernel `choose`")

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        """Hear of `count` rewards that sum to `total`. The ledger already includes them."""

    def estimates(self) -> Floats:
        """Each arm's estimated mean. Called on a settled copy, which it is free to change."""
        overall = np.full(len(self.counts), self.grand_sum / max(self.received, 1))
        return self.origin + np.divide(self.sums, self.counts, out=overall, where=self.counts > 0)

    def law(self) -> Floats:
        """The probabilities of the next decision. Called on a copy, which it is free to change.

        This version is right for a policy whose only random choices are `first_pass`'s.
        """
        before, first_pass = self.waiting, self.first_pass_law()
        arm = select(self)
        return first_pass if self.waiting < before else self.certain_law(arm)

    def certain_law(self, arm: int) -> Floats:
        """The law of a choice that is sure to be `arm`."""
        return (np.arange(len(self.counts)) == arm).astype(np.float64)

    def first_pass_law(self) -> Floats:
        """The law of `first_pass`. All zeros if no arm is waiting."""
        return (self.enabled & self.unoffered) / max(self.waiting, 1)

    @kernel
    def first_pass(self) -> int:
        """One of the `waiting` arms, at random. Each is offered once, rewarded or not."""
        if self.waiting == 0:
            raise ValueError("no arm is waiting: call first_pass only while waiting > 0")
        arm = self.uniform_arm()
        while not self.unoffered[arm]:
            arm = self.uniform_arm()
        self.chance = 1.0 / self.waiting
        self.unoffered[arm] = False
        self.waiting -= 1
        return arm

    @inline_kernel
    def hold(self, arm: int, low: float, low_slack: float) -> None:
        """From `choose`: repeat `arm` while its rewards y keep low_slack + Σ(y − low) ≥ 0.

        Rewards count from `origin`. Afterwards, lower `until` or `room`, or set `high` and
        `high_slack`, to end the streak sooner. A reward for any other arm ends it too.
        """
        self.held = arm
        self.until = self.room = FOREVER
        self.low, self.low_slack = low, low_slack
        self.high, self.high_slack = 0.0, np.inf
        self.centre = self.mean(arm)


@kernel
def settle(policy: PolicyState) -> None:
    """End the streak, and hand its rewards to the ledger and the policy."""
    arm, count, total = policy.held, policy.streak_count, policy.streak_sum
    policy.held, policy.until = -1, 0
    if count > 0 and arm >= 0:
        drift = total - count * policy.centre
        scatter = max(policy.streak_squares - drift * drift / count, 0.0) if count > 1 else 0.0
        policy.streak_count, policy.streak_sum, policy.streak_squares = 0, 0.0, 0.0
        policy.unchanged = False
        policy.enter(arm, count, total, scatter)
        call_void(policy, policy.learn_address, (policy, arm, count, total))


@inline_kernel
def select(policy: PolicyState) -> int:
    """Make a decision. At least one arm must be enabled."""
    policy.decisions += 1
    if policy.decisions > policy.until:
        policy.expired = policy.held
        if policy.held >= 0:
            settle(policy)
        policy.chance, policy.dithered, policy.unchanged = 1.0, False, True
        arm = call_int(policy, policy.choose_address, (policy,))
        if not (0 <= arm < len(policy.enabled) and policy.enabled[arm]):
            policy.held, policy.until = -1, 0
            release(policy)
            raise ValueError("the policy's `choose` returned an arm that is off or doesn't exist")
        policy.chosen = arm
    return policy.chosen


@inline_kernel
def extend_streak(
    policy: PolicyState, count: int, total: float, squares: float, reward: float
) -> tuple[int, float, float, bool]:
    """A streak's count, sum and squares after one more reward, and whether that ends it."""
    reward -= policy.origin
    count, total = count + 1, total + reward
    over = (
        (count >= policy.room)
        | (total + policy.low_slack < count * policy.low)
        | (total - policy.high_slack > count * policy.high)
    )
    return count, total, squares + (reward - policy.centre) ** 2, over


@inline_kernel
def update(policy: PolicyState, arm: int, reward: float) -> None:
    """Take a reward. The arm and the reward must be valid."""
    if policy.received == 0 and policy.streak_count == 0:
        policy.origin = reward
        policy.room = 0  # A streak's lines were drawn for another origin.
    if arm != policy.held:
        settle(policy)
        if policy.drops > 0:
            policy.drops -= 1
            return
        policy.held, policy.room = arm, 0
    policy.streak_count, policy.streak_sum, policy.streak_squares, over = extend_streak(
        policy, policy.streak_count, policy.streak_sum, policy.streak_squares, reward
    )
    if over:
        settle(policy)
