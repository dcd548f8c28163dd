"""Times `ambi emit` on many kernels beside `gcc -fsyntax-only` on the same functions in C."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 15

AMBI_KERNEL = """\
kernel smooth_{k}(a: f32, in x: f32[n], inout y: f32[n]) for i in n {{
    let left = i > 0 ? x[i - 1] : 0;
    let right = i + 1 < n ? x[i + 1] : 0;
    var sum = left + right;
    for j in {trips} {{
        sum = sum * a + f32(j);
    }}
    if sum > {k} {{
        sum = {k} - sum;
    }}
    y[i] += a * sum + x[i];
}}
"""

C_FUNCTION = """\
void smooth_{k}(float a, const float *x, float *y, long n) {{ for (long i = 0; i < n; i++) {{
    const float left = i > 0 ? x[i - 1] : 0;
    const float right = i + 1 < n ? x[i + 1] : 0;
    float sum = left + right;
    for (int j = 0; j < {trips}; j++) {{
        sum = sum * a + (float)j;
    }}
    if (sum > {k}) {{
        sum = {k} - sum;
    }}
    y[i] += a * sum + x[i];
}} }}
"""


def write_copies(path, template, count):
    path.write_text("".join(template.format(k=k, trips=k % 7 + 2) for k in range(count)))
    return path


def measure(command):
    """The median seconds of the whole process, and its peak memory in MiB."""
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        with subprocess.Popen(command) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds.append(time.perf_counter() - start)
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed")
    return statistics.median(seconds), usage.ru_maxrss / 1024


def measure_emit(ambi, folder, count):
    source, output = write_copies(folder / "many.ambi", AMBI_KERNEL, count), folder / "many.cu"
    figures = measure([ambi, "emit", source, "--target", "cuda", "-o", output])
    with output.open() as lines:
        if sum("__global__" in line for line in lines) != count:
            sys.exit("the output does not have every kernel")
    return figures


def main(ambi, *names):
    if names and not any(name in "translation" for name in names):
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gcc, _ = measure(
            ["gcc", "-fsyntax-only", write_copies(folder / "many.c", C_FUNCTION, 1000)]
        )
        small, small_memory = measure_emit(ambi, folder, 1000)
        large, large_memory = measure_emit(ambi, folder, 10000)
    print("\nTranslation of twelve-line kernels, whole process")
    print(f"1,000 kernels: {small * 1e3:.1f} ms in {small_memory:.1f} MiB")
    print(f"gcc -fsyntax-only: {gcc * 1e3:.1f} ms; ratio {small / gcc:.3f}")
    times, memory = large / small, large_memory / small_memory
    print(f"10,000 kernels: {times:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    main(*sys.argv[1:])
