"""`from_export`: the calling convention, dynamic sizes, PyTorch's meaning, and errors."""

import pickle

import mlx.core as mx
import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim
from torch_support import assert_same, call, check_export, export

from restride.torch import UnsupportedError, from_export, to_mlx, to_torch

ROWS = {0: Dim.DYNAMIC}


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float32", "float64"]
)
def test_tensors_go_there_and_back(dtype):
    x = (torch.rand(3, 4, dtype=torch.float64) * 9).to(getattr(torch, dtype))
    for tensor in (x, x.T, x[1, 2], x[:0], x[:1].expand(2, 4)):
        array = to_mlx(tensor)
        assert str(array.dtype) == f"mlx.core.{dtype}"
        assert_same(to_torch(array), tensor, rtol=0, atol=0)
    with mx.stream(mx.cpu):  # A GPU has no float64.
        assert_same(to_torch(to_mlx(x)[::-1]), x.flip(0))


def test_the_source_stands_alone_and_weights_are_inputs():
    model, x = torch.nn.Linear(64, 32), torch.randn(2, 64)
    function = from_export(torch.export.export(model, (x,)))
    assert list(function.weights) == ["weight", "bias"]
    assert "torch" not in function.source and len(function.source) < 3000
    names = {}
    exec(function.source, names)
    assert_same(call(names["main"], *function.weights.values(), x), (model(x),))
    function.weights["bias"] = mx.zeros(32)
    assert_same(call(function, x), x @ model.weight.T)


def test_structures_keywords_and_constants():
    class Model(torch.nn.Module):
        def forward(self, pair, times, *, left, right):
            return {"sum": pair[0] + pair[1] * times, "rest": (None, 3, left - right)}

    a, b = torch.randn(2, 3).unbind()
    function = from_export(
        torch.export.export(Model(), ([a, b], 2), {"left": a + 1, "right": b * 2})
    )
    assert_same(call(function, [a, b], 2, right=a, left=b), Model()([a, b], 2, right=a, left=b))
    with pytest.raises(ValueError, match="times = 2, not 5"):
        call(function, [a, b], 5, left=a, right=b)
    with pytest.raises(TypeError, match="exported for"):
        call(function, [a, b], 2, left=a)
    with pytest.raises(TypeError, match="float32"):
        call(function, [a.half(), b], 2, left=a, right=b)


def test_buffers_and_inputs_are_updated():
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.tensor(0))

        def forward(self, x):
            self.calls += 1
            x[1:] += self.calls
            return x.sum()

    function, x = from_export(torch.export.export(Counter(), (torch.zeros(3),))), mx.zeros(3)
    assert [function(x).item() for _ in range(2)] == [2, 6]
    assert x.tolist() == [0, 3, 3] and function.weights["calls"].item() == 2


def test_every_uncovered_op_is_named():
    def function(x):
        return torch.lgamma(x).logcumsumexp(0)[x > 0], torch.rand(2)

    with pytest.raises(UnsupportedError) as raised:
        from_export(export(function, torch.randn(3)))
    wanted = {
        "aten.lgamma.default",
        "aten.logcumsumexp.default",
        "aten.index.Tensor",
        "aten.rand.default",
    }
    assert set(raised.value.ops) == wanted
    assert all(op in str(pickle.loads(pickle.dumps(raised.value))) for op in wanted)
    with pytest.raises(TypeError, match="torch.export.export"):
        from_export(torch.nn.ReLU())


def test_dynamic_sizes_stay_symbolic():
    def function(x):
        n = x.shape[0]
        half = n // 2
        return (
            x[1:] - x[:-1] + torch.arange(n - 1)[:, None],
            torch.cat([x[half:], x[-1:], x.flip(0)]).reshape(-1, 2),
            x[1 : 2**63 - 1] * n**-0.5,
            F.pad(x, (1, -1, 0, (4 - n % 4) % 4)),
            F.pad(x.T[None], (2, 1), mode="reflect"),
            x.unfold(0, 3, 2),
            (x @ x.T).tril().diagonal(-1),
            x.gather(0, x.argsort(0)[1:]),
            x.repeat(2, 1).mean(0),
        )

    also = [(torch.randn(n, 4),) for n in (7, 13)]
    check_export(function, torch.randn(9, 4), dynamic=[ROWS], also=also)


def test_derived_dimensions_and_ranges():
    n = Dim("n", min=3, max=9)
    args, also = (torch.randn(8), torch.randn(5)), [(torch.randn(12), torch.randn(7))]
    dynamic = [{0: 2 * n}, {0: n + 1}]
    function = check_export(lambda x, y: x[::2] + y[1:], *args, dynamic=dynamic, also=also)
    for lengths in [(4, 3), (20, 11), (9, 5), (8, 6)]:
        with pytest.raises(ValueError):
            function(*map(mx.zeros, lengths))


def test_a_size_that_takes_another_branch_is_refused():
    def function(x):
        return x + 1 if x.shape[0] % 3 else x - 1

    translated = check_export(function, torch.zeros(4), dynamic=[ROWS], also=[(torch.zeros(5),)])
    with pytest.raises(ValueError, match=r"shape\[0\] = \w+ = 6"):
        translated(mx.zeros(6))


def test_an_integer_input_stays_symbolic():
    def write(cache, new, k):
        return cache.slice_scatter(new, 0, k, k + 2)

    cache, new = torch.zeros(9, 2), torch.randn(2, 2)
    check_export(write, cache, new, 3, dynamic=[None, None, Dim.DYNAMIC], also=[(cache, new, 6)])


def test_promotion_is_pytorchs():
    def function(i, u, h, flag):
        return (
            (
                i + 0.5,
                i / 2,
                i * h,
                u + i[0],
                u - 300,
                u > -1,
                h + torch.tensor(2.0),
                h * 1e5 * 1e-5,
            ),
            (
                flag + flag,
                flag * 2,
                flag.sum(),
                u.sum(),
                u.cumsum(0),
                i.int().sum(),
                flag & (i > 0),
            ),
            (
                torch.cat([i, h]),
                torch.where(flag, u, h),
                i.exp(),
                u.clamp(1.5),
                i == 2.5,
                ~u,
                u ^ 3,
            ),
            (i // -2, i % -2, i.fmod(2), i.div(-2, rounding_mode="trunc"), i**2, 2**i, h.sign()),
        )

    i, u = torch.tensor([-7, 0, 2, 5]), torch.tensor([0, 1, 200, 255], dtype=torch.uint8)
    check_export(function, i, u, torch.tensor([0.5, -0.25, 0, torch.nan]).half(), i > 0)


def test_int64_scatters_for_a_gpu():
    def function(x, i, v):
        return x.index_put((i,), v), x.index_put((i,), v, True), x.scatter_add(0, i, v)

    x, v = torch.randint(-(2**60), 2**60, (2, 4)).unbind()
    check_export(function, x, torch.tensor([1, 3, 1, 1]), v, device="gpu")


def test_an_index_out_of_range_is_an_error():
    function = check_export(lambda x, i: x[i], torch.randn(3), torch.tensor([-3, 2]))
    with pytest.raises(IndexError):
        call(function, torch.randn(3), torch.tensor([0, 3]))


def test_updates_through_masks():
    def function(x, row):
        x[x > 0] = 0
        each = x.index_put((row > row.min(),), x[:2])
        return x.index_put((x[:, 0] < 0,), row, True), x.masked_scatter(x < -1, x.flip(1)), each

    check_export(function, torch.randn(3, 3), torch.randn(3))


def test_as_strided():
    layouts = [([2, 2], [1, 12], 7), ([1, 3], [5, 2], 6), ([4], [7], 1), ([], [], 5), ([9], [1], 4)]

    def function(x):
        views = [x.as_strided(*layout) for layout in layouts]
        return views, [x.as_strided_scatter(-v, *k) for v, k in zip(views, layouts, strict=True)]

    check_export(function, torch.randn(4, 6))
    check_export(function, torch.randn(4, 6).T)


def test_attention():
    def function(q, k, v, mask):
        attend, k2, v2 = F.scaled_dot_product_attention, k[:, :2], v[:, :2]
        return (
            attend(q, k, v, mask),
            attend(q, k2, v2, is_causal=True, enable_gqa=True),
            attend(q, k2, v2, torch.where(mask, 0.5, -torch.inf), scale=0.1, enable_gqa=True),
            attend(q[:, :, :3], k, v, is_causal=True),
        )

    mask = torch.rand(5, 5) > 0.4
    mask[1] = False
    translated = check_export(function, *torch.randn(3, 2, 4, 5, 8).unbind(), mask)
    assert "mx.fast.scaled_dot_product_attention" in translated.source


def test_mlx_can_differentiate_and_compile_the_function(fused):
    def loss(x):
        return (x[1:] * x.flip(0)[:-1]).sum()

    x = torch.randn(5, requires_grad=True)
    function = from_export(export(loss, x), check_bounds=False)
    assert_same(call(mx.compile(mx.grad(function)), x), torch.autograd.grad(loss(x), x)[0])


def test_a_tensor_in_place_of_an_array_is_named():
    x = torch.ones(3)
    with pytest.raises(TypeError, match="to_mlx"):
        from_export(torch.export.export(torch.nn.ReLU(), (x,)))(x)
