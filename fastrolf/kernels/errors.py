"""Errors that kernels raise."""


class ConvergenceError(RuntimeError):
    """A solver stopped without meeting its stopping rule."""
