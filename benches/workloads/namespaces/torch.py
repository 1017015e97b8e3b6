"""The workloads' array functions in PyTorch."""

from typing import Any

import torch
import torch.nn.functional as F

from ..base import Function, Shape, Widths

# Where new arrays are made. A default device would add a hook to every call of PyTorch.
device = "cpu"

amax = torch.amax
clip = torch.clamp
concatenate = torch.cat
cumsum = torch.cumsum
exp = torch.exp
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
