"""The command's files, when another writer or a signal comes in the middle."""

import signal
import subprocess
import time

import pytest

from harness import AMBI, need, need_device, run

# Stops the process as it is about to make a draft durable, on a file system that, like NFS, has
# no unnamed files.
PAUSE = """
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
int open(const char *path, int flags, ...) {
    if ((flags & O_TMPFILE) == O_TMPFILE) return errno = EOPNOTSUPP, -1;
    return syscall(SYS_openat, AT_FDCWD, path, flags, 0644);
}
int fsync(int file) { char go; return write(1, "paused\\n", 7) < 0 || read(0, &go, 1) < 0; }
"""
TUNED = "@tune(N = [2, 3]) kernel k{}[N: i32 = 2](out y: i32) {{ y = N / N; }}\n"


@pytest.fixture(scope="module")
def pausing(tmp_path_factory):
    need("cc")
    library = tmp_path_factory.mktemp("pause") / "pause.so"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", library, input=PAUSE, check=True)
    return {"LD_PRELOAD": str(library), "AMBI_CACHE": "off"}


def start(folder, *words, env=None):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(
        [AMBI, *words],
        cwd=folder,
        env=env,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    )


def test_runs_of_tune_at_once_keep_every_choice(tmp_path):
    """The defaults are no candidates, and are slow, so each run has a choice to save."""
    slow = (
        "@tune(N = [1]) kernel k{}[N: i32 = 30000](inout y: u32) {{ for _i in N {{ y |= 1; }} }}\n"
    )
    (tmp_path / "k.ambi").write_text("".join(slow.format(i) for i in range(12)))
    words = ["y=0", "--device", "sim", "--runs", "5"]
    runs = [start(tmp_path, "tune", "k.ambi", f"k{i}", *words) for i in range(12)]
    assert all("saved in" in each.communicate()[0] for each in runs)
    lines = (tmp_path / "ambi.tuning").read_text().splitlines()[1:]
    assert {line.split("\t")[1] for line in lines} == {f"k{i}[30000]" for i in range(12)}


def test_fmt_does_not_write_over_an_edit(tmp_path, pausing):
    path = tmp_path / "k.ambi"
    path.write_text("const   A = 1;\n")
    with start(tmp_path, "fmt", "k.ambi", env=pausing) as process:
        assert process.stdout.readline() == "paused\n"
        path.write_text("const   A = 12;\n")
        assert "changed it meanwhile" in process.communicate()[1]
    assert process.returncode == 1
    assert path.read_text() == "const   A = 12;\n"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "words", [("emit", "--target", "cuda"), ("tune", "k0", "--device", "sim", "--runs", "1")]
)
def test_a_signal_leaves_no_draft(tmp_path, pausing, words, number):
    (tmp_path / "k.ambi").write_text(TUNED.format(0))
    (tmp_path / "out").write_text("ambi-tuning 1\n\n")
    with start(tmp_path, words[0], "k.ambi", *words[1:], "-o", "out", env=pausing) as process:
        assert process.stdout.readline() == "paused\n"
        assert len(list(tmp_path.iterdir())) == 3
        process.send_signal(number)
        assert process.wait(30) == -number
    assert sorted(path.name for path in tmp_path.iterdir()) == ["k.ambi", "out"]
    assert (tmp_path / "out").read_text() == "ambi-tuning 1\n\n"


@pytest.mark.parametrize("device", ["sim", "opencl"])
def test_ctrl_c_ends_a_host_function_that_never_does(tmp_path, device):
    need_device(device)
    (tmp_path / "k.ambi").write_text(
        "kernel k(inout y: u32[n]) for i in n { y[i] += 1; }\n"
        "host fn f() { buffer y: u32[4] = 0; k(y); assert(y[0] == 1);\n"
        "while true { k(y); } }"
    )
    with start(tmp_path, "run", "k.ambi", "f", "--device", device) as process:
        try:
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT
        finally:
            process.kill()
