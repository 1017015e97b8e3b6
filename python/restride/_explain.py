"""`restride.explain`."""

from collections.abc import Callable
from typing import Any

from . import _native
from ._loader import current_target
from ._native import Explanation, Program


def explain(
    fun: Callable[..., Any] | Program,
    /,
    *args: Any,
    inputs: object = None,
    outputs: object = None,
    **options: Any,
) -> Explanation:
    """A report on what `restride.compile` makes of `fun(*args)`, or `optimize` of a `Program`.

    The report prints as text, and draws itself in a notebook. The function is traced, not run.

    Args:
        inputs: the state that the function reads, as for `restride.compile`.
        outputs: the state that it updates. That is left as it was.
        options: those of `optimize`. For a function the default target is `current_target()`.

    Raises:
        CaptureError: if the function cannot be optimized.
    """
    if isinstance(fun, Program):
        if args or inputs is not None or outputs is not None:
            raise TypeError("restride.explain takes no arguments or state with a Program")
        return _native.explain(fun, "program", **options)
    if not callable(fun):
        raise TypeError(f"restride.explain needs a function or a Program, not {type(fun).__name__}")
    from ._transforms.program import program_of

    name = getattr(fun, "__name__", type(fun).__name__)
    program = program_of(fun, args, inputs, outputs)
    return _native.explain(program, name, **{**current_target(), **options})
