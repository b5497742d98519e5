"""The solver behind `weighted_lasso`: coordinate descent on a growing working set.

Descent is slow where columns are correlated. So whenever it has cost as much as a factorisation
would, a Newton step solves the present support exactly. Inside the working set, variables are
scaled to give the Gram matrix a unit diagonal.
"""

import math

import numpy as np

from fastrolf.kernels.algebra.factors import divide, factorise, remove_variable
from fastrolf.kernels.algebra.vectors import add_scaled, set_scaled
from fastrolf.kernels.errors import ConvergenceError
from fastrolf.kernels.glue.compiler import inline_kernel, kernel, vector_kernel
from fastrolf.kernels.glue.fields import Counts, Floats, Matrix

TOLERANCE = 1e-10
MOST_SWEEPS = 100_000
_DAMPING = 1e-12  # Turns a singular support's Newton step into a long one along its null space.
_FEWEST_NEW = 16
_PADDING = 8
_EPSILON = 2.0**-52
_MOST_ALLOWANCE = 1000  # For rounding. With no cap, a solution that grows without end would pass.


@inline_kernel
def _violation(residual: float, threshold: float, weight: float) -> float:
    """How far one coordinate is from its optimality condition."""
    if weight == 0:
        return max(abs(residual) - threshold, 0.0)
    return abs(residual - math.copysign(threshold, weight))


@kernel
def _newton(gram: Matrix, residual: Floats, thresholds: Floats, w: Floats) -> None:
    """Move to the optimum for the present signs, dropping each variable that reaches zero."""
    support, size = np.empty(len(w), np.int64), 0
    for j in range(len(w)):
        support[size] = j
        size += w[j] != 0
    factor, lost, work = np.empty((size, size)), np.zeros((size, size)), np.empty((4, size))
    diagonal, gradient, step, moved = work[0], work[1], work[2], work[3]
    for i in range(size):
        j = support[i]
        for k in range(i, size):
            factor[i, k] = gram[j, support[k]]
        factor[i, i] += _DAMPING
        gradient[i], moved[i] = residual[j] - math.copysign(thresholds[j], w[j]), w[j]
    if not factorise(factor, diagonal):
        return
    while True:
        set_scaled(step, 1.0, gradient)
        divide(factor, diagonal, step)
        length, blocker = 1.0, -1
        for i in range(size):
            crosses = step[i] * w[support[i]] < 0 and abs(moved[i]) < length * abs(step[i])
            if crosses and thresholds[support[i]] > 0:
                length, blocker = abs(moved[i] / step[i]), i
        add_scaled(moved, length, step)
        if blocker < 0:
            break
        set_scaled(gradient, 1 - length, gradient)
        moved[blocker] = 0.0
        remove_variable(factor, lost, diagonal, blocker, step)
    for i in range(size):
        add_scaled(residual, w[support[i]] - moved[i], gram[support[i]])
        w[support[i]] = moved[i]


@vector_kernel
def _subtract_four(residual: Floats, gram: Matrix, j: int, steps: Floats) -> None:
    a, b, c, d = steps[0], steps[1], steps[2], steps[3]
    for k in range(len(residual)):
        residual[k] -= (a * gram[j, k] + b * gram[j + 1, k]) + (
            c * gram[j + 2, k] + d * gram[j + 3, k]
        )


@kernel
def _descend(
    gram: Matrix, residual: Floats, thresholds: Floats, w: Floats, goal: float, sweeps: int
) -> int:
    """Sweep until no coordinate moves by more than `goal`. Returns the sweeps that remain.

    Coordinates go four at a time, so that one pass over the residual serves all four.
    """
    work, steps = 0.0, np.empty(4)
    while sweeps > 0:
        sweeps -= 1
        largest, support = 0.0, 0
        for first in range(0, len(w), 4):
            moved = 0.0
            for i in range(4):
                j = first + i
                target = w[j] + residual[j]
                for k in range(i):
                    target -= steps[k] * gram[first + k, j]
                new = math.copysign(max(abs(target) - thresholds[j], 0.0), target)
                steps[i], w[j] = new - w[j], new
                support += new != 0
                moved = max(moved, abs(steps[i]))
            if moved != 0:
                _subtract_four(residual, gram, first, steps)
                largest = max(largest, moved)
        if not largest > goal:
            break
        work += len(w)
        if work > support * (16 + support / 4):
            _newton(gram, residual, thresholds, w)
            work = 0.0
    return sweeps


@kernel
def _working_set(violations: Floats, worst: float, w: Floats, members: Counts) -> int:
    """List the support, and about as many of the worst violators. Returns how many in all."""
    size = 0
    for j in range(len(w)):
        members[size] = j
        size += w[j] != 0
    wanted, bar = max(size, _FEWEST_NEW), worst
    for level in range(16):
        bar, count = worst * (15 - level) / 16, 0
        for j in range(len(w)):
            count += (violations[j] > bar) & (w[j] == 0)
        if count >= wanted:
            break
    size = 0
    for j in range(len(w)):
        members[size] = j
        size += (w[j] != 0) | (violations[j] > bar)
    return size


@kernel
def _solve_part(
    gram: Matrix,
    penalties: Floats,
    work: Matrix,
    members: Counts,
    w: Floats,
    goal: float,
    sweeps: int,
) -> int:
    """Descend on a scaled copy of the members' problem, padded with zeros to suit vector units."""
    scales, residual, violations = work[0], work[1], work[2]
    size, padded = len(members), -(-len(members) // _PADDING) * _PADDING
    part, vectors = np.empty((padded, padded)), np.zeros((4, padded))
    part_scales, part_residual, thresholds, part_w = vectors[0], vectors[1], vectors[2], vectors[3]
    newcomers, worst = 0, 0.0
    for i in range(size):
        j = members[i]
        part_scales[i], part_w[i] = scales[j], w[j] / scales[j]
        part_residual[i], thresholds[i] = residual[j] * scales[j], penalties[j] * scales[j] / 2
        if w[j] == 0:
            newcomers, worst = newcomers + 1, max(worst, violations[j])
    for i in range(padded):
        filled, row = size * (i < size), part[i]
        source, scale = gram[members[i * (i < size)]], part_scales[i]
        for k in range(filled):
            row[k] = source[np.uint64(members[k])] * (scale * part_scales[k])
        for k in range(filled, padded):
            row[k] = 0.0
    # A support that is still growing needs no exact solution.
    aim = max(goal / 2, worst / 16 if 16 * newcomers > size else 0.0)
    sweeps = _descend(part, part_residual, thresholds, part_w, aim, sweeps)
    for i in range(size):
        w[members[i]] = part_w[i] * part_scales[i] + 0.0  # Never −0.
    return sweeps


@kernel
def solve_lasso(
    gram: Matrix, xty: Floats, penalties: Floats, w: Floats, tolerance: float, sweeps: int
) -> None:
    """Improve `w` in place until it passes `weighted_lasso`'s stopping rule. It checks no input."""
    count = len(w)
    work, members = np.empty((3, count)), np.empty(count, np.int64)
    scales, residual, violations = work[0], work[1], work[2]
    target = 0.0
    for j in range(count):
        scales[j] = 1 / math.sqrt(gram[j, j]) if gram[j, j] > 0 else 0.0
        target = max(target, tolerance * abs(xty[j]) * scales[j])
    for j in range(count):
        if scales[j] == 0 or target == 0:
            w[j] = 0.0
    while True:
        set_scaled(residual, 1.0, xty)  # From scratch, so that no rounding drift can pass the test.
        rounding = 0.0
        for j in range(count):
            if w[j] != 0:
                add_scaled(residual, -w[j], gram[j])
                rounding += _EPSILON * abs(w[j]) / scales[j]
        goal = max(target, min(rounding, _MOST_ALLOWANCE * target))
        worst, finite = 0.0, True
        for j in range(count):
            violations[j] = _violation(residual[j], penalties[j] / 2, w[j]) * scales[j]
            worst = max(worst, violations[j])
            finite &= abs(residual[j]) < np.inf
        if finite and worst <= goal:
            return
        if sweeps <= 0 or not finite:
            raise ConvergenceError(
                "the Lasso didn't reach its tolerance: it needs more sweeps or a looser tolerance, "
                "or has no minimum because gram is indefinite or xty is outside its range"
            )
        size = _working_set(violations, worst, w, members)
        sweeps = _solve_part(gram, penalties, work, members[:size], w, goal, sweeps)
