"""Times a launch from Python beside CuPy's RawKernel, and one that allocates its output beside
`torch.mul`. It needs the package, CuPy and a GPU."""

import importlib.util
import statistics
import time

import cupy
import numpy as np

import ambi

COUNT, LAUNCHES, ROUNDS = 256, 500, 41
AMBI = "kernel saxpy(a: f32, in x: f32[n], inout y: f32[n]) for i in n { y[i] += a * x[i]; }"
SCALE = "kernel scale(a: f32, in x: f32[n], out y: f32[n]) for i in n { y[i] = a * x[i]; }"
CUDA = """extern "C" __global__ void saxpy(float a, const float *x, float *y, long long n) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


def raw_kernel(x, y):
    kernel = cupy.RawKernel(CUDA, "saxpy")
    arguments = (np.float32(1), x, y, np.int64(COUNT))
    return lambda: kernel((1,), (COUNT,), arguments)


def ambi_kernel(x, y):
    saxpy = ambi.compile(AMBI).saxpy
    return lambda: saxpy.launch(1.0, x, y)


def contenders():
    yield "CuPy's RawKernel", raw_kernel, cupy.asarray
    yield "Ambi, its own arrays", ambi_kernel, ambi.device("cuda:0").array
    yield "Ambi, CuPy's arrays", ambi_kernel, cupy.asarray
    if importlib.util.find_spec("torch"):
        import torch

        yield "Ambi, PyTorch's tensors", ambi_kernel, lambda x: torch.as_tensor(x, device="cuda")


def microseconds(launch):
    """Of the host's time. The batch is short enough that the driver's queue never fills."""
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        launch()
    seconds = time.perf_counter() - start
    cupy.cuda.Device().synchronize()
    return seconds / LAUNCHES * 1e6


def report(launches):
    """Each is compared with the first."""
    rounds = [[microseconds(launch) for launch in launches.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds)]
    for name, median in zip(launches, medians):
        print(f"{name:30}{median:6.2f} us  {median / medians[0]:.2f}x")


def time_given_outputs():
    launches, outputs = {}, {}
    for name, kernel, upload in contenders():
        outputs[name] = upload(np.zeros(COUNT, np.float32))
        launches[name] = kernel(upload(np.ones(COUNT, np.float32)), outputs[name])
    report(launches)
    for name, output in outputs.items():
        assert (cupy.from_dlpack(output) == ROUNDS * LAUNCHES).all(), name


def time_new_outputs():
    import torch

    scale, x = ambi.compile(SCALE).scale, torch.arange(COUNT, dtype=torch.float32, device="cuda")
    ours, theirs = ambi.device("cuda:0").array(np.arange(COUNT, dtype=np.float32)), cupy.asarray(x)
    launches = {
        "torch.mul": lambda: torch.mul(x, 2.0),
        "Ambi, a new PyTorch tensor": lambda: scale.launch(2.0, x),
        "Ambi, a new CuPy array": lambda: scale.launch(2.0, theirs),
        "Ambi, a new array of its own": lambda: scale.launch(2.0, ours),
    }
    report(launches)
    for name, launch in launches.items():
        assert launch().tolist() == list(range(0, 2 * COUNT, 2)), name


def main():
    print(f"{ambi.device('cuda:0').info.name}: median of {ROUNDS} rounds of {LAUNCHES} launches")
    time_given_outputs()
    if importlib.util.find_spec("torch"):
        time_new_outputs()


if __name__ == "__main__":
    main()
