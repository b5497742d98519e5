"""Compiled bandits for arms with features you can see and features you can't."""

from fastrolf import kernels, scenarios, theory
from fastrolf.archive import FormatError
from fastrolf.experiments.results import Result
from fastrolf.experiments.running import Trace, run
from fastrolf.experiments.simulation import simulate
from fastrolf.experiments.tables import read_problem
from fastrolf.features import as_features, augment, varying
from fastrolf.kernels.errors import ConvergenceError
from fastrolf.kernels.loop.guards import PolicyBusyError
from fastrolf.policies.base import Policy
from fastrolf.policies.dr_lasso import DRLasso
from fastrolf.policies.latent_ucb import LatentUCB
from fastrolf.policies.lints import LinTS
from fastrolf.policies.linucb import LinUCB
from fastrolf.policies.moss import MOSS
from fastrolf.policies.rolf_lasso import RoLFLasso
from fastrolf.policies.rolf_ridge import RoLFRidge
from fastrolf.policies.rolf_v import RoLFV
from fastrolf.policies.storage import load
from fastrolf.policies.thompson import Thompson
from fastrolf.policies.ucb import UCB
from fastrolf.problems import Problem
from fastrolf.varying_problem import VaryingProblem
from fastrolf.version import __version__

__all__ = [
    "MOSS",
    "UCB",
    "ConvergenceError",
    "DRLasso",
    "FormatError",
    "LatentUCB",
    "LinTS",
    "LinUCB",
    "Policy",
    "PolicyBusyError",
    "Problem",
    "Result",
    "RoLFLasso",
    "RoLFRidge",
    "RoLFV",
    "Thompson",
    "Trace",
    "VaryingProblem",
    "__version__",
    "as_features",
    "augment",
    "kernels",
    "load",
    "read_problem",
    "run",
    "scenarios",
    "simulate",
    "theory",
    "varying",
]
