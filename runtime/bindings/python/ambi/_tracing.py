"""Keeps torch.compile from tracing what handles arrays, on which it would fail."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def untraced(function: F) -> F:
    """Makes a call a graph break, and costs a program that compiles nothing no import."""

    @functools.wraps(function)
    def until_needed(*arguments: Any, **named: Any) -> Any:
        is_needed = "torch._dynamo" in sys.modules
        return (replace(function) if is_needed else function)(*arguments, **named)

    return cast(F, until_needed)


def replace(function: Callable[..., Any]) -> Any:
    """For good, since `until_needed` would itself be compiled anew for each kind of argument."""
    disabled = sys.modules["torch"].compiler.disable(function)
    *classes, name = function.__qualname__.split(".")
    setattr(functools.reduce(getattr, classes, sys.modules[function.__module__]), name, disabled)
    return disabled
