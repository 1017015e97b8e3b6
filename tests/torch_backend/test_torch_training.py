"""The backward passes of convolutions, pooling and attention stay in MLX."""

import pytest
import torch
import torch.nn.functional as F
from torch_support import assert_same, compiled, gradients, needs_cuda, placement

aten = torch.ops.aten
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def check(function, *shapes, reference=None, dynamic=False, device="cpu"):
    """Compares results and gradients, which must take one region each."""
    args = [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]
    # Each kernel costs a run of the compiler, and these tests are of the translation.
    run = compiled(function, dynamic=dynamic, options={"kernels": False})
    with placement() as (regions, others):
        assert_same(gradients(run, *args), gradients(reference or function, *args), **CLOSE)
    assert (len(regions), others) == (2, set())


def joined(*results):
    return torch.cat([x.flatten() for x in results])


@pytest.mark.parametrize("dynamic", [False, True])
def test_convolutions(dynamic):
    def function(x, w, bias):
        torch._dynamo.mark_static(w)
        return joined(
            F.conv2d(x, w, bias, padding=1),
            F.conv2d(x, w[:, :2], None, (2, 3), (0, 2), (2, 1), groups=2),
            F.conv_transpose2d(x, w, bias, 2, 1, 1),
            F.conv_transpose2d(x, w[:, :1], None, (1, 2), 0, (2, 1), groups=4, dilation=3),
            F.conv1d(x[:, :, 0], w[:, :1, 0], bias, 2, 3, groups=4),
            F.conv3d(x[:, None], w[:, None], bias, 2, 1),
        )

    check(function, (2, 4, 9, 8), (4, 4, 3, 2), (4,), dynamic=dynamic)


def test_pooling():
    def function(x):
        return joined(
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
            F.avg_pool2d(x[0], 2, divisor_override=3),
            F.avg_pool3d(x, 2, 1, 1),
            F.max_pool3d(x, 2, 1, 1),
            F.adaptive_avg_pool2d(x, (3, 4)),
            F.adaptive_avg_pool2d(x, (11, 8)),
            F.adaptive_avg_pool3d(x, (2, 5, 3)),
            F.adaptive_max_pool2d(x, (3, 4)),
            F.adaptive_max_pool3d(x, (2, 1, 5)),
        )

    check(function, (2, 3, 7, 8))


def test_a_training_step_of_a_convolutional_network():
    nn = torch.nn
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.AvgPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 5))
    x, labels = torch.randn(4, 3, 10, 10), torch.tensor([0, 4, -100, 2])

    def loss(*_parameters):
        return F.cross_entropy(model(x), labels)

    with placement() as (regions, others):
        found = gradients(compiled(loss), *model.parameters())
    assert_same(found, gradients(loss, *model.parameters()), **CLOSE)
    assert (len(regions), others) == (2, set())


# Eager mode has these only on their devices, but they are traced and translated alike on any.
KERNELS = {
    "flash": lambda q, k, v, bias, causal: aten._scaled_dot_product_flash_attention(
        q, k, v, 0.0, causal, scale=0.3
    ),
    "efficient": lambda q, k, v, bias, causal: aten._scaled_dot_product_efficient_attention(
        q, k, v, bias, True, 0.0, causal, scale=0.3
    ),
    "cudnn": lambda q, k, v, bias, causal: aten._scaled_dot_product_cudnn_attention(
        q, k, v, bias, True, 0.0, causal, scale=0.3
    ),
    "mps": lambda q, k, v, bias, causal: aten._scaled_dot_product_attention_math_for_mps(
        q, k, v, bias, 0.0, causal, scale=0.3
    ),
}
SHAPES = [(2, 3, 5, 8)] * 3 + [(2, 3, 5, 5)]


def both_masks(attend, name):
    def function(q, k, v, bias):
        mask = {"flash": None, "cudnn": bias.detach()}.get(name, bias)
        return attend(q, k, v, None, True)[0] + attend(q, k, v, mask, False)[0] + bias.sum()

    return function


def plain_attention(q, k, v, bias, causal):
    return [F.scaled_dot_product_attention(q, k, v, bias, 0.0, causal, scale=0.3)]


@pytest.mark.parametrize(
    ("name", "dynamic"),
    [("flash", True), ("efficient", False), ("efficient", True), ("cudnn", False)],
)
def test_the_attention_ops_of_cuda(name, dynamic):
    reference = both_masks(plain_attention, name)
    check(both_masks(KERNELS[name], name), *SHAPES, reference=reference, dynamic=dynamic)


def test_the_attention_op_of_mps():
    """PyTorch uses it only where no gradient is needed."""
    args = [torch.randn(shape) for shape in SHAPES]
    with placement() as (regions, others):
        found = compiled(both_masks(KERNELS["mps"], "mps"), options={"kernels": False})(*args)
    assert_same(found, both_masks(plain_attention, "mps")(*args), **CLOSE)
    assert (len(regions), others) == (1, set())


@needs_cuda
def test_attention_and_convolution_of_cuda_tensors():
    def function(x, w):
        y = F.max_pool2d(F.conv2d(x, w, padding=1), 2)
        return F.scaled_dot_product_attention(y, y, y, is_causal=True)

    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        check(function, (2, 3, 16, 16), (4, 3, 3, 3), device="cuda")
