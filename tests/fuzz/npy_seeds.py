"""Writes into a folder one .npy file of each form that the fuzzer should start from."""

import itertools
import sys
from pathlib import Path

import numpy as np

TYPES = ["?", "u1", "V1", ">i2", "<f2", "<f4", ">f8", "<c8", [("a", "<i4"), ("b", "<f4", (2,))]]
SHAPES = [(), (0, 2), (2, 3)]

forms = itertools.product(TYPES, SHAPES, "CF", [(1, 0), (3, 0)])
for number, (element, shape, order, version) in enumerate(forms):
    with open(Path(sys.argv[1]) / f"{number}.npy", "wb") as file:
        np.lib.format.write_array(file, np.ones(shape, element, order), version)
