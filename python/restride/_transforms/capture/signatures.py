"""What MLX exports of each primitive that restride knows. Whatever differs from it is unknown.

The arguments are those of the primitive's `state()` in MLX's headers, in that order.
"""

import functools
import re
from typing import Any, NamedTuple

import mlx.core as mx

_RELEASE = tuple(map(int, re.findall(r"\d+", mx.__version__)[:3]))  # type: ignore[attr-defined]


class Variant:
    """An enum or a flag that shows in the outline, which has this label for each of its values."""

    def __init__(self, *labels: str, is_merged: bool = False) -> None:
        self.labels = labels
        self.is_merged = is_merged
        """Whether some release's exporter takes two variants on the same operands for one."""


Kind = type | range | Variant
"""`list` stands for a sequence of integers, and a `range` for an enum."""


class Signature(NamedTuple):
    operands: range
    arguments: dict[str, Kind]
    results: range


def _takes(operands: int | range, results: int | range = 1, **arguments: Kind) -> Signature:
    operands, results = (range(n, n + 1) if isinstance(n, int) else n for n in (operands, results))
    return Signature(operands, arguments, results)


def _between(least: int, most: int = 2**31) -> range:
    return range(least, most + 1)


def _writes(name: str, *kinds: str) -> Variant:
    return Variant(*(f"{name} {kind}" for kind in kinds), name)


_UNARY = """
    Abs ArcCos ArcCosh ArcSin ArcSinh ArcTan ArcTanh Ceil Conjugate Cos Cosh Erf ErfInv Exp Expm1
    Floor Full Imag Log1p LogSumExp LogicalNot Negative Real Round Sigmoid Sign Sin Sinh Square Tan
    Tanh
"""
_BINARY = """
    Add ArcTan2 Divide FloorDivide Greater GreaterEqual Less LessEqual LogAddExp LogicalAnd
    LogicalOr Matmul Maximum Minimum Multiply NotEqual Power Remainder Subtract
"""
_COMBINE = ("Max", "Min", "Sum", "Prod")
_WINDOW: dict[str, Any] = {"starts": list, "stops": list, "steps": list}
_FORMAT: dict[str, Any] = {"group_size": int, "bits": int, "mode": range(4)}
_SORTED: dict[str, Any] = {"left_sorted": bool, "right_sorted": bool}

SIGNATURES: dict[str, Signature] = {
    **dict.fromkeys(_UNARY.split(), _takes(1)),
    **dict.fromkeys(_BINARY.split(), _takes(2)),
    "AddMM": _takes(3, alpha=float, beta=float),
    "Arange": _takes(0, start=float, stop=float, step=float),
    "ArgPartition": _takes(1, kth=int, axis=int),
    "ArgReduce": _takes(1, kind=range(2), axis=int),
    "ArgSort": _takes(1, axis=int),
    "AsStrided": _takes(1, shape=list, strides=list, offset=int),
    "AsType": _takes(1, dtype=mx.Dtype),
    "BitwiseBinary": _takes(
        2, op=Variant("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift")
    ),
    "BlockMaskedMM": _takes(_between(2, 5), block_size=int),
    "Broadcast": _takes(1, shape=list),
    "Cholesky": _takes(1, upper=bool),
    "Concatenate": _takes(_between(1), axis=int),
    "Convolution": _takes(
        2,
        strides=list,
        before=list,
        after=list,
        kernel_dilation=list,
        input_dilation=list,
        groups=int,
        flip=bool,
    ),
    "Depends": _takes(_between(1), _between(1)),
    "DivMod": _takes(2, 2),
    "DynamicSlice": _takes(2, axes=list, sizes=list),
    "DynamicSliceUpdate": _takes(3, axes=list),
    "Eig": _takes(1, _between(1, 2), with_vectors=bool),
    "Eigh": _takes(1, _between(1, 2), triangle=str, with_vectors=bool),
    "Equal": _takes(2, equal_nan=Variant("Equal", "NaNEqual", is_merged=True)),
    "ExpandDims": _takes(1, axes=list),
    "FFT": _takes(1, axes=list, inverse=bool, real=bool, is_odd=bool),
    "Flatten": _takes(1, first=int, last=int),
    "Gather": _takes(_between(1), axes=list, sizes=list),
    "GatherAxis": _takes(2, axis=int),
    "GatherMM": _takes(4, **_SORTED),
    "GatherQMM": _takes(_between(5, 6), **_FORMAT, transpose=bool, **_SORTED),
    "Hadamard": _takes(1, scale=float),
    "Inverse": _takes(1, triangular=bool, upper=bool),
    "LayerNorm": _takes(3, eps=float),
    "LayerNormVJP": _takes(4, 3, eps=float),
    "Log": _takes(1, base=Variant("Log2", "Log10", "Log", is_merged=True)),
    "MaskedScatter": _takes(3),
    "Pad": _takes(2, axes=list, before=list, after=list),
    "Partition": _takes(1, kth=int, axis=int),
    "QRF": _takes(1, 2),
    "Quantize": _takes(_between(1, 3), _between(1, 3), **_FORMAT, is_inverse=bool),
    "QuantizedMatmul": _takes(_between(3, 4), **_FORMAT, transpose=bool),
    "RMSNorm": _takes(2, eps=float),
    "RMSNormVJP": _takes(3, 2, eps=float),
    "RandomBits": _takes(1, shape=list, width=int),
    "Reduce": _takes(1, kind=Variant("And", "Or", "Sum", "Prod", "Min", "Max"), axes=list),
    "Reshape": _takes(1, shape=list),
    "RoPE": _takes(
        _between(2, 3), dims=int, traditional=bool, base=float, scale=float, forward=bool
    ),
    "SVD": _takes(1, _between(1, 3), with_vectors=bool),
    "ScaledDotProductAttention": _takes(
        _between(3, 5),
        _between(1, 2),
        scale=float,
        causal=bool,
        has_sinks=bool,
        window_size=int,
        with_logsumexp=bool,
        force_fused=bool,
    ),
    "Scan": _takes(
        1,
        kind=Variant("CumMax", "CumMin", "CumSum", "CumProd"),
        axis=int,
        reverse=bool,
        inclusive=bool,
    ),
    "Scatter": _takes(_between(2), kind=_writes("Scatter", *_COMBINE), axes=list),
    "ScatterAxis": _takes(3, kind=_writes("ScatterAxis", "Sum"), axis=int),
    "SearchSorted": _takes(2, right=bool),
    "Select": _takes(3),
    "Slice": _takes(1, **_WINDOW),
    "SliceUpdate": _takes(2, kind=_writes("SliceUpdate", *_COMBINE), **_WINDOW),
    "Softmax": _takes(1, precise=bool),
    "Sort": _takes(1, axis=int),
    "Split": _takes(1, _between(1), cuts=list, axis=int),
    "Sqrt": _takes(1, reciprocal=Variant("Sqrt", "Rsqrt")),
    "Squeeze": _takes(1, axes=list),
    "Transpose": _takes(1, axes=list),
    "Unflatten": _takes(1, axis=int, shape=list),
    "View": _takes(1, dtype=mx.Dtype),
}

_OLDER: dict[str, list[tuple[tuple[int, ...], dict[str, Any]]]] = {
    "FFT": [((0, 32, 5), {"is_odd": None})],
    "ScaledDotProductAttention": [
        ((0, 32, 5), {"window_size": -1}),
        ((0, 32, 5), {"window_size": -1, "force_fused": False}),
    ],
    "SliceUpdate": [((0, 31, 2), {"kind": len(_COMBINE)})],
}
"""Arguments that a release before the given one may lack, with the values that it then means."""


STATELESS = {"BitwiseInvert": 1, "CrossEntropy": 2}
"""Primitives without arguments that restride knows and MLX does not export, with their operands."""


@functools.cache
def is_exported(label: str) -> bool:
    """Whether a primitive with this label in the outline is in `SIGNATURES`."""
    kinds = (kind for each in SIGNATURES.values() for kind in each.arguments.values())
    variants = (kind.labels for kind in kinds if isinstance(kind, Variant))
    return label in SIGNATURES or label.startswith("View ") or any(label in v for v in variants)


def checked_arguments(record: Any, label: str | None = None) -> tuple[Any, ...] | None:
    """The arguments of an exported primitive, as `SIGNATURES` has them on every release.

    `label` is the primitive's in the outline. None means that the primitive is unknown.
    """
    name = record["name"]
    if name not in SIGNATURES:
        return None
    operands, kinds, results = SIGNATURES[name]
    if len(record["inputs"]) not in operands or len(record["outputs"]) not in results:
        return None
    if not kinds:
        return () if not record["arguments"] and label in (None, name) else None
    arguments = _completed(name, record["arguments"])
    if arguments is not None and label is not None:
        arguments = _as_drawn(name, arguments, label)
    return None if arguments is None else tuple(arguments[key] for key in kinds)


def _completed(name: str, exported: list[Any]) -> dict[str, Any] | None:
    kinds = SIGNATURES[name].arguments
    older = (lacking for release, lacking in _OLDER.get(name, ()) if release > _RELEASE)
    for lacking in ({}, *older):
        keys = [key for key in kinds if key not in lacking]
        if len(keys) == len(exported) and all(map(_is_of_kind, exported, map(kinds.get, keys))):
            return dict(zip(keys, exported, strict=True)) | lacking
    return None


def _is_of_kind(value: Any, kind: Kind | None) -> bool:
    if isinstance(kind, Variant):
        return isinstance(value, int) and 0 <= value < len(kind.labels)
    if isinstance(kind, range):
        return type(value) is int and value in kind
    if kind is list:
        return isinstance(value, list | tuple) and all(type(n) is int for n in value)
    return type(value) is kind


def _as_drawn(name: str, arguments: dict[str, Any], label: str) -> dict[str, Any] | None:
    """The arguments, if they agree with the outline, in which nothing is merged."""
    for key, kind in SIGNATURES[name].arguments.items():
        if isinstance(kind, Variant):
            if kind.is_merged and label in kind.labels:
                return arguments | {key: type(arguments[key])(kind.labels.index(label))}
            return arguments if kind.labels[arguments[key]] == label else None
    # The label of a `View` goes on with its dtype.
    return arguments if label == name or label.startswith("View ") else None


def may_differ_in_type(name: str, arguments: tuple[Any, ...]) -> bool:
    """Whether the operands and the arguments leave the result's type open.

    The exporter merges two such primitives all the same, and the outline has no types.
    """
    match name, arguments:
        case "FFT", (_, True, True, None):
            return True
        case "Quantize", (_, _, mode, True):
            return bool(mode != 0)  # The affine mode gives the dtype of its scales.
    return False
