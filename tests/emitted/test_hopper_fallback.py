"""The product that Hopper's kernel holds for compilers before CUDA 12, run on sim.

Nothing else reaches it without a GPU, so it is called in a copy of the library with no `@ptx`.
"""

import re

import pytest

from harness import AMBI, ROOT, run

TEST = """
kernel fallback[TA: bool, TB: bool](
    job: MatmulJob[f32], tiles: i64, in a: f16[1, a_rows, a_columns],
    in b: f16[1, b_rows, b_columns], inout c: f32[size],
) groups g in 3 threads _ in 32 * (HOPPER_MULTIPLIERS + 1) {
    assert(hopper_falls_back[TA, TB, false, 128](job, g, 3, tiles, a, b, c) == 1);
}

test "a ragged product in two parts" {
    const M = 131;
    const N = 70;
    const K = 67;
    buffer a: f16[1, TRANSPOSED ? K : M, TRANSPOSED ? M : K];
    buffer b: f16[1, TRANSPOSED ? N : K, TRANSPOSED ? K : N];
    buffer c: f32[2, M, N] = NAN;
    for k in K {
        for m in M { a[0, TRANSPOSED ? k : m, TRANSPOSED ? m : k] = f16((m * m + 3 * k) % 11); }
        for n in N { b[0, TRANSPOSED ? n : k, TRANSPOSED ? k : n] = f16((5 * n + k * k) % 13); }
    }
    fallback[TRANSPOSED, TRANSPOSED](MatmulJob[f32](1, 0, M, N, K, 2, 64), 4, a, b, flat(c));
    for m in M {
        for n in N {
            var sums: i32[2];
            for k in K { sums[k / 64] += (m * m + 3 * k) % 11 * ((5 * n + k * k) % 13); }
            assert(c[0, m, n] == f32(sums[0]) && c[1, m, n] == f32(sums[1]));
        }
    }
}
"""


@pytest.mark.parametrize("transposed", ["false", pytest.param("true", marks=pytest.mark.slow)])
def test_it_gives_the_product(transposed):
    library = "".join(
        path.read_text()
        for path in [
            *sorted(ROOT.glob("stdlib/matmul*.ambi")),
            *ROOT.glob("stdlib/builtin/t[ie]*.ambi"),
        ]
    )
    library += "const IS_SIMULATED = true;"  # which only the library itself sees
    source = re.sub(r"@ptx\(\s*`[^`]*`[^)]*\)", "", library) + TEST.replace(
        "TRANSPOSED", transposed
    )
    result = run(AMBI, "test", "-", "--device", "sim", input=source)
    assert result.returncode == 0, result.stdout
    assert "1 passed" in result.stdout
