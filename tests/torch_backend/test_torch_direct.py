"""A region of kernels and matrix products runs on PyTorch's memory and stream, without MLX."""

import concurrent.futures
import warnings

import mlx.core as mx
import pytest
import torch
import torch.nn.functional as F
from torch_support import assert_same, compiled, gradients, needs_cuda

from restride.torch._region import Region

DEVICE = "cpu" if mx.default_device() == mx.cpu else "cuda"
pytestmark = pytest.mark.skipif(mx.metal.is_available(), reason="Metal's kernels go through MLX")


@pytest.fixture
def on_mlx(monkeypatch):
    """The regions that have been handed to MLX."""
    calls, run = [], Region.run
    monkeypatch.setattr(Region, "run", lambda *args: (calls.append(args[0]), run(*args))[1])
    return calls


def randn(*shape, **options):
    return torch.randn(*shape, device=DEVICE, **options)


def test_products_of_views_keep_every_digit(on_mlx):
    def function(x, w):
        batched = x[:, 2:] @ x.transpose(1, 2)[:, :, 1::2]
        constant = torch.full((3, 8), 0.5, device=DEVICE) @ w
        return (x @ w)[:, -1], x[1].flip(0) @ w, (x[0, 1:4] @ w[:, 2:]).T, batched, constant

    x, w = randn(4, 6, 8)[1:], randn(5, 8).T
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*TF32")
        assert_same(compiled(function)(x, w), function(x, w))
    assert not on_mlx


def test_a_training_step(on_mlx):
    def function(x, w, bias):
        return F.layer_norm(F.gelu(F.linear(x, w, bias)), [16]).softmax(-1)[:, ::2]

    args = [randn(*shape, requires_grad=True) for shape in [(4, 8), (16, 8), (16,)]]
    assert_same(gradients(compiled(function), *args), gradients(function, *args))
    assert not on_mlx


def test_arguments_with_gaps_or_at_odd_addresses(on_mlx):
    def function(*tensors):
        return [x.flatten().flip(0) + 1 for x in tensors]

    x = randn(4, 6, 8)
    views = (
        x.flatten()[1:],
        x.permute(2, 0, 1),
        x[:, 1::2],
        x[1, :1].expand(3, 8),
        x[1, 2, 3],
        x[:0],
    )
    assert_same(compiled(function)(*views), function(*views))
    assert not on_mlx


def test_long_scans(on_mlx):
    def function(x):
        return x.flip(1).cumsum(1).flip(1), x.cumsum(0), x.int().cumsum(1), x.half().cumsum(1)

    x = torch.randint(-2, 3, (17, 301), device=DEVICE).float()
    x[3, 40] = torch.inf
    run = compiled(lambda x: function(x)[:2])
    assert_same(run(x), function(x)[:2], rtol=0, atol=0)
    x[3, 40] = 0
    assert_same(compiled(function)(x), function(x), rtol=0, atol=0)
    assert not on_mlx


def test_scatters_and_their_checks(on_mlx):
    def function(table, ids, rows):
        return table - torch.zeros_like(table).index_add(0, ids, rows) / 8, table[ids.flip(0)]

    run, table, rows = compiled(function), randn(50, 8), randn(3, 8)
    good, bad = (torch.tensor([7, last, 7], device=DEVICE) for last in (49, 50))
    for _ in range(2):
        assert_same(run(table, good, rows), function(table, good, rows))
        with pytest.raises(IndexError, match="length 50"):
            run(table, bad, rows)
    assert not on_mlx


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32])
def test_small_scatters_into_a_tensor(dtype, on_mlx):
    def function(x, ids, rows):
        return (
            x.index_add(1, ids, rows),
            x.index_copy(1, ids, rows),
            (x + 1).index_fill(2, ids[:2], 3) * 2,
            x[0].index_put((ids, ids // 8), rows[0, :, 0]),
            x[1].index_put((ids, ids // 8), rows[0, :, 0], accumulate=True),
        )

    x, rows = (torch.randint(-9, 9, (2, n, 8)).to(dtype) for n in (50, 4))
    args = x, torch.tensor([7, 0, 49, 7]), rows
    found = compiled(function)(*(x.to(DEVICE) for x in args))
    assert_same(found, function(*args), check_device=False)
    assert not on_mlx


def test_a_few_single_elements_of_a_large_tensor_are_left_to_mlx(on_mlx):
    x, ids = torch.zeros(2**23, dtype=torch.uint8, device=DEVICE), torch.arange(3, device=DEVICE)
    assert_same(compiled(lambda x, ids: x.index_fill(0, ids, 1))(x, ids), x.index_fill(0, ids, 1))
    assert len(on_mlx) == 1


@pytest.mark.parametrize("dynamic", [False, True])
def test_one_element_of_each_row(dynamic, on_mlx):
    def function(x, labels):
        changed = x.scatter(-1, labels[:, None], x[:, 1:2]).T.scatter_add(0, labels[None], x.T[:1])
        return F.cross_entropy(changed.T, labels)

    run, x = compiled(function, dynamic=dynamic), randn(4, 7, requires_grad=True)
    labels = torch.tensor([6, 0, 2, 2], device=DEVICE)
    assert_same(gradients(run, x, labels), gradients(function, x, labels))
    scatter = compiled(lambda x, labels: x.scatter(1, labels[:, None], 0), dynamic=dynamic)
    for shift in (-1, 1):
        with pytest.raises(IndexError):
            scatter(x, labels + shift)
    assert not on_mlx


def test_each_of_the_first_sizes_gets_its_kernels(on_mlx, monkeypatch):
    def function(x, k):
        return x.T[k:].flip(0) * x.shape[0]

    monkeypatch.setattr("restride.torch._runner.MAX_SIZES", 2)
    run = compiled(function, dynamic=True)
    for rows, k, handed_over in [(4, 2, 0), (5, 3, 0), (4, 2, 0), (6, 2, 1)]:
        x = randn(9, rows).T
        assert_same(run(x, k), function(x, k), check_stride=True)
        assert len(on_mlx) == handed_over


def test_a_region_with_an_op_of_mlx_s_stays_whole(on_mlx):
    x = randn(40)
    assert_same(compiled(lambda x: x.sort().values * 2)(x), x.sort().values * 2)
    assert len(on_mlx) == 1


@pytest.mark.parametrize(("name", "handed_over"), [("KERNELS=0", 1), ("TRIAL=1", 0)])
def test_the_environment(name, handed_over, on_mlx, monkeypatch):
    monkeypatch.setenv(*f"RESTRIDE_{name}".split("="))
    x = randn(40)
    assert_same(compiled(lambda x: x.roll(3) * 5)(x), x.roll(3) * 5)
    assert len(on_mlx) == handed_over


def test_a_kernel_that_fails_its_trial_is_not_launched(on_mlx, monkeypatch):
    monkeypatch.setenv("RESTRIDE_TRIAL", "1")
    monkeypatch.setattr("restride._trial.kernels.verdict", lambda question: "is wrong")
    monkeypatch.setattr("restride._trial.kernels.warn_once", lambda *cause: None)
    x = randn(40)
    assert_same(compiled(lambda x: x.roll(3) * 5)(x), x.roll(3) * 5)
    assert len(on_mlx) == 1


def test_threads_keep_their_checks_apart():
    run, table = compiled(lambda table, ids: table[ids] * 2), randn(9)
    ids = [torch.full((5,), k, device=DEVICE) for k in (8, 9)]
    run(table, ids[0])

    def is_refused(k):
        try:
            return not torch.equal(run(table, ids[k % 2]), table[ids[0]] * 2)
        except IndexError:
            return True

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(is_refused, range(200))) == [False, True] * 100


@needs_cuda
def test_kernels_queue_on_the_current_stream():
    run, x = compiled(lambda x: x.flip(0) * 2), torch.zeros(2**20, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        run(x.add_(0))  # To load a kernel, or to get a stream's first memory, waits for the GPU.
        torch.cuda._sleep(10**9)
        found = run(x.add_(1))
        assert not stream.query()
        assert found.sum().item() == 2**21


@needs_cuda
def test_a_cuda_graph_can_hold_a_region():
    run, x = compiled(lambda x: x.flip(0).cumsum(0)), torch.zeros(100, device="cuda")
    run(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = run(x)
    x += 1
    graph.replay()
    assert found.tolist() == list(range(1, 101))
