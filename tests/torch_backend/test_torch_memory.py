"""Tensors share their memory with MLX, and no call counts on a layout that an earlier one had."""

import io

import mlx.core as mx
import pytest
import torch
from torch_support import assert_same, compiled, gradients, needs_cuda

DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]
LARGE = 2**17


@pytest.fixture
def through_mlx(monkeypatch):
    """Treats each region as one that has an op of MLX's."""
    monkeypatch.setattr("restride.torch._runner.direct", lambda *args, **options: None)


@pytest.fixture(params=["direct", "through_mlx"])
def either_way(request):
    if request.param == "through_mlx":
        request.getfixturevalue("through_mlx")


def skip_unless_shared(device):
    if (device == "cpu") != (mx.default_device() == mx.cpu):
        pytest.skip("MLX runs on another device")


@pytest.mark.parametrize("device", DEVICES)
def test_neither_a_weight_nor_a_result_is_copied(device, through_mlx):
    skip_unless_shared(device)
    table = torch.nn.Embedding(2**16, 64, device=device).requires_grad_(False)
    ids = torch.arange(0, 2**16, 32, device=device)
    run = compiled(lambda ids: table(ids) * 2)
    run(ids)
    mx.synchronize()  # Until then MLX may hold that call's result.
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    result = run(ids)
    assert mx.get_peak_memory() - before < table.weight.nbytes / 4
    assert mx.get_active_memory() - before >= result.nbytes
    assert_same(result, table(ids) * 2)


@pytest.mark.parametrize("device", DEVICES)
def test_any_change_of_a_weight_is_seen(device, either_way):
    weight = torch.nn.Parameter(torch.ones(8, device=device))
    run = compiled(lambda: weight.flip(0) * 2)
    assert run().sum().item() == 16
    weight.data.add_(1)  # PyTorch does not count this as a new version
    assert run().sum().item() == 32


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("length", [8, 2**16, LARGE])
def test_each_result_has_memory_of_its_own(length, device, fused, either_way):
    def function(x):
        y, places = x * 2, torch.arange(length, device=device)
        copies = (
            x.clone(),
            x.flip(0),
            y.flip(0),
            x.view(2, -1).T.contiguous(),
            x[1:].clone(),
            y,
            y.clone(),
            y[1:].clone(),
        )
        return *copies, x[:1].repeat(length), places.flip(0) % 7, x.index_fill(0, places[:2], 9)

    run, x = compiled(function), torch.randn(length, device=device)
    kept = x.clone()
    for _ in range(2):
        found, wanted = run(x), function(x)
        for k, result in enumerate([*found, *wanted]):
            result += k % len(found) + 1
        assert_same((found, x), (wanted, kept), check_stride=True)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.bfloat16, torch.int64], ids=str)
def test_arguments_of_any_layout(dtype, device):
    def function(*tensors):
        return [torch.cat([x.flatten().flip(0), x.flatten()]) for x in tensors]

    x = torch.randint(3, (4, 6, 5), device=device).to(dtype)
    views = x, x[1:], x.permute(2, 0, 1), x[:, 1::2], x[1, :1].expand(3, 5), x[1, 2, 3], x[:0]
    assert_same(compiled(function, options={"kernels": False})(*views), function(*views))


def test_an_argument_that_is_negated_lazily(either_way):
    x = torch.randn(4, dtype=torch.complex64).conj().imag
    assert_same(compiled(lambda x: x.flip(0) + 1)(x), x.flip(0) + 1)


def test_a_gradient_of_zeros_that_has_no_memory(either_way):
    x = torch.randn(5, requires_grad=True)
    compiled(lambda x: x.sin() * 2)(x).sgn().sum().backward()
    assert_same(x.grad, torch.zeros(5))


def test_an_argument_whose_storage_is_freed(either_way):
    run, x = compiled(lambda x: x.flip(0) + 1), torch.randn(64)
    run(x)
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError):
        run(x)


@pytest.mark.parametrize("change", [torch.Tensor.bfloat16, lambda x: x[:2]], ids=["dtype", "shape"])
def test_a_saved_tensor_that_comes_back_changed(change, either_way):
    x = torch.randn(4, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(change, lambda x: x):
        y = compiled(lambda x: x.sin().sin().sum())(x)
    with pytest.raises((TypeError, ValueError)):
        y.backward()


STRIDED = {
    "fixed offset": lambda x: x.as_strided((3,), (2,), 9) * 2,
    "of a view": lambda x: x[1:].as_strided((3,), (1,), 10) * 2,
    "own offset": lambda x: x.as_strided((3,), (2,)) * 2,
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", STRIDED)
def test_as_strided_on_chunks_of_one_tensor(name, dynamic):
    run, base = compiled(STRIDED[name], dynamic=dynamic), torch.arange(48.0)
    for chunk in (base[:16], base[8:24], base[4:20], base[:32:2]):
        assert_same(run(chunk), STRIDED[name](chunk))


def test_the_gradient_of_as_strided_on_chunks():
    run, base = compiled(STRIDED["fixed offset"]), torch.arange(24.0)
    for start in (0, 8):
        chunk = base[start : start + 16].requires_grad_()
        assert_same(gradients(run, chunk), gradients(STRIDED["fixed offset"], chunk))


def test_other_functions_are_compiled_once_for_all_chunks():
    run, base = compiled(lambda x: x.flip(0) * 2), torch.arange(24.0)
    run(base[:8])
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_same(run(base[8:16]), base[8:16].flip(0) * 2)


def test_a_small_region_does_not_wait_for_mlx_s_thread(monkeypatch, through_mlx):
    skip_unless_shared("cpu")
    x, run = torch.randn(8, 32), compiled(lambda x: x.flip(0) * 2 + x.roll(1, 1))
    run(x)
    graphs, evaluate = io.StringIO(), mx.eval
    monkeypatch.setattr(mx, "eval", lambda xs: (mx.export_to_dot(graphs, *xs), evaluate(xs)))
    assert_same(run(x), x.flip(0) * 2 + x.roll(1, 1))
    assert "digraph" in graphs.getvalue() and "shape=rectangle" not in graphs.getvalue()
