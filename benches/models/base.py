"""What a model is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mlx.core as mx
import mlx.nn as nn


@dataclass(frozen=True)
class Problem:
    """A network and one batch. Its loss is `loss(network(*inputs), targets)`."""

    network: Any
    inputs: tuple[mx.array, ...]
    targets: mx.array
    loss: Callable[[mx.array, mx.array], mx.array]


# Takes whether to use the small size, and the dtype of the weights.
Builder = Callable[[bool, mx.Dtype], Problem]


@dataclass(frozen=True)
class Model:
    build: Builder
    # At full size. The small size is for the CPU, and is in float32.
    dtype: str
    predicts_tokens: bool
    by_default: bool


REGISTRY: dict[str, Model] = {}


def model(
    dtype: str = "float32", *, predicts_tokens: bool = False, by_default: bool = True
) -> Callable[[Builder], Builder]:
    """Registers a builder under its name."""

    def register(build: Builder) -> Builder:
        REGISTRY[build.__name__] = Model(build, dtype, predicts_tokens, by_default)
        return build

    return register


def cross_entropy(logits: mx.array, labels: mx.array) -> mx.array:
    return nn.losses.cross_entropy(logits.astype(mx.float32), labels, reduction="mean")


def next_tokens(network: Any, batch: int, length: int, vocabulary: int) -> Problem:
    tokens = mx.random.randint(0, vocabulary, (batch, length + 1))
    inputs, targets = mx.contiguous(tokens[:, :-1]), mx.contiguous(tokens[:, 1:])
    return Problem(network, (inputs,), targets, cross_entropy)


def labelled_images(network: Any, batch: int, side: int, classes: int, dtype: mx.Dtype) -> Problem:
    images = mx.random.normal((batch, side, side, 3), dtype)
    return Problem(network, (images,), mx.random.randint(0, classes, (batch,)), cross_entropy)
