from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any, ClassVar, Literal, Protocol, SupportsIndex, TypeAlias, final

class _Scalar(Protocol):
    """A scalar of NumPy's, or an array of rank 0."""

    @property
    def ndim(self) -> int: ...
    def item(self) -> Any: ...

class _Array(Protocol):
    """An array of NumPy, MLX or PyTorch."""

    def tolist(self) -> Any: ...

_Number: TypeAlias = bool | int | float | complex | _Scalar
_Integer: TypeAlias = SupportsIndex | Dim
_Operand: TypeAlias = Value | Dim | _Number
# NumPy's name for a dtype, or a dtype of MLX, NumPy or PyTorch.
_DType: TypeAlias = object
_Along: TypeAlias = tuple[int, Sequence[int | None], str | tuple[int, int, int, int]]
# A string is short for `Dim(name)`.
_Shape: TypeAlias = Sequence[_Integer | str]
_Axes: TypeAlias = int | Sequence[int]
# One item, or a tuple of them.
_Subscript: TypeAlias = (
    _Integer | slice | EllipsisType | None | Value | _Array | list[Any] | tuple[Any, ...]
)
_Repeats: TypeAlias = Literal["in_order", "any_order", "never"]

__all__ = [
    "Builder",
    "Dim",
    "Error",
    "Explanation",
    "Launcher",
    "Launches",
    "LazyKernel",
    "Optimized",
    "Program",
    "Value",
    "__version__",
    "build_for_cpu",
    "build_for_cuda",
    "explain",
    "hazards",
    "keep_verdict",
    "main",
    "optimize",
    "run_here",
    "verdict",
]
__version__: str

class Error(ValueError):
    """What is wrong with a program, a rule or a request."""

    line: int | None
    """The line of the cause, from 1, if it lies in text."""
    column: int | None
    """The column of the cause, from 1, in characters."""

@final
class Dim:
    """An integer that is known only at call time. Arithmetic with a fixed result gives an int.

    `==` tells whether two are the same formula.
    """

    def __new__(cls, name: str) -> Dim:
        """A named dimension. It must be the length of some input's axis."""

    def __add__(self, other: _Integer, /) -> int | Dim: ...
    def __radd__(self, other: _Integer, /) -> int | Dim: ...
    def __sub__(self, other: _Integer, /) -> int | Dim: ...
    def __rsub__(self, other: _Integer, /) -> int | Dim: ...
    def __mul__(self, other: _Integer, /) -> int | Dim: ...
    def __rmul__(self, other: _Integer, /) -> int | Dim: ...
    def __floordiv__(self, other: _Integer, /) -> int | Dim: ...
    def __rfloordiv__(self, other: _Integer, /) -> int | Dim: ...
    def __mod__(self, other: _Integer, /) -> int | Dim: ...
    def __rmod__(self, other: _Integer, /) -> int | Dim: ...
    def __neg__(self) -> int | Dim: ...
    @staticmethod
    def maximum(a: _Integer, b: _Integer, /) -> int | Dim:
        """The greater of two integers."""

    @staticmethod
    def minimum(a: _Integer, b: _Integer, /) -> int | Dim:
        """The lesser of two integers."""

@final
class Value:
    """An array in the program that a `Builder` is making.

    `x[...]` is `Builder.get`, and the operators are `Builder.binary`. It hashes by identity.
    """

    __array_ufunc__: ClassVar[None]

    @property
    def dtype(self) -> str:
        """NumPy's name for the type of the elements."""

    @property
    def shape(self) -> tuple[int | Dim, ...]:
        """The length of each axis."""

    @property
    def ndim(self) -> int:
        """The number of axes."""

    def __getitem__(self, subscript: _Subscript, /) -> Value: ...
    def __neg__(self) -> Value: ...
    def __abs__(self) -> Value: ...
    def __invert__(self) -> Value: ...
    def __add__(self, other: _Operand, /) -> Value: ...
    def __radd__(self, other: _Operand, /) -> Value: ...
    def __sub__(self, other: _Operand, /) -> Value: ...
    def __rsub__(self, other: _Operand, /) -> Value: ...
    def __mul__(self, other: _Operand, /) -> Value: ...
    def __rmul__(self, other: _Operand, /) -> Value: ...
    def __truediv__(self, other: _Operand, /) -> Value: ...
    def __rtruediv__(self, other: _Operand, /) -> Value: ...
    def __floordiv__(self, other: _Operand, /) -> Value: ...
    def __rfloordiv__(self, other: _Operand, /) -> Value: ...
    def __mod__(self, other: _Operand, /) -> Value: ...
    def __rmod__(self, other: _Operand, /) -> Value: ...
    def __and__(self, other: _Operand, /) -> Value: ...
    def __rand__(self, other: _Operand, /) -> Value: ...
    def __or__(self, other: _Operand, /) -> Value: ...
    def __ror__(self, other: _Operand, /) -> Value: ...
    def __xor__(self, other: _Operand, /) -> Value: ...
    def __rxor__(self, other: _Operand, /) -> Value: ...
    def __lshift__(self, other: _Operand, /) -> Value: ...
    def __rlshift__(self, other: _Operand, /) -> Value: ...
    def __rshift__(self, other: _Operand, /) -> Value: ...
    def __rrshift__(self, other: _Operand, /) -> Value: ...
    def __pow__(self, other: _Operand, modulus: None = None, /) -> Value: ...
    def __rpow__(self, other: _Operand, modulus: None = None, /) -> Value: ...
    def __matmul__(self, other: Value, /) -> Value: ...
    def __rmatmul__(self, other: Value, /) -> Value: ...
    def __eq__(self, other: _Operand, /) -> Value: ...  # type: ignore[override]
    def __ne__(self, other: _Operand, /) -> Value: ...  # type: ignore[override]
    def __hash__(self) -> int: ...
    def __lt__(self, other: _Operand, /) -> Value: ...
    def __le__(self, other: _Operand, /) -> Value: ...
    def __gt__(self, other: _Operand, /) -> Value: ...
    def __ge__(self, other: _Operand, /) -> Value: ...

@final
class Program:
    """A typed graph with NumPy's meaning. `str` gives it in the program format."""

    @staticmethod
    def parse(source: str) -> Program:
        """Reads a program in the `.sexp` format."""

    def _at_sizes(self, sizes: Sequence[Sequence[int]]) -> Program: ...
    def _input_types(self) -> list[tuple[str, list[int]]] | None: ...

@final
class Builder:
    """Builds a `Program`, one op at a time.

    Each op means what NumPy's function of that name means, with MLX's promotion of dtypes. A Python
    number or a `Dim` is a weak operand. The builder does not optimize.
    """

    def __new__(cls) -> Builder: ...
    def input(self, name: str, dtype: _DType, shape: _Shape) -> Value:
        """The next input: an array. A name in its shape is known only at call time."""

    def int_input(self, name: str) -> Dim:
        """The next input: an integer, which may stand wherever a `Dim` does."""

    def name(self, x: Value, /, name: str) -> None:
        """Suggests a name, which may be any text, for the value in emitted code."""

    def finish(self, outputs: Sequence[Value], /) -> Program:
        """The program with these outputs, less the values that they do not need."""

    def array(self, values: object, /, dtype: _DType | None = None) -> Value:
        """A constant, copied from a number, nested lists, a buffer, or an array with `tolist`."""

    def asarray(self, x: _Operand, /) -> Value:
        """The operand as an array; a weak number gets MLX's default dtype and rank 0."""

    def full(self, shape: _Shape, value: _Operand, /, dtype: _DType) -> Value:
        """An array filled with a number, or with an array that broadcasts to the shape."""

    def arange(
        self, start: _Operand, stop: _Operand, step: _Operand = ..., dtype: _DType | None = None
    ) -> Value:
        """The numbers from `start` up to `stop`. Each bound is a number or a `Dim`."""

    def unary(self, op: str, x: _Operand, /) -> Value:
        """The elementwise op of this name in the program format, such as `exp`."""

    def binary(self, op: str, a: _Operand, b: _Operand, /) -> Value:
        """The elementwise op of this name in the program format, such as `==` or `maximum`."""

    def where(self, condition: _Operand, yes: _Operand, no: _Operand, /) -> Value:
        """`yes` where the condition is not zero, and `no` elsewhere."""

    def astype(self, x: _Operand, /, dtype: _DType) -> Value:
        """Converts each element. A weak number must fit the dtype."""

    def get(self, x: Value, subscript: _Subscript, /) -> Value:
        """`x[subscript]`. A mask in the subscript must be a constant."""

    def set(
        self, x: Value, subscript: _Subscript, v: _Operand, /, *, repeats: _Repeats = ...
    ) -> Value:
        """A copy of `x` after `x[subscript] = v`.

        Where an element is named twice, the last value wins. `repeats="any_order"` lets any of
        them win, as MLX does, and `repeats="never"` promises that none is named twice.
        """

    def inc(
        self, x: Value, subscript: _Subscript, v: _Operand, /, *, repeats: _Repeats = ...
    ) -> Value:
        """A copy of `x` after `np.add.at(x, subscript, v)`."""

    def inc_once(
        self, x: Value, subscript: _Subscript, v: _Operand, /, *, repeats: _Repeats = ...
    ) -> Value:
        """A copy of `x` after `x[subscript] += v`."""

    def take_along_axis(self, x: Value, indices: Value, /, axis: int) -> Value:
        """Picks from `x` along one axis, by an array of integers of the same rank."""

    def reshape(self, x: Value, /, shape: _Shape) -> Value:
        """The same elements in another shape. One length may be -1."""

    def broadcast_to(self, x: Value, /, shape: _Shape) -> Value:
        """Repeats `x` along new leading axes and along its axes of length 1."""

    def transpose(self, x: Value, /, axes: _Axes | None = None) -> Value:
        """Axis `k` of the result is axis `axes[k]` of `x`. With no axes, reverses their order."""

    def expand_dims(self, x: Value, /, axis: _Axes) -> Value:
        """Adds axes of length 1, at these positions of the result."""

    def squeeze(self, x: Value, /, axis: _Axes | None = None) -> Value:
        """Drops these axes of length 1, or all that have that length in every call."""

    def flip(self, x: Value, /, axis: _Axes | None = None) -> Value:
        """Reverses these axes, or all."""

    def as_strided(
        self,
        x: Value,
        /,
        shape: Sequence[_Integer],
        strides: Sequence[_Integer],
        offset: _Integer = ...,
    ) -> Value:
        """Element `i` is element `offset + sum(i[k] * strides[k])` of `x` in row-major order."""

    def roll(
        self, x: Value, /, shift: _Integer | Sequence[_Integer], axis: _Axes | None = None
    ) -> Value:
        """Rotates each axis by its shift. With no axes, rotates the flattened array."""

    def pad(self, x: Value, widths: Sequence[Sequence[_Integer]], /, value: _Number = ...) -> Value:
        """Surrounds `x` with a number. The widths are `(before, after)` for each axis."""

    def concatenate(self, parts: Sequence[Value], /, axis: int = 0) -> Value:
        """Joins arrays along one of their axes."""

    def stack(self, parts: Sequence[Value], /, axis: int = 0) -> Value:
        """Joins arrays of one shape along a new axis."""

    def sum(self, x: Value, /, axis: _Axes | None = None, *, keepdims: bool = False) -> Value:
        """The sum over these axes, or all. `bool` and narrow integers widen to 32 bits."""

    def mean(self, x: Value, /, axis: _Axes | None = None, *, keepdims: bool = False) -> Value:
        """The mean over these axes, or all."""

    def max(self, x: Value, /, axis: _Axes | None = None, *, keepdims: bool = False) -> Value:
        """The greatest element along these axes, or all."""

    def min(self, x: Value, /, axis: _Axes | None = None, *, keepdims: bool = False) -> Value:
        """The least element along these axes, or all."""

    def prod(self, x: Value, /, axis: _Axes | None = None, *, keepdims: bool = False) -> Value:
        """The product over these axes, or all. It widens as a sum does."""

    def any(self, x: Value, /, axis: _Axes | None = None, *, keepdims: bool = False) -> Value:
        """Whether some element along these axes, or all, is not zero."""

    def all(self, x: Value, /, axis: _Axes | None = None, *, keepdims: bool = False) -> Value:
        """Whether no element along these axes, or all, is zero."""

    def cumsum(
        self,
        x: Value,
        /,
        axis: int | None = None,
        *,
        reverse: bool = False,
        exclusive: bool = False,
    ) -> Value:
        """Running sums along an axis, or along the flattened array."""

    def cumprod(
        self,
        x: Value,
        /,
        axis: int | None = None,
        *,
        reverse: bool = False,
        exclusive: bool = False,
    ) -> Value:
        """Running products along an axis, or along the flattened array."""

    def cummax(
        self,
        x: Value,
        /,
        axis: int | None = None,
        *,
        reverse: bool = False,
        exclusive: bool = False,
    ) -> Value:
        """Running maxima along an axis, or along the flattened array."""

    def cummin(
        self,
        x: Value,
        /,
        axis: int | None = None,
        *,
        reverse: bool = False,
        exclusive: bool = False,
    ) -> Value:
        """Running minima along an axis, or along the flattened array."""

    def sort(self, x: Value, /, axis: int = -1) -> Value:
        """The elements in ascending order along an axis. NaN comes last."""

    def argsort(self, x: Value, /, axis: int = -1) -> Value:
        """The positions that sort `x` along an axis, as `uint32`. Ties keep their order."""

    def matmul(self, a: Value, b: Value, /) -> Value:
        """The matrix product, with NumPy's rules for vectors and for batch axes."""

    def grad(self, y: Value, x: Value, /) -> Value:
        """The gradient of the scalar `y` with respect to any value `x`."""

    def grads(self, y: Value, xs: Sequence[Value], /) -> list[Value]:
        """The gradients of `y` with respect to each of `xs`, from one backward pass."""

    def with_gradient_of(self, x: Value, like: Value, /) -> Value:
        """The same elements as `x`, with the gradient of `like`, which has the same type."""

    def stop_gradient(self, x: Value, /) -> Value:
        """The same elements as `x`. Gradients taken in this builder count them as constants."""

    def call_mlx(
        self,
        path: str,
        operands: Sequence[Value],
        results: Sequence[tuple[_DType, _Shape]],
        args: Sequence[object] = ...,
        kwargs: Mapping[str, object] | None = None,
        *,
        row_axes: int = 0,
        along: Sequence[_Along] = ...,
    ) -> list[Value]:
        """An opaque call: `mlx.core.<path>(*operands, *args, **kwargs)`.

        `results` has the dtype and the shape of each result. `args` and `kwargs` hold None,
        numbers, `Dim`s, strings, MLX dtypes, and lists or tuples of those. `row_axes` and
        `along` are as for `call_host`.
        """

    def call_host(
        self,
        name: str,
        operands: Sequence[Value],
        results: Sequence[tuple[_DType, _Shape]],
        *,
        row_axes: int = 0,
        along: Sequence[_Along] = ...,
    ) -> list[Value]:
        """An opaque call of the function that `restride.load` is given under `name`.

        Equal calls on equal operands may be merged, and a call that no output needs is dropped.
        `row_axes` promises that the call treats each position on that many leading axes of its
        first operand and its one result apart, so that it may be made on fewer rows. `along`
        makes such a promise for any axes and operands; docs/python-builder.md has its form.
        """

@final
class Optimized:
    """A program that is ready to be written out, or to be run through `restride.load`."""

    @property
    def program(self) -> Program:
        """The extracted program."""

    @property
    def budget_spent(self) -> bool:
        """Whether the search stopped at its budget. The result is right all the same."""

    @property
    def may_use_tf32(self) -> bool:
        """Whether the target includes CUDA and the program has a float32 product or convolution."""

    def python(self) -> str:
        """The source of a Python module that imports only `mlx.core`."""

    def rust(self) -> str:
        """Rust source for mlx-rs."""

    def _forecast(self) -> tuple[float, float, int]: ...
    def _kernel_programs(self) -> list[tuple[str, Program]]: ...
    def _launches(self) -> Launches | None: ...

def optimize(
    program: Program,
    *,
    mlx: str | None = None,
    device: str | None = None,
    avoid: Sequence[str] | None = None,
    exact: bool = False,
    check_bounds: bool = False,
    rules: str | None = None,
    budget: int | None = None,
    kernels: bool = False,
    assume_finite: bool = False,
    _is_final: bool = False,  # Private: MLX will not transform the result.
) -> Optimized:
    """Finds the cheapest program that gives the same answers on the target.

    Args:
        mlx: the one MLX release on which it must be right; by default, all supported ones.
        device: `cpu`, `gpu`, `metal` or `cuda`; by default, all. See `current_target`.
        avoid: hazards to work around whatever the catalogue says; `restride probe` finds them.
        exact: use only rewrites that keep every bit.
        check_bounds: raise `IndexError` in a call where an index array is out of range.
        rules: the text of a rule file, whose rules are trusted and added to the shipped ones.
        budget: how many terms the rules may add for each op. With 0 it is only lowered.
        assume_finite: also use rewrites that are right only if no value is NaN or infinite.
    """

@final
class Explanation:
    """What the optimizer did to a program, by which rules, and what that saves.

    It prints as text, and draws itself in a notebook.
    """

    @property
    def optimized(self) -> Optimized:
        """The result that the report is about."""

    def json(self) -> str:
        """The report as JSON."""

    def _written_as(self, program: Program) -> Explanation: ...
    def html(self) -> str:
        """The report as one HTML page that loads nothing else."""

    def _repr_html_(self) -> str: ...

def explain(
    program: Program,
    name: str,
    *,
    mlx: str | None = None,
    device: str | None = None,
    avoid: Sequence[str] | None = None,
    exact: bool = False,
    check_bounds: bool = False,
    rules: str | None = None,
    budget: int | None = None,
    kernels: bool = False,
    assume_finite: bool = False,
) -> Explanation:
    """As `optimize`, but gives a report with the title `name`."""

def main(args: Sequence[str]) -> int:
    """Runs the `restride` command, and returns its exit status. `args[0]` is its name."""

# The fields of `_launch.Kernel`.
_Kernel: TypeAlias = tuple[str, str, Sequence[tuple[Sequence[int], _DType]], int, int, bool, str]

@final
class LazyKernel:
    """A kernel for the CPU, as a lazy op of MLX."""

    def __call__(self, *operands: Any) -> list[Any]: ...

# The array, the offset, the shape and the strides, in elements.
_View: TypeAlias = tuple[int, int, list[int], list[int]]
# The address, the number of rows and the row of the first turn.
_Ring: TypeAlias = tuple[int, int, int]

@final
class Launches:
    """A program as steps on a host's memory."""

    @property
    def arrays(self) -> list[tuple[str, list[int], int | None, bytes | None]]:
        """The dtype, the shape, and the position of an input or the bytes of a constant."""
    @property
    def steps(self) -> list[tuple[int | None, list[_View], list[_View]]]:
        """The kernel, or None for a matrix product, with the operands and the results."""
    @property
    def outputs(self) -> list[_View]: ...
    @property
    def assertions(self) -> list[tuple[int, str]]: ...
    @property
    def kernels(self) -> list[tuple[str, str, list[tuple[list[int], str]], int, int, bool]]: ...
    def programs(self) -> list[Program]: ...
    def build_for_cpu(self) -> list[Launcher]: ...
    def build_for_cuda(self, gpu: int, capability: int) -> list[Launcher]: ...
    def repeat(
        self, kernels: list[Launcher], turns: int, inputs: list[_Ring], outputs: list[_Ring]
    ) -> int: ...

@final
class Launcher:
    """A kernel, as a function of its buffers' addresses."""

    def __call__(self, buffers: list[int], stream: int) -> None: ...

def build_for_cpu(kernels: Sequence[_Kernel]) -> list[LazyKernel]: ...
def build_for_cuda(kernels: Sequence[_Kernel], capability: int) -> list[bytes]: ...
def run_here(arrays: Sequence[Any]) -> None: ...
def hazards(
    *, mlx: str | None = None, device: str | None = None, avoid: Sequence[str] | None = None
) -> list[str]: ...
def verdict(question: str) -> str | None: ...
def keep_verdict(question: str, answer: str) -> None: ...
