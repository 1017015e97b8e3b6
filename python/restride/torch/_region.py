"""Runs a region on MLX, from tensors to tensors."""

import bisect
import itertools
from collections.abc import Callable, Sequence

import mlx.core as mx
import torch
from torch.fx import Node

from .. import _fork
from . import _memory
from ._layout import inverse, memory_order
from ._tensors import is_plain, mlx_dtype, to_mlx
from ._translate import example, is_number

# A smaller result is copied, since it may be a constant that the optimizer has worked out.
_MIN_SHARED = 2**16 + 1


class Region:
    """An optimized program that takes and gives its arrays with the axes in memory order.

    Later views count on that order, so each result is laid out as it was traced.
    """

    def __init__(
        self,
        load: Callable[[], Callable[..., Sequence[mx.array]]],
        inputs: Sequence[Node],
        outputs: Sequence[Node],
    ) -> None:
        self._load = load
        self._device = mx.default_device()
        self._shared = _memory.shared_device()
        self._orders = [None if is_number(n) else memory_order(example(n)) for n in inputs]
        self._results = [(example(n).device, inverse(memory_order(example(n)))) for n in outputs]
        self._waits = {
            getattr(torch, device.type).synchronize
            for device in (example(node).device for node in inputs if not is_number(node))
            if device.type in ("cuda", "mps")
        }
        self._stays_on_cuda = [x == self._shared and x.type == "cuda" for x, _ in self._results]
        if any(self._stays_on_cuda):
            # PyTorch may still be reading an earlier result, whose memory MLX has got back.
            self._waits.add(torch.cuda.synchronize)

    def run(self, *args: torch.Tensor | int) -> list[torch.Tensor]:
        _fork.check()
        for wait in self._waits:
            wait()
        with mx.stream(self._device):  # the code is right for this device alone
            try:
                # MLX may write over an operand that nothing else holds, and these are the caller's.
                operands = [*map(self._array, args, self._orders)]
                tensors = self._tensors(self._load()(*operands))
            except BaseException:
                mx.synchronize()  # nothing may read the arguments once they are given back
                raise
        needs_copy = _unfit_to_keep(tensors, args)
        return [
            # Detached, the tensor is no view in autograd's eyes, and may be updated in place.
            tensor.to(device, copy=copy, memory_format=torch.contiguous_format)
            .permute(order)
            .detach()
            for tensor, (device, order), copy in zip(
                tensors, self._results, needs_copy, strict=True
            )
        ]

    def _array(self, x: torch.Tensor, order: list[int] | None) -> mx.array | int:
        if order is None:
            return x
        if is_plain(x):
            if x.device == self._shared:
                return _memory.view_of(x, order)
            if x.device.type in ("cpu", "mps") and hasattr(mx, "from_dlpack"):
                # This copies only if it must, which on Apple's devices is seldom.
                return mx.asarray(x.detach().permute(order), mlx_dtype(x.dtype))
        return to_mlx(x.permute(order))

    def _tensors(self, arrays: Sequence[mx.array]) -> list[torch.Tensor]:
        if not any(self._stays_on_cuda):
            return _memory.on_cpu(arrays)
        stays = [bool(x.size) and stay for x, stay in zip(arrays, self._stays_on_cuda, strict=True)]
        on_cuda = iter(_memory.on_cuda([x for x, stay in zip(arrays, stays, strict=True) if stay]))
        on_cpu = iter(
            _memory.on_cpu([x for x, stay in zip(arrays, stays, strict=True) if not stay])
        )
        return [next(on_cuda if stay else on_cpu) for stay in stays]


def _unfit_to_keep(results: list[torch.Tensor], args: Sequence[torch.Tensor | int]) -> list[bool]:
    """Which results must be copied. MLX may give a view of an argument or of another result."""
    large = [k for k, x in enumerate(results) if x.numel() >= _MIN_SHARED and x.is_contiguous()]
    unfit = [True] * len(results)
    if not large:
        return unfit
    taken = sorted(_extent(x) for x in args if isinstance(x, torch.Tensor))
    reach = list(itertools.accumulate((stop for _, stop in taken), max, initial=0))
    kept_until = 0
    for (start, stop), k in sorted((_extent(results[k]), k) for k in large):
        if start >= max(kept_until, reach[bisect.bisect_left(taken, (stop, 0))]):
            unfit[k], kept_until = False, stop
    return unfit


def _extent(tensor: torch.Tensor) -> tuple[int, int]:
    storage = tensor.untyped_storage()
    return storage.data_ptr(), storage.data_ptr() + storage.nbytes()
