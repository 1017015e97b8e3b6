"""`restride.explain`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from . import _native
from ._loader import MLX_ARITHMETIC, current_target
from ._native import Explanation, Program


def explain(
    fun: Callable[..., Any] | Program,
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    inputs: object = None,
    outputs: object = None,
    mlx: str | None = None,
    device: str | None = None,
    avoid: Sequence[str] = (),
    exact: bool = False,
    check_bounds: bool = False,
    rules: str | None = None,
    budget: int | None = None,
    kernels: bool | None = None,
    assume_finite: bool = False,
) -> Explanation:
    """A report on what `restride.compile` makes of `fun(*args)`, or `optimize` of a `Program`.

    The report prints as text, and draws itself in a notebook. The function is traced, not run.
    One that `restride.compile` returned brings its own state and options. The keywords
    from `mlx` on are those of `optimize`, but for a function the defaults are those of
    `restride.compile`: the target is `current_target()`, and kernels are generated.

    Args:
        kwargs: the function's keyword arguments.
        inputs: the state that the function reads, as for `restride.compile`.
        outputs: the state that it updates. That is left as it was.

    Raises:
        CaptureError: if the function cannot be optimized.
    """
    report = partial(
        _native.explain,
        check_bounds=check_bounds,
        rules=rules,
        budget=budget,
        assume_finite=assume_finite,
    )
    if isinstance(fun, Program):
        if args or kwargs or inputs is not None or outputs is not None:
            raise TypeError("restride.explain takes no arguments or state with a Program")
        return report(
            fun, "program", mlx=mlx, device=device, avoid=avoid, exact=exact, kernels=bool(kernels)
        )
    if not callable(fun):
        raise TypeError(f"restride.explain needs a function or a Program, not {type(fun).__name__}")
    from ._kernels import are_generated_for
    from ._transforms.compile import tracer_of
    from ._transforms.program import program_of

    here = current_target()
    device = device or here["device"]
    generates = kernels if are_generated_for(device) else False
    tracer = tracer_of(
        fun, inputs, outputs, exact=exact, kernels=generates, assume_finite=assume_finite
    )
    program, written, options = program_of(tracer, args, dict(kwargs or {}))
    explanation = report(
        program,
        getattr(fun, "__name__", type(fun).__name__),
        mlx=mlx or here["mlx"],
        device=device,
        avoid=[*(avoid or here["avoid"]), *MLX_ARITHMETIC],
        exact=options.exact,
        kernels=options.kernels if kernels is None else kernels,
        assume_finite=options.assume_finite,
    )
    return explanation._written_as(written) if written else explanation
