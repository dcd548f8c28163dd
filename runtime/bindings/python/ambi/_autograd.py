"""PyTorch's autograd cannot see into an entry, so no gradient may need to pass through one."""

from __future__ import annotations

import sys
from typing import Any

from . import _core

ADVICE = "pass its detach(), or make the call under torch.no_grad() or in a torch.autograd.Function"


def check_untracked(tensor: Any) -> None:
    """A Function's forward runs with both kinds of differentiation turned off."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise BufferError(f"it requires a gradient, which would be lost; {ADVICE}")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise BufferError(
            "it has a forward-mode gradient, which would be lost; "
            "pass its detach(), or make the call in a torch.autograd.Function"
        )


def note_write(tensor: Any) -> None:
    """Then `backward` refuses values that it saved earlier. Views share the tensor's version."""
    if tensor is not None and not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def hasten() -> None:
    """Lets the extension do both by itself. The public function costs three times the private."""
    torch = sys.modules["torch"]
    increment = getattr(torch._C, "_increment_version", torch.autograd.graph.increment_version)
    _core.meet_autograd(torch.is_grad_enabled, torch.autograd.forward_ad, increment)
