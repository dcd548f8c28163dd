"""Map kernels over short rows, small planes, and axes that were written in a poor order."""

import json

import numpy as np
import pytest

SHAPES = "tests/lowering/shapes.ambi"


def numbers(*shape):
    return np.random.default_rng(shape).integers(-99, 99, shape, dtype=np.int32)


def slopes(a, b):
    result = b.copy()
    result[1:, :-1, 1:-1] = a[:-1, :-1, 1:-1] - a[1:, 1:, 1:-1] * a[1:, :-1, 2:]
    result[..., 3] = b[..., 3]
    return result


CASES = {
    "scale": (lambda a, s: a * s[:, None, None], {"a": numbers(41, 17, 7, 7), "s": numbers(17)}),
    "invert": (lambda a: 255 - a, {"a": numbers(101, 111, 3).astype("u1")}),
    "slopes": (slopes, {"a": numbers(700, 6, 7), "b": -numbers(700, 6, 7)}),
    "backwards": (lambda a: a[:, ::-1], {"a": numbers(3, 50, 260)}),
    "turn": (lambda a: a.T, {"a": numbers(131, 260)}),
}


@pytest.mark.parametrize("entry", CASES)
def test_values(ambi, device, tmp_path, entry):
    reference, arrays = CASES[entry]
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    values = [f"{name}={tmp_path}/{name}.npy" for name in arrays]
    saving = "--save", f"b={tmp_path}/result.npy"
    ambi("run", SHAPES, entry, *values, *saving, "--device", device, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "result.npy"), reference(**arrays))


def test_faults_and_slices(ambi, device):
    assert ambi("test", SHAPES, "--device", device).stdout.endswith("2 passed, 0 failed\n")


@pytest.mark.parametrize(
    "entry, order",
    [
        ("backwards", "z y x"),
        ("channels", "y x"),
        ("scale", "i j y x"),
        ("turn", "i j"),
        ("turned_product", "i j"),
        ("flat_rows", "y x"),
    ],
)
def test_the_order_of_axes(ambi, tmp_path, entry, order):
    reflection = tmp_path / "out.json"
    ambi("emit", SHAPES, "--target", "cuda", "--entry", entry, "--reflect", reflection, check=True)
    (kernel,) = json.loads(reflection.read_text())["kernels"]
    assert [axis["name"] for axis in kernel["axes"]] == order.split()
