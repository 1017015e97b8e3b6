"""From an optimized program to functions that run on the installed MLX."""

from __future__ import annotations

import itertools
import linecache
import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from . import _tf32
from ._native import Optimized, hazards

if TYPE_CHECKING:
    import mlx.core as mx

MLX_ARITHMETIC = ("no_long_sum", "no_signed_overflow", "no_tf32_product")
"""What to `avoid` for a program that was written in MLX, and so wants MLX's answers and speed."""

Host = Mapping[str, Callable[..., Any]]
"""The function for each name that was given to `Builder.call_host`."""

_numbers = itertools.count(1)


class Target(TypedDict):
    """Where a program is to run, as keyword arguments of `optimize`."""

    mlx: str
    device: str
    avoid: list[str]


def current_target() -> Target:
    """The installed MLX and its default device: `optimize(program, **current_target())`.

    `avoid` has the hazards that the environment variable `RESTRIDE_AVOID` names, between commas.
    """
    import mlx.core as mx

    if mx.default_device().type == mx.cpu:
        device = "cpu"
    else:
        device = "metal" if mx.metal.is_available() else "cuda"
    avoid = os.environ.get("RESTRIDE_AVOID", "").replace(",", " ").split()
    return {"mlx": mx.__version__, "device": device, "avoid": avoid}  # type: ignore[attr-defined]


def drop_in_target() -> Target:
    """The current target, for a program that was written in MLX."""
    target = current_target()
    target["avoid"] += MLX_ARITHMETIC
    return target


def has_hazard(name: str) -> bool:
    """Whether the current target has it. The optimizer cannot see a hazard in an opaque call."""
    return name in hazards(**current_target())


@dataclass(frozen=True, kw_only=True)
class Module:
    """The functions of an emitted module. Each takes the program's inputs in order."""

    main: Callable[..., tuple[mx.array, ...]]
    """Runs under `mx.compile`, and returns the outputs."""
    traced: Callable[..., tuple[mx.array, ...]]
    """The plain function, for a host that compiles it itself. It returns the outputs, then one
    `bool` for each of `assertions`. An `int` input must be a Python int."""
    assertions: tuple[str, ...]
    """The message of the `IndexError` to raise where that `bool` is false."""
    source: str
    """The module's source. Tracebacks show its lines."""


def load(
    optimized: Optimized,
    host: Host | None = None,
    *,
    tune: bool = True,
) -> Module:
    """Runs the emitted Python, and returns its functions.

    `host` has the function for each name given to `Builder.call_host`. It gets MLX arrays, and
    returns one, or a sequence if the call has several results. With `tune=False`, no
    generated kernel is timed on a device that restride has not been tested on.

    On CUDA it warns once if a float32 matrix product will be computed in TF32.
    """
    if not isinstance(optimized, Optimized):
        raise TypeError(f"load needs the result of optimize, not {type(optimized).__name__}")
    if optimized.may_use_tf32 and _tf32.is_in_use():
        _tf32.warn_once()
    return load_source(optimized.python(), host, tune=tune)


def load_source(source: str, host: Host | None, *, tune: bool) -> Module:
    filename = f"<restride-{next(_numbers)}>"
    names: dict[str, Any] = {"__name__": filename}
    exec(compile(source, filename, "exec"), names)
    names.get("HOST", {}).update(host or {})
    if "_SOURCE" in names:
        names["_SOURCE"].tune = tune

    # With no modification time, `linecache.checkcache` leaves the entry alone.
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    weakref.finalize(names["traced"], linecache.cache.pop, filename, None)
    assertions = names.get("ASSERTIONS", ())
    return Module(main=names["main"], traced=names["traced"], assertions=assertions, source=source)
