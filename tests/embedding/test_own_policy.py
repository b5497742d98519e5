"""A newcomer's mistakes in a policy of their own get a message that names the cause."""

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

import fastrolf as fr

TEMPLATE = """
import numpy as np
import fastrolf as fr
from fastrolf.kernels import Floats, PolicyState, State, kernel

def helper(x): return x

class Inner(State):
    values: Floats

class MyState(PolicyState):
    weight: float
    steps: int
    scores: Floats

    def __init__(self, arms, rng, weight):
        super().__init__(arms, rng)
        self.weight = weight
        self.scores = np.zeros(arms)

    @kernel
    def score(self, arm: int) -> float:
        return self.weight * self.scores[arm]

    @kernel
    def choose(self) -> int:
        self.scores[0] = self.score(0)
        return 0

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        self.steps += 1

class Mine(fr.Policy):
    def __init__(self, features, *, weight=1.0, seed=None):
        state = MyState(len(features), np.random.default_rng(seed), weight)
        super().__init__(features, state, weight=weight)
"""


def use(source, path):
    exec(source, names := {"__name__": __name__})
    policy = names["Mine"](np.eye(3), weight=np.float32(0.5))
    policy.update(policy.select(), 1.0)
    policy.save(path)
    return fr.load(path)


def test_the_template_works_with_a_plain_array_and_a_numpy_option(tmp_path):
    assert use(TEMPLATE, tmp_path / "policy").options == {"weight": 0.5}


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("@kernel\n    def choose", "def choose", "choose must be decorated with @kernel"),
        ("@kernel\n    def learn", "def learn", "learn must be decorated with @kernel"),
        ("@kernel\n    def score", "def score", "score must be a field or a @kernel"),
        ("arm: int) ->", "arm) ->", "score must annotate arm"),
        (" -> float", "", "score must annotate return"),
        ("count: int, ", "", r"learn must take \(arm, count, total\)"),
        ("    weight: float\n", "", "has no field weight: annotate it"),
        ("weight: float", "weight: int", "weight is annotated int"),
        ("steps: int", "steps: int = 3", "steps can't have a default"),
        ("steps: int", "mean: float", "mean can't have a default or a method's name"),
        ("scores: Floats", "scores: np.ndarray", "such as Floats or Matrix"),
        ("self.scores = np.zeros(arms)", "", "must set scores"),
        ("self.weight = weight", "self.score(0)", "must set scores before use"),
        ("super().__init__(arms, rng)", "", r"by calling super\(\).__init__"),
        ("self.score(0)", "self.score(arm=0)", r"takes \(arm\), by position"),
        ("self.score(0)", "helper(0.0)", "needs @kernel or @numba.njit"),
        ("self.scores[0] =", "self.scores +=", r"assign to scores\[:\]"),
        ("self.score(0)", "len([self.first_pass() for _ in range(4)])", "no arm is waiting"),
        ("self.steps += 1", "self.steps = -5", "steps is out of range"),
        ("state, weight=weight", "state", "exactly the options .* weight"),
    ],
)
def test_a_mistake_is_named(right, wrong, cause, tmp_path):
    assert right in TEMPLATE
    with pytest.raises((TypeError, ValueError, TypingError), match=cause):
        use(TEMPLATE.replace(right, wrong), tmp_path / "policy")
    assert not (tmp_path / "policy").exists()


def test_an_unset_field_of_a_nested_state_is_named(tmp_path):
    source = TEMPLATE.replace("steps: int", "steps: int\n    inner: Inner")
    source = source.replace("self.weight = weight", "self.inner = Inner()")
    with pytest.raises(TypeError, match=r"Inner.__init__ must set values"):
        use(source, tmp_path / "policy")


def test_switching_numba_off_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    with pytest.raises(RuntimeError, match="unset NUMBA_DISABLE_JIT"):
        use(TEMPLATE, tmp_path / "policy")
