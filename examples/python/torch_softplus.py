"""Softplus as a custom operation of PyTorch's, with a gradient. GPU tensors are never copied."""

from typing import Any

import torch

import ambi

kernels = ambi.compile("""
kernel forward[T: float](in x: T[... n], out y: T[... n]) for i in n {
    y[i] = max(x[i], 0) + log1p(exp(-abs(x[i])));
}

kernel backward[T: float](in x: T[... n], in dy: T[... n], out dx: T[... n]) for i in n {
    dx[i] = dy[i] / (1 + exp(-x[i]));
}
""")


def elementwise(kernel: ambi.Entry, *inputs: torch.Tensor) -> torch.Tensor:
    """On a GPU it is queued on the current stream, as any of PyTorch's own operations is."""
    output = like(*inputs)
    run = kernel.launch if output.is_cuda else kernel
    run(*inputs, output)
    return output


def like(x: torch.Tensor, *_: torch.Tensor) -> torch.Tensor:
    return torch.empty_like(x)


def forward(x: torch.Tensor) -> torch.Tensor:
    return elementwise(kernels.forward, x)


def backward(x: torch.Tensor, dy: torch.Tensor) -> torch.Tensor:
    return elementwise(kernels.backward, x, dy)


def save_input(ctx: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


softplus = torch.library.custom_op("example::softplus", forward, mutates_args=())
gradient = torch.library.custom_op("example::softplus_backward", backward, mutates_args=())
softplus.register_fake(like)
gradient.register_fake(like)
softplus.register_autograd(
    lambda ctx, dy: gradient(*ctx.saved_tensors, dy), setup_context=save_input
)

if __name__ == "__main__":
    where = "cuda" if torch.cuda.is_available() else "cpu"
    x = torch.linspace(-30, 30, 6000, device=where).reshape(60, 100).T.requires_grad_()
    y = softplus(x)
    y.sum().backward()
    torch.testing.assert_close(y, torch.nn.functional.softplus(x))
    torch.testing.assert_close(x.grad, torch.sigmoid(x))
    print(f"softplus and its gradient match PyTorch's, on {where}")
