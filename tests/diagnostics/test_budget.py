"""However a short program multiplies the checker's work, it meets one limit, in bounded memory."""

import re
import resource

import numpy as np
import pytest

from harness import AMBI, run
from libambi import AmbiError, Device, compile_source

WORDS = "passes the limit of 2 billion steps"
CHAIN = (
    "fn f[A: i32](v: i32) -> i32 { var s = v; const for b in 3000 { s = s * A + b; } return s; }\n"
)
BIG = "fn big() -> u8[50_000_000] { var a: u8[50_000_000]; return a; }\n"
SUM = "+".join(["v"] * 5000)


def doubling(first, following, count):
    return first + "".join(following.format(i=i + 1, last=i) for i in range(count))


MULTIPLIERS = {
    "copies of instances": CHAIN
    + "kernel k(inout y: i32) { const for a in 3000 { y = f[a](y); } }",
    "copies of a long body": f"fn f(v: i32) {{\nconst for a in 100000 {{ let _s = {SUM}; }} }}",
    "copies of what is discarded": "fn f(v: i32) { const for a in 100000 {\n"
    + f"const if false {{ let _{'s' * 400_000} = v; }} }} }}",
    "instances of a long body": f"fn f[N: i32](v: i32) -> i32 {{ return {SUM}; }}\n"
    + "fn g() { const for a in 90000 { let _s = f[a](1); } }",
    "constants that double": doubling(
        "const A0 = [1, 2, 3, 4];\n", "const A{i} = [A{last}, A{last}];\n", 25
    ),
    "copies of a large constant": BIG + "fn f() { const for a in 1000 { const _B = big(); } }",
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.mark.parametrize("name", MULTIPLIERS)
def test_multiplied_work_is_refused_with_a_line(name):
    result = run(AMBI, "check", "-", input=MULTIPLIERS[name], preexec_fn=cap_memory)
    assert result.returncode == 1
    assert re.match(rf".*:\d+:\d+: error: .*{WORDS}", result.stderr), result.stderr[:500]


def test_what_the_other_limits_allow_is_within_it():
    body = "const for a in 100000 { let t = x[(i + a) % n]; y[i] += t * t + f32(a); }"
    source = f"kernel k[N: i32](in x: f32[n], inout y: f32[n]) for i in n {{ {body} }}"
    assert run(AMBI, "check", "-", input=source).returncode == 0


def test_the_entries_of_one_output_share_it():
    """What depends on the target is first checked as each entry is taken."""
    body = "const if WARP > 0 { const _B = big(); } y = 1;"
    source = BIG + "".join(f"kernel k{i}(out y: i32) {{ {body} }}\n" for i in range(100))
    result = run(AMBI, "emit", "-", "--target", "cuda", input=source, preexec_fn=cap_memory)
    assert WORDS in result.stderr


SPECIALIZED = """
fn zeros[MB: i32]() -> u8[MB * 1_000_000] { var a: u8[MB * 1_000_000]; return a; }
kernel k[MB: i32](out y: i32[n]) for i in n { const Z = zeros[MB](); y[i] = MB + i32(Z[0]); }
host fn launch(megabytes: i32, out y: i32[n]) { k[megabytes](y); }
"""


def test_each_specialization_has_it_anew_even_after_a_refusal():
    y = np.zeros(1, np.int32)
    with (
        Device("sim") as device,
        compile_source("k.ambi", SPECIALIZED) as program,
        device.prepare(program, "launch") as entry,
    ):
        for megabytes in range(70, 77):
            device.call(entry, megabytes, y)
            assert y[0] == megabytes
        for _ in range(2):
            with pytest.raises(AmbiError, match=WORDS):
                device.call(entry, 500, y)
        device.call(entry, 2, y)
        assert y[0] == 2


@pytest.mark.slow
def test_the_steps_of_constants_count():
    spin = "fn spin(n: i32) -> i32 { var s = 0; for j in n { s += j; } return s; }\n"
    copies = "fn f() { const for a in 100000 { const _S = spin(10_000_000 + a); } }"
    assert WORDS in run(AMBI, "check", "-", input=spin + copies).stderr
