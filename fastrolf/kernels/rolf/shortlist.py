"""The few arms that can matter soon, with their data laid out for quick passes."""

import math

import numpy as np

from fastrolf.kernels.algebra.vectors import combine, combine_both, multiply, multiply_both
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Matrix, Size
from fastrolf.kernels.glue.state import State

# The rows of `facts`.
WEIGHT = 0  # The count that the estimator has absorbed,
TOTAL = 1  # and the sum.
SIGN = 2  # Which linear piece the arm is on.
BONUS = 3  # A random number that breaks ties, or −∞ for an arm that is off.
LENGTH = 4  # Of the arm's row: the square root of its leverage.


class Shortlist(State):
    """A view of the arms, by slot. While `whole` is set it shows them all, arm a in slot a."""

    vectors: Matrix  # K×r.
    facts: Matrix  # 5×K. After a change, call `sync`.
    whole: bool
    slots: Arms  # Of each arm, or −1.
    members: Arms
    size: Size
    columns: Matrix  # The members' rows of `vectors`, transposed,
    listed_facts: Matrix  # and their facts.
    heap: Floats

    def __init__(self, vectors: Matrix, roomy: bool) -> None:
        """`roomy` leaves space for every arm."""
        arms, rank = vectors.shape
        usual = 64 + 2 * rank + 16 * math.isqrt(arms)
        capacity = arms if roomy else min(arms, usual)
        self.vectors, self.facts, self.whole = vectors, np.zeros((5, arms)), True
        self.facts[LENGTH] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        self.slots, self.members = np.full(arms, -1), np.zeros(capacity, np.int64)
        self.columns, self.listed_facts = np.zeros((rank, capacity)), np.zeros((5, capacity))
        self.heap = np.zeros(usual // 3)

    @inline_kernel
    def length(self) -> int:
        """The number of slots."""
        if self.whole:
            return len(self.slots)
        return self.size if self.size < len(self.members) else len(self.members)

    @inline_kernel
    def shown(self) -> Matrix:
        """The facts, by slot."""
        return self.facts if self.whole else self.listed_facts

    @inline_kernel
    def arm(self, slot: int) -> int:
        """The arm in a slot."""
        return slot if self.whole else self.members[slot]

    @inline_kernel
    def slot(self, arm: int) -> int:
        """The slot of an arm that is shown."""
        return arm if self.whole else self.slots[arm]

    @kernel
    def project(self, vector: Floats, out: Floats) -> None:
        """Each slot's features times the first r entries of `vector`."""
        if self.whole:
            multiply(self.vectors, vector, out)
        else:
            combine(vector, self.columns, out[: self.length()])

    @kernel
    def project_both(self, u: Floats, v: Floats, out_u: Floats, out_v: Floats) -> None:
        """`project` for two vectors."""
        if self.whole:
            multiply_both(self.vectors, u, v, out_u, out_v)
        else:
            combine_both(u, v, self.columns, out_u[: self.length()], out_v)

    @kernel
    def sync(self, arm: int) -> None:
        """Copy an arm's facts to its slot, if it has one."""
        if 0 <= self.slots[arm] < len(self.members):
            for fact in range(5):
                self.listed_facts[fact, self.slots[arm]] = self.facts[fact, arm]

    @kernel
    def add(self, arm: int) -> bool:
        """List an arm, with its present facts. False if there is no room."""
        if self.slots[arm] < 0:
            if self.size >= len(self.members):
                return False
            self.slots[arm], self.members[self.size] = self.size, arm
            for i in range(len(self.columns)):
                self.columns[i, self.size] = self.vectors[arm, i]
            self.size += 1
        self.sync(arm)
        return True

    @kernel
    def cut(self, size: int) -> None:
        """Keep only the first `size` slots."""
        while self.size > size:
            self.size -= 1
            if self.size < len(self.members):
                self.slots[self.members[self.size]] = -1

    @kernel
    def cutoff(self, values: Floats, count: float) -> float:
        """The least of the `count` largest values, or −∞ if there are fewer."""
        heap = self.heap
        size = int(count) if 1 <= count < len(heap) else len(heap)
        for i in range(size):
            heap[i] = -np.inf
        for i in range(len(values)):
            if values[i] > heap[0]:
                node, child = 0, 1
                while child < size:
                    child += child + 1 < size and heap[child + 1] < heap[child]
                    if heap[child] >= values[i]:
                        break
                    heap[node] = heap[child]
                    node, child = child, 2 * child + 1
                heap[node] = values[i]
        return heap[0]
