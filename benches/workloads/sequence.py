"""Index code of state-space and recurrent models. Sequences are (batch, time, channels)."""

import mlx.core as mx
from mlx.core import array

from .base import pull_back, workload


def convolve_back(x: array, taps: array, g: array) -> array:
    time = x.shape[1]
    padded = mx.pad(g, [(0, 0), (0, 3), (0, 0)])
    terms = [padded[:, 3 - tap : 3 - tap + time] * taps[tap] for tap in range(4)]
    return sum(terms[1:], terms[0])


@workload(lambda k: [(2 * k, 1024, 768), (4, 768), (2 * k, 1024, 768)], convolve_back)
def causal_conv_grad(x: array, taps: array, g: array) -> array:
    """Mamba's depthwise convolution over the last four steps."""

    def convolve(x: array) -> array:
        time = x.shape[1]
        padded = mx.pad(x, [(0, 0), (3, 0), (0, 0)])
        terms = [padded[:, tap : tap + time] * taps[tap] for tap in range(4)]
        return sum(terms[1:], terms[0])

    return pull_back(convolve, x, g)


def scan(decay: array, x: array) -> array:
    states = [x[:, 0]]
    for t in range(1, x.shape[1]):
        states.append(decay[:, t] * states[-1] + x[:, t])
    return mx.stack(states, 1)


def scan_back(decay: array, x: array, g: array) -> array:
    cotangents = [g[:, -1]]
    for t in range(x.shape[1] - 2, -1, -1):
        cotangents.append(g[:, t] + decay[:, t + 1] * cotangents[-1])
    return mx.stack(cotangents[::-1], 1)


@workload(lambda k: [(8 * k, 24, 8192)] * 3, scan_back)
def selective_scan_grad(decay: array, x: array, g: array) -> array:
    """The unrolled recurrence of a state-space layer."""
    return pull_back(lambda x: scan(decay, x), x, g)


def cell(gates: list[array], memory: array) -> array:
    i, f, o, new = gates
    return mx.sigmoid(o) * mx.tanh(mx.sigmoid(f) * memory + mx.sigmoid(i) * mx.tanh(new))


@workload(
    lambda k: [(256 * k, 2048), (256 * k, 512), (256 * k, 512)],
    lambda gates, memory, g: pull_back(lambda z: cell(list(mx.split(z, 4, -1)), memory), gates, g),
)
def lstm_gates_grad(gates: array, memory: array, g: array) -> array:
    """An LSTM cell that takes its gates by slicing."""
    size = memory.shape[-1]
    return pull_back(
        lambda z: cell([z[:, k * size : (k + 1) * size] for k in range(4)], memory), gates, g
    )
