"""A function in a process that was forked after MLX and the kernels had started their threads."""

import multiprocessing

import mlx.core as mx
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import restride.pytensor  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

HAS_GPU = mx.is_available(mx.Device(mx.gpu))
DATA = np.arange(300_000, dtype="float32")


def outcome_after_a_fork():
    x = pt.fvector()
    function = pytensor.function([x], (x - 2 * pt.roll(x, 1)).max(), mode="RESTRIDE")
    assert function(DATA).item() == 1
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()

    def work():
        try:
            # The second call needs a new program.
            sender.send([function(-DATA).item(), function(DATA[5:]).item()])
        except RuntimeError as error:
            sender.send(str(error))

    context.Process(target=work, daemon=True).start()
    return receiver.recv()


@pytest.mark.skipif(HAS_GPU, reason="a GPU's driver does not survive a fork")
def test_a_function_works_after_a_fork(deadline):
    assert outcome_after_a_fork() == [2 * DATA[-1], -4]


@pytest.mark.skipif(not mx.cuda.is_available(), reason="needs CUDA")
def test_a_fork_is_avoided_on_cuda_and_else_refused(deadline):
    assert multiprocessing.get_start_method() == "spawn"
    assert 'mp_ctx="spawn"' in outcome_after_a_fork()
