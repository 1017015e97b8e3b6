"""The back end: partitioning, mutation, aliases, strides and gradients."""

import functools
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import mlx.core as mx
import pytest
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad
from torch_support import assert_same, compiled, gradients, placement

ROOT = Path(__file__).parents[2]


def test_the_entry_point_needs_no_import_and_the_example_runs(tmp_path):
    # What an installer makes of pyproject.toml.
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    info = tmp_path / "restride-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: restride\nVersion: 0\n")
    target = groups["torch_dynamo_backends"]["restride"]
    (info / "entry_points.txt").write_text(f"[torch_dynamo_backends]\nrestride = {target}\n")
    script = """
import runpy, sys, torch
print(torch.compile(lambda x: x.flip(0) + 1, backend="restride")(torch.arange(3)).tolist())
runpy.run_path(sys.argv[1], run_name="__main__")
"""
    path = os.pathsep.join([str(tmp_path), str(ROOT / "python"), os.getenv("PYTHONPATH", "")])
    environment = {**os.environ, "PYTHONPATH": path, "MLX_DISABLE_COMPILE": "1"}
    command = [sys.executable, "-c", script, ROOT / "examples/torch_backend.py"]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert (lines[0], lines[-1]) == ("[3, 2, 1]", "(100, 8)")


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_uncovered_op_runs_in_pytorch(dynamic):
    def function(x, w):
        y = (x @ w)[1:].exp()
        return torch.lgamma(y).flip(0).reshape(y.shape[0] * y.shape[1]) * y.shape[0]

    run, w = compiled(function, dynamic=dynamic), torch.randn(5, 3).div(4).requires_grad_()
    with placement() as (regions, others):
        for rows in (4, 7) if dynamic else (4,):
            x = torch.randn(rows, 5, requires_grad=True)
            assert_same(gradients(run, x, w), gradients(function, x, w), rtol=1e-4, atol=1e-4)
    assert others == {"aten.lgamma.default", "aten.digamma.default"}
    assert len(regions) == 3  # two forward and one backward, whatever the number of rows


def test_gradients_of_index_ops():
    def function(x, i):
        y = x.roll(1, 1).index_put((i,), x[:3] * 2, True)
        y[1:-1, ::2] *= x[0, ::2]
        y[2] = x[i].sum(0)
        y = y.scatter_add(1, i.expand(2, 3), x[:2, :3]) + F.pad(x, (-1, 1))
        parts = y.gather(0, i[None]), y.diagonal(), y.unfold(1, 3, 2), F.embedding(i, y, 1)
        return torch.cat([part.flatten() for part in parts])

    args = torch.randn(5, 6, requires_grad=True), torch.tensor([1, 4, 1])
    with placement() as (regions, others):
        assert_same(gradients(compiled(function), *args), gradients(function, *args))
    assert (len(regions), others) == (2, set())


@pytest.mark.parametrize("dynamic", [False, True])
def test_gradients_through_updates_of_views(dynamic):
    """Autograd spells these with strides, which here have gaps."""

    def function(x, w):
        x[1:, ::2] *= w[0]
        y = x * w[1]
        y[1:-1, 1::2] *= x[0, 1::2]
        return y

    def loss(run, x, w):
        return run((x * 2)[1:, ::2], w)

    args = torch.randn(6, 8, requires_grad=True), torch.randn(3, requires_grad=True)
    runs = compiled(function, dynamic=dynamic), function
    assert_same(*(gradients(functools.partial(loss, run), *args) for run in runs))


def test_gradients_of_layers():
    def function(x, w):
        y = F.max_pool2d(F.layer_norm(x, [8], w, w), 3, 1, 1)
        return F.gelu(
            F.scaled_dot_product_attention(y, x[:, :2], y[:, 2:], None, 0, True, enable_gqa=True)
        )

    args = torch.randn(2, 4, 5, 8, requires_grad=True), torch.randn(8, requires_grad=True)
    with placement() as (_, others):
        got = gradients(compiled(function), *args)
    assert_same(got, gradients(function, *args), rtol=1e-4, atol=1e-4)
    assert not others


def test_inputs_are_mutated_and_views_stay_views(fused):
    def function(x, y):
        x[::2] += y[1] * 2
        z = y * 2
        return x[1:], y.T[1], z, z[:, 1:], y.clone(), y + 0

    x, y = torch.randn(2, 4, 3).unbind()
    got, wanted = [(x.clone(), y.clone()) for _ in range(2)]
    results = compiled(function)(*got), function(*wanted)
    for each in results:
        for k, result in enumerate(each):
            result += k + 1
    assert_same((got, results[0]), (wanted, results[1]), check_stride=True)


def test_strides_are_as_traced():
    def function(x):
        y = x.permute(2, 0, 1) * 2
        return y, torch.lgamma(y).permute(1, 2, 0).view(-1), (y + 1)[1:].as_strided([3], [7], 2)

    x = torch.rand(2, 3, 4)
    assert_same(compiled(function)(x), function(x), check_stride=True)


def test_shapes_that_depend_on_the_data():
    def function(x):
        chosen = (x * 2)[x > 0]
        return chosen.flip(0) + chosen.shape[0]

    run = compiled(function)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        for x in (torch.randn(9), torch.ones(9), -torch.ones(9)):
            assert_same(run(x), function(x))


def test_random_numbers_are_drawn_as_in_eager_mode():
    def function(x):
        return torch.rand_like(torch.lgamma(x * 2) + 1) - torch.rand(4)

    results = []
    for run in (compiled(function), function):
        torch.manual_seed(1)
        results.append(run(torch.ones(4)))
    assert_same(*results)


def test_numbers_constants_and_dtypes():
    def function(x, k, scale):
        return x[[0, 2]][:, k:] * scale, x.bfloat16() + k, x.double().sum(), (x * 1j).imag > 0

    run, x = compiled(function), torch.randn(3, 6)
    for k, scale in [(1, 0.5), (2, 1.5), (4, 2.5)]:
        assert_same(run(x, k, scale), function(x, k, scale))


def test_options():
    x, i = torch.randn(3), torch.tensor([1, 3])
    with pytest.raises(IndexError):
        compiled(lambda x, i: x[i])(x, i)
    with placement() as (regions, _):
        run = compiled(lambda x, i: x[i], options={"check_bounds": False, "exact": True})
        assert_same(run(x, i - 1), x[i - 1])
    assert "assert" not in regions[0].lower()
    with pytest.raises(Exception, match="unknown options"):
        compiled(lambda x: -x, options={"fast": True})(x)


def test_forward_mode_keeps_its_tangents():
    def tangent(function):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(function(forward_ad.make_dual(x, x.cos()))).tangent

    def function(x):
        return (x @ x).flip(0).sin()

    run, x = compiled(function), torch.randn(4, 4)
    run(x)
    assert_same(tangent(run), tangent(function))

    def backward(function):
        w = x.clone().requires_grad_()
        y = function(w)
        return lambda cotangent: torch.autograd.grad(y, w, cotangent)[0]

    assert_same(tangent(backward(run)), tangent(backward(function)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(mx.is_available(mx.Device(mx.gpu)), reason="a GPU does not survive a fork")
def test_a_region_on_mlx_in_the_worker_of_a_loader():
    run, x = compiled(lambda x: x.sort().values), torch.randn(100)
    run(x)
    settings = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 120}
    [found] = torch.utils.data.DataLoader([-x], batch_size=None, collate_fn=run, **settings)
    assert_same(found, (-x).sort().values)
