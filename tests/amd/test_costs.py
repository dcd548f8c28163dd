"""What operations cost in AMD's instructions, through both dialects and at both widths of wave."""

import pytest
import rocm
from toolchains import emit, hiprtc

HALVES = {"add": "a + b", "sub": "a - b", "mul": "a * b", "fma": "fma(a, b, a)"}
SHUFFLES = {
    "own": "v",
    "xor_1": "shuffle_xor(v, 1)",
    "xor_4": "shuffle_xor(v, 4)",
    "xor_8": "shuffle(v, lane() ^ 8)",
    "xor_16": "shuffle_xor(v, 16)",
    "quad": "shuffle(v, lane() & -4)",
    "broadcast": "shuffle(v, 5)",
    "down_1": "shuffle_down(v, 1)",
    "reduce": "std.warp_reduce[std.add](v)",
    "scan": "std.warp_scan[std.add](v)",
    "halving": "butterfly(v)",
    "varying": "shuffle(v, i32(v))",
}
WARP = "groups _ in 1 threads t in 64"
SOURCE = f"""
import std;
fn butterfly(v: f32) -> f32 {{
    var total = v;
    var mask = WARP / 2;
    while mask > 0 {{ total += shuffle_xor(total, mask); mask /= 2; }}
    return total;
}}
kernel half_xor(in x: u16[64], inout y: u16[64]) {WARP} {{ y[t] = x[t] ^ y[t]; }}
kernel half_round(in x: f32[64], out y: f16[64]) {WARP} {{ y[t] = f16(x[t]); }}
kernel uniform_division(a: u32, b: u32, out y: u32) {{ y = a / max(b, 1); }}
"""
for name, value in HALVES.items():
    SOURCE += f"""kernel half_{name}(in x: f16[64], inout y: f16[64]) {WARP} {{
        let a = x[t]; let b = y[t]; y[t] = {value};
    }}\n"""
for name, value in SHUFFLES.items():
    SOURCE += f"kernel {name}(inout x: f32[64]) {WARP} {{ let v = x[t]; x[t] = {value}; }}\n"
for kind in ("f32", "f64"):
    SOURCE += f"""
    kernel global_{kind}(in x: {kind}[64], inout y: {kind}) {WARP} {{ atomic_add(y, x[t]); }}
    kernel shared_{kind}(inout x: {kind}[64]) {WARP} {{
        shared sums: {kind}[2];
        x[t] = atomic_sub(sums[t % 2], x[t]);
    }}\n"""


def built(folder, dialect, arch, *options):
    path, reflection = emit(SOURCE, folder, dialect, "--arch", arch, "--assume", "small", *options)
    flags = reflection["build_flags"]
    if dialect == "hip":
        kernels = rocm.read_kernels(hiprtc(path, arch, *flags))
    else:
        kernels = rocm.compile_opencl(path.read_text(), arch, " ".join(flags))
    return {name.removesuffix("_ambi"): kernel for name, kernel in kernels.items()}


def targets():
    for arch in rocm.ARCHS:
        # ROCm 6.3's hiprtc knows no gfx950.
        for dialect in ["opencl"] if arch == "gfx950" else ["opencl", "hip"]:
            marks = () if arch in ("gfx90a", "gfx1100") else pytest.mark.slow
            yield pytest.param((dialect, arch), marks=marks, id=f"{dialect}-{arch}")


@pytest.fixture(scope="module", params=targets())
def kernels(request, tmp_path_factory):
    return built(tmp_path_factory.mktemp("costs"), *request.param, "--assume", "device-memory")


def arch_of(kernels):
    return kernels["own"].arch


def is_wide(kernels):
    return rocm.SIMDS[arch_of(kernels)].lanes == 64


@pytest.mark.parametrize("name", HALVES)
def test_f16_arithmetic_is_one_instruction(kernels, name):
    kernel = kernels[f"half_{name}"]
    assert kernel.count(rf"v_{name}c?_f16") == 1
    assert kernel.count("v_") == kernels["half_xor"].count("v_")


def test_rounding_to_f16_is_one_instruction(kernels):
    assert kernels["half_round"].count("v_cvt_f16_f32") == 1
    assert kernels["half_round"].count("v_") <= 4  # with the addresses


def test_a_hidden_dividend_stays_in_scalar_registers(kernels):
    assert kernels["uniform_division"].count("s_mul_hi_u32") > 0


# How many DPP moves, swizzles, reads of a lane and permutes: in a wave of 64, and in one of 32.
MOVES = {
    "xor_1": [(1, 0, 0, 0), (1, 0, 0, 0)],
    "xor_4": [(0, 1, 0, 0), (1, 0, 0, 0)],
    "xor_8": [(1, 0, 0, 0), (1, 0, 0, 0)],
    "xor_16": [(0, 1, 0, 0), (0, 1, 0, 0)],
    "quad": [(1, 0, 0, 0), (1, 0, 0, 0)],
    "broadcast": [(0, 0, 1, 0), (0, 0, 1, 0)],
    "down_1": [(1, 0, 0, 0), (0, 1, 0, 0)],
    "reduce": [(3, 2, 1, 1), (4, 1, 1, 0)],
    "scan": [(2, 3, 1, 0), (3, 1, 1, 0)],
    "halving": [(3, 2, 0, 1), (4, 1, 0, 0)],
    "varying": [(0, 0, 0, 1), (0, 0, 0, 1)],
}


@pytest.mark.parametrize("name", MOVES)
def test_a_fixed_pattern_needs_no_permute(kernels, name):
    kinds = (r"v_\w+_dpp", "ds_swizzle", "v_readlane", "ds_bpermute")
    found = tuple(kernels[name].count(kind) for kind in kinds)
    assert found == MOVES[name][0 if is_wide(kernels) else 1]


def test_a_warp_sum_folds_its_moves_into_the_additions(kernels):
    assert kernels["reduce"].count("v_mov_b32_dpp") == 0
    assert kernels["reduce"].count("v_|ds_") <= (20 if is_wide(kernels) else 10)
    assert kernels["scan"].count("v_|ds_") <= (30 if is_wide(kernels) else 26)


def is_native(kernel, instruction):
    """Or else a loop of compare-and-swap."""
    natives, loops = kernel.count(instruction), kernel.count(r"\w+_(cmpswap|cmpst)")
    assert (natives, loops) in ((1, 0), (0, 1))
    return natives == 1


def test_float_sums_are_native_where_there_is_an_instruction(kernels):
    arch = arch_of(kernels)
    assert is_native(kernels["shared_f32"], "ds_add_rtn_f32")
    assert is_native(kernels["shared_f64"], "ds_add_rtn_f64") == is_wide(kernels)
    assert is_native(kernels["global_f32"], "global_atomic_add_f32") == (arch != "gfx1030")
    assert is_native(kernels["global_f64"], "global_atomic_add_f64") == is_wide(kernels)
    if arch == "gfx1201":
        assert kernels["global_f32"].count("global_atomic_add_f32 .*SCOPE_DEV") == 1


@pytest.mark.parametrize("dialect", ["opencl", "hip"])
@pytest.mark.parametrize("arch", rocm.ARCHS)
def test_a_sum_that_host_memory_would_drop_needs_a_promise(dialect, arch, tmp_path):
    source = "kernel k(inout y: f32) for i in 64 { atomic_add(y, 1); }"
    needs_promise = arch in ("gfx90a", "gfx1100")
    path, reflection = emit(source, tmp_path, dialect, "--arch", arch)
    assert ("global_atomic_fadd" in path.read_text()) == (not needs_promise and arch != "gfx1030")
    assert reflection["kernels"][0]["assumes"] == []
    _, reflection = emit(source, tmp_path, dialect, "--arch", arch, "--assume", "device-memory")
    assert reflection["kernels"][0]["assumes"] == ["device_memory"] * needs_promise


@pytest.mark.parametrize(
    ("unknown", "known"), [("gfx1151", "gfx1100"), ("gfx1300", "gfx1201"), ("gfx960", "gfx942")]
)
def test_an_unknown_card_gets_the_code_of_its_family(unknown, known, tmp_path):
    texts = [emit(SOURCE, tmp_path, "hip", "--arch", a)[0].read_text() for a in (unknown, known)]
    assert texts[0] == texts[1]
    assert "update_dpp" in texts[0]
