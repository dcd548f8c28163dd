"""The real drivers: their back ends, what is said when they are absent, and finding NVRTC."""

import pytest

from harness import BUILD, device_choices, need, need_device, run

KERNEL = "kernel twice(inout x: f32[n]) for i in n { x[i] *= 2.0; }"


@pytest.mark.parametrize("name", [name for name in device_choices() if name not in ("cpu", "sim")])
def test_back_end(name):
    need_device(name)
    # A driver's own cache would keep its compiler, and so its signal handlers, from starting.
    env = {"AMBI_DEVICE": name, "POCL_KERNEL_CACHE": "0", "LC_ALL": "C.UTF-8"}
    result = run(BUILD / "tests/drivers/backend", env=env, check=True)
    assert "[       OK ]" in result.stdout


def test_no_opencl_platform(ambi, tmp_path):
    need("opencl")
    env = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    result = ambi("run", "-", "twice", "x=[1]", "--device", "opencl", input=KERNEL, env=env)
    assert result.returncode == 1
    assert "/etc/OpenCL/vendors" in result.stderr
    assert "install" in result.stderr
