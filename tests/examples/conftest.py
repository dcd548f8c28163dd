"""The fixture that runs an example on NumPy arrays."""

import numpy as np
import pytest

from harness import ROOT


@pytest.fixture
def call(ambi, tmp_path, device):
    """call(lesson, entry, result, *words, **arrays) gives the parameter named `result`."""

    def call_with(lesson, entry, result, *words, on=device, **arrays):
        for name, array in arrays.items():
            np.save(tmp_path / name, array)
        words = [*words, *(f"{name}={name}.npy" for name in arrays), "--save", f"{result}=out.npy"]
        source = lesson if lesson == "std" else ROOT / f"examples/{lesson}.ambi"
        ambi("run", source, entry, *words, "--device", on, cwd=tmp_path, check=True)
        return np.load(tmp_path / "out.npy")

    return call_with
