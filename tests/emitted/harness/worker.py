"""Runs emitted modules under one MLX release. Jobs come pickled on standard input.

A job is `(source, calls)`, and a call is a list of `(value, layout)`. The answer is a list
with, for each call, the results as NumPy arrays or else the text of what went wrong.
"""

import os
import pickle
import signal
import sys
import warnings

import ml_dtypes
import mlx.core as mx
import numpy as np

SECONDS_FOR_A_JOB = 300


def to_mlx(array):
    if array.dtype == ml_dtypes.bfloat16:
        return mx.array(array.view(np.uint16).copy()).view(mx.bfloat16)
    name = "bool_" if array.dtype == bool else array.dtype.name
    return mx.array(array.copy(), getattr(mx, name))


def to_numpy(array):
    if array.dtype == mx.bfloat16:
        return np.array(array.astype(mx.float32)).astype(ml_dtypes.bfloat16)
    return np.array(array)


def argument(value, layout):
    """The value, as the kind of view that `layout` names."""
    if isinstance(value, int):
        dtype = mx.int32 if abs(value) < 2**31 else mx.int64
        return mx.array(value, dtype) if layout == "array" else value
    if layout == "plain" or value.ndim == 0 or value.size == 0:
        return to_mlx(value)
    if layout == "transposed":
        return to_mlx(value.T).T
    if layout == "strided":
        return to_mlx(np.repeat(value, 2, axis=-1))[..., 1::2]
    if layout == "broadcast":
        return mx.broadcast_to(to_mlx(value[:1]), value.shape)
    backward = slice(None, None, -1)
    key = {"reversed": (backward,) * value.ndim, "last_reversed": (..., backward)}[layout]
    return to_mlx(value[key])[key]


def call(main, given):
    arguments = [argument(value, layout) for value, layout in given]
    mx.eval(arguments)
    results = main(*arguments)
    if not isinstance(results, tuple):
        return f"main returned a {type(results).__name__}, not a tuple"
    results = [to_numpy(result) for result in results]
    mx.synchronize()  # A kernel that no result waits for must not fail the next program.
    for position, (passed, (value, _)) in enumerate(zip(arguments, given, strict=True)):
        if isinstance(value, np.ndarray) and not np.array_equal(
            to_numpy(passed), value, equal_nan=True
        ):
            return f"main changed argument {position}"
    return results


def run(source, calls):
    module, answers = {"__name__": "emitted"}, []
    for given in calls:
        try:
            if "main" not in module:
                exec(compile(source, "emitted.py", "exec"), module)
            answers.append(call(module["main"], given))
        except Exception as error:
            answers.append(f"{type(error).__name__}: {error}")
    return answers


def serve(device, *words):
    # A kernel that gives way to MLX's ops would pass any test.
    warnings.filterwarnings("error", "restride cannot|A generated kernel failed")
    if "sanitize" in words:
        import sanitized

        from restride import _kernels
        from restride._trial import machine

        # The oracle judges these kernels, so they need no trial.
        _kernels.build, machine.is_tested = sanitized.build, lambda device: True
    mx.set_default_device(getattr(mx, device))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    answer = mx.__version__
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        signal.alarm(0)
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        signal.alarm(SECONDS_FOR_A_JOB)
        answer = run(*job)


if __name__ == "__main__":
    serve(*sys.argv[1:])
