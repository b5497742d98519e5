"""Slow, literal transcriptions that the kernels are held to. They import nothing from fastrolf."""
