"""Times `std.top_k` beside PyTorch's `topk`, once the results agree.

It needs the package, PyTorch, Triton and a GPU. Each side's time is the median that Triton's
`do_bench` gives, which clears the cache between runs. Both write to tensors that are already there.
"""

import sys
from functools import partial

import torch
from triton.testing import do_bench

import ambi

# Rows, their length, k and the type: experts, neighbours, vocabularies and single long rows.
CASES = [
    (1 << 20, 64, 8, torch.float32),
    (1 << 17, 256, 8, torch.bfloat16),
    (16384, 4096, 32, torch.float32),
    (4096, 32000, 50, torch.float32),
    (4096, 32000, 50, torch.bfloat16),
    (64, 128256, 50, torch.float32),
    (1, 128256, 50, torch.float32),
    (1009, 100003, 1, torch.float32),
    (1009, 100003, 200, torch.float32),
    (1009, 100003, 1000, torch.float32),
    (1009, 100003, 5000, torch.float32),
    (1, 1 << 27, 100, torch.float32),
    (1, 1 << 27, 2000, torch.float32),
    (1, 1 << 27, 10000, torch.float32),
]


def report(name: str, x: torch.Tensor, k: int) -> None:
    expected = torch.topk(x, k)
    values, indexes = map(torch.zeros_like, expected)
    ours = partial(ambi.std.top_k.launch, x, values, indexes)
    ours()
    # PyTorch breaks ties in no set way, so its indexes may differ.
    assert values.equal(expected.values) and x.gather(1, indexes).equal(values), name
    peer = partial(torch.topk, x, k, out=tuple(expected))
    time, peer_time = (1e3 * do_bench(run, 5, 30, return_mode="median") for run in (ours, peer))
    print(f"{name:44}{time:8.0f}{peer_time:8.0f}{time / peer_time:7.2f}", flush=True)


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}: Ambi's microseconds, PyTorch's, and their ratio")
    wanted = [word for word in sys.argv[1:] if not word.startswith("--")] or [""]
    for m, n, k, dtype in CASES:
        name = f"top_k {m} x {n} {str(dtype).removeprefix('torch.')}, k = {k}"
        if any(word in name for word in wanted):
            report(name, torch.randn(m, n, device="cuda", dtype=dtype), k)
