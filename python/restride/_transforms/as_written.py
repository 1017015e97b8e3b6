"""MLX's own graph in place of an optimized one, where that meets no hazard.

Left unfused, a graph meets no fault of fused kernels, and MLX has nothing to build for it. The
other hazards need a reversed view, an empty array, or one of a few primitives.
"""

from __future__ import annotations

import re

import mlx.core as mx

from .._loader import drop_in_target
from .._native import hazards
from .capture.read import COMMUNICATION
from .capture.survey import DIVISIONS, Survey

_ANY, _INTEGERS, _HALVES = (mx.generic,), (mx.integer,), (mx.float16, mx.bfloat16)
_DIVISIONS, _SCANS = "|".join(DIVISIONS), "Cum.*"

EXPOSED: dict[str, tuple[str, tuple[mx.Dtype | mx.DtypeCategory, ...]]] = {
    "strided_of_view": ("AsStrided", _ANY),
    "take_of_transpose": ("Gather", _ANY),
    "cumsum_unit_axis": (_SCANS, _ANY),
    "exclusive_scan_in_place": (_SCANS, _ANY),
    "dynamic_slice_4d": ("DynamicSlice", _ANY),
    "dynamic_update_stale_start": ("DynamicSliceUpdate", _ANY),
    "log_bases_merged": ("Log2|Log10", _ANY),
    "inc_int64": ("Scatter.*|SliceUpdate.*", (mx.int64, mx.uint64, mx.complex64)),
    "inc_block_2d": ("SliceUpdate Sum", _ANY),
    "half_sort_nan": ("(Arg)?(Sort|Partition)", _ANY),
    "int_divide_by_zero": (_DIVISIONS, _INTEGERS),
    "int_divide_edges": (_DIVISIONS, _INTEGERS),
    "int_negative_power": ("Power", _INTEGERS),
    "shift_out_of_range": ("LeftShift|RightShift", _ANY),
    "half_remainder": ("Remainder|DivMod", _HALVES),
    "half_sum": ("Sum", _HALVES),
    "grad_layer_norm_tail": ("LayerNormVJP", _ANY),
    "grad_layer_norm_bias": ("LayerNormVJP", _ANY),
    "long_sum": ("Sum|Matmul", (mx.inexact,)),
    "float64_as_float32": (".*", (mx.float64,)),
}
"""The labels of the primitives that can meet each hazard, and the dtypes of their results."""

NEED_A_REVERSED_VIEW = re.compile(".*_flipped.*|split_of_flip")

_NEVER = re.compile(f"NaNEqual|{COMMUNICATION.pattern}")
"""`mx.compile` may merge the first with `Equal`, and the rest need one order on all ranks."""


def make_safe(survey: Survey) -> bool:
    """Whether the graph, if left unfused, now meets no hazard on this device."""
    if survey.has_empty_array or survey.has_reversed_view:
        return False
    present = hazards(**drop_in_target())
    exposed = [EXPOSED[name] for name in present if name in EXPOSED]
    for label, dtype in survey.kinds:
        if _NEVER.fullmatch(label) or any(_is_among(label, dtype, *each) for each in exposed):
            return False
    if any(map(NEED_A_REVERSED_VIEW.fullmatch, present)):
        survey.pack_inputs()
    return True


def _is_among(
    label: str, dtype: mx.Dtype, labels: str, dtypes: tuple[mx.Dtype | mx.DtypeCategory, ...]
) -> bool:
    return bool(re.fullmatch(labels, label)) and any(mx.issubdtype(dtype, each) for each in dtypes)
