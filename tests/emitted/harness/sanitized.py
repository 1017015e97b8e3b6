"""Runs generated kernels under the address and undefined-behaviour sanitizers.

Each kernel becomes a program of its own, whose buffers have exactly their size. A GPU's kernel
is built as C++ behind cuda.h or metal.h, and its threads run in turn.
"""

import math
import re
import subprocess
import tempfile
from pathlib import Path

import metal
import mlx.core as mx
import numpy as np

HERE = Path(__file__).resolve().parent
FLAGS = ["-O0", "-w", "-fwrapv", "-ffp-contract=off"]
FLAGS += ["-D_XOPEN_SOURCE=600"]  # macOS has no coroutines without it.
FLAGS += ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
HALF_CONVERSIONS = {
    r'asm\("cvt\.f32\.f16.*': "x = __builtin_bit_cast(_Float16, stored);",
    r'asm\("cvt\.rn\.f16\.f32.*': "stored = __builtin_bit_cast(unsigned short, (_Float16)x);",
}


def build(device, kernels):
    """In place of `restride._launch.build`. The operands must be arrays that can be evaluated."""
    return [_op(device, kernel) for kernel in kernels]


def _op(device, kernel):
    folder = tempfile.TemporaryDirectory()

    def op(*operands):
        program = Path(folder.name, "kernel")
        if not program.exists():
            _compile(device, kernel, operands, program)
        given = [np.array(x.flatten().view(mx.uint8)).tobytes() for x in operands]
        wanted = [math.prod(shape) * dtype.size for shape, dtype in kernel.results]
        results = _run(program, given, wanted, misalignment=0)
        # MLX aligns an operand only to its elements, of which the widest have 8 bytes.
        if device != "metal" and results != _run(program, given, wanted, misalignment=8):
            raise AssertionError("the results differ if operands are not aligned, or are reused")
        return [
            mx.array(np.frombuffer(data, np.uint8)).view(dtype).reshape(shape)
            for data, (shape, dtype) in zip(results, kernel.results, strict=True)
        ]

    return op


def _compile(device, kernel, operands, program):
    source, language = kernel.source, "c"
    call = f"{kernel.name}(buffers, block)"
    if device == "cuda":
        for assembly, portable in HALF_CONVERSIONS.items():
            source = re.sub(assembly, portable, source)
        buffers = range(len(operands) + len(kernel.results))
        pointers = ", ".join(f"Pointer{{buffers[{k}]}}" for k in buffers)
        call = f"blockIdx.x = block, {kernel.name}({pointers})"
    elif device == "metal":
        source, call = metal.program(kernel, operands)
    if device == "cpu":
        source += f"#define REUSES {kernel.name}_reuses\n"
    else:
        headers = "".join((HERE / f"{name}.h").read_text() for name in ("gpu", device))
        source, language = headers + source, "c++"
        source += "#define THREADS_MEET\n" * ("shuffle_xor" in kernel.source)
    source += f"#define BLOCKS {kernel.blocks}\n#define THREADS {kernel.threads}\n"
    # An element that is never written then shows as a wrong one.
    source += f"#define FILLER {0 if kernel.needs_zeros else 0x5B}\n"
    source += f"#define CALL {call}\n{(HERE / 'sanitized.c').read_text()}"
    standard = "-std=gnu11" if language == "c" else "-std=gnu++17"
    command = ["gcc", *FLAGS, standard, "-x", language, "-", "-o", program, "-lm"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(f"the kernel does not build:\n{done.stderr[:2000]}")


def _run(program, given, wanted, *, misalignment):
    numbers = [misalignment, len(given), *map(len, given), *wanted]
    done = subprocess.run(
        [program, *map(str, numbers)],
        input=b"".join(given),
        capture_output=True,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    if done.returncode:
        raise AssertionError(f"the kernel failed:\n{done.stderr[:2000].decode(errors='replace')}")
    ends = np.cumsum(wanted)
    return [done.stdout[end - size : end] for size, end in zip(wanted, ends, strict=True)]
