"""Compares the mode with PyTensor's Python back end on the graph as it was written."""

import mlx.core as mx
import numpy as np
import pytensor
import pytensor.tensor as pt

from restride.pytensor import RESTRIDE, RestrideLinker

# Unlike "py", this linker is lazy, as `ifelse` needs.
REFERENCE = pytensor.Mode("vm", None)
UNREWRITTEN = pytensor.Mode(RestrideLinker(), None)
WITHOUT_KERNELS = pytensor.Mode(RestrideLinker(kernels=False), RESTRIDE.provided_optimizer)


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def variable_like(array):
    """A variable of which PyTensor knows the dtype and the rank, but no length."""
    array = np.asarray(array)
    return pt.tensor(dtype=array.dtype.name, shape=(None,) * array.ndim)


def compile_both(program, arguments, *, gradient=False, mode="RESTRIDE"):
    inputs = [variable_like(argument) for argument in arguments]
    outputs = program(*inputs)
    outputs = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    if gradient:
        loss = sum(pt.sin(output).sum() for output in outputs)
        floating = [x for x in inputs if x.dtype.startswith("float")]
        outputs += pt.grad(loss, floating, disconnected_inputs="ignore")
    return [
        pytensor.function(inputs, outputs, mode=each, on_unused_input="ignore")
        for each in (mode, REFERENCE)
    ]


def assert_same(results, expected, kind=mx.array):
    for result, wanted in zip(results, expected, strict=True):
        assert isinstance(result, kind)
        tolerance = 1e-5 if np.asarray(wanted).dtype in (np.float32, np.complex64) else 1e-11
        np.testing.assert_allclose(np.asarray(result), wanted, tolerance, tolerance, strict=True)


def check(program, *calls, **options):
    """Makes each call twice, to trace it and to replay it. Returns the function."""
    function, reference = compile_both(program, calls[0], **options)
    for arguments in calls * 2:
        assert_same(function(*arguments), reference(*arguments))
    return function
