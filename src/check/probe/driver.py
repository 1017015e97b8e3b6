"""Runs one probe: `python -c THIS DEVICE PROGRAM REPORT`. Writes what it observes to REPORT."""

import ast
import math
import resource
import signal
import sys
from typing import Any

# `-c` puts the working directory first, where a file named mlx.py would hide the real one.
sys.path = [folder for folder in sys.path if folder]
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

import mlx.core as mx  # noqa: E402


def ramp(*shape: int) -> mx.array:
    """0.0, 1.0, 2.0 and so on."""
    return mx.arange(math.prod(shape), dtype=mx.float32).reshape(shape)


def put(x: mx.array, subscript: Any, value: Any) -> mx.array:
    x[subscript] = value
    return x


def expect_within(seconds: int) -> None:
    """Ends a probe that may hang sooner than the timeout would."""
    signal.alarm(seconds)


def plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, mx.array) else value


def observe(device: str, program: str) -> str:
    *statements, last = ast.parse(program).body
    scope = {"mx": mx, "ramp": ramp, "put": put, "expect_within": expect_within}
    try:
        if device != "default":
            mx.set_default_device(getattr(mx, device))
        exec(compile(ast.Module(statements, []), "probe", "exec"), scope)
        return repr(plain(eval(ast.unparse(last), scope)))
    except Exception as error:
        return f"raises {type(error).__name__}: {' '.join(str(error).split())[:100]}"


observation = observe(sys.argv[1], sys.argv[2])
with open(sys.argv[3], "w", encoding="utf-8") as report:
    report.write(observation)
