"""The largest of independent normal variables: tails to draw it by, and which one it is."""

import math

import numpy as np

from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats

_REACH = 8.0  # Standard deviations, beyond which lies a probability of 6e-16.
_PANEL_GROWTH = 1.15
_PANEL_POINTS = 8


@kernel
def draw_above(rng: np.random.Generator, cut: float) -> float:
    """A standard normal, given that it exceeds `cut`."""
    if not cut > 0:
        draw = rng.standard_normal()
        while draw < cut:
            draw = rng.standard_normal()
        return draw
    rate = (cut + math.hypot(cut, 2.0)) / 2  # The best exponential envelope to reject from.
    while True:
        draw = cut + rng.standard_exponential() / rate
        if not (draw - rate) ** 2 > 2 * rng.standard_exponential():
            return draw


@kernel
def wait_above(rng: np.random.Generator, cut: float) -> float:
    """How many standard normals fall short of `cut` before one exceeds it. May be infinite."""
    chance = math.erfc(cut / math.sqrt(2.0)) / 2
    if not chance > 0:
        return np.inf
    return np.floor(rng.standard_exponential() / -math.log1p(-chance))


def largest_law(means: Floats, deviations: Floats) -> Floats:
    """The probability that each is the largest: ∫ φ_a(x)·∏_{b≠a} Φ_b(x) dx, by quadrature.

    The largest is all but surely above the highest lower reach. A variable matters only within
    twice its reach of there, so panels that widen geometrically resolve every scale.
    """
    from scipy.special import log_ndtr  # Here, because it is slow to import.

    means = means - means.max()
    means -= (means - _REACH * deviations).max()
    reaches = means + _REACH * deviations
    nodes, weights = np.polynomial.legendre.leggauss(_PANEL_POINTS)
    law, live = np.zeros(len(means)), np.flatnonzero(reaches > 0)
    start, end = 0.0, deviations[live].min()
    while len(live):
        points = start + (end - start) * (nodes[:, None] + 1) / 2
        z = (points - means[live]) / deviations[live]
        below = log_ndtr(z)
        density = np.exp(below.sum(axis=1, keepdims=True) - below - z * z / 2)
        law[live] += weights @ density * ((end - start) / deviations[live])
        start, end = end, end * _PANEL_GROWTH
        live = live[reaches[live] > start]
    return law / law.sum()
