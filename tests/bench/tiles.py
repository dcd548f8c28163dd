"""Times the tile kernels of examples/ beside Triton's and PyTorch's, once the results agree.

It needs the package, PyTorch, Triton and a GPU. Each side's time is the median that Triton's
`do_bench` gives, which clears the cache between runs.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import triton
import triton_peers
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import ambi

EXAMPLES = Path(__file__).parents[2] / "examples"
GEMM = """import std;
host fn product[T: type, R: number](in a: T[m, k], in b: T[n, k], inout c: R[m, n]) {
    std.gemm[TRANSPOSE_B = true, TF32 = true](1, a, b, 0, c);
}"""
Run = Callable[[], torch.Tensor]


@dataclass
class Case:
    name: str
    ours: Run
    peers: dict[str, Run]


def halves(*shape: int, scale: float = 1) -> torch.Tensor:
    return (torch.randn(shape, device="cuda") * scale).half()


def launched(entry: ambi.Entry, result: torch.Tensor, *arguments: torch.Tensor) -> torch.Tensor:
    entry.launch(*arguments)
    return result


def launcher(file: str, entry: str, result: torch.Tensor, *arguments: torch.Tensor) -> Run:
    return partial(launched, ambi.compile_file(EXAMPLES / file)[entry], result, *arguments)


def attend(backend: SDPBackend, *qkv: torch.Tensor) -> torch.Tensor:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(*qkv, is_causal=True)


def attention(batch: int, heads: int, n: int, d: int) -> Iterator[Case]:
    q, k, v, d_o, o, theirs, *gradients = (halves(batch, heads, n, d) for _ in range(9))
    logs, their_logs = torch.empty(2, batch, heads, n, device="cuda")

    def flash(keys: int) -> torch.Tensor:
        triton_peers.flash[triton.cdiv(n, 128), batch * heads](
            q,
            k,
            v,
            theirs,
            their_logs,
            n,
            1.442695 / d**0.5,
            d,
            128,
            keys,
            num_warps=8,
            num_stages=3,
        )
        return theirs

    def backward(backend: SDPBackend) -> Run:
        qkv = [x.detach().requires_grad_() for x in (q, k, v)]
        result = attend(backend, *qkv)
        return lambda: torch.autograd.grad(result, qkv, d_o, retain_graph=True)[1]

    forward = launcher("attention.ambi", f"attention[f16, {d}]", o, q, k, v, o, logs)
    size = f"{batch}x{heads}x{n}x{d}"
    yield Case(
        f"attention {size}",
        forward,
        {
            "Triton": min((partial(flash, keys) for keys in (64, 128)), key=microseconds),
            "cuDNN": lambda: attend(SDPBackend.CUDNN_ATTENTION, q, k, v),
        },
    )
    forward()
    arguments = (q, k, v, o, logs, d_o, *gradients)
    yield Case(
        f"backward {size}",
        launcher("attention.ambi", f"attention_backward[f16, {d}]", gradients[1], *arguments),
        {
            "FlashAttention-2": backward(SDPBackend.FLASH_ATTENTION),
            "cuDNN": backward(SDPBackend.CUDNN_ATTENTION),
        },
    )


def linear(m: int, n: int, k: int) -> Iterator[Case]:
    x, w, bias = halves(m, k), halves(n, k, scale=k**-0.5), halves(n)
    y, theirs = halves(2, m, n)

    def fused() -> torch.Tensor:
        triton_peers.linear_gelu[triton.cdiv(n, 256), triton.cdiv(m, 128)](
            x, w, bias, theirs, m, n, k, 128, 256, 64, num_warps=8, num_stages=3
        )
        return theirs

    yield Case(
        f"linear {m}x{n}x{k}",
        launcher("layers.ambi", "linear[f16]", y, x, w, bias, y),
        {"Triton": fused, "cuBLASLt": lambda: torch._addmm_activation(bias, x, w.T, use_gelu=True)},
    )


def products(n: int) -> Iterator[Case]:
    gemm = ambi.compile(GEMM)["product"]
    one = torch.ones((), device="cuda")
    torch.backends.cuda.matmul.allow_tf32 = True
    peers: dict[torch.dtype, tuple[str, Callable[..., torch.Tensor]]] = {
        torch.float32: ("TF32", torch.matmul),
        torch.int8: ("i8", torch._int_mm),
        torch.float8_e4m3fn: (
            "f8",
            partial(torch._scaled_mm, scale_a=one, scale_b=one, out_dtype=torch.float32),
        ),
    }
    for dtype, (name, peer) in peers.items():
        a, b = (20 * torch.randn(2, n, n, device="cuda")).to(dtype)
        c = torch.empty_like(peer(a, b.T))
        ours = partial(launched, gemm, c, a, b, c)
        yield Case(f"product {name} {n}^3", ours, {"cuBLAS": partial(peer, a, b.T)})


def convolution(batch: int, side: int, channels: int) -> Iterator[Case]:
    x, y = halves(2, batch, side, side, channels)
    filters = halves(3, 3, channels, channels, scale=channels**-0.5)
    weights = filters.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    image = x.permute(0, 3, 1, 2)
    yield Case(
        f"convolve {batch}x{side}x{side}x{channels}",
        launcher("layers.ambi", "convolve[f16]", y, x, filters, y),
        {"cuDNN": lambda: functional.conv2d(image, weights, padding=1).permute(0, 2, 3, 1)},
    )


def layer_norm(m: int, n: int) -> Iterator[Case]:
    (x, y, theirs), w, b = halves(3, m, n), halves(n), halves(n)
    moments, width = torch.empty(2, m, device="cuda"), triton.next_power_of_2(n)

    def fused() -> torch.Tensor:
        triton_peers.layernorm[(m,)](x, w, b, theirs, *moments, n, 1e-5, width, num_warps=8)
        return theirs

    ours = launcher("layers.ambi", f"layer_norm[f16, {width}]", y, x, w, b, y)
    yield Case(f"layer norm {m}x{n}", ours, {"Triton": fused})


def cross_entropy(m: int, n: int) -> Iterator[Case]:
    x, d_x, theirs = (halves(m, n) for _ in range(3))
    labels = torch.randint(n, (m,), device="cuda", dtype=torch.int32)
    loss, width = torch.empty(m, device="cuda"), triton.next_power_of_2(n)

    def fused() -> torch.Tensor:
        triton_peers.cross_entropy[(m,)](x, labels, loss, theirs, n, width, num_warps=32)
        return theirs

    ours = launcher("layers.ambi", f"cross_entropy[f16, {width}]", d_x, x, labels, loss, d_x)
    yield Case(f"cross-entropy {m}x{n}", ours, {"Triton": fused})


def cases() -> Iterator[Case]:
    for shape in (4, 16, 4096, 64), (4, 16, 4096, 128), (3, 7, 3001, 64):
        yield from attention(*shape)
    for shape in (8192, 4096, 4096), (5003, 3000, 1000):
        yield from linear(*shape)
    yield from products(4096)
    yield from products(3008)
    yield from convolution(64, 56, 128)
    yield from convolution(21, 90, 192)
    yield from layer_norm(8192, 4096)
    yield from layer_norm(10007, 3001)
    yield from cross_entropy(8192, 32000)


def microseconds(run: Run) -> float:
    return 1e3 * triton.testing.do_bench(run, return_mode="median")


def report(case: Case) -> None:
    ours = case.ours().float()
    for name, peer in case.peers.items():
        error = torch.dist(ours, peer().float()) / ours.norm()
        assert error < 5e-3, f"{case.name} differs from {name}'s by {error}"
    time = microseconds(case.ours)
    times = {name: microseconds(peer) for name, peer in case.peers.items()}
    ratios = "".join(f"  {name} {t:.0f} ({time / t:.2f})" for name, t in times.items())
    print(f"{case.name:32}{time:6.0f}{ratios}", flush=True)


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}: microseconds, and Ambi's over the peer's")
    names = [word for word in sys.argv[1:] if not word.startswith("--")] or [""]
    for each in cases():
        if any(name in each.name for name in names):
            report(each)
