"""A call that restride cannot read passes through, and the graph around it is optimized."""

import gc
import logging
import warnings
import weakref

import mlx.core as mx
import pytest
from graphs import ON_GPU, assert_close, needed_bytes, normal, primitives

import restride

X = normal(4, 4) + 4 * mx.eye(4)
EXPERTS = mx.arange(64, dtype=mx.uint32) // 16
TOKENS = normal(64, 1, 4)
mx.eval(X, EXPERTS, TOKENS)


@mx.custom_function
def rounded(x):
    return mx.round(x)


@rounded.vjp
def _(x, cotangent, output):
    return cotangent * (x - output)


def experts(x):
    w = mx.stack([x, x.T, -x, x * x])
    return mx.gather_mm(TOKENS, w, rhs_indices=EXPERTS, sorted_indices=True)


def delta_rule(x):
    q = mx.tile(x / 16, (1, 8)).reshape(1, 4, 1, 32)
    gate = mx.sigmoid(x[:1, :, None])
    return mx.fast.gated_delta_update(q, q, q, gate, gate)[0]


CALLS = {
    "custom_function": rounded,
    "solve": lambda x: mx.linalg.solve(x, x.T, stream=mx.cpu),
    "lu": lambda x: mx.linalg.lu(x, stream=mx.cpu)[2],
    "logcumsumexp": lambda x: mx.logcumsumexp(x, 0),
    "invert": lambda x: ~mx.abs(x).astype(mx.uint32),
    "fp8": lambda x: mx.from_fp8(mx.to_fp8(x), mx.float32),
    "segmented_mm": lambda x: mx.segmented_mm(x, x, mx.array([[0, 1], [1, 4]], mx.uint32)),
    "gradient of sorted experts": mx.grad(lambda x: experts(x).square().sum()),
    "random bytes": lambda x: x * mx.random.uniform(shape=(1,), key=mx.random.key(1)),
}
if hasattr(mx.linalg, "det"):
    CALLS["det"] = lambda x: mx.linalg.det(mx.tile(x, (2, 2)) + mx.eye(8), stream=mx.cpu)
if hasattr(mx.fast, "gated_delta_update"):
    CALLS["gated_delta_update"] = delta_rule


def around(call):
    """Only the optimizer removes these gathers."""

    def f(x):
        y = call(x[mx.arange(0, 4)]).flatten()
        return y[mx.arange(0, len(y), 2)]

    return f


@pytest.mark.parametrize("name", CALLS)
def test_under_compile(name):
    f = around(CALLS[name])
    compiled = restride.compile(f)
    assert primitives(compiled(X))["Gather"] <= primitives(CALLS[name](X))["Gather"]
    for x in (X, X.T + 1):
        assert_close(compiled(x), f(x), 1e-4)


GRADIENTS = {
    "by MLX": lambda f: restride.compile(mx.grad(f)),
    "by restride": lambda f: restride.compile(restride.grad(f)),
    "alone": restride.grad,
    "under mx.vmap": lambda f: lambda x: mx.vmap(restride.grad(f))(x[None])[0],
}


@pytest.mark.parametrize("how", GRADIENTS)
@pytest.mark.parametrize("call", [rounded, CALLS["logcumsumexp"]], ids=["custom", "logcumsumexp"])
def test_its_gradient_is_its_own(how, call):
    def loss(x):
        return around(call)(x).square().sum()

    gradient = GRADIENTS[how](loss)
    for x in (X, X.T + 0.25):
        assert_close(gradient(x), mx.grad(loss)(x), 1e-4)


@pytest.mark.parametrize("outer", [mx.grad, restride.grad])
def test_a_custom_gradient_holds_in_a_second_derivative(outer):
    def second(outer, inner):
        return outer(lambda x: inner(lambda x: (rounded(x) * x * x).sum())(x).sum())(X)

    # Before 0.32, the inner vjp makes MLX forget which arrays are the outer tracers.
    with warnings.catch_warnings(action="ignore", category=restride.FallbackWarning):
        assert_close(second(outer, restride.grad), second(mx.grad, mx.grad), 1e-4)


def test_calls_that_look_alike_share_a_program_but_not_their_primitives(caplog):
    def loss(x, axis, w):
        scaled = mx.custom_function(lambda x: x)
        scaled.vjp(lambda x, cotangent, _: cotangent * w)
        return (mx.logcumsumexp(scaled(x), axis) * w).sum()

    def plain(x, axis, w):
        return (mx.logcumsumexp(x, axis) * w).sum()

    for f in (loss, plain):
        gradient = restride.grad(f)
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "restride"):
            for axis, w in [(0, X), (1, X), (0, -X)]:
                assert_close(gradient(X, axis, w), mx.grad(f)(X, axis, w), 1e-4)
        assert len(caplog.records) == 1


def test_a_primitive_lives_as_long_as_the_compiled_function():
    rules = []

    def f(x):
        def rule(x, cotangent, output):
            return cotangent

        rules.append(weakref.ref(rule))
        function = mx.custom_function(lambda x: x * x)
        function.vjp(rule)
        return restride.grad(lambda x: (function(x) * x).sum())(x)

    compiled = restride.compile(f)
    assert_close(compiled(X), X * X + X)
    del compiled
    gc.collect()
    assert [rule() for rule in rules] == [None]


def kernel_of_this_gpu():
    index = "thread_position_in_grid.x" if mx.metal.is_available() else "threadIdx.x"
    make = mx.fast.metal_kernel if mx.metal.is_available() else mx.fast.cuda_kernel
    return make("squares", ["x"], ["y"], f"int i = {index}; if (i % 2) y[i] = x[i] * x[i];")


@pytest.mark.skipif(not ON_GPU, reason="a custom kernel needs a GPU")
@pytest.mark.parametrize("how", ["by MLX", "by restride", "alone"])
def test_a_custom_kernel_with_a_vjp(how):
    kernel = kernel_of_this_gpu()
    launch = {"grid": (16, 1, 1), "threadgroup": (16, 1, 1), "init_value": 7}

    @mx.custom_function
    def squares(x):
        return kernel(inputs=[x], output_shapes=[x.shape], output_dtypes=[x.dtype], **launch)[0]

    squares.vjp(lambda x, cotangent, y: squares(cotangent) + y)

    def loss(x):
        return (squares(x[::-1]) * x).sum()

    assert_close(restride.compile(squares)(X), mx.where(mx.arange(4) % 2, X * X, 7))
    assert_close(GRADIENTS[how](loss)(X), mx.grad(loss)(X), 1e-4)


def test_a_kernel_reads_the_gradient_of_the_experts_without_a_copy():
    def step(grad, w, x):
        def loss(w):
            y = mx.gather_mm(x, w.swapaxes(1, 2), rhs_indices=EXPERTS, sorted_indices=True)
            return y.square().mean()

        return mx.square(grad(loss)(w) - w).sum(2)

    w, x = normal(4, 256, 256), normal(64, 1, 256)
    compiled = restride.compile(lambda w, x: step(restride.grad, w, x), tune=False)
    assert_close(compiled(w, x), step(mx.grad, w, x), 1e-4)
    assert needed_bytes(compiled(w, x)) < 1.7 * w.nbytes
