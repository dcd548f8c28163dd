"""Squares an array, and sorts the result with the standard library."""

import numpy as np

import ambi

program = ambi.compile("""
kernel square(in x: f32[n], out y: f32[n]) for i in n { y[i] = x[i] * x[i]; }
""")
y = program.square(np.array([3, -1, 2], dtype=np.float32))
ambi.std.sort(y)
print(y)
