"""Who plays in the paper's experiments, and with what settings."""

from functools import partial

from fastrolf.experiments.study import PolicyMaker
from fastrolf.policies.dr_lasso import DRLasso
from fastrolf.policies.latent_ucb import LatentUCB
from fastrolf.policies.lints import LinTS
from fastrolf.policies.linucb import LinUCB
from fastrolf.policies.moss import MOSS
from fastrolf.policies.rolf_lasso import RoLFLasso
from fastrolf.policies.rolf_ridge import RoLFRidge
from fastrolf.policies.rolf_v import RoLFV
from fastrolf.policies.thompson import Thompson
from fastrolf.policies.ucb import UCB

HORIZON = 1000
SIGMA = 0.1

Lineup = dict[str, PolicyMaker]

ROLF: Lineup = {"RoLF-Lasso": RoLFLasso, "RoLF-Ridge": RoLFRidge}

LITERAL: Lineup = {
    "RoLF, paper's constants": partial(
        RoLFLasso, exploration="paper", penalties="paper", sigma=SIGMA, standardize=False
    )
}

LINEAR: Lineup = {
    "LinUCB": partial(LinUCB, alpha="paper", sigma=1, ridge=0.6, standardize=False),
    "LinTS": partial(LinTS, alpha="paper", sigma=SIGMA, ridge=0.6, standardize=False),
}

BASELINES: Lineup = LINEAR | {
    "DRLasso": partial(DRLasso, standardize=False),
    "UCB(δ)": partial(UCB, sigma=1),
}

FEATURE_FREE: Lineup = {
    "UCB, true σ": partial(UCB, sigma=SIGMA),
    "Thompson, true σ": partial(Thompson, sigma=SIGMA),
}

ARM_IDS: Lineup = {"LinUCB with arm ids": partial(LinUCB, arm_ids=True)}

RIVALS: Lineup = FEATURE_FREE | {
    "MOSS, true σ and T": partial(MOSS, sigma=SIGMA, horizon=HORIZON),
    **ARM_IDS,
    "LatentUCB": LatentUCB,
}

VARYING: Lineup = {"RoLF-V": RoLFV} | LINEAR | FEATURE_FREE | ARM_IDS

SPANS: Lineup = ROLF | {"LinUCB, our defaults": LinUCB} | ARM_IDS

UNDRAWN: Lineup = {  # In Section 6's tables, but not in its figures.
    "LinUCB, our defaults": LinUCB,
    "RoLF, paper's penalties": partial(
        RoLFLasso, penalties="paper", sigma=SIGMA, standardize=False
    ),
}
