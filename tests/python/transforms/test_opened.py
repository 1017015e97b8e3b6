"""Primitives that are spelled out so that they join generated kernels. MLX is the oracle."""

import math

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optimizers
import pytest
from graphs import KERNEL, ON_GPU, assert_close, needed_bytes, normal, primitives

import restride
from restride._transforms.capture.graph import Array, Graph, Node, Type
from restride._transforms.options import Options
from restride._transforms.rewrite import rewrite
from restride._transforms.translate.replay.call import Call
from restride._transforms.translate.replay.quantized import dense_if_tall

X, G = normal(2, 3, 5, 24), normal(2, 3, 5, 24, seed=1)
W, B = normal(24), normal(24, seed=1)
ODD = mx.array([[-math.inf] * 12, [math.inf] + [0] * 11, [0, math.nan] * 6, [-math.inf, 1, 1] * 4])
PICKS = mx.array([[3], [-1], [0], [11]])
mx.eval(X, G, W, B, ODD, PICKS)

FUNCTIONS = {
    "softmax": lambda x: mx.softmax(x * 2, -1),
    "logsumexp": lambda x: mx.logsumexp(x * 2, -1),
    "any and all": lambda x: mx.where((x > 1.5).any(-1), 2, (x < 1).all(-1)),
    "argmax of integers": lambda x: mx.argmax((x > 0).astype(mx.int8), 0),
    "put_along_axis": lambda x: mx.put_along_axis(x, PICKS, x[:, :1] * 2, 1),
}
if mx.argmax(mx.array([0, math.nan, 1])).item() == 1:
    FUNCTIONS["argmax and argmin"] = lambda x: mx.argmax(x, -1) + 20 * mx.argmin(x, -1)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_one_kernel_with_mlx_s_answer(name):
    function = restride.compile(FUNCTIONS[name])
    for x in (normal(4, 12), ODD):
        assert primitives(function(x)).keys() <= {KERNEL, "Reshape", "Squeeze"}
        assert primitives(function(x))[KERNEL] == 1
        assert_close(function(x), FUNCTIONS[name](x))


def test_exact_leaves_them_to_mlx():
    assert "Softmax" in primitives(restride.compile(FUNCTIONS["softmax"], exact=True)(X))


@pytest.mark.parametrize("grad", [mx.grad, restride.grad])
@pytest.mark.parametrize(
    "loss",
    [
        lambda x: (mx.logsumexp(x[0, 0, :4], -1) - mx.take_along_axis(x[0, 0, :4], PICKS, 1)).sum(),
        lambda x: (nn.MaxPool2d(3, 2, 1)(x) ** 2).sum(),
        lambda x: (nn.Upsample(2.5, "linear")(x) ** 2).sum(),
    ],
    ids=["a label", "a window", "an upsampling"],
)
def test_a_gradient_with_regular_indices_needs_no_scatter(grad, loss):
    found = restride.compile(grad(loss))(X)
    assert not any("Scatter" in name for name in primitives(found))
    assert "add_to" not in str(restride.explain(grad(loss), X))
    assert_close(found, mx.grad(loss)(X))


LAYERS = {
    "softmax": (lambda x, w: mx.softmax(x * w, -1), W),
    "linear": (lambda x, w: mx.addmm(w[:, 0], x, w.T), normal(7, 24)),
    "matrix by vector": (lambda x, w: x[..., :16] @ w, normal(2, 3, 16, 1)),
    "outer product": (lambda x, w: x[..., :1] @ w, normal(1, 7)),
    "convolution": (lambda x, w: mx.conv2d(x, w, (1, 2), 1), normal(4, 3, 2, 24)),
    "depthwise": (lambda x, w: mx.conv2d(x, w, (2, 1), 1, (1, 2), 24), normal(24, 2, 3, 1)),
    "causal depthwise": (
        lambda x, w: mx.conv_general(x[0], w, padding=([3], [0]), groups=24),
        normal(24, 4, 1),
    ),
}
# MLX 0.31 has wrong gradients for these, so the oracle goes tap by tap.
BY_TAPS = {
    "convolution": lambda x, w: sum(
        mx.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])[:, i : i + 3, j:6:2] @ w[:, i, j].T
        for i in range(3)
        for j in range(2)
    ),
    "depthwise": lambda x, w: sum(
        mx.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])[:, i:4:2, 2 * j : 2 * j + 3] * w[:, i, j, 0]
        for i in range(2)
        for j in range(3)
    ),
    "causal depthwise": lambda x, w: sum(
        mx.pad(x[0], [(0, 0), (3, 0), (0, 0)])[:, k : k + 5] * w[:, k, 0] for k in range(4)
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_first_and_second_derivatives(name):
    layer, weight = LAYERS[name]

    def derivatives(library, layer):
        def loss(x, w):
            return mx.sin(layer(x / 8, w)).sum()

        second = library.grad(lambda x, w: mx.square(library.grad(loss, 1)(x, w)).sum())
        return library.value_and_grad(loss, (0, 1)), second

    theirs = derivatives(mx, BY_TAPS.get(name, layer))
    for ours, oracle in zip(derivatives(restride, layer), theirs, strict=True):
        assert_close(restride.compile(ours)(X, weight), oracle(X, weight), 1e-4)


@pytest.mark.parametrize("transpose", [True, False])
def test_a_tall_quantized_product(transpose):
    x, (packed, *scales) = normal(4, 256, 64) / 8, mx.quantize(normal(64, 64), 32, 4)
    call = Call("QuantizedMatmul", (32, 4, 0, transpose), (Type(x.dtype, x.shape),))

    def quantized(*operands):
        return mx.quantized_matmul(*operands, transpose, 32, 4)

    def both(product, x):
        return mx.vjp(lambda x: product(x, packed, *scales), [x], [x])

    def dense(*operands):
        return dense_if_tall(call, quantized, *operands)

    found = mx.compile(lambda x: both(dense, x))(x)
    assert "QuantizedMatmul" not in primitives(found) and primitives(found)["Matmul"] == 2
    assert_close(found, both(quantized, x), 1e-4)
    assert "Matmul" not in primitives(both(dense, x[0]))


def opened(name, arguments, operands, like):
    """The results of a primitive that only a GPU makes, with the types of `like`."""
    mx.eval(operands)
    node = Node(name, arguments, [Array(Type(x.dtype, x.shape), leaf=x) for x in operands])
    graph = Graph([node.result(Type(y.dtype, y.shape)) for y in like])
    results = rewrite(graph, Options(exact=False, kernels=True)).traced(*operands)
    assert name not in primitives(results)
    return list(results)


@pytest.mark.parametrize(
    ("name", "norm", "affine"),
    [
        ("RMSNorm", mx.fast.rms_norm, [W]),
        ("RMSNorm", mx.fast.rms_norm, [mx.array(1.0)]),
        ("LayerNorm", mx.fast.layer_norm, [W, B]),
        ("LayerNorm", mx.fast.layer_norm, [mx.array(1.0), mx.array(0.0)]),
    ],
)
def test_a_norm_and_its_gradients(name, norm, affine):
    def function(x, *affine):
        return norm(x, *(each if each.ndim else None for each in affine), 0.25)

    results, gradients = mx.vjp(function, [X, *affine], [G])
    assert_close(opened(name, (0.25,), [X, *affine], results), results)
    assert_close(opened(f"{name}VJP", (0.25,), [X, *affine, G], gradients), gradients, 1e-4)


@pytest.mark.parametrize(
    ("dims", "in_pairs", "offset", "periods"),
    [(24, False, 3, []), (8, True, [1, 5], []), (16, False, 2, [mx.arange(1.0, 9.0)])],
)
def test_a_rotation_and_its_gradient(dims, in_pairs, offset, periods):
    offset = mx.array(offset)
    options = {"base": None, "freqs": periods[0]} if periods else {"base": 100.0}

    def rotate(x):
        return mx.fast.rope(x, dims, traditional=in_pairs, scale=0.5, offset=offset, **options)

    for forward, x, wanted in zip((True, False), (X, G), mx.vjp(rotate, [X], [G]), strict=True):
        arguments = (dims, in_pairs, 100.0, 0.5, forward)
        assert_close(opened("RoPE", arguments, [x, offset, *periods], wanted), wanted, 1e-4)


def test_cross_entropy():
    logits, labels = X.astype(mx.bfloat16), X.argmin(-1)
    wanted = nn.losses.cross_entropy(logits.astype(mx.float32), labels)
    mx.eval(logits, labels)
    narrow, chosen = (Array(Type(x.dtype, x.shape), leaf=x) for x in (logits, labels))
    wide = Node("AsType", (mx.float32,), [narrow]).result(Type(mx.float32, X.shape))
    loss = Node("CrossEntropy", (), [wide, chosen]).result(Type(mx.float32, labels.shape))
    (found,) = rewrite(Graph([loss]), Options(exact=False, kernels=True)).traced(logits, labels)
    assert primitives(found)[KERNEL] == 1
    assert_close(found, wanted)


def test_the_windows_of_many_convolutions_are_not_all_held_at_once():
    x, weights = normal(4, 32, 32, 8), [normal(8, 3, 3, 8, seed=k) / 9 for k in range(12)]
    mx.eval(x, weights)

    def loss(weights):
        h = x
        for weight in weights:
            h = mx.conv2d(h, weight, padding=1)
        return h.square().mean()

    def clipped(grad):
        return lambda weights: optimizers.clip_grad_norm(grad(loss)(weights), 1.0)

    found = restride.compile(clipped(restride.grad), tune=False)(weights)
    # CUDA frees nothing within a batch of launches.
    assert ON_GPU or needed_bytes(found) < 7 * 9 * x.nbytes
    assert_close(found, clipped(mx.grad)(weights), 1e-4)
