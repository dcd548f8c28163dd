"""Literals, generated values and printing in `ambi run`."""

import math

import pytest
from cli_support import assert_refused, copied, copier, run_source

BODY = "struct Body { tag: u8, pos: f32x2, mass: f64 }\n"


@pytest.mark.parametrize(
    ("element", "dimensions", "text", "expected"),
    [
        ("i8", "n", "[-128, +127, 0x7f, 0b11,]", [-128, 127, 127, 3]),
        ("u64", "n", "[18446744073709551615,1_000]", [2**64 - 1, 1000]),
        ("i64", "n", "[-9223372036854775808]", [-(2**63)]),
        (
            "f32",
            "n",
            "[0.1,1e-45,0x1.8p1,.5,nan,inf,-inf]",
            [0.1, 1e-45, 3, 0.5, "nan", "inf", "-inf"],
        ),
        ("f16", "n", "[0.1,2049]", [0.1, 2048]),
        ("bf16", "n", "[1.5]", [1.5]),
        ("f8e4m3", "n", "[0.3,-464]", [0.3125, -448]),
        ("bool", "n", "[true,false]", [True, False]),
        ("i32", "m, n", "[[1,2],[3,4]]", [[1, 2], [3, 4]]),
        ("i32", "m, n", "[[],[]]", [[], []]),
        ("i32", "m, n", "[]", []),
        ("f64", "", "2.5", 2.5),
        ("u8x3", "n", "[[1,2,3]]", [[1, 2, 3]]),
        ("i32", "m, n", "iota:2x3", [[0, 1, 2], [3, 4, 5]]),
        ("f16x2", "n", "iota:2", [[0, 1], [2, 3]]),
        ("f32", "n", "ones:2", [1, 1]),
        ("i16", "m, n", "zeros:0x3", []),
    ],
)
def test_a_value_reads_and_prints(element, dimensions, text, expected):
    assert copied(element, dimensions, text) == expected


@pytest.mark.parametrize(
    ("element", "text", "nearest"),
    [
        ("f32", "7.038531e-26", "0x1.5c87fap-84"),
        ("f32", "-1.00000005960464477539062500001", "-0x1.000002p0"),
        ("f32", "1.000000059604644775390625", "1"),
        ("f32", "0x8000008000000001", "0x1.000002p63"),
        ("f32", "0x1.fffffefffffffffffp127", "0x1.fffffep127"),
        ("f32", "0x1.00000000000000001p-150", "0x1p-149"),
        ("f32", "1e-999", "0"),
        ("f16", "2049.00000000000000000001", "2050"),
        ("f16", "65519.99999999999999999999", "65504"),
        ("bf16", "258.99999999999999999999", "258"),
        ("f64", "9007199254740993", "0x1p53"),
    ],
)
def test_a_float_is_rounded_once(element, text, nearest):
    read, expected = copied(element, "n", f"[{text},{nearest}]")
    assert read == expected


def test_json_keeps_the_sign_of_zero():
    assert math.copysign(1, copied("f32", "", "-0")) == -1


def test_a_struct_is_an_inner_list():
    assert copied("Body", "n", "[[1,[2,3],4]]", declarations=BODY) == [
        {"tag": 1, "pos": [2, 3], "mass": 4}
    ]
    printed = run_source(BODY + copier("Body"), "f", "x=[[1,[2,3],4.5]]", check=True).stdout
    assert printed == "y = [Body(tag = 1, pos = [2, 3], mass = 4.5)]\n"


@pytest.mark.parametrize(
    ("element", "dimensions", "text", "words"),
    [
        ("u8", "n", "[256]", "`256` does not fit in u8"),
        ("u8", "n", "[-1]", "does not fit"),
        ("i8", "n", "[-129]", "does not fit"),
        ("u64", "n", "[18446744073709551616]", "does not fit"),
        ("f16", "n", "[1e5]", "does not fit in f16"),
        ("f8e4m3", "n", "[465]", "does not fit in f8e4m3"),
        ("i32", "n", "[1.5]", "not an integer"),
        ("f32", "n", "[--1]", "not a number"),
        ("f32", "", "0,5", "expected nothing more"),
        ("bool", "n", "[1]", "`true` or `false`"),
        ("i32", "n", "[1,", "at the end"),
        ("i32", "n", "[1 2]", "`,` or `]`"),
        ("i32", "n", "7", "rank 1"),
        ("i32", "m, n", "[[1,2],[3]]", "differ in length"),
        ("f32x3", "n", "[[1,2]]", "3 values"),
        ("f32x3", "n", "[[1,2,3,4]]", "3 values"),
        ("i32", "m, n", "zeros:4", "rank 2"),
        ("i32", "n", "zeros:-4", "negative"),
        ("i32", "m, n", "zeros:9999999999x9999999999", "too large"),
        ("i32", "n", "zero:4", "did you mean `zeros:`"),
        ("i32", "n", "./absent", "no such file"),
        ("i32", "m, n", "zeros:2,2", "as in zeros:4x4"),
    ],
)
def test_a_bad_value_is_explained(element, dimensions, text, words):
    assert_refused(run_source(copier(element, dimensions), "f", f"x={text}"), "x=", words)


def test_random_values_follow_the_seed_and_the_name():
    first = copied("f16", "n", "random:4000")
    assert first == copied("f16", "n", "random:4000", "--seed", "0")
    assert first != copied("f16", "n", "random:4000", "--seed", "1")
    assert 0 <= min(first) < 0.01 and 0.99 < max(first) < 1
    source = "host fn f(in x: u64[1], in y: u64[1]) -> bool { return x[0] == y[0]; }"
    assert run_source(source, "f", "x=random:1", "y=random:1").stdout == "result = false\n"


def test_random_values_stay_the_same_in_every_release():
    def split_mix(state):
        state = bits = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
            bits = (bits ^ bits >> shift) * factor % 2**64
        return state, bits

    state, first = split_mix(split_mix(7)[1] ^ ord("x"))
    assert copied("u64", "n", "random:2", "--seed", "7") == [first, split_mix(state)[1]]
    assert copied("f64", "n", "random:1", "--seed", "7") == [(first >> 11) / 2**53]


def test_long_results_are_abridged():
    assert run_source(copier("i32"), "f", "x=iota:1000").stdout == (
        "y = [0, 1, 2, ..., 997, 998, 999]  // i32[1000]\n"
    )
    rows = run_source(copier("i32", "m, n"), "f", "x=iota:100x100").stdout.splitlines()
    assert (rows[1], rows[3]) == ("     [100, 101, 102, ..., 197, 198, 199],", "     ...,")
    assert copied("i32", "n", "iota:30000") == list(range(30000))


def test_sizes_and_values_of_every_kind():
    source = BODY + (
        "kernel f(b: Body, w: i32[2], on: bool, out y: f64[n + 1], out z: i32[n]) for i in n {"
        " y[i] = on ? b.mass : 0; z[i] = w[1]; }"
    )
    result = run_source(source, "f", "b=[1,[2,3],4]", "w=[5,6]", "on=true", "n=2", check=True)
    assert result.stdout == "y = [4, 4, 0]\nz = [6, 6]\n"


def test_print_stays_out_of_json():
    source = 'kernel f(out y: i32) { y = 7; print("hello"); }'
    assert run_source(source, "f").stdout == "hello\ny = 7\n"
    result = run_source(source, "f", "--json")
    assert (result.stdout, result.stderr) == ('{"y": 7}\n', "hello\n")


@pytest.mark.parametrize(
    ("element", "dimensions", "text", "expected"),
    [
        ("i32", "...n", "7", 7),
        ("i32", "...n", "[]", []),
        ("i32", "...n", "[ [[1], [2]] ]", [[[1], [2]]]),
        ("i32", "...m, n", "[1, 2]", [1, 2]),
        ("i32", "...m, n", "iota:2x1x2", [[[0, 1]], [[2, 3]]]),
        ("i32x2", "...n", "[1, 2]", [1, 2]),
        ("i32x2", "...n", "[[], []]", [[], []]),
        ("i32x2", "...n", "iota:1x1", [[[0, 1]]]),
        ("Body", "...n", "[[[1, [2, 3], 4]]]", [[{"tag": 1, "pos": [2, 3], "mass": 4}]]),
    ],
)
def test_leading_axes_take_any_rank(element, dimensions, text, expected):
    assert copied(element, dimensions, text, declarations=BODY) == expected


@pytest.mark.parametrize(
    ("dimensions", "text", "words"),
    [
        ("...l, m, n", "[1]", "too few axes: the parameter takes an array of i32, of rank 2 to 12"),
        ("...n", "ones:1" + "x1" * 12, "too many axes"),
        ("...n", "[[1], 2]", "rank 2"),
        ("...n", "absent", "no such file"),
    ],
)
def test_what_leading_axes_refuse(dimensions, text, words):
    assert_refused(run_source(copier("i32", dimensions), "f", f"x={text}"), words)


FORMATS = {
    "f64": (
        [0.0, -0.0, 2.5, -1234.56789, 1e-7, 1.7e308, 5e-324, float("inf"), float("nan")],
        ["e", ".3e", ".0f", "12.2f", "<9.1f", "+.3g", "g", "+012.4e", ".99f"],
    ),
    "i64": ([0, -1, 255, -(2**63), 2**63 - 1], ["6", "<6", ">6d", "+", "06", "x", "08x", "+b"]),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_print_takes_the_formats_of_python(ambi, device, kind):
    values, formats = FORMATS[kind]
    template = "|".join(f"{{:{spec}}}" for spec in formats)
    source = f"""kernel k(in x: {kind}[n]) for _ in 1 {{
        for i in n {{ print("{template}"{", x[i]" * len(formats)}); }}
    }}"""
    result = ambi("run", "-", "k", f"x={values}", "--device", device, input=source, check=True)
    assert result.stdout.splitlines() == [template.format(*[x] * len(formats)) for x in values]


def test_a_format_applies_to_each_scalar(ambi):
    source = """struct P { at: f16x2, mass: f32 }
    host fn k() {
        print("{:.1f} {:6} {{{:}}} {:5}", P(f16x2(1, 2), 0.25), [true], f8e4m3(448), 0.1);
    }"""
    printed = ambi("run", "-", "k", "--device", "sim", input=source, check=True).stdout
    assert printed == "P(at = (1.0, 2.0), mass = 0.2) [  true] {448}   0.1\n"


def test_advice_on_an_entry_is_in_no_language(ambi):
    said = ambi("run", "std", "reduce[T = i32]", "x=[1, 2]").stderr
    assert "needs its compile-time argument `op`, which has no default" in said
    assert "write" not in said


def test_an_entry_of_std_takes_its_functions_by_their_full_names(ambi):
    entry = "inclusive_scan[std.add, i32]"
    assert "[1, 3]" in ambi("run", "std", entry, "x=[1, 2]", "--device", "sim", check=True).stdout
