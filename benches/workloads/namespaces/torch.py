"""The workloads' array functions in PyTorch."""

from typing import Any, Literal

import torch
import torch.nn.functional as F

from ..base import Function, Shape, Widths

# Where new arrays are made. A default device would add a hook to every call of PyTorch.
device = "cpu"

amax = torch.amax
amin = torch.amin
clip = torch.clamp
concatenate = torch.cat
cumsum = torch.cumsum
exp = torch.exp
logsumexp = torch.logsumexp
ones_like = torch.ones_like
permute = torch.permute
relu = torch.relu
roll = torch.roll
rsqrt = torch.rsqrt
sigmoid = torch.sigmoid
softmax = torch.softmax
sqrt = torch.sqrt
square = torch.square
stack = torch.stack
tanh = torch.tanh
where = torch.where
zeros_like = torch.zeros_like


def arange(*bounds: int) -> torch.Tensor:
    return torch.arange(*bounds, device=device)


def zeros(shape: Shape, like: torch.Tensor) -> torch.Tensor:
    return like.new_zeros(shape)


def to_index(x: torch.Tensor) -> torch.Tensor:
    return x.long()


def flip(x: torch.Tensor, axis: int) -> torch.Tensor:
    return x.flip(axis)


def pad(x: torch.Tensor, widths: Widths) -> torch.Tensor:
    return F.pad(x, [width for pair in widths[::-1] for width in pair])


def pad_edge(image: torch.Tensor, width: int) -> torch.Tensor:
    return F.pad(image, [width] * 4, mode="replicate")


def pad_reflect(image: torch.Tensor, width: int) -> torch.Tensor:
    return F.pad(image, [width] * 4, mode="reflect")


def copy(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


def assign(x: torch.Tensor, window: Any, value: torch.Tensor) -> torch.Tensor:
    x[window] = value
    return x


def add_to_window(x: torch.Tensor, window: Any, value: torch.Tensor) -> torch.Tensor:
    x[window].add_(value)
    return x


def add_to_rows(x: torch.Tensor, rows: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    return x.index_add_(0, rows, value)


def grad(f: Function, argnums: int | tuple[int, ...] = 0) -> Function:
    return torch.func.grad(f, argnums=argnums)


def pull_back(f: Function, x: torch.Tensor, cotangent: torch.Tensor) -> torch.Tensor:
    return torch.func.vjp(f, x)[1](cotangent)[0]


def take_along_axis(x: torch.Tensor, indices: torch.Tensor, axis: int) -> torch.Tensor:
    return x.gather(axis, indices.long())


def pull_back_all(
    f: Function, primals: list[torch.Tensor], cotangent: torch.Tensor
) -> list[torch.Tensor]:
    return list(torch.func.vjp(f, *primals)[1](cotangent))


def to_float32(x: torch.Tensor) -> torch.Tensor:
    return x.float()


def cast_like(x: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return x.to(like.dtype)


def layer_norm(x: torch.Tensor, gain: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(x, x.shape[-1:], gain, bias, 1e-5)


def batch_norm(x: torch.Tensor, gain: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    # This view is PyTorch's channels_last format.
    image = x.movedim(3, 1)
    return F.batch_norm(image, None, None, gain, bias, training=True).movedim(1, 3)


def cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(logits, labels.long(), reduction="none")


def embedding_bag(table: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    return F.embedding_bag(ids, table, mode="sum")


def max_pool(image: torch.Tensor, size: int, stride: int, padding: int) -> torch.Tensor:
    return F.max_pool2d(image.movedim(3, 1), size, stride, padding).movedim(1, 3)


def upsample(image: torch.Tensor, factor: int, mode: Literal["nearest", "linear"]) -> torch.Tensor:
    name = "bilinear" if mode == "linear" else mode
    return F.interpolate(image.movedim(3, 1), scale_factor=factor, mode=name).movedim(1, 3)
