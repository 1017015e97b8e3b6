"""Compares a form's answers with those of `mx.compile`."""

import math

import mlx.core as mx

from .steps import Answers, Case

# The error allowed in an array, as a share of its Euclidean norm: in outputs, and in gradients.
# Sums may be reordered, CUDA multiplies float32 with ten bits of mantissa, and MLX rounds 16-bit
# values after each op where a generated kernel need not. Gradients get more, because a rounding
# can switch a ReLU, a pooling window or an expert, and that changes a whole term.
TOLERANCES = {"float32": (1e-4, 1e-2), "tf32": (1e-2, 1e-1), "16 bits": (5e-2, 2e-1)}

# Some gradients are zero but for rounding, such as that of a bias before a norm. So no array
# counts as smaller than this share of the typical element of its kind.
FLOOR = 0.01


def tolerance(case: Case, kind: str) -> float:
    single = "tf32" if case.device == "gpu" else "float32"
    outputs, gradients = TOLERANCES[single if case.dtype == "float32" else "16 bits"]
    return gradients if kind in ("gradients", "norm") else outputs


def sum_of_squares(x: mx.array) -> float:
    return float(mx.square(x.astype(mx.float32)).sum())


def errors(wanted: dict[str, mx.array], got: dict[str, mx.array]) -> dict[str, float]:
    squares = {name: sum_of_squares(x) for name, x in wanted.items()}
    floor = FLOOR**2 * sum(squares.values()) / sum(x.size for x in wanted.values())
    shares = {}
    for name, want in wanted.items():
        have = got[name]
        if (have.shape, have.dtype) != (want.shape, want.dtype):
            raise ValueError(f"{name} is {have.dtype}{have.shape}, not {want.dtype}{want.shape}")
        difference = sum_of_squares(have.astype(mx.float32) - want)
        share = math.sqrt(difference / max(squares[name], floor * want.size, 1e-60))
        shares[name] = math.inf if math.isnan(share) else share
    return shares


def compare(case: Case, wanted: Answers, got: Answers) -> tuple[dict[str, float], list[str]]:
    """The largest error of each kind, and a complaint for each kind that is past its tolerance."""
    largest, complaints = {}, []
    for kind in filter(wanted.get, wanted):
        shares = errors(wanted[kind], got[kind])
        worst = max(shares, key=shares.__getitem__)
        largest[kind] = shares[worst]
        if shares[worst] > tolerance(case, kind):
            complaints.append(f"disagrees by {shares[worst]:.2g} in {kind} ({worst})")
    return largest, complaints
