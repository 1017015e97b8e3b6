"""Who gets generated kernels, and what happens where they cannot be had."""

import os
import subprocess
import sys

import mlx.core as mx
import numpy as np
import pytest
from graphs import KERNEL, assert_close, needed_bytes, normal, primitives

import restride
from restride import _launch
from restride._loader import has_hazard


def step(u):
    return u + 0.25 * (mx.roll(u, 1, 0) + mx.pad(u[:, 1:], [(0, 0), (0, 1)]) - 2 * u)


def loss(u):
    return mx.square(step(u)).sum()


def kernels_in(function, *args):
    mx.eval(args)
    return primitives(function(*args))[KERNEL]


def test_a_chain_of_index_ops_is_one_node():
    u = normal(16, 24)
    mx.eval(u)
    assert primitives(restride.compile(step)(u)) == {KERNEL: 1}
    assert_close(restride.compile(step)(u), step(u))


@pytest.mark.parametrize("transform", [restride.compile, restride.grad, restride.value_and_grad])
def test_they_are_on_unless_turned_off(transform, monkeypatch):
    u = normal(16, 24)
    assert kernels_in(transform(loss), u) > 0
    assert kernels_in(transform(loss, kernels=False), u) == 0
    monkeypatch.setenv("RESTRIDE_KERNELS", "0")
    assert kernels_in(transform(loss), u) == 0


def test_an_inner_function_can_turn_them_off():
    assert kernels_in(restride.compile(restride.grad(loss, kernels=False)), normal(16, 24)) == 0


def test_optimize_gives_code_that_mlx_can_transform_unless_they_are_asked_for():
    program = restride.Program.parse(
        '(input x float32 (8)) (output (exp (pad (get x "1:") :width 1)))'
    )
    x = normal(8)
    plain, generated = (
        restride.load(restride.optimize(program, **restride.current_target(), **options)).main
        for options in ({}, {"kernels": True})
    )
    assert (kernels_in(plain, x), kernels_in(generated, x)) == (0, 1)
    assert_close(generated(x), plain(x))
    assert_close(mx.grad(lambda x: plain(x)[0].sum())(x)[1:], mx.exp(x[1:]))


def test_symbolic_sizes_get_kernels_for_the_first_sixteen_sets():
    text = '(input x float32 (n)) (input k int) (output (* (pad (get x "k:") :width 1) 2))'
    optimized = restride.optimize(
        restride.Program.parse(text), **restride.current_target(), kernels=True
    )
    traced, x = restride.load(optimized).traced, normal(24)
    mx.eval(x)
    results = [traced(x, k)[0] for k in [*range(18), 0]]
    assert [primitives(y)[KERNEL] for y in results] == [1] * 16 + [0, 0, 1]
    assert_close(results, [mx.pad(x[k:], 1) * 2 for k in [*range(18), 0]])


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16, mx.float32])
def test_exact_keeps_every_bit(dtype):
    def f(a, b):
        y = (a * b + mx.roll(a, 1)) * b / (a - 3)
        return y, mx.exp(y * 0.01) + mx.tanh(a[::-1])

    a, b = (normal(1000, seed=seed).astype(dtype) for seed in range(2))
    assert kernels_in(restride.compile(f, exact=True), a, b) > 0
    assert_close(restride.compile(f, exact=True)(a, b), f(a, b), tolerance=0)


def test_a_comparison_sees_16_bit_floats_as_mlx_rounds_them():
    def f(a, b):
        y = a * b + a
        return mx.where(y == y.max(-1, keepdims=True), 1, 0), mx.floor((a + b) * 8)

    a, b = (normal(64, 64, seed=seed).astype(mx.bfloat16) for seed in range(2))
    assert_close(restride.compile(f)(a, b), f(a, b), tolerance=0)


def test_a_small_update_stays_mlxs_own_so_that_it_can_be_in_place():
    def write(cache, entry):
        cache[:, 70:71] = mx.tanh(entry * 2)
        return cache

    cache, entry = normal(4, 128, 8), normal(4, 1, 8)
    mx.eval(cache, entry)
    assert primitives(restride.compile(write)(cache[:], entry))["SliceUpdate"] == 1


@pytest.mark.skipif(mx.default_device() == mx.gpu, reason="CUDA's kernels need no C compiler")
def test_without_a_compiler_mlxs_ops_run_with_one_warning(tmp_path):
    script = """
import mlx.core as mx, restride
x = mx.arange(6.0)
for shift in (1, 2):
    f = restride.compile(lambda x: mx.roll(mx.softmax(x), shift)[1:] > 0.1, strict=True)
    print(f(x).tolist())
"""
    environment = os.environ | {
        "CC": str(tmp_path / "no-cc"),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-W", "always", "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    shares = np.exp(np.arange(6)) / np.exp(np.arange(6)).sum()
    assert done.stdout.splitlines() == [
        str((np.roll(shares, k)[1:] > 0.1).tolist()) for k in (1, 2)
    ]
    assert done.stderr.count("FallbackWarning") == 1
    assert "no-cc" in done.stderr


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16], ids=str)
@pytest.mark.parametrize("shape", [(40,), (512, 512)], ids=["at once", "in stages"])
def test_no_16_bit_element_exceeds_its_maximum(shape, dtype):
    def gaps(x):
        y = x * 1.1
        greatest, larger = y.T.max(), mx.maximum(y, 1)
        return mx.sqrt(greatest - y), mx.sqrt(larger - y), greatest, larger

    for seed in range(4):
        below_all, below_own, *_ = restride.compile(gaps)(normal(*shape, seed=seed).astype(dtype))
        assert (below_all.min().item(), below_own.min().item()) == (0, 0)


def adam_like(w, m, g):
    m = 0.9 * m + mx.roll(g, 1, 0)
    return w - m / m.sum(-1, keepdims=True), m


@pytest.mark.skipif(mx.default_device().type != mx.cpu, reason="a GPU's kernel reuses no buffer")
@pytest.mark.parametrize("is_kept", [False, True])
def test_an_update_is_in_place_unless_the_old_array_is_kept(is_kept):
    step = restride.compile(adam_like, tune=False)
    state, g = [mx.random.uniform(shape=(512, 512)) for _ in range(2)], mx.ones((512, 512))
    mx.eval(step(*state, g))
    copies = [np.array(x) for x in state]
    wanted = [np.array(y) for y in adam_like(*state, g)]
    kept, state = state * is_kept, step(*state, g)
    mx.synchronize()
    mx.reset_peak_memory()
    held = mx.get_active_memory()
    mx.eval(state)
    assert (mx.get_peak_memory() - held >= g.nbytes) == is_kept
    assert all(np.allclose(x, y, atol=1e-6) for x, y in zip(state, wanted, strict=True))
    assert all(map(np.array_equal, kept, copies))


@pytest.mark.skipif(not mx.cuda.is_available(), reason="only CUDA has such batches")
def test_mlx_starts_its_launches_where_a_batch_ends():
    def peak(end):
        y = mx.ones((2048, 2048)) * 2
        for _ in range(40):
            y = end(mx.concatenate([y[1:], y[:1]]))
        needed = needed_bytes(y)
        assert (y == 2).all()
        return needed

    assert peak(_launch.end_batch) < peak(lambda y: y) / 4


def test_a_product_beside_a_kernel_reads_a_reversed_batch():
    """The hazard matmul_flipped_batch, on a GPU."""
    a, b = normal(6, 256, 64), normal(6, 64, 256) / 8
    function = restride.compile(lambda a, b: mx.roll(mx.tanh(a @ b), 1, 2) + 1, tune=False)
    for view in (lambda x: x[4:1:-1], lambda x: x[1:4], lambda x: x[::2]):
        expected = np.roll(np.tanh(view(np.array(a)) @ view(np.array(b))), 1, 2) + 1
        np.testing.assert_allclose(function(view(a), view(b)), expected, atol=1e-4)


@pytest.mark.parametrize("kernels", [False, True])
def test_the_guard_of_a_product_does_not_copy_a_part_of_a_larger_array(kernels, monkeypatch):
    monkeypatch.setenv("RESTRIDE_AVOID", "matmul_flipped_batch")
    a, b = normal(6, 256, 64), normal(6, 64, 4)
    found = restride.compile(lambda a, b: a @ b, kernels=kernels)(a[1:4], b[4:1:-1])
    guard = "Contiguous" if has_hazard("strided_of_view") else "AsStrided"
    assert primitives(found)[guard] == 2
    np.testing.assert_allclose(found, np.array(a)[1:4] @ np.array(b)[4:1:-1], atol=1e-4)
