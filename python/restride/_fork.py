"""Keeps MLX working in the processes that PyMC and PyTorch fork, or else says why it cannot."""

import os

import mlx.core as mx

_has_lost_the_gpu = False


def check() -> None:
    """Raises where a call of MLX would hang or end the process."""
    if _has_lost_the_gpu:
        raise RuntimeError(
            "MLX cannot run in a forked process on a machine with a GPU. Start the process "
            'with the method "spawn", as in pm.sample(mp_ctx="spawn") or '
            'DataLoader(multiprocessing_context="spawn").'
        )


def _lose_the_gpu() -> None:
    global _has_lost_the_gpu
    _has_lost_the_gpu = True


def _replace_the_stream() -> None:
    """A stream's thread stays in the parent. `mx.compile` traces again for the new stream."""
    mx.set_default_stream(mx.new_stream(mx.Device(mx.cpu)))


if mx.is_available(mx.Device(mx.gpu)):
    os.register_at_fork(after_in_child=_lose_the_gpu)
else:
    os.register_at_fork(before=mx.synchronize, after_in_child=_replace_the_stream)
