"""The nopython code, and what a policy of one's own is built from."""

from fastrolf.kernels.algebra.gram_lasso import weighted_lasso
from fastrolf.kernels.glue.compiler import inline_kernel, kernel, vector_kernel
from fastrolf.kernels.glue.fields import Arm, Arms, Counts, Flags, Floats, Matrix, Size
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.loop.rounds import PolicyState
from fastrolf.kernels.loop.tournament import Tournament

__all__ = [
    "Arm",
    "Arms",
    "Counts",
    "Flags",
    "Floats",
    "Matrix",
    "PolicyState",
    "Size",
    "State",
    "Tournament",
    "inline_kernel",
    "kernel",
    "vector_kernel",
    "weighted_lasso",
]
