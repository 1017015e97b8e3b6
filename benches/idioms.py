"""Times idioms that compute far more than they read, each beside a form that an expert would write.

Prints the speed-ups over `mx.compile` of the written form.
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import mlx.core as mx
import mlx.nn as nn
import timing

import restride
from restride import _tf32

Function = Callable[..., Any]


class Idiom(NamedTuple):
    written: Function
    by_hand: Function
    operands: list[tuple[int, ...] | tuple[range, tuple[int, ...]]]
    """The shape of each array of floats, or the range and the shape of one of integers."""
    assume_finite: bool = False

    def arguments(self) -> list[mx.array]:
        def draw(operand: Any) -> mx.array:
            if isinstance(operand[0], range):
                return mx.random.randint(operand[0].start, operand[0].stop, operand[1])
            return mx.random.normal(operand)

        return [draw(operand) for operand in self.operands]


def attention(q: mx.array, k: mx.array, v: mx.array) -> mx.array:
    return mx.fast.scaled_dot_product_attention(q, k, v, scale=0.2, mask="causal")


def token_losses(h: mx.array, table: mx.array, labels: mx.array) -> mx.array:
    return nn.losses.cross_entropy(h @ table.T, labels)


def two_layers(x: mx.array, a: mx.array, b: mx.array) -> mx.array:
    return mx.conv2d(nn.relu(mx.conv2d(x, a, padding=1)), b, stride=2, padding=1)


def pooled(x: mx.array, w: mx.array) -> mx.array:
    return nn.MaxPool1d(3, 2)(x @ w)  # type: ignore[no-any-return]


def one_hot(labels: mx.array, classes: int) -> mx.array:
    return mx.equal(labels[..., None], mx.arange(classes)).astype(mx.float32)


def routed(x: mx.array, keys: mx.array) -> mx.array:
    order = mx.argsort(keys, 1)[..., None]
    return mx.take_along_axis(mx.tanh(mx.take_along_axis(x, order, 1)), mx.argsort(order, 1), 1)


def gradient(function: Function) -> Function:
    return mx.grad(lambda *operands: mx.sum(mx.square(function(*operands))))


def top_positions(x: mx.array) -> mx.array:
    some = mx.argpartition(-x, 7)[:, :8]
    return mx.take_along_axis(some, mx.argsort(-mx.take_along_axis(x, some, 1)), 1)


LOSS = [(3, 128, 48), (1500, 48), (range(1500), (3, 128))]
IDIOMS = {
    "every_eighth_loss": Idiom(
        lambda h, t, y: token_losses(h, t, y)[:, ::8],
        lambda h, t, y: token_losses(h[:, ::8], t, y[:, ::8]),
        LOSS,  # type: ignore[arg-type]
    ),
    "chosen_losses": Idiom(
        lambda h, t, y, i: token_losses(h, t, y)[mx.arange(3), i],
        lambda h, t, y, i: token_losses(h[mx.arange(3), i], t, y[mx.arange(3), i]),
        [*LOSS, (range(128), (3,))],  # type: ignore[list-item]
    ),
    "last_hidden_states": Idiom(
        lambda h, w, i: mx.take_along_axis(mx.tanh(h @ w), i[:, None, None], 1),
        lambda h, w, i: mx.tanh(mx.take_along_axis(h, i[:, None, None], 1) @ w),
        [(8, 128, 64), (64, 256), (range(128), (8,))],
    ),
    "logits_of_labels": Idiom(
        lambda h, t, y: mx.take_along_axis(h @ t.T, y[..., None], -1),
        lambda h, t, y: mx.sum(h * t[y], -1, keepdims=True),
        LOSS,  # type: ignore[arg-type]
    ),
    "crop_of_convolutions": Idiom(
        lambda x, a, b: two_layers(x, a, b)[:, 10:14, :4],
        lambda x, a, b: two_layers(x[:, 18:29, :9], a, b)[:, 1:5, :4],
        [(2, 64, 64, 8), (16, 3, 3, 8), (16, 3, 3, 16)],
    ),
    "last_pooling_windows": Idiom(
        lambda x, w: pooled(x, w)[:, -4:],
        lambda x, w: pooled(x[:, -9:], w),
        [(4, 513, 32), (32, 64)],
    ),
    "last_query": Idiom(
        lambda q, k, v: attention(q, k, v)[:, :, -1],
        lambda q, k, v: attention(q[:, :, -1:], k, v)[:, :, 0],
        [(1, 4, 192, 32), (1, 2, 192, 32), (1, 2, 192, 32)],
    ),
    "end_of_a_reverse_scan": Idiom(
        lambda x: mx.cummin(x, 0, reverse=True)[-16:],
        lambda x: mx.cummin(x[-16:], 0, reverse=True),
        [(1024, 128)],
    ),
    "gradient_of_a_prefix": Idiom(
        gradient(lambda x: mx.cumsum(x, 1)[:, :32]),
        gradient(lambda x: mx.cumsum(x[:, :32], 1)),
        [(256, 2048)],
    ),
    "least_of_each_column": Idiom(lambda x: mx.sort(x, 0)[0], lambda x: x.min(0), [(2000, 64)]),
    "median": Idiom(
        lambda x: mx.sort(x)[:, 2000], lambda x: mx.partition(x, 2000)[:, 2000], [(32, 4001)]
    ),
    "best_eight": Idiom(lambda x: mx.argsort(-x)[:, :8], top_positions, [(32, 4000)]),
    "greatest_five": Idiom(
        lambda x: mx.sort(x)[:, ::-1][:, :5],
        lambda x: mx.sort(mx.topk(x, 5))[:, ::-1],
        [(32, 4000)],
    ),
    "position_of_the_greatest": Idiom(
        lambda x: mx.argsort(x)[:, -1], lambda x: mx.argmax(x, 1), [(32, 4000)]
    ),
    "ranks": Idiom(
        lambda x: mx.argsort(mx.argsort(x)),
        lambda x: mx.put_along_axis(
            mx.zeros(x.shape, mx.uint32), mx.argsort(x), mx.arange(4000, dtype=mx.uint32)[None], 1
        ),
        [(16, 4000)],
    ),
    "there_and_back": Idiom(routed, lambda x, keys: mx.tanh(x), [(4, 1024, 16), (4, 1024)]),
    "gradient_there_and_back": Idiom(
        gradient(lambda x, k: mx.sin(x[mx.argsort(k)])[mx.argsort(mx.argsort(k))]),
        gradient(lambda x, k: mx.sin(x)),
        [(4096, 16), (4096,)],
    ),
    "patches_by_index": Idiom(
        lambda x: x[:, 2 * mx.arange(500)[:, None] + 3 * mx.arange(8)].sum(2),
        lambda x: mx.as_strided(x, (8, 500, 8, 16), (1024 * 16, 32, 48, 1)).sum(2),
        [(8, 1024, 16)],
    ),
    "traces_of_products": Idiom(
        lambda a, b: mx.trace(a @ b, axis1=1, axis2=2),
        lambda a, b: mx.sum(a * b.swapaxes(1, 2), (1, 2)),
        [(4, 128, 96), (4, 96, 128)],
    ),
    "a_product_for_each_row": Idiom(
        lambda a, b: mx.stack([a[k] @ b[k] for k in range(48)], 1),
        lambda a, b: (a @ b).swapaxes(0, 1),
        [(48, 4, 8), (48, 8, 4)],
    ),
    "a_scan_for_each_row": Idiom(
        lambda x: mx.stack([mx.cumprod(x[k][::-1])[::-1] for k in range(48)]),
        lambda x: mx.cumprod(x, 1, reverse=True),
        [(48, 64)],
    ),
    "masked_pick": Idiom(
        lambda x, y: mx.where(y[None] == mx.arange(800)[:, None], x, 0).sum(0),
        lambda x, y: mx.take_along_axis(x, y[None], 0)[0],
        [(800, 512), (range(800), (512,))],
    ),
    "embedding_by_identity": Idiom(
        lambda y, t: mx.eye(600)[y] @ t,
        lambda y, t: t[y],
        [(range(600), (4, 64)), (600, 48)],
        assume_finite=True,
    ),
    "sums_by_label": Idiom(
        lambda y, x: one_hot(y, 400).T @ x,
        lambda y, x: mx.zeros((400, 32)).at[y].add(x),
        [(range(400), (1024,)), (1024, 32)],
        assume_finite=True,
    ),
    "scaled_columns": Idiom(
        lambda a, d: a @ mx.diag(d), lambda a, d: a * d, [(2, 96, 192), (192,)], assume_finite=True
    ),
    "gradient_of_a_diagonal": Idiom(
        gradient(lambda a, b: mx.diag(a @ b)),
        gradient(lambda a, b: mx.sum(a * b.T, 1)),
        [(192, 128), (128, 192)],
        assume_finite=True,
    ),
    "gradient_of_the_last_losses": Idiom(
        gradient(lambda h, t, y: token_losses(h, t, y)[:, -8:]),
        gradient(lambda h, t, y: token_losses(h[:, -8:], t, y[:, -8:])),
        LOSS,  # type: ignore[arg-type]
        assume_finite=True,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the idioms; by default, all")
    parser.add_argument("--device", choices=["cpu", "gpu"])
    parser.add_argument("--seconds", type=float, default=0.5, help="for each idiom")
    options = parser.parse_args()
    if unknown := sorted(set(options.names) - set(IDIOMS)):
        parser.error(f"there is no idiom named {unknown[0]}")
    timing.use_device(options.device)
    print(f"{timing.setting()}\n{'':30}{'by hand':>9}{'restride':>10}")
    for name in options.names or IDIOMS:
        idiom = IDIOMS[name]
        arguments = idiom.arguments()
        optimized = restride.compile(idiom.written, strict=True, assume_finite=idiom.assume_finite)
        forms = [mx.compile(idiom.written), mx.compile(idiom.by_hand), optimized]
        calls = [functools.partial(form, *arguments) for form in forms]
        expected = idiom.written(*arguments)
        # CUDA's TF32 leaves an error in proportion to the terms, also where they cancel.
        slack = 1e-2 * (float(mx.abs(expected).max()) if _tf32.is_in_use() else 1)
        if not all(mx.allclose(call(), expected, 1e-2, slack) for call in calls):
            raise SystemExit(f"the forms of {name} give different results")
        written, by_hand, own = timing.median_seconds(calls, options.seconds)
        print(f"{name:30}{written / by_hand:8.2f}x{written / own:9.2f}x", flush=True)


if __name__ == "__main__":
    main()
