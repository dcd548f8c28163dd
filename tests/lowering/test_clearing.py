"""Memory that nothing wrote reads as zero on a device, and is cleared only where it may be read."""

from random import Random

import pytest

HEAD = "(c: i32, out y: i32[n]) groups g in n / 8 threads t in 8"
STALE = f"""
struct Padded {{ small: u8, large: i64 }}

fn counted() -> i32 {{
    shared count: i32;
    atomic_add(count, 1);
    barrier();
    return atomic_load(count);
}}

kernel fixed{HEAD} {{
    shared odd: u8[3, 11];
    shared padded: Padded[8];
    odd[2, t + 3] += 1;
    padded[t].large += 1;
    y[g * 8 + t] = i32(odd[2, t + 3]) + i32(padded[t].large) + counted();
}}

kernel sized{HEAD} {{
    shared first: i16[c];
    shared large: i32[c, 80];
    first[c - 1 - t] += 3;
    large[c - 1, 79 - t] += 7;
    y[g * 8 + t] = first[c - 1 - t] + large[c - 1, 79 - t];
}}

test "each group starts with zeros, though the last one left its own values" {{
    buffer y: i32[80000];
    buffer right: i32 = 0;
    for _ in 2 {{
        fixed(0, y);
        count_tens(y, right);
        sized(99, y);
        count_tens(y, right);
    }}
    assert(right == 4 * len(y));
}}

kernel count_tens(in y: i32[n], inout right: i32) for i in n {{
    atomic_add(right, i32(y[i] == 10));
}}
"""


REUSED = """
kernel first_half(out y: i32[n]) for i in n / 2 { y[i] = 1; }
kernel all(out y: i32[n]) for i in n { y[i] = 1; }

test "each buffer starts with zeros, though its memory has just been another's" {
    for use in 4 {
        buffer y: i32[1000];
        if use == 0 { first_half(y); }
        if use == 1 { all(y[0..500]); }
        if use == 2 { y[0] = 1; }
        assert(y[0] == i32(use < 3) && y[500] == 0 && y[999] == 0);
        fill(y, 7);
    }
}
"""


@pytest.mark.parametrize("source", [STALE, REUSED], ids=["shared", "buffer"])
def test_what_nothing_wrote(ambi, device, source):
    result = ambi("test", "-", "--device", device, input=source)
    if device == "sim":
        assert "uninitialized" in result.stdout + result.stderr
    else:
        assert result.returncode == 0, result.stdout + result.stderr


def kernel(name, body, attribute=""):
    return f"{attribute} kernel {name}{HEAD} {{ shared s: i32[2, 9];\n{body}\n}}\n"


def cleared(ambi, source):
    """The names of the kernels that clear."""
    text = ambi("emit", "-", "--target", "cuda", input=source, check=True).stdout
    kernels = [part.partition("_ambi(") for part in text.split("__launch_bounds__(8)\n")[1:]]
    return {name for name, _, body in kernels if "cleared_" in body}


READ = "barrier(); y[t] = s[0, 7 - t];"


@pytest.mark.parametrize(
    ("body", "clears"),
    [
        (f"s[0, t] = c; {READ}", False),
        (f"let at = (t + 3) % 8; s[0, at] = c; {READ}", False),
        (f"if c > t {{ s[0, t] = 1; }} else {{ s[0, t] = 2; }} {READ}", False),
        (f"if t == 0 {{ for k in 8 {{ s[0, k] = c; }} }} {READ}", False),
        ("for k in t..18 step 8 { s[k / 9, k % 9] = c; } barrier(); y[t] = s[c, c];", False),
        (f"for _ in c {{ s[0, t] = c; {READ} barrier(); }}", False),
        (f"if c > t {{ s[0, t] = 1; }} {READ}", True),
        (f"if t < 7 {{ s[0, t] = 1; }} {READ}", True),
        (f"s[0, t] += c; {READ}", True),
        ("s[0, t] = c; barrier(); y[t] = s[0, t + 1];", True),
        ("s[0, t] = c; barrier(); let row = s[1]; y[t] = row[t];", True),
        (f"for _ in c {{ s[0, t] = c; barrier(); }} {READ}", True),
        (f"for k in 1 {{ if c > t {{ continue; }} s[k, t] = c; }} {READ}", True),
    ],
)
def test_clearing_is_left_out_where_it_is_needless(ambi, body, clears):
    source = kernel("k", body) + kernel("trusted", body, "@unchecked")
    assert cleared(ambi, source) == ({"k"} if clears else set())


def random_statement(random, depth):
    row, column = random.choice("000c"), random.choice(("t", "t", "7 - t", "t / 2", "t + 1", "c"))
    simple = (f"s[{row}, t] = 1;", f"s[0, {column}] = 1;", "barrier();")
    if depth == 2 or random.random() < 0.6:
        return random.choice((*simple, f"barrier(); y[t] += s[{row}, {column}]; barrier();"))
    first, second = (random_statement(random, depth + 1) for _ in range(2))
    tests = ("c > 0", "c == 0") if "barrier" in first + second else ("t > c", "t < 6", "c > 0")
    test = random.choice(tests)
    return random.choice(
        (
            f"if {test} {{ {first} {second} }}",
            f"if {test} {{ {first} }} else {{ {second} }}",
            f"for _ in {random.choice('c2')} {{ {first} {second} }}",
            f"for _ in 2 {{ if {test} {{ break; }} {first} {second} }}",
        )
    )


def test_sim_finds_no_unwritten_read_in_a_kernel_that_does_not_clear(ambi):
    random = Random(1)
    bodies = ["".join(random_statement(random, 0) for _ in range(3)) + READ for _ in range(400)]
    source = "".join(kernel(f"k{number}", body) for number, body in enumerate(bodies))
    proved = {f"k{number}" for number in range(len(bodies))} - cleared(ambi, source)
    assert 40 < len(proved) < 360
    source += "".join(
        f'test "{name}" {{ buffer y: i32[8] = 0; {name}(0, y); {name}(1, y); }}\n'
        for name in proved
    )
    ambi("test", "-", "--device", "sim:races=off", input=source, check=True)
