"""The examples that go beyond one device. Their processes talk only on this machine."""

import os
import re
import sys
from pathlib import Path

import numpy as np

from harness import ROOT, devices, need, run

EXAMPLES = ROOT / "examples/python"
LOOPBACK = {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}


def heat_by_numpy(size, steps):
    plate = np.zeros((size + 2, size))
    plate[1:-1, 1:-1] = (np.arange(size)[:, None] * 7 + np.arange(1, size - 1) * 13) % 101
    for _ in range(steps):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] += 0.2 * (around - 4 * plate[1:-1, 1:-1])
    return plate[1:-1]


def test_heat_has_the_same_bits_at_any_number_of_ranks_and_is_built_once(tmp_path):
    mpiexec = Path(sys.executable).with_name("mpiexec")  # MPICH's, from requirements.txt
    need("opencl", "python:mpi4py", mpiexec)
    plates, builds = [], []
    for ranks in (4, 2, 1):
        saved = tmp_path / f"{ranks}.npy"
        printed = run(
            *(mpiexec, "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", ranks),
            *(sys.executable, EXAMPLES / "mpi_heat.py", "--size=50", "--steps=30", "--save", saved),
            env={**LOOPBACK, "AMBI_CACHE_DIR": tmp_path / "cache"},
            check=True,
        ).stdout
        plates.append(np.load(saved))
        builds.append([int(count) for count in re.findall(r"(\d+) built", printed)])
    assert plates[0].tobytes() == plates[1].tobytes() == plates[2].tobytes()
    np.testing.assert_allclose(plates[0], heat_by_numpy(50, 30), rtol=1e-5)
    assert builds == [[1, 0, 0, 0], [0, 0], [0]]


def test_dask_maps_a_kernel_on_worker_processes(tmp_path):
    need("python:distributed")
    environment = {"DASK_TEMPORARY_DIRECTORY": os.fspath(tmp_path)}
    result = run(sys.executable, EXAMPLES / "dask_blocks.py", env=environment, check=True)
    assert result.stdout == "6171 takes the most steps: 261\n"


def test_every_device_shares_one_job():
    need("opencl")
    printed = run(sys.executable, EXAMPLES / "all_devices.py", check=True).stdout
    assert all(name in printed for name in devices()) and "the same bits" in printed
