"""Without kernels, the ops of `mx.fast` stay fused on a GPU. On the CPU, MLX spells them out."""

import mlx.core as mx
import mlx.nn as nn
import pytest
from graphs import KERNEL, ON_GPU, assert_close, normal, primitives, rewritten

import restride

Q, K, V = (normal(2, heads, 16, 64, seed=k).astype(mx.float16) for k, heads in enumerate([4, 2, 2]))
W, B = (normal(64, seed=k).astype(mx.float16) for k in range(2))
MASK = mx.tril(mx.ones((16, 16), mx.bool_))
TARGETS = mx.array(Q.argmin(-1).tolist())
TOLERANCE = 3e-2


def attention(**options):
    return lambda q, k, v: mx.fast.scaled_dot_product_attention(q, k, v, scale=0.125, **options)


def rope(**options):
    usual = {"traditional": False, "base": 1e4, "scale": 1.0, "offset": 3}
    return lambda x: mx.fast.rope(x, 32, **usual | options)


CASES = {
    "rms_norm": (lambda x, w: mx.fast.rms_norm(x, w, 1e-5), Q, W),
    "bare rms_norm": (lambda x: mx.fast.rms_norm(x, None, 1e-5), Q),
    "layer_norm": (lambda x, w, b: mx.fast.layer_norm(x, w, b, 1e-5), Q, W, B),
    "bare layer_norm": (lambda x: mx.fast.layer_norm(x, None, None, 1e-5), Q),
    "rope": (rope(), Q),
    "rope in pairs": (rope(traditional=True, offset=mx.array([1, 5])), Q),
    "rope with freqs": (rope(base=None, freqs=mx.array([1.0 + k for k in range(16)])), Q),
    "attention": (attention(), Q, K, V),
    "causal attention": (attention(mask="causal"), Q, K, V),
    "masked attention": (attention(mask=MASK), Q, K, V),
    "attention with sinks": (attention(sinks=W[:4]), Q, K, V),
    "attention of one query": (attention(), Q[:, :, :1], K, V),
}
if hasattr(mx.fast, "cross_entropy"):
    CASES["cross entropy"] = (lambda x: mx.fast.cross_entropy(x, TARGETS)[..., None], Q)
if "window_size" in mx.fast.scaled_dot_product_attention.__doc__:
    CASES["attention in a window"] = (attention(mask="causal", window_size=4), Q, K, V)
mx.eval(CASES, MASK)

needs_gpu = pytest.mark.skipif(not ON_GPU, reason="the CPU has no fused calls to count")


def fused(*trees):
    names = ("RMSNorm", "LayerNorm", "RoPE", "ScaledDotProductAttention", "CrossEntropy")
    return {name: n for name, n in primitives(*trees).items() if name.startswith(names)}


def loss_of(function):
    return lambda *args: (function(*args).astype(mx.float32) * args[0]).sum() / 8


@pytest.mark.parametrize("name", CASES)
def test_forward(name):
    function, *args = CASES[name]
    found = restride.compile(function)(*args) if ON_GPU else rewritten(function, *args)[0]
    assert_close(found, function(*args), TOLERANCE)


@needs_gpu
@pytest.mark.parametrize("name", CASES)
def test_forward_makes_the_same_fused_calls(name):
    function, *args = CASES[name]
    assert fused(restride.compile(function, kernels=False)(*args)) == fused(function(*args))


@needs_gpu
@pytest.mark.parametrize("name", CASES)
def test_gradients_make_the_same_fused_calls(name):
    """Counted in compiled graphs, since it is `mx.compile` that merges a vjp's forward call."""
    function, *args = CASES[name]
    loss, argnums = loss_of(function), list(range(len(args)))
    theirs, ours = (
        mx.value_and_grad(loss, argnums),
        restride.value_and_grad(loss, argnums, kernels=False),
    )
    expected = fused(mx.compile(theirs)(*args))
    assert fused(ours(*args)) == expected
    assert fused(restride.compile(ours)(*args)) == expected
    assert fused(restride.compile(theirs, kernels=False)(*args)) == expected


@pytest.mark.parametrize("name", CASES)
def test_gradients_agree(name):
    function, *args = CASES[name]
    loss, argnums = loss_of(function), list(range(len(args)))
    mx.disable_compile()
    try:
        assert_close(restride.grad(loss, argnums)(*args), mx.grad(loss, argnums)(*args), TOLERANCE)
    finally:
        mx.enable_compile()


@pytest.mark.skipif(not ON_GPU, reason="test_opened.py makes these primitives for the CPU")
@pytest.mark.parametrize("name", [name for name in CASES if "norm" in name or "rope" in name])
def test_mlx_s_gradients_are_opened_too(name):
    function, *args = CASES[name]
    gradient = mx.grad(loss_of(function), list(range(len(args))))
    found = restride.compile(gradient)(*args)
    assert not fused(found)
    assert_close(found, gradient(*args), TOLERANCE)


@pytest.mark.skipif(not ON_GPU, reason="only CUDA has the hazard grad_layer_norm_tail")
@pytest.mark.parametrize("grad", [mx.grad, restride.grad], ids=["by MLX", "by restride"])
@pytest.mark.parametrize("options", [{}, {"kernels": False}, {"exact": True}], ids=str)
def test_the_gradient_of_a_layer_norm_of_any_width(grad, options):
    args = normal(3, 10), normal(10), normal(10, seed=1)
    loss = loss_of(lambda x, w, b: mx.fast.layer_norm(x, w, b, 1e-5))
    with mx.stream(mx.cpu):
        expected = mx.grad(loss, (0, 1, 2))(*args)
    assert_close(restride.compile(grad(loss, (0, 1, 2)), **options)(*args), expected, 1e-4)


@needs_gpu
@pytest.mark.parametrize("checkpoint", [lambda f: f, mx.checkpoint], ids=["plain", "checkpoint"])
@pytest.mark.parametrize("mask", ["causal", "array"])
def test_a_step_under_mlx_s_own_gradient_keeps_its_fused_calls(mask, checkpoint):
    """CUDA has a fused gradient for multiples of 128 queries."""
    x, targets = normal(1, 2, 128, 64).astype(mx.bfloat16), mx.zeros((1, 2, 128), mx.int32)
    attend = checkpoint(attention(mask=mx.tri(128, dtype=mx.bool_) if mask == "array" else mask))
    model = nn.Linear(64, 64)
    model.set_dtype(mx.bfloat16)

    def loss(x):
        logits = attend(model(x), mx.roll(x, 1, 2), x)
        return nn.losses.cross_entropy(logits, targets, reduction="mean")

    def step(compile):
        mx.eval(model, x, targets)
        return compile(nn.value_and_grad(model, loss), model.state, model.state)(x)

    found = step(restride.compile)
    calls, kernels = fused(found), primitives(found)[KERNEL]
    expected = step(mx.compile)
    assert calls == fused(expected) and kernels > 0
    assert mask == "array" or "ScaledDotProductAttentionVJP" in calls
    assert_close(found, expected, 5e-2)


@pytest.mark.skipif("attention in a window" not in CASES, reason="this MLX has no windows")
@pytest.mark.parametrize("wrap", [restride.compile, lambda f: f], ids=["compiled", "alone"])
def test_attention_keeps_its_window_in_training(wrap):
    """CUDA has a fused gradient for multiples of 128 queries."""
    q, k, v = (normal(1, 2, 128, 64, seed=k).astype(mx.bfloat16) for k in range(3))

    def loss(q):
        return attention(mask="causal", window_size=16)(q, k, v).astype(mx.float32).square().sum()

    expected = mx.value_and_grad(loss)(q)
    found = wrap(restride.value_and_grad(loss, strict=True))(q)
    assert fused(found).keys() == fused(expected).keys()
    assert_close(found, expected, 5e-2)
