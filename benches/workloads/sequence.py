"""Index code of sequence models. Sequences are (batch, time, channels)."""

from .base import Array, Namespace, unread, workload


@workload(lambda k: [unread((k, 1366, 768)), (4, 768), (k, 1366, 768)])
def causal_conv_grad(xp: Namespace, x: Array, taps: Array, g: Array) -> Array:
    """Mamba's depthwise convolution over the last four steps."""

    def convolve(x: Array) -> Array:
        time = x.shape[1]
        padded = xp.pad(x, [(0, 0), (3, 0), (0, 0)])
        terms = [padded[:, tap : tap + time] * taps[tap] for tap in range(4)]
        return sum(terms[1:], terms[0])

    return xp.pull_back(convolve, x, g)


@workload(lambda k: [(5 * k, 24, 8192), unread((5 * k, 24, 8192)), (5 * k, 24, 8192)], "reduction")
def selective_scan_grad(xp: Namespace, decay: Array, x: Array, g: Array) -> Array:
    """The unrolled recurrence of a state-space layer."""

    def scan(x: Array) -> Array:
        states = [x[:, 0]]
        for t in range(1, x.shape[1]):
            states.append(decay[:, t] * states[-1] + x[:, t])
        return xp.stack(states, 1)

    return xp.pull_back(scan, x, g)


@workload(lambda k: [(512 * k, 2048), (512 * k, 512), (512 * k, 512)])
def lstm_gates_grad(xp: Namespace, gates: Array, memory: Array, g: Array) -> Array:
    """An LSTM cell that takes its gates by slicing."""
    size = memory.shape[-1]

    def cell(gates: Array) -> Array:
        i, f, o, new = [gates[:, k * size : (k + 1) * size] for k in range(4)]
        return xp.sigmoid(o) * xp.tanh(xp.sigmoid(f) * memory + xp.sigmoid(i) * xp.tanh(new))

    return xp.pull_back(cell, gates, g)


def previous_tokens(xp: Namespace, x: Array) -> Array:
    return xp.pad(x, [(0, 0), (1, 0), (0, 0)])[:, :-1]


@workload(lambda k: [(k, 1024, 1024), (3, 1024)], bfloat16=True)
def token_shift(xp: Namespace, x: Array, mix: Array) -> list[Array]:
    """RWKV's blends of each token with the one before, for the key, value and receptance."""
    previous = previous_tokens(xp, x)
    return [x * mix[k] + previous * (1 - mix[k]) for k in range(3)]


@workload(lambda k: [unread((k, 1024, 1024)), (1024,), (k, 1024, 1024)], bfloat16=True)
def token_shift_grad(xp: Namespace, x: Array, mix: Array, g: Array) -> Array:
    """The one blend of RWKV's channel mixing."""
    return xp.pull_back(lambda x: x + (previous_tokens(xp, x) - x) * mix, x, g)


@workload(lambda k: [(k, 512, 32, 64), (64,), (512, 64), (512, 64)], "reduction")
def norm_then_rotate(xp: Namespace, x: Array, gain: Array, cos: Array, sin: Array) -> Array:
    """An RMS norm of each head's queries, and then their rotary embedding."""
    normed = x * xp.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain
    x = xp.permute(normed, (0, 2, 1, 3))
    return x * cos + xp.concatenate([-x[..., 32:], x[..., :32]], -1) * sin
