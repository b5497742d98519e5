"""`simulate`: policies × repeats, from the arguments to the result."""

from fastrolf import checks
from fastrolf.experiments.results import Result
from fastrolf.experiments.study import Policies, Problems, plan
from fastrolf.experiments.tally import Tally
from fastrolf.experiments.threads import play_in_threads

MOST_WORKERS = 4096


def simulate(
    policies: Policies,
    problem: Problems,
    horizon: float,
    repeats: int = 1,
    seed: checks.Seed = None,
    *,
    workers: int | None = None,
) -> Result:
    """Play each policy for `horizon` rounds, `repeats` times over, and record its regret.

    `policies` is a callable (features, *, seed) -> policy, or a list or a dict of them by name.
    `problem` is a `Problem`, or a callable (*, seed) -> Problem that draws one for each repeat.
    """
    study = plan(policies, problem, horizon, repeats, seed)
    if workers is not None:
        workers = checks.integer("workers", workers, 1, MOST_WORKERS)
    tally = Tally(study)
    play_in_threads(tally, workers)
    return tally.result[0] if callable(policies) else tally.result
