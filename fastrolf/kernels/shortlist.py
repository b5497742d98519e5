"""The few arms that can matter soon, with their features laid out for quick passes."""

import math

import numpy as np

from fastrolf.kernels.compiler import inline_kernel, kernel
from fastrolf.kernels.fields import Arms, Flags, Floats, Matrix, Size
from fastrolf.kernels.state import State
from fastrolf.kernels.vectors import combine, multiply


class Shortlist(State):
    """A view of the arms, by slot. While `whole` is set it shows them all, arm a in slot a."""

    vectors: Matrix  # K×r.
    whole: bool
    everyone: Arms
    listed: Flags
    members: Arms
    columns: Matrix  # r×capacity: the members' rows of `vectors`.
    size: Size
    heap: Floats

    def __init__(self, vectors: Matrix, roomy: bool) -> None:
        """`roomy` leaves space for every arm."""
        arms, rank = vectors.shape
        # A round's cost grows with the list, and a scan of all arms is due once it is used up.
        quota = 16 + int(0.7 * math.sqrt(arms))
        capacity = arms if roomy else min(arms, 6 * quota + 2 * rank)
        self.vectors, self.whole, self.everyone = vectors, True, np.arange(arms)
        self.listed, self.members = np.zeros(arms, np.bool_), np.zeros(capacity, np.int64)
        self.columns, self.heap = np.zeros((rank, capacity)), np.zeros(quota)

    @inline_kernel
    def shown(self) -> Arms:
        """The arm in each slot."""
        return self.everyone if self.whole else self.members[: self.size]

    @kernel
    def project(self, vector: Floats, out: Floats) -> None:
        """Each slot's features times the first r entries of `vector`."""
        if self.whole:
            multiply(self.vectors, vector, out)
        else:
            combine(vector, self.columns, out[: min(self.size, len(self.members))])

    @kernel
    def add(self, arm: int) -> bool:
        """List an arm. False if there is no room."""
        if not self.listed[arm]:
            if self.size >= len(self.members):
                return False
            self.listed[arm], self.members[self.size] = True, arm
            for i in range(len(self.columns)):
                self.columns[i, self.size] = self.vectors[arm, i]
            self.size += 1
        return True

    @kernel
    def cut(self, size: int) -> None:
        """Keep only the first `size` slots."""
        for slot in range(size, min(self.size, len(self.members))):
            self.listed[self.members[slot]] = False
        self.size = size

    @kernel
    def cutoff(self, values: Floats) -> float:
        """The least of the `len(heap)` largest values, or −∞ if there are fewer."""
        heap = self.heap
        for i in range(len(heap)):
            heap[i] = -np.inf
        for value in values:
            if value > heap[0]:
                node, child = 0, 1
                while child < len(heap):
                    child += child + 1 < len(heap) and heap[child + 1] < heap[child]
                    if heap[child] >= value:
                        break
                    heap[node] = heap[child]
                    node, child = child, 2 * child + 1
                heap[node] = value
        return heap[0]
