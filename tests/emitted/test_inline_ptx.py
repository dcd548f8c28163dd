"""A user's PTX reaches NVIDIA's compiler as it was written, and is blamed if that refuses it."""

from toolchains import emit, nvrtc

from harness import ROOT, need


def test_the_text_stays_text(tmp_path):
    program = ROOT / "tests/language/inline_ptx.ambi"
    ptx = nvrtc(emit(program, tmp_path, "cuda", "--arch", "sm_80")[0], arch="compute_80")
    assert '"Quotes", a \\ and ??/ stay text' in ptx
    assert "max.s32" in ptx and "max.u32" in ptx


def test_a_refusal_names_the_function(ambi, tmp_path):
    need("nvrtc")
    (tmp_path / "wrong.ambi").write_text("""@ptx(`nonsense.u32 $return;`)
fn one() -> u32 { return 1; }
kernel k(out y: u32) { y = one(); }""")
    result = ambi("build", "wrong.ambi", "--arch", "sm_80", "-o", "wrong.h", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith("wrong.ambi:2:4: error: a `@ptx` may be wrong")
