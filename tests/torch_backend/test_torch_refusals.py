"""An index or a label is refused if eager mode refuses it, and only then."""

import pytest
import torch
import torch.nn.functional as F
from torch_support import assert_same, call, compiled, export

from restride.torch import from_export

# Each takes a matrix of three by three, and two indices.
USES = {
    "gather": lambda x, i: x.gather(1, i[None]),
    "index_select": lambda x, i: x.index_select(1, i),
    "embedding": lambda x, i: F.embedding(i, x),
    "embedding_bag": lambda x, i: F.embedding_bag(i[None], x),
    "scatter": lambda x, i: x.scatter(0, i[None], 1.0),
    "scatter_add": lambda x, i: x.scatter_add(0, i[None], x),
    "scatter_reduce": lambda x, i: x.scatter_reduce(0, i[None], x, "amax"),
    "index_add": lambda x, i: x.index_add(0, i, x[:2]),
    "index_copy": lambda x, i: x.index_copy(0, i, x[:2]),
    "cross_entropy": lambda x, i: F.cross_entropy(x[:2], i),
    "nll_loss of images": lambda x, i: F.nll_loss(x[None, :, None, :2], i[None, None]),
    "multi_margin_loss": lambda x, i: F.multi_margin_loss(x[:2], i),
    "one_hot": lambda x, i: F.one_hot(i, 3) * x[0],
    "max_unpool": lambda x, i: F.max_unpool1d(x[:1, :2], i[None], 2, 1),
    "subscript": lambda x, i: x[i],
    "index_put": lambda x, i: x.index_put((i,), x[:2]),
    "index_fill": lambda x, i: x.index_fill(0, i, 1.0),
    "take": lambda x, i: x[0].take(i),
    "take_along_dim": lambda x, i: x.take_along_dim(i[None], 1),
    "mask": lambda x, i: x.index_put((torch.arange(3) < i[1],), x[:2]),
}


def assert_refuses_alike(run, function):
    x = torch.randn(3, 3)
    for last in (2, 3, -1, -4, 1):
        i = torch.tensor([0, last])
        try:
            wanted = function(x, i)
        except (IndexError, RuntimeError):
            with pytest.raises((IndexError, RuntimeError)):
                run(x, i)
        else:
            assert_same(run(x, i), wanted)


@pytest.mark.parametrize("name", USES)
def test_under_torch_compile(name):
    assert_refuses_alike(compiled(USES[name], options={"kernels": False}), USES[name])


@pytest.mark.parametrize("name", ["cross_entropy", "one_hot"])
def test_from_an_export(name):
    function = from_export(export(USES[name], torch.randn(3, 3), torch.tensor([0, 1])))
    assert_refuses_alike(lambda *args: call(function, *args), USES[name])
