"""PyTorch's answer, where MLX's own arithmetic gives another."""

import mlx.core as mx
import pytest
import torch
import torch.nn.functional as F

from restride.torch import backend

SUMS = {
    "loss": lambda x: F.mse_loss(x, x.flip(0) + 3),
    "columns": lambda x: x.view(-1, 2).sum(0),
    "variance": lambda x: x.var(),
    "cumsum": lambda x: x.cumsum(0),
    "dot": lambda x: x.view(1, -1) @ x.view(-1, 1),
    "softmax": lambda x: (x / 128).softmax(0),
    "rms_norm": lambda x: F.rms_norm(x, x.shape, eps=1e-5),
}


def compiled(function, *, kernels=False, dynamic=False):
    torch._dynamo.reset()
    return torch.compile(function, backend=backend, options={"kernels": kernels}, dynamic=dynamic)


@pytest.mark.parametrize(
    ("name", "dynamic"), [*((name, False) for name in SUMS), ("loss", True), ("cumsum", True)]
)
def test_a_long_sum(name, dynamic):
    x = torch.rand(2**20 + 2) + 100
    found = compiled(SUMS[name], dynamic=dynamic)(x)
    torch.testing.assert_close(found.double(), SUMS[name](x.double()), rtol=2e-6, atol=0)


@pytest.mark.skipif(mx.default_device() == mx.gpu, reason="a GPU scans in float32, as in PyTorch")
@pytest.mark.parametrize("length", [2**16, 2**16 + 3])
def test_a_long_cumsum_in_kernels(length):
    x = torch.rand(2, length, 3) + 100
    x[1, 999] = torch.tensor([torch.inf, torch.nan, 0])
    found = compiled(lambda x: x.cumsum(-2), kernels=True)(x)
    torch.testing.assert_close(
        found, x.double().cumsum(1).float(), rtol=2e-7, atol=0, equal_nan=True
    )


@pytest.mark.parametrize("kernels", [False, True])
def test_integers_wrap(kernels, fused):
    x = torch.tensor([2**31 - 1, 3], dtype=torch.int32)
    assert compiled(lambda x: x * 2 // 2, kernels=kernels)(x).tolist() == [-1, 3]
