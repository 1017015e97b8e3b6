"""Runs a function through restride and in eager PyTorch, which is the oracle."""

import contextlib
import logging

import mlx.core as mx
import pytest
import torch
from torch.utils._pytree import tree_map_only

from restride.torch import backend, from_export, to_mlx, to_torch

needs_cuda = pytest.mark.skipif(
    not (mx.cuda.is_available() and torch.cuda.is_available()), reason="needs CUDA"
)


class Wrapped(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def export(function, *args, dynamic=None):
    """`dynamic` has the dynamic axes of each argument."""
    shapes = None if dynamic is None else {"args": tuple(dynamic)}
    return torch.export.export(Wrapped(function), copies(args), dynamic_shapes=shapes)


def copies(tree):
    return tree_map_only(torch.Tensor, lambda x: x.detach().clone(), tree)


def call(function, *args, **kwargs):
    """Calls an MLX function on tensors."""
    args, kwargs = tree_map_only(torch.Tensor, to_mlx, (args, kwargs))
    return tree_map_only(mx.array, to_torch, function(*args, **kwargs))


def assert_same(got, wanted, **tolerances):
    """Compares dtypes and shapes too."""
    torch.testing.assert_close(got, wanted, equal_nan=True, **tolerances)


def check_export(function, *args, dynamic=None, also=(), **options):
    """Compares on `args`, and on each tuple of arguments in `also`."""
    translated = from_export(export(function, *args, dynamic=dynamic), **options)
    for each in [args, *also]:
        assert_same(call(translated, *each), function(*copies(each)))
    return translated


def compiled(function, **settings):
    torch.compiler.reset()
    return torch.compile(function, backend=backend, fullgraph=True, **settings)


def gradients(function, *args):
    result = function(*args)
    return result, torch.autograd.grad(result.sin().sum(), [x for x in args if x.requires_grad])


@contextlib.contextmanager
def placement():
    """Collects the source of each region on MLX, and the ops that are left to PyTorch."""
    regions, others = [], set()

    class Collector(logging.Handler):
        def emit(self, record):
            if record.levelno == logging.DEBUG:
                regions.append(str(record.args[0]))
            else:
                others.add(str(record.args[0]))

    log, collector = logging.getLogger("restride.torch"), Collector()
    level = log.level
    log.setLevel(logging.DEBUG)
    log.addHandler(collector)
    try:
        yield regions, others
    finally:
        log.removeHandler(collector)
        log.setLevel(level)
