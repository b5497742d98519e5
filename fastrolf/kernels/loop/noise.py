"""Simulated noise.

This is NumPy's SFC64 stream under a ziggurat. It is written out because a `Generator` is reached
through a function pointer for every draw, which costs twice as much as all the rest of a round.
"""

import math

import numpy as np

from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Bits, Floats
from fastrolf.kernels.glue.intrinsics import likely
from fastrolf.kernels.glue.state import State

WIDEST = 14.0  # No normal draw is larger in size: the tail adds at most −log(2⁻⁵³)/4.
_LAYERS = 1024
_TAIL = 4.0388498461095045  # Where the base must end for that many layers of equal area.
_UNIT = 2.0**-53

Drawn = tuple[Bits, Bits, Bits, Bits, float]  # The stream's next state, and a draw.


def _layer_edges() -> Floats:
    """The half-width of each layer under exp(−x²/2), from the base up."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    for _ in range(_LAYERS - 2):
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _layer_edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)
_ONE, _THREE, _ELEVEN, _LEFT, _RIGHT = (np.uint64(n) for n in (1, 3, 11, 24, 40))


@inline_kernel
def _step(a: Bits, b: Bits, c: Bits, n: Bits) -> tuple[Bits, Bits, Bits, Bits, int]:
    """SFC64: the next state, and 64 random bits."""
    bits = a + b + n
    turned = (c << _LEFT) | (c >> _RIGHT)
    return b ^ (b >> _ELEVEN), c + (c << _THREE), turned + bits, n + _ONE, bits


class Noise(State):
    """A stream of random numbers."""

    a: Bits
    b: Bits
    c: Bits
    n: Bits

    def __init__(self, rng: np.random.Generator) -> None:
        self.a, self.b, self.c, self.n = rng.bit_generator.random_raw(4).view(np.int64).tolist()

    @kernel
    def uniform(self) -> float:
        """A draw from [0, 1)."""
        self.a, self.b, self.c, self.n, draw = self.next_uniform(self.a, self.b, self.c, self.n)
        return draw

    @inline_kernel
    def next_uniform(self, a: Bits, b: Bits, c: Bits, n: Bits) -> Drawn:
        """`uniform`, for a loop that keeps the stream's state in registers."""
        a, b, c, n, bits = _step(a, b, c, n)
        return a, b, c, n, ((bits >> 11) & (2**53 - 1)) * _UNIT

    @kernel
    def _edge_case(self, layer: int, x: float) -> float:
        """Settle a draw that fell past its layer's inner rectangle. NaN means draw again."""
        if layer > 0:
            height = _HEIGHTS[layer] + self.uniform() * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
            return x if height < math.exp(-x * x / 2) else np.nan
        while True:
            excess = -math.log1p(-self.uniform()) / _TAIL
            if -2 * math.log1p(-self.uniform()) > excess * excess:
                return math.copysign(_TAIL + excess, x)

    @inline_kernel
    def next_normal(self, a: Bits, b: Bits, c: Bits, n: Bits) -> Drawn:
        """A standard normal draw, likewise."""
        while True:
            a, b, c, n, bits = _step(a, b, c, n)
            layer = bits & (_LAYERS - 1)
            x = (bits >> 10) * _UNIT * _EDGES[layer]
            if likely(abs(x) < _EDGES[layer + 1]):
                return a, b, c, n, x
            self.a, self.b, self.c, self.n = a, b, c, n
            x = self._edge_case(layer, x)
            a, b, c, n = self.a, self.b, self.c, self.n
            if not math.isnan(x):
                return a, b, c, n, x

    @kernel
    def fill_normal(self, out: Floats) -> None:
        """Standard normal draws."""
        a, b, c, n = self.a, self.b, self.c, self.n
        for i in range(len(out)):
            a, b, c, n, out[i] = self.next_normal(a, b, c, n)
        self.a, self.b, self.c, self.n = a, b, c, n
