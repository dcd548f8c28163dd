"""Times `std` on the `cpu` device beside NumPy, its OpenBLAS, and SciPy, once the results agree.

Both sides get the same number of threads: one where the peer can use no more. They take turns,
and each has the best of its medians.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft

AMBI = Path(os.environ.get("AMBI_BUILD", "build")) / "ambi"
CORES = len(os.sched_getaffinity(0))
IS_QUICK = "--quick" in sys.argv
ROUNDS, RUNS = (1, 1) if IS_QUICK else (3, 5)
RANDOM = np.random.default_rng(1)


@dataclass
class Case:
    name: str
    entry: str
    inputs: dict[str, np.ndarray]
    output: str
    peer: Callable[..., np.ndarray]
    threads: int
    tolerance: float = 0


def floats(*shape: int, dtype: type = np.float32) -> np.ndarray:
    return RANDOM.uniform(-1, 1, shape).astype(dtype)


def products() -> Iterator[Case]:
    shapes = [(1024, 1024, 1024), (1021, 1025, 1027), (256, 256, 256), (16, 2048, 2048)]
    for m, n, k in [(61, 65, 67)] if IS_QUICK else shapes:
        inputs = {"a": floats(m, k), "b": floats(k, n)}
        yield Case(f"matmul f32 {m}x{n}x{k}", "matmul", inputs, "c", np.matmul, CORES, 1e-3)


def sort_in_place(keys: np.ndarray) -> np.ndarray:
    keys.sort()
    return keys


def sorts() -> Iterator[Case]:
    for count in [1001] if IS_QUICK else [100_003, 1 << 20, 10_000_019]:
        for name, keys in [
            ("u32", RANDOM.integers(0, 1 << 32, count, np.uint32)),
            ("f32", floats(count)),
            ("u64", RANDOM.integers(0, 1 << 64, count, np.uint64)),
        ]:
            yield Case(f"sort {name} {count}", "sort", {"keys": keys}, "keys", sort_in_place, 1)


def transform(x: np.ndarray) -> np.ndarray:
    y = scipy.fft.fft(x.view(np.result_type(x, np.complex64))[..., 0], workers=CORES)
    return y[..., None].view(x.dtype)


def transforms() -> Iterator[Case]:
    rows = [(np.float32, n) for n in (64, 1000, 1009, 1024, 4096, 44100, 1 << 20)]
    for dtype, n in [(np.float32, 12)] if IS_QUICK else [*rows, (np.float64, 1024)]:
        batch = 3 if IS_QUICK else (1 << 20) // n
        name = f"fft f{np.dtype(dtype).itemsize * 8} {batch} of {n}"
        x = floats(batch, n, 2, dtype=dtype)
        yield Case(name, "fft", {"x": x}, "y", transform, min(CORES, batch), 1e-5 * n**0.5)


def time_peer(case: Case) -> tuple[float, np.ndarray]:
    times = []
    for _ in range(RUNS + 1):
        inputs = [array.copy() for array in case.inputs.values()]
        start = time.perf_counter()
        result = case.peer(*inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), result


def time_ambi(case: Case, folder: Path) -> tuple[float, np.ndarray]:
    values = [f"{name}={folder / name}.npy" for name in case.inputs]
    for name, array in case.inputs.items():
        np.save(folder / name, array)

    def ambi(command: str, *options: str) -> bytes:
        words = [str(AMBI), command, "std", case.entry, *values, "--device", "cpu", *options]
        return subprocess.check_output(words, env={**os.environ, "AMBI_THREADS": str(case.threads)})

    ambi("run", "--save", f"{case.output}={folder}/result.npy")
    time.sleep(0.2)  # OpenBLAS's threads spin for a while after their last work
    report = json.loads(ambi("bench", "--json", "--runs", str(RUNS)))
    return report["seconds"]["median"], np.load(folder / "result.npy")


def time_both(case: Case) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        seconds, result = time_ambi(case, Path(folder))
    peer_seconds, expected = time_peer(case)
    np.testing.assert_allclose(result, expected, 0, case.tolerance, err_msg=case.name)
    return seconds, peer_seconds


def main() -> None:
    wanted = [word for word in sys.argv[1:] if word != "--quick"]
    for family, peer in (products, "OpenBLAS"), (sorts, "NumPy"), (transforms, "SciPy"):
        ratios: list[float] = []
        for case in family():
            if wanted and not any(word in case.name for word in wanted):
                continue
            if not ratios:
                print(f"\n{'std on cpu':32} {'Ambi':>12} {peer:>12}   ratio threads")
            seconds, peer_seconds = map(min, zip(*(time_both(case) for _ in range(ROUNDS))))
            ratios.append(seconds / peer_seconds)
            times = f"{seconds * 1e3:9.3f} ms {peer_seconds * 1e3:9.3f} ms"
            print(f"{case.name:32} {times} {ratios[-1]:7.3f} {case.threads:7}", flush=True)
        if ratios:
            print(
                f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}"
            )


if __name__ == "__main__":
    main()
