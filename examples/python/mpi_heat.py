"""Heat diffusion over MPI ranks, with the same bits however many there are.

mpiexec -n 4 python mpi_heat.py
"""

from __future__ import annotations

import argparse
import hashlib
import os
from pathlib import Path

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import ambi

RATE = 0.2
world = MPI.COMM_WORLD


def device_for_this_rank() -> ambi.Device:
    """The ranks of one machine take its GPUs in turn."""
    local_rank = world.Split_type(MPI.COMM_TYPE_SHARED).rank
    best = ambi.device().info
    # OpenCL may list CUDA's GPUs again, so only one back end counts.
    gpus = [info.id for info in ambi.devices() if info.is_gpu and info.backend == best.backend]
    if "AMBI_DEVICE" in os.environ or not gpus:
        return ambi.device()
    return ambi.device(gpus[local_rank % len(gpus)])


def first_strip(size: int) -> NDArray[np.float32]:
    """This rank's rows of a plate with a pattern of hot spots, between two halo rows."""
    rows = np.array_split(np.arange(size), world.size)[world.rank]
    strip = np.zeros((len(rows) + 2, size), np.float32)
    strip[1:-1, 1:-1] = (rows[:, None] * 7 + np.arange(1, size - 1) * 13) % 101
    return strip


def exchange_halos(strip: ambi.Array) -> None:
    above = world.rank - 1 if world.rank > 0 else MPI.PROC_NULL
    below = world.rank + 1 if world.rank + 1 < world.size else MPI.PROC_NULL
    for edge, target, halo, source in ((1, above, -1, below), (-2, below, 0, above)):
        received = np.zeros(strip.shape[1], np.float32)
        world.Sendrecv(strip[edge].numpy(), dest=target, recvbuf=received, source=source)
        strip[halo].copy_from(received)


def simulate(device: ambi.Device, size: int, steps: int) -> NDArray[np.float32]:
    diffuse = ambi.compile_file(Path(__file__).with_name("heat.ambi")).diffuse
    now = device.array(first_strip(size))
    following = device.zeros(now.shape, now.dtype)
    # One rank builds the kernel, and the others then find it in the cache.
    if world.rank == 0:
        diffuse(RATE, now, following)
    world.Barrier()
    for _ in range(steps):
        exchange_halos(now)
        diffuse.launch(RATE, now, following)
        now, following = following, now
    return now[1:-1].numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description="Heat diffusion over MPI ranks.")
    parser.add_argument("--size", type=int, default=512, help="the plate's side")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--save", metavar="FILE.npy")
    options = parser.parse_args()
    if options.size < max(3, world.size):
        parser.error("the plate needs at least three rows, and one for each rank")

    device = device_for_this_rank()
    strips = world.gather(simulate(device, options.size, options.steps))
    reports = world.gather((device.id, device.counters))
    if world.rank == 0:
        plate = np.concatenate(strips)
        for rank, (name, counters) in enumerate(reports):
            print(f"rank {rank} on {name}: {counters.builds} built, {counters.loads} loaded")
        print("SHA-256", hashlib.sha256(plate.tobytes()).hexdigest())
        if options.save:
            np.save(options.save, plate)


if __name__ == "__main__":
    main()
