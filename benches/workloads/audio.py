"""Index code of audio models. Signals are (batch, time)."""

from .base import Array, Namespace, unread, window, workload

HOP = 128


@workload(lambda k: [(8 * k, 65536)] * 2)
def inverse_haar(xp: Namespace, low: Array, high: Array) -> Array:
    """One level of wavelet synthesis."""
    signal = xp.zeros((low.shape[0], 2 * low.shape[1]), low)
    signal = xp.assign(signal, window[:, 0::2], (low + high) * 0.5)
    return xp.assign(signal, window[:, 1::2], (low - high) * 0.5)


@workload(lambda k: [unread((7 * k, 160000)), (7 * k, 159999)])
def preemphasis_grad(xp: Namespace, x: Array, g: Array) -> Array:
    """The high-pass filter at the start of a speech front end."""
    return xp.pull_back(lambda x: x[:, 1:] - 0.97 * x[:, :-1], x, g)


@workload(lambda k: [(2 * k, 1200, 4 * HOP), (4 * HOP,)])
def overlap_add(xp: Namespace, frames: Array, taper: Array) -> Array:
    """The last step of an inverse STFT, with frames that overlap four times."""
    batch, count, _ = frames.shape
    weighted = frames * taper
    signal = xp.zeros((batch, count + 3, HOP), frames)
    for part in range(4):
        piece = weighted[..., part * HOP : (part + 1) * HOP]
        signal = xp.add_to_window(signal, window[:, part : part + count], piece)
    return signal.reshape(batch, -1)
