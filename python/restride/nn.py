"""The counterpart of `mlx.nn.value_and_grad`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._transforms import grad

if TYPE_CHECKING:
    from mlx.nn.layers.base import Module

__all__ = ["value_and_grad"]


def value_and_grad(
    model: Module,
    fn: Callable[..., Any],
    *,
    strict: bool = False,
    exact: bool = False,
    kernels: bool = True,
    tune: bool = True,
    assume_finite: bool = False,
) -> Callable[..., Any]:
    """A function that gives `fn`'s value and its gradient in the model's trainable parameters.

    The options are those of `restride.value_and_grad`.
    """

    @functools.wraps(fn, updated=())
    def of_parameters(parameters: Any, /, *args: Any, **kwargs: Any) -> Any:
        model.update(parameters)
        return fn(*args, **kwargs)

    differentiated = grad.value_and_grad(
        of_parameters,
        strict=strict,
        exact=exact,
        kernels=kernels,
        tune=tune,
        assume_finite=assume_finite,
    )

    @functools.wraps(fn, updated=())
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return differentiated(model.trainable_parameters(), *args, **kwargs)

    return wrapped
