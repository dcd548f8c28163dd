"""The emulator itself: it fails when it should, and agrees with AMD's manuals and own library."""

import re
import sys

import numpy as np
import pytest
import rocm

from harness import run

# One of each generation. The other two differ little from gfx90a.
GENERATIONS = ["gfx90a", "gfx1030", "gfx1100", "gfx1201"]
every_arch = pytest.mark.parametrize(
    "arch", [pytest.param(a, marks=[pytest.mark.slow] * (a not in GENERATIONS)) for a in rocm.ARCHS]
)
HEAD = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"


def attempt(body, arch="gfx90a", shape=(1, 1), words=1, before="", host=False, **settings):
    """Runs the body, in which `p` is the buffer and `t` the thread's number in its group."""
    source = f"{HEAD}{before}\nkernel void k(global uint *p) {{ uint t = get_local_id(0); {body} }}"
    command = [rocm.PROGRAMS / "launch", *shape, words, *["host"] * host]
    return run(*command, input=source, env=rocm.emulated(arch, **settings))


def results(*arguments, **options):
    result = attempt(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return np.array(result.stdout.split(), np.uint32)


def assembly(text):
    return f'__asm__ volatile("{text}" ::: "memory");'


@pytest.mark.parametrize(
    "body, reason",
    [
        (assembly("v_cubeid_f32 v1, v2, v3, v4"), "unknown instruction, in `v_cubeid_f32 v1"),
        (assembly("s_memtime s[4:5]"), "unknown instruction, in `s_memtime"),
        (assembly("ds_mskor_b32 v1, v2, v3"), "unknown instruction, in `ds_mskor_b32"),
        (assembly("v_mad_u32_u24 v1, v2, v3, v4 clamp"), "unknown instruction"),
        (assembly(".long 0xFFFFFFFF"), "unknown instruction, in `0xffffffff`"),
        (assembly("v_add_f32 v1, v2, v3 mul:2"), "unknown modifier mul"),
        ("p[t + 1] = 0;", "bad address: 4 bytes at 4 of an allocation of 4"),
        ("p[0] = p[(long)t - 1];", "bad address"),
        ("p[0] = *(global uint *)(size_t)p[0];", "bad address 0xcdcdcdcc"),
        ("volatile local uint a[4]; a[t + 4] = 1;", "4 bytes at 16 of 16 in LDS"),
        ("volatile uint a[4]; a[t + 64] = 1;", "in scratch"),
        ("__builtin_trap();", "the kernel trapped"),
    ],
)
def test_it_fails_loudly(body, reason):
    result = attempt(body)
    assert result.returncode == 1
    assert result.stderr.startswith("emulator: k on gfx90a: ") and reason in result.stderr


def test_what_nothing_wrote_is_poison():
    body = """volatile local uint shared[4]; volatile uint own[4]; uint r;
        __asm__ volatile("v_mov_b32 %0, v40" : "=v"(r) :: "v40");
        p[1] = shared[t]; p[2] = own[t]; p[3] = r;"""
    assert list(results(body, words=4)) == [0xCDCDCDCD, 0xABABABAB, 0xEEEEEEEE, 0xEEEEEEEE]


def test_a_named_pair_of_registers_holds_an_address():
    store = "s_mov_b64 vcc, %0\\n global_store_dword %1, %2, vcc"
    body = f'__asm__ volatile("{store}" :: "s"(p), "v"(4), "v"(7) : "vcc", "memory");'
    assert results(body, words=2)[1] == 7


def test_the_seed_orders_the_groups():
    body = "p[1 + atomic_inc(p) - 0xCDCDCDCD] = get_group_id(0);"
    orders = [list(results(body, shape=(30, 1), words=31, seed=seed)[1:]) for seed in (0, 1, 1, 2)]
    assert orders[0] == sorted(orders[1]) == sorted(orders[3]) == list(range(30))
    assert orders[0] != orders[1] == orders[2] != orders[3]


@pytest.mark.slow
def test_a_group_that_waits_for_an_earlier_one_is_found_out():
    """Even with tickets, which are safe on a GPU that never stalls a group that it has started."""
    body = """uint ticket = atomic_inc(p) - 0xCDCDCDCD; volatile global uint *done = p + 1;
        while (ticket && done[ticket - 1] != 1) {}
        done[ticket] = 1;"""
    assert set(results(body, shape=(200, 1), words=201, seed=0)[1:]) == {1}
    assert "no group ends" in attempt(body, shape=(200, 1), words=201).stderr


@every_arch
def test_amds_own_scans_and_reductions(arch):
    """Its library builds these from DPP, swizzles and permlane."""
    before = "uint __ockl_wfscan_add_u32(uint, bool); uint __ockl_wfred_add_u32(uint);"
    body = """p[3 * t] = __ockl_wfscan_add_u32(t * t, true);
        p[3 * t + 1] = __ockl_wfscan_add_u32(t * t, false);
        p[3 * t + 2] = __ockl_wfred_add_u32(t * t);"""
    lanes = rocm.SIMDS[arch].lanes
    squares = np.arange(lanes) ** 2
    expected = [np.cumsum(squares), np.cumsum(squares) - squares, np.full(lanes, squares.sum())]
    actual = results(body, arch, (1, lanes), 3 * lanes, before)
    np.testing.assert_array_equal(actual.reshape(-1, 3).T, expected)


OLD = 99


def dpp(control, rows=15, banks=15, zero=False):
    return f"__builtin_amdgcn_update_dpp({OLD}, t, {control}, {rows}, {banks}, {int(zero)})"


def swizzle(pattern):
    return f"__builtin_amdgcn_ds_swizzle(t, {pattern})"


# What each lane `t` gets, on cards with waves of either size, of 64 only, and of 32 only.
PATTERNS = {
    None: {
        dpp(0x1B): lambda t: t ^ 3,
        dpp(0x103): lambda t: t + 3 if t % 16 < 13 else OLD,
        dpp(0x112, zero=True): lambda t: t - 2 if t % 16 >= 2 else 0,
        dpp(0x125): lambda t: t // 16 * 16 + (t - 5) % 16,
        dpp(0x140, rows=5): lambda t: OLD if t // 16 % 2 else t ^ 15,
        dpp(0x141, banks=6): lambda t: t ^ 7 if 4 <= t % 16 < 12 else OLD,
        dpp(0x153): lambda t: t // 16 * 16 + 3,
        f"t % 2 ? {dpp(0x111)} : 7": lambda t: OLD if t % 2 else 7,
        swizzle(0x8000 | 0xB1): lambda t: t ^ 1,
        swizzle(16 << 10 | 1 << 5 | 0x1C): lambda t: (t & ~3 | 1) ^ 16,
        swizzle(0xC000 | 3 << 5): lambda t: t // 32 * 32 + (t + 3) % 32,
        "__builtin_amdgcn_ds_bpermute(4 * (t ^ 21), t)": lambda t: t ^ 21,
        "__builtin_amdgcn_ds_permute(4 * (t / 8 * 8 + (t + 1) % 8), t)": (
            lambda t: t // 8 * 8 + (t - 1) % 8
        ),
        "__builtin_amdgcn_readlane(t, 9)": lambda t: 9,
    },
    64: {
        dpp(0x130): lambda t: t + 1 if t < 63 else OLD,
        dpp(0x13C): lambda t: (t - 1) % 64,
        dpp(0x142, rows=10): lambda t: t // 16 * 16 - 1 if t // 16 % 2 else OLD,
        dpp(0x143, rows=12): lambda t: 31 if t >= 32 else OLD,
    },
    32: {
        dpp(0x165): lambda t: t ^ 5,
        "__builtin_amdgcn_mov_dpp8(t, 0x53977)": lambda t: t ^ 7,
        "__builtin_amdgcn_permlane16(t, t, 0x33333333, 0x55555555, 0, 0)": (
            lambda t: t // 16 * 16 + (3 if t % 16 < 8 else 5)
        ),
        "__builtin_amdgcn_permlanex16(t, t, 0x76543210, 0xFEDCBA98, 0, 0)": lambda t: t ^ 16,
    },
}


@every_arch
def test_patterns_of_lanes(arch):
    lanes = rocm.SIMDS[arch].lanes
    patterns = {**PATTERNS[None], **PATTERNS[lanes]}
    body = "".join(f"p[{i * lanes} + t] = {text};" for i, text in enumerate(patterns))
    rows = results(body, arch, (1, lanes), len(patterns) * lanes).reshape(-1, lanes).tolist()
    expected = {text: [rule(t) for t in range(lanes)] for text, rule in patterns.items()}
    assert dict(zip(patterns, rows)) == expected


@every_arch
def test_plain_and_packed_f16(arch):
    body = """half2 a = as_half2(t * 0x9E3779B9u & 0xBFFFBFFFu);
        half2 b = as_half2(t * 0x85EBCA6Bu & 0xBFFFBFFFu);
        global half2 *h = (global half2 *)p + 5 * t;
        h[0] = a; h[1] = b; h[2] = a + b.yx; h[3] = -a * b; h[4] = (half2)(a.x - b.y, a.y * b.y);"""
    a, b, *actual = (
        results(body, arch, (1, 256), 5 * 256).view("f2").reshape(-1, 5, 2).swapaxes(0, 1)
    )
    single = np.stack([a[:, 0] - b[:, 1], a[:, 1] * b[:, 1]], 1)
    expected = np.array([a + b[:, ::-1], -a * b, single])
    np.testing.assert_array_equal(np.array(actual).view("u2"), expected.view("u2"))


def test_division_is_rounded_once_at_the_ends_of_the_range():
    """Thread t divides 1 by a number just below 2^(8t - 1016), and 2^-60 by that too."""
    body = """global double *d = (global double *)p + 3 * t;
        d[0] = as_double((ulong)(8 * t + 7) << 52) * 0x1.fffffffffffffp-1;
        d[1] = 1 / d[0]; d[2] = 0x1p-60 / d[0];"""
    x, *actual = results(body, shape=(1, 255), words=6 * 255).view("f8").reshape(-1, 3).T
    np.testing.assert_array_equal(actual, [1 / x, 2.0**-60 / x])


def float_atomic(instruction, place, value, arch):
    """In assembly, since what the compiler picks for a built-in varies."""
    is_global = instruction.startswith("global")
    returning = {"gfx942": "sc0", "gfx950": "sc0", "gfx1201": "th:TH_ATOMIC_RETURN"}.get(
        arch, "glc"
    )
    text = f"{instruction} %0, %1, %2" + f", off {returning}" * is_global
    return f'__asm__ volatile("{text}" : "=v"(old) : "v"({place}), "v"({value}) : "memory");'


def adding_in_global_memory(arch, value):
    atomic = float_atomic("global_atomic_add_f32", "p", value, arch)
    return f"float old; if (!t) p[0] = 0; barrier(2); {atomic} p[1 + t] = as_uint(old);"


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx1100", "gfx1201"])
def test_adding_floats_atomically_in_global_memory(arch):
    total, *before = results(adding_in_global_memory(arch, "0.5f"), arch, (1, 100), 101).view("f4")
    assert (total, sorted(before)) == (50, [i / 2 for i in range(100)])
    subnormal = adding_in_global_memory(arch, "as_float(3)")
    assert results(subnormal, arch, (1, 1), 2)[0] == (0 if arch == "gfx90a" else 3)
    on_host = attempt(subnormal, arch, (1, 1), 2, host=True)
    assert ("the host's memory" in on_host.stderr) == (arch in ("gfx90a", "gfx1100"))


@pytest.mark.parametrize(
    "instruction, kind, space",
    [
        ("ds_add_rtn_f32", "float", "local"),
        ("ds_add_rtn_f64", "double", "local"),
        ("global_atomic_add_f64", "double", "global"),
    ],
)
def test_adding_floats_atomically(instruction, kind, space):
    cell = "&shared" if space == "local" else f"(global {kind} *)p + 1"
    atomic = float_atomic(instruction, "cell", f"({kind})t / 4", "gfx90a")
    body = f"""local {kind} shared; {space} {kind} *cell = {cell}; {kind} old;
        if (!t) *cell = 1; barrier(3); {atomic} barrier(3); p[0] = 4 * *cell;"""
    assert results(body, shape=(1, 100), words=4)[0] == 4 + sum(range(100))


def test_tests_fail_on_a_card_that_launches_nothing(ambi):
    command = ["test", "examples/saxpy.ambi", "--device", "opencl"]
    ambi(*command, env=rocm.emulated("gfx90a"), check=True)
    idle = ambi(*command, env={**rocm.emulated("gfx90a"), "AMD_IDLE": 1})
    assert idle.returncode == 1 and "assertion failed" in idle.stdout + idle.stderr


def test_generated_kernels_differ_on_a_card_that_launches_nothing(tmp_path):
    command = [sys.executable, "tests/generated/compare.py", "--program", 0, "--device", "opencl"]
    run(*command, "--out", tmp_path, env=rocm.emulated("gfx90a"), check=True)
    idle = run(*command, "--out", tmp_path, env={**rocm.emulated("gfx90a"), "AMD_IDLE": 1})
    assert idle.returncode == 1 and list(tmp_path.glob("*.ambi"))


def test_a_bad_address_sets_the_exit_status(ambi, tmp_path):
    path = tmp_path / "overrun.ambi"
    path.write_text(
        "@unchecked kernel fill(out x: i32[n]) for i in n { x[i + 1] = 1; }\n"
        'test "overrun" { buffer x: i32[1 << 10]; fill(x); }\n'
    )
    result = ambi("test", path, "--device", "opencl", env=rocm.emulated("gfx1100"))
    assert result.returncode == 70 and "bad address" in result.stderr


@pytest.mark.parametrize("arch", rocm.ARCHS)
def test_the_card_is_the_one_opencl_device(ambi, arch):
    listing = ambi("devices", "--json", env=rocm.emulated(arch), check=True).stdout
    assert re.findall(r'"(opencl:\d+)"', listing) == ["opencl:0"]
    assert f"emulated {arch}" in listing


ASK = """
import ctypes as c
for query in 0x102B, 0x1004, 0x4031:  # the name, the largest group, and that by AMD's extension
    answer = c.create_string_buffer(64)
    c.CDLL("libOpenCL.so.1").clGetDeviceInfo(None, query, c.c_size_t(64), answer, None)
    print(answer.value.decode() if query == 0x102B else int.from_bytes(answer.raw, "little"))
"""


def test_the_driver_answers_as_rocm_does():
    answers = run(sys.executable, "-c", ASK, env=rocm.emulated("gfx90a"), check=True).stdout
    assert answers.split() == ["gfx90a:sramecc+:xnack-", "256", "1024"]


@every_arch
def test_occupancy_is_what_clang_says(arch, tmp_path):
    cases = {"plain": (7, 0), "middling": (100, 0), "heavy": (250, 0), "shared": (7, 6000)}
    source = "".join(
        f"""kernel __attribute__((reqd_work_group_size(128, 1, 1))) void {name}(global int *p) {{
            volatile local int a[{words + 1}]; a[p[0]] = 1;
            __asm__ volatile("" ::: "v{last}"); }}"""
        for name, (last, words) in cases.items()
    )
    rocm.need_rocm()
    flags = ["--no-default-config", "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={arch}"]
    flags += ["-nogpulib", "-w", "-Rpass-analysis=kernel-resource-usage", "-o", tmp_path / "k.co"]
    remarks = run(rocm.HOME / "llvm/bin/clang", *flags, "-", input=source, check=True).stderr
    said = re.findall(r"Name: (\w+) .*?Occupancy \[waves/SIMD\]: (\d+)", remarks, re.DOTALL)
    kernels = rocm.read_kernels((tmp_path / "k.co").read_bytes())
    assert {name: k.waves for name, k in kernels.items()} == {n: int(w) for n, w in said}
    assert (kernels["heavy"].vgprs, kernels["shared"].lds) == (251, 24004)
    assert kernels["plain"].count("s_endpgm") == kernels["plain"].count("ds_(write|store)") == 1
