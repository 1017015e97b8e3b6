"""Runs subscripts word for word on MLX, and says which give NumPy's answer.

Reads a JSON list of cases and writes a JSON list of booleans. A case may kill its process.
"""

import functools
import json
import os
import resource
import signal
import sys

import mlx.core as mx
import numpy as np

INDICES = {"i": [1, 0], "j": [[0], [1]], "k": [1, 1]}


def ramp(shape, step=1):
    return (1 + step * np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)


@functools.cache
def key_of(library, subscript):
    indices = {name: library.array(index) for name, index in INDICES.items()}
    return eval(f"s[{subscript}]", {"s": np.s_} | indices)


def apply(library, op, subscript, x, v):
    key = key_of(library, subscript)
    x = library.array(x)
    match op:
        case "get":
            return x[key]
        case "set":
            x[key] = v
        case "inc_once":
            x[key] += v
        case "inc" if library is np:
            np.add.at(x, key, v)
        case "inc":
            return x.at[key].add(v)
    return x


def is_right(op, subscript, shape, value_shape, wrt):
    arguments = [ramp(shape), ramp(value_shape, 10)]
    wanted = apply(np, op, subscript, *arguments)
    function = lambda *arrays: apply(mx, op, subscript, *arrays)  # noqa: E731
    # A wrong update can have the right gradient, and still counts as wrong.
    if not np.array_equal(function(*map(mx.array, arguments)), wanted):
        return False
    if wrt is None:
        return True
    # Every op is linear, so a step of 1 gives a derivative exactly.
    weights, gradient = ramp(wanted.shape), np.zeros_like(arguments[wrt])
    for position in np.ndindex(gradient.shape):
        moved = [argument.copy() for argument in arguments]
        moved[wrt][position] += 1
        gradient[position] = ((apply(np, op, subscript, *moved) - wanted) * weights).sum()
    loss = lambda *arrays: (function(*arrays) * mx.array(weights)).sum()  # noqa: E731
    return np.array_equal(mx.grad(loss, argnums=wrt)(*map(mx.array, arguments)), gradient)


def count_right(cases):
    """How many cases in a row are right. A wrong one may spoil memory, and so ends the child."""
    reader, writer = os.pipe()
    if not os.fork():
        try:
            mx.set_default_device(mx.cpu)
            for case in cases:
                signal.alarm(20)
                if not is_right(**case):
                    break
                os.write(writer, b".")
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as marks:
        count = len(marks.read())
    os.wait()
    return count


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A stray bound can ask for 2**32 indices.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    cases, right = json.load(sys.stdin), []
    while len(right) < len(cases):
        # A case fails only in a fresh child, since an earlier one may have written out of bounds.
        right += [True] * count_right(cases[len(right) :]) or [False]
    print(json.dumps(right))
