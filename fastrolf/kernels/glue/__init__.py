"""What joins Python objects to Numba code."""
