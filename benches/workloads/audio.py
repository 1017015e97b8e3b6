"""Index code of audio models. Signals are (batch, time)."""

import mlx.core as mx
from mlx.core import array

from .base import interleave, pull_back, workload

HOP = 128


@workload(
    lambda k: [(16 * k, 65536), (16 * k, 65536)],
    lambda low, high: interleave((low + high) * 0.5, (low - high) * 0.5),
)
def inverse_haar(low: array, high: array) -> array:
    """One level of wavelet synthesis."""
    signal = mx.zeros((low.shape[0], 2 * low.shape[1]))
    signal[:, 0::2] = (low + high) * 0.5
    signal[:, 1::2] = (low - high) * 0.5
    return signal


def emphasis_by_pad(x: array, g: array) -> array:
    padded = mx.pad(g, [(0, 0), (1, 1)])
    return padded[:, :-1] - 0.97 * padded[:, 1:]


@workload(lambda k: [(16 * k, 160000), (16 * k, 159999)], emphasis_by_pad)
def preemphasis_grad(x: array, g: array) -> array:
    """The high-pass filter at the start of a speech front end."""
    return pull_back(lambda x: x[:, 1:] - 0.97 * x[:, :-1], x, g)


@workload(lambda k: [(4 * k, 1000, 4 * HOP), (4 * HOP,)])
def overlap_add(frames: array, window: array) -> array:
    """The last step of an inverse STFT, with frames that overlap four times."""
    batch, count, _ = frames.shape
    weighted = frames * window
    signal = mx.zeros((batch, count + 3, HOP))
    for part in range(4):
        signal = signal.at[:, part : part + count].add(weighted[..., part * HOP : (part + 1) * HOP])
    return signal.reshape(batch, -1)
