"""New tensors, copies and conversions."""

from collections.abc import Sequence

from ... import Value
from .._sizes import Size
from .context import Context, Operand, lowers


@lowers("alias", "clone", "detach", "lift_fresh_copy", "_to_copy", "prims::convert_element_type")
def same(cx: Context, x: Value) -> Value:
    return x


@lowers("copy")
def copy(cx: Context, x: Value, source: Operand) -> Value:
    return cx.b.broadcast_to(cx.fit(cx.cast(source), x.shape), x.shape)


@lowers("full")
def full(cx: Context, shape: Sequence[Size], value: Operand) -> Value:
    return cx.b.broadcast_to(cx.cast(value), shape)


@lowers("full_like", "fill.Scalar", "fill.Tensor")
def full_like(cx: Context, x: Value, value: Operand) -> Value:
    return full(cx, x.shape, value)


@lowers("scalar_tensor")
def scalar_tensor(cx: Context, value: Operand) -> Value:
    return cx.cast(value)


@lowers("empty.memory_format", "empty_strided", "empty_permuted")
def empty(cx: Context, shape: Sequence[Size], *_layout: Sequence[Size]) -> Value:
    return full(cx, shape, 0)


@lowers("new_empty_strided")
def new_empty(cx: Context, _like: Value, shape: Sequence[Size], _strides: Sequence[Size]) -> Value:
    return full(cx, shape, 0)


@lowers("arange.start_step")
def arange(cx: Context, start: Operand, stop: Operand, step: Operand) -> Value:
    if all(isinstance(bound, (int, float)) for bound in (start, stop, step)) and any(
        isinstance(bound, float) for bound in (start, stop, step)
    ):
        # NumPy would round the step first, and then count in another way.
        positions = cx.positions(cx.node.meta["val"].shape[0])
        return cx.cast(positions, cx.wide) * cx.cast(step, cx.wide) + cx.cast(start, cx.wide)
    return cx.b.arange(start, stop, step, cx.dtype)


@lowers("prims::iota")
def iota(cx: Context, count: Size, *, start: Size, step: Size, requires_grad: bool) -> Value:
    return cx.b.arange(start, start + count * step, step, cx.dtype)
