"""Each kernel alone."""

from .cases import KERNELS, SIZES, prepare


class Kernels:
    params = (KERNELS, SIZES)
    param_names = ("kernel", "size")

    def setup(self, kernel, size):
        self.work = prepare(kernel, size)

    def time_kernel(self, kernel, size):
        self.work()
