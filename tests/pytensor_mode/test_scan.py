"""A `Scan` is a native loop over kernels where they can do its step, and else PyTensor's own."""

import os
import signal
import threading

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from against_reference import UNREWRITTEN, WITHOUT_KERNELS, check, compile_both, floats
from pytensor.raise_op import Assert
from pytensor.scan.op import Scan
from pytensor.scan.utils import until

from restride.pytensor import RESTRIDE, _host

pytestmark = pytest.mark.usefixtures("without_fusion")

X = floats(6, 3)


def scan(step, **settings):
    return pytensor.scan(step, return_updates=False, **settings)


@pytest.fixture
def own_loops(monkeypatch):
    """The scans that have been left to PyTensor."""
    nodes, implementation = [], _host.implementation

    def noted(node):
        nodes.extend([node] if isinstance(node.op, Scan) else [])
        return implementation(node)

    monkeypatch.setattr(_host, "implementation", noted)
    return nodes


def two_taps(x, **settings):
    start = {"initial": x[:3], "taps": [-3, -1]}
    return scan(lambda a, b: a * x[2] - pt.sin(b), outputs_info=start, n_steps=7, **settings)


def doubling(x):
    def step(h):
        return [2 * h, pt.sin(h)], until(h > 9)

    return scan(step, outputs_info=[abs(x[0, 0]), None], n_steps=99)


LOOPS = {
    "state": lambda x: scan(lambda y, h: pt.tanh(h * x[0] + y), sequences=x, outputs_info=x[1]),
    "last state": lambda x: scan(lambda y, h: pt.sin(h) * y, sequences=x, outputs_info=x[1])[-1],
    "two taps": two_taps,
    "truncated gradient": lambda x: two_taps(x, truncate_gradient=3),
    "swap": lambda x: scan(lambda y, a, b: (b, a * y), sequences=x, outputs_info=[x[0], x[1]]),
    "backwards": lambda x: scan(
        lambda y, h: pt.roll(h, 1) * y.sum(), sequences=x, outputs_info=x[0], go_backwards=True
    ),
    "a vector's product": lambda x: scan(
        lambda h: pt.tanh(h @ x[:3]), outputs_info=x[0], n_steps=3
    ),
    "hidden states": lambda x: scan(
        lambda y, h: pt.logsumexp(h[:, None] + x[:3], axis=0) + y, sequences=x, outputs_info=x[0]
    ),
    "while": doubling,
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_native_loop_and_its_gradient(name, own_loops):
    check(LOOPS[name], (X,), (floats(4, 3),), gradient=True)
    assert not own_loops


@pytest.mark.parametrize("mode", [RESTRIDE, UNREWRITTEN], ids=["rewritten", "as written"])
def test_the_last_few_rows_and_other_dtypes(mode, own_loops):
    def program(x):
        weights = pt.constant(floats(40))

        def step(y, count, total):
            return count + 1, total + (weights * y[0] * count).max().astype("float32"), y > total

        start = [np.int16(1), np.float32(0), None]
        rows = [*scan(step, sequences=x, outputs_info=start), two_taps(x)]
        return [each[-k:] for k, each in enumerate(rows, 2)] + [doubling(x)[1][-9:]]

    check(program, (X,), (floats(9, 3),), mode=mode)
    assert not own_loops


LEFT = {
    "an op of MLX's": lambda x: scan(lambda y: pt.sort(y)[1:], sequences=x[::-1]),
    "a matrix product": lambda x: scan(lambda h: pt.tanh(h @ x[:3]), outputs_info=x, n_steps=3),
    "an index": lambda x: scan(
        lambda k, h: h * x[k] + h[k], sequences=pt.arange(3), outputs_info=x[0]
    ),
}


@pytest.mark.parametrize("name", LEFT)
def test_a_step_that_kernels_cannot_do(name, own_loops):
    check(LEFT[name], (X,), (floats(4, 3),), gradient=True)
    assert own_loops


@pytest.mark.parametrize("part", [np.array([3, 0, 3]), slice(2, 5)], ids=["indices", "slice"])
@pytest.mark.parametrize(("length", "is_native"), [(9, True), (900, False)])
def test_a_small_part_of_a_state(part, length, is_native, own_loops):
    def program(x, start):
        return scan(lambda y, h: h[part].inc(y * h[1]), sequences=x, outputs_info=start)[-1]

    check(program, (X, floats(length)))
    assert bool(own_loops) != is_native


def test_an_assertion_holds_in_each_step():
    def program(x):
        return scan(lambda y, h: Assert("too large")(h + y, h < 3), sequences=x, outputs_info=x[0])

    function, _ = compile_both(program, (np.ones(2),))
    assert function(np.ones(2))[0].tolist() == [2, 3]
    with pytest.raises(AssertionError, match="too large"):
        function(np.ones(3))


def test_a_sequence_that_is_too_short():
    def program(x, n):
        return scan(lambda y, h: h * y + 1, sequences=x, outputs_info=x[0], n_steps=n)

    function = check(program, (X, 6), (X, 1))
    with pytest.raises(ValueError, match="required number of steps"):
        function(X, 7)


def test_a_signal_ends_a_native_loop():
    def program(x, n):
        return scan(lambda h: h * x + 1, outputs_info=x, n_steps=n)[-1]

    function = check(program, (0.5, 3))
    # Without the signal, this would take hours.
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGUSR1]).start()
        function(0.5, 10**12)
    signal.signal(signal.SIGUSR1, previous)


def test_a_scan_keeps_only_the_steps_that_are_read():
    x = pt.dvector()
    states = scan(lambda term, total: total / 2 + term, sequences=x, outputs_info=x[0])
    function = pytensor.function([x], states[-1], mode=RESTRIDE)
    [loop] = (node for node in function.maker.fgraph.apply_nodes if isinstance(node.op, Scan))
    assert [y.type.ndim for y in loop.outputs] == [0]
    assert function(np.array([8.0, 2.0, 1.0])) == 5


def test_without_kernels_the_default_linker_runs_the_loop(own_loops):
    with pytensor.config.change_flags(linker="auto"):
        check(LOOPS["state"], (X,), mode=WITHOUT_KERNELS)
    assert own_loops
