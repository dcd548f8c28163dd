"""Tile kernels' products on MFMA and WMMA, and the emulator's own account of those."""

import numpy as np
import pytest
import rocm
from test_emulator import attempt, results
from toolchains import emit

from harness import AMBI, ROOT, run

INSTRUCTIONS = {
    "gfx90a": ("mfma_f32_16x16x4f32", "mfma_f32_16x16x4f32", "mfma_i32_16x16x16i8"),
    "gfx942": ("mfma_f32_16x16x16_f16", "mfma_f32_16x16x16_bf16", "mfma_i32_16x16x32_i8"),
    "gfx950": ("mfma_f32_16x16x32_f16", "mfma_f32_16x16x32_bf16", "mfma_i32_16x16x64_i8"),
    "gfx1100": ("wmma_f32_16x16x16_f16", "wmma_f32_16x16x16_bf16", "wmma_i32_16x16x16_iu8"),
    "gfx1201": ("wmma_f32_16x16x16_f16", "wmma_f32_16x16x16_bf16", "wmma_i32_16x16x16_iu8"),
}
PRODUCT = """kernel product[T: number, S: number](in a: T[16, 64], out c: S[16, 16]) groups _ in 1 {
    store(c, 0, 0, matmul(load[16, 64](a, 0, 0), transposed(load[16, 64](a, 0, 0))));
}"""
ATTENTION = ROOT / "examples/attention.ambi"


def built(source, folder, arch, *entries):
    options = [f"--entry={entry}" for entry in entries]
    path, reflection = emit(source, folder, "opencl", "--arch", arch, "--assume=small", *options)
    flags = " ".join(reflection["build_flags"])
    return list(rocm.compile_opencl(path.read_text(), arch, flags).values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arch", "device"),
    [
        ("gfx90a", "opencl"),
        ("gfx942", "hip"),
        ("gfx950", "opencl"),
        ("gfx1100", "opencl"),
        ("gfx1201", "hip"),
    ],
)
def test_products_are_exact(arch, device):
    card = rocm.emulated(arch, hip=device == "hip") | {"AMBI_HIPRTC": None}
    result = run(AMBI, "test", "tests/amd/products.ambi", "--device", device, env=card)
    assert "7 passed, 0 failed" in result.stdout, result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("arch", INSTRUCTIONS)
def test_each_type_gets_its_instruction(tmp_path, arch):
    entries = ("product[f16, f32]", "product[bf16, f32]", "product[i8, i32]")
    for kernel, name in zip(built(PRODUCT, tmp_path, arch, *entries), INSTRUCTIONS[arch]):
        terms = int(name.split("x")[2][:2].rstrip("f"))
        assert kernel.count(f"v_{name} ") == 64 // terms
        assert kernel.count("v_(pk_)?(fma|mad_i)") == 0


@pytest.mark.slow
@pytest.mark.parametrize("arch", INSTRUCTIONS)
def test_attention_keeps_its_weights_in_registers(tmp_path, arch):
    """Its only writes of shared memory are then the wide ones that fetch factors."""
    (kernel,) = built(ATTENTION, tmp_path, arch, "attention[f16, 64]")
    assert kernel.count(r"v_(mfma|wmma)_f32_16x16x\d+_?f16") >= 16
    assert kernel.count("ds_(write|store)") == kernel.count("ds_(write|store)_b128")
    assert kernel.count("ds_(read|load)") == kernel.count(r"ds_(read|load)\w*_b(64|128)")
    assert kernel.scratch == 0 and kernel.count("global_load_(dwordx4|b128)")


@pytest.mark.slow
def test_attention_is_right_and_has_no_bank_conflict(tmp_path):
    q, k, v = np.float16(np.random.default_rng(1).normal(size=(3, 1, 70, 64)))
    for name, array in zip("qkv", (q, k, v)):
        np.save(tmp_path / name, array)
    arguments = [f"{name}={tmp_path / name}.npy" for name in "qkv"]
    arguments += ["--save", f"o={tmp_path / 'o.npy'}"]
    card = rocm.emulated("gfx942") | {"AMD_CONFLICTS": "fail"}
    command = [AMBI, "run", ATTENTION, "attention[f16, 64]", *arguments, "--device", "opencl"]
    run(*command, env=card, check=True)
    weights = np.tril(np.exp(np.float64(q[0]) @ k[0].T / 8))
    expected = weights @ v[0] / weights.sum(1, keepdims=True)
    np.testing.assert_allclose(np.load(tmp_path / "o.npy")[0], expected, atol=3e-3)


def test_the_emulator_finds_a_bank_conflict(monkeypatch):
    monkeypatch.setenv("AMD_CONFLICTS", "fail")
    body = "volatile local uint4 a[512]; uint4 v = a[{}]; p[0] = v.x;"
    assert "a bank conflict" in attempt(body.format("t * 2"), shape=(1, 64)).stderr
    assert attempt(body.format("t"), shape=(1, 64)).returncode == 0


# A is 1 at row 9 and term 6, and B is 2 at term 6 and column 3. Each case gives the built-in,
# then the lane and element of A's, of B's, and of the sum, by the formulas of AMD's calculator.
@pytest.mark.parametrize(
    ("arch", "builtin", "terms", "a", "b", "sum_at"),
    [
        ("gfx942", "mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)", 4, (25, 2), (19, 2), (35, 1)),
        ("gfx1100", "wmma_f32_16x16x16_f16_w32(a, b, c)", 16, (9, 6), (3, 6), (19, 4)),
        ("gfx1201", "wmma_f32_16x16x16_f16_w32_gfx12(a, b, c)", 8, (25, 2), (19, 2), (19, 1)),
    ],
)
def test_the_emulator_puts_a_sum_where_amd_says(arch, builtin, terms, a, b, sum_at):
    lanes = rocm.SIMDS[arch].lanes
    sums, lane = 256 // lanes, "t % 16" if terms == 16 else "t"
    body = f"""half{terms} a = 0, b = 0; float{sums} c = 0;
        a.s{a[1]} = {lane} == {a[0]}; b.s{b[1]} = 2 * ({lane} == {b[0]});
        vstore{sums}(convert_uint{sums}(__builtin_amdgcn_{builtin}), t, p);"""
    expected = np.zeros((lanes, sums))
    expected[sum_at] = 2
    np.testing.assert_array_equal(results(body, arch, (1, lanes), 256), expected.ravel())


def test_programs_may_not_call_the_builtins(ambi):
    result = ambi("check", "-", input="@amdgcn(`s_barrier()`)\nfn f() -> i32 { return 0; }")
    assert result.returncode == 1 and "only for the compiler's own library" in result.stderr
