"""The first four lessons in examples/, against NumPy on every device, and the demo."""

import numpy as np
from lessons import large, noise

from harness import AMBI, run

LESSONS = ["saxpy", "transpose", "matmul", "life"]


def test_saxpy(call, device):
    for n in (0, 1, 37, large(device, 100_003, 30_000_001)):
        x, y = noise(2, n)
        # These have 24 bits below 1, so f64 holds the exact result, and it is rounded once.
        fused = (2.75 * x.astype(np.float64) + y).astype(np.float32)
        np.testing.assert_array_equal(
            call("saxpy", "saxpy", "y", "a=2.75", x=x, y=y), fused, strict=True
        )


def test_transpose(call, device):
    for shape in [(0, 5), (1, 1), (37, 71), large(device, (301, 259), (4099, 5003))]:
        a = noise(*shape)
        np.testing.assert_array_equal(call("transpose", "transpose", "t", a=a), a.T, strict=True)


def test_matmul(call, device):
    for m, k, n in [
        (0, 3, 5),
        (3, 0, 5),
        (1, 1, 1),
        (37, 33, 35),
        large(device, (70, 97, 65), (1501, 1027, 1299)),
    ]:
        a, b = noise(m, k), noise(k, n)
        c = call("matmul", "matmul", "c", a=a, b=b)
        assert c.shape == (m, n)
        np.testing.assert_allclose(c, a.astype(np.float64) @ b, rtol=1e-5)
        # Another tile on another device gives the same bits.
        corner = call("matmul", "matmul[16, 1]", "c", on="sim", a=a[-17:], b=b[:, -17:])
        assert c[-17:, -17:].tobytes() == corner.tobytes()


def generation(board):
    shifts = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]
    around = sum(np.roll(board, shift, (0, 1)).astype(np.uint8) for shift in shifts)
    return (around == 3) | (board & (around == 2))


def test_life(call, device):
    for shape in [(0, 0), (1, 1), (7, 33), large(device, (129, 200), (4096, 4097))]:
        board = noise(*shape) < 0.4
        expected = np.array([board, generation(board), generation(generation(board))])
        np.testing.assert_array_equal(
            call("life", "play", "frames", "count=3", board=board), expected, strict=True
        )


def test_their_own_tests_pass(ambi):
    files = [f"examples/{lesson}.ambi" for lesson in LESSONS]
    assert ambi("test", *files, "--device", "sim", check=True).stdout.endswith(
        "4 passed, 0 failed\n"
    )


def test_the_demo():
    assert (
        "have the same bits" in run("sh", "examples/demo.sh", env={"AMBI": AMBI}, check=True).stdout
    )


def test_the_demo_with_no_driver(tmp_path):
    bare = {
        "AMBI": AMBI,
        "OCL_ICD_VENDORS": tmp_path,
        "OCL_ICD_FILENAMES": None,
        "CUDA_VISIBLE_DEVICES": "",
    }
    assert "from cpu have the same bits" in run("sh", "examples/demo.sh", env=bare).stdout
    result = run("sh", "examples/demo.sh", env={**bare, "AMBI_CC": "absent"}, check=True)
    assert "from sim have the same bits" in result.stdout
    assert result.stderr.count("running on `sim`") == 1
