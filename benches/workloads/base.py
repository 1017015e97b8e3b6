"""What a workload is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

# An array of any of the three libraries, and that library's module in `namespaces`.
Array = Any
Namespace = Any
Function = Callable[..., Any]
Shape = tuple[int, ...]
Widths = list[tuple[int, int]]

# What the computation needs besides index ops and elementwise ones. A scan is a reduction, and
# the gradient of a plain sum is not.
Needs = Literal["reduction", "scatter", "matmul"]


@dataclass(frozen=True)
class Operand:
    """An argument of random values, which are normal unless a field says otherwise."""

    shape: Shape
    between: tuple[float, float] | None = None
    indices_below: int | None = None
    # The gradient of a linear function needs only its argument's shape.
    is_read: bool = True


def indices(shape: Shape, bound: int) -> Operand:
    return Operand(shape, indices_below=bound)


def unread(shape: Shape) -> Operand:
    return Operand(shape, is_read=False)


# The arguments for a scale k. In float32 the main array has about 4k MiB.
Shapes = Callable[[int], Sequence[Shape | Operand]]


@dataclass(frozen=True)
class Workload:
    name: str
    function: Function
    shapes: Shapes
    needs: Needs | None = None
    dtype: str = "float32"

    def operands(self, scale: int) -> list[Operand]:
        """Arrays of bfloat16 have twice the elements, and so the same bytes."""
        shapes = self.shapes(2 * scale if self.dtype == "bfloat16" else scale)
        return [x if isinstance(x, Operand) else Operand(x) for x in shapes]


REGISTRY: dict[str, Workload] = {}

# One plain pass over memory, which gives the device's bandwidth.
COPY = Workload("copy", lambda xp, x: -x, lambda k: [(2**20 * k,)])


def workload(
    shapes: Shapes, needs: Needs | None = None, *, bfloat16: bool = False
) -> Callable[[Function], Function]:
    """Registers a function under its name, and with `bfloat16` under NAME_bf16 as well."""

    def register(function: Function) -> Function:
        name = function.__name__
        REGISTRY[name] = Workload(name, function, shapes, needs)
        if bfloat16:
            REGISTRY[f"{name}_bf16"] = Workload(f"{name}_bf16", function, shapes, needs, "bfloat16")
        return function

    return register


class Windows:
    """`window[1:, ::2]` is that index as a value.

    `xp.assign` and `xp.add_to_window` take one. They and `xp.add_to_rows` return the updated array
    and may change the one that they are given, so a workload's argument needs `xp.copy` first.
    """

    def __getitem__(self, index: Any) -> Any:
        return index


window = Windows()
