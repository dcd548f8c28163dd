"""A program that AMD's compiler got wrong, and that is too large for tests/language."""

import rocm

from harness import AMBI, run

# ROCm 6.3 dropped a shift from the twiddle factors of its second pass; see BUG_PRODUCT_SIGN_BITS.
TRANSFORM = """
import std;
kernel impulse(out x: f32x2[1, n]) for i in n { x[0, i] = f32x2(f32(i == 1), 0); }
test "an impulse at 1 gives the roots of unity" {
    const N = 17640;
    buffer x: f32x2[1, N];
    buffer y: f32x2[1, N];
    impulse(x);
    std.fft(x, y);
    for i in N {
        let angle = -2 * PI * f64(i) / N;
        assert(distance(f64x2(y[0, i]), f64x2(cos(angle), sin(angle))) < 1e-5);
    }
}
"""


def test_a_transform_of_17640_points_on_a_radeon(tmp_path):
    (tmp_path / "fft.ambi").write_text(TRANSFORM)
    card = rocm.emulated("gfx1030")
    result = run(AMBI, "test", tmp_path / "fft.ambi", "--device", "opencl", env=card)
    assert "1 passed, 0 failed" in result.stdout, result.stdout + result.stderr
