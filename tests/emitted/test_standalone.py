"""The hosts in examples/standalone launch emitted source with no Ambi library."""

import shutil
from pathlib import Path

from toolchains import emit

from harness import ROOT, missing, need, run

EXAMPLE = ROOT / "examples/standalone"


def need_headers(*names):
    need("cc")
    for name in names:
        if run("cc", "-E", "-", input=f"#include <{name}>\n").returncode != 0:
            missing(name)


def emit_gather(folder, target):
    source, _ = emit(EXAMPLE / "gather.ambi", folder, target, "--launcher", folder / "launch.h")
    source.rename(source.with_stem("gather"))
    return folder / "host"


def check_host(host):
    assert run(host, check=True).stdout == "sum = 494802\n"
    faulted = run(host, 100)
    assert faulted.stdout.endswith(":3:22: fault: index 100 is out of range for `x` (length 100)\n")
    assert faulted.returncode == 1


def test_opencl_host(tmp_path):
    need("opencl")
    need_headers("CL/cl.h")
    host = emit_gather(tmp_path, "opencl")
    flags = ["-Wall", "-Wextra", "-Werror", "-I", tmp_path, "-lOpenCL"]
    run("cc", EXAMPLE / "host_opencl.c", "-o", host, *flags, check=True)
    check_host(host)


def test_cuda_host(tmp_path):
    need("nvcc")
    host = emit_gather(tmp_path, "cuda")
    flags = ["-Werror", "all-warnings", "-I", tmp_path]
    flags += ["-L", Path(shutil.which("nvcc")).parents[1] / "lib"]  # where pip puts the runtime
    run("nvcc", EXAMPLE / "host_cuda.cu", "-o", host, *flags, check=True)
    need("cuda")
    check_host(host)


def test_c_host(tmp_path):
    need("gcc")
    host = emit_gather(tmp_path, "c")
    flags = ["-O3", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-I", tmp_path]
    run("gcc", EXAMPLE / "host_c.c", "-o", host, *flags, check=True)
    check_host(host)


STRIDED = """kernel add(in x: i32[m, n], inout y: i32[m, n])
    for i in m, j in n { y[i, j] += x[i, j]; }"""
STRIDED_HOST = """
#include "out.c"
#include <stdio.h>
int main(void) {
    int x[] = {1, 2, 3, 4, 5, 6}, y[8] = {0};
    add_ambi(%s, 0, 1);
    for (int i = 0; i < 8; i++)
        printf("%%d ", y[i]);
}
"""


def test_strided_code_takes_the_strides_that_reflection_lists(tmp_path):
    need("cc")
    reflection = emit(STRIDED, tmp_path, "c", "--strided", "x", "--strided", "y")[1]
    values = {"x": "x", "y": "y + 4", "m": "2", "n": "3"}
    strides = {"x": ["1", "2"], "y": ["-4", "1"]}
    arguments = [
        strides[each["of"]][each["dimension"]] if each["pass"] == "stride" else values[each["of"]]
        for each in reflection["kernels"][0]["arguments"]
    ]
    (tmp_path / "host.c").write_text(STRIDED_HOST % ", ".join(arguments))
    run("cc", "host.c", "-o", "host", cwd=tmp_path, check=True)
    assert run(tmp_path / "host").stdout == "2 4 6 0 1 3 5 0 "


SUM = "kernel sum(in x: f32[n], inout total: f32) for i in n { total += x[i]; }"
SUM_HOST = """
#include "out.c"
#include <stdio.h>
enum { N = 100000 };
float x[N], total = 1, scratch[N];
_Alignas(64) char shared[1 << 18];
int main(void) {
    for (int i = 0; i < N; i++)
        x[i] = 0.5;
    %s
    printf("%%.1f", total);
}
"""


def test_a_reduction_takes_scratch_memory_and_a_second_launch(tmp_path):
    need("cc")
    reflection = emit(SUM, tmp_path, "c")[1]
    first, second = reflection["kernels"]
    assert (reflection["version"], first["then"]) == (2, second["name"])
    assert first["parameters"] == second["parameters"]
    *_, scratch = first["parameters"]
    assert (scratch["mode"], scratch["type"]) == ("scratch", "f32")
    values = {"x": "x", "total": "&total", "n": "N", scratch["name"]: "scratch", None: "shared"}
    calls = [
        f"{kernel['symbol']}({', '.join(values[a.get('of')] for a in kernel['arguments'])}, 0, 1);"
        for kernel in (first, second)
    ]
    (tmp_path / "host.c").write_text(SUM_HOST % " ".join(calls))
    run("cc", "host.c", "-o", "host", cwd=tmp_path, check=True)
    assert run(tmp_path / "host").stdout == "50001.0"


def test_only_a_view_that_is_not_dense_can_be_strided(ambi):
    source = "kernel k(out x: i32[m, n]) { flat(x)[0] = 1; }"
    for name, words in ("x", "needs it to be contiguous"), ("m", "has a view named `m`"):
        result = ambi("emit", "-", "--target", "c", "--strided", name, input=source)
        assert result.returncode == 1 and words in result.stderr
