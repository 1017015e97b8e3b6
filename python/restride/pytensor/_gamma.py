"""The logarithm of the gamma function and its derivative, in ops that kernels can join.

Many likelihoods have them for each observation, so the host would take most of a call's time.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import zetac

from .. import Builder, Value

# From here on, the asymptotic series below have the precision of float64.
_LARGE = 10
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_STIRLING = [number / (k * (k - 1)) for k, number in _BERNOULLI.items()]
_PSI_SERIES = [number / k for k, number in _BERNOULLI.items()]
# Taylor's series of `gammaln(2 + t) / t`, for `abs(t) <= 0.5`.
_AROUND_TWO = [1 - np.euler_gamma, *((-1) ** k * float(zetac(k)) / k for k in range(2, 26))]
# That of `sin(pi * t) / t`, in the square of such a `t`.
_SINE = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11)]


def gammaln(b: Builder, x: Value) -> Value:
    x = _widened(b, x)
    y = b.where(x < 0, 1 - x, x)
    # The recurrence leads from 2 + t to a small y. That keeps the digits near the zeros, 1 and 2.
    whole = b.unary("round", y)
    t = y - whole
    factor = b.where(whole < 1, y * (y + 1), b.where(whole < 2, y, 1))
    for k in range(2, _LARGE):
        factor *= b.where(whole > k, t + k, 1)
    log = b.unary("log", b.where(y < _LARGE, factor, y))
    small = t * _polynomial(_AROUND_TWO, t) + b.where(whole < 2, -log, log)
    large = (y - 0.5) * (log - 1) + (math.log(2 * math.pi) - 1) / 2
    result = b.where(y < _LARGE, small, large + _polynomial(_STIRLING, 1 / (y * y)) / y)
    reflected = math.log(math.pi) - b.unary("log", abs(_sin_pi(x - b.unary("round", x)))) - result
    return b.where(x < 0, b.where(x == -math.inf, math.inf, reflected), result)


def psi(b: Builder, x: Value) -> Value:
    x = _widened(b, x)
    y = b.where(x < 0, 1 - x, x)
    far = y + _LARGE
    inverse_square = 1 / (far * far)
    tail = 0.5 / far + inverse_square * _polynomial(_PSI_SERIES, inverse_square)
    for k in reversed(range(1, _LARGE)):
        tail += 1 / (y + k)
    result, t = b.unary("log", far) - tail - 1 / y, x - b.unary("round", x)
    reflected = result - math.pi * _sin_pi(0.5 - abs(t)) / _sin_pi(t)
    return b.where(x < 0, b.where(t == 0, math.nan, reflected), result)


def _widened(b: Builder, x: Value) -> Value:
    return b.astype(x, "float32") if x.dtype == "float16" else x


def _sin_pi(t: Value) -> Value:
    """In float64, `sin` would be a call of the C library, and no loop with one is vectorized."""
    return t * _polynomial(_SINE, t * t)


def _polynomial(coefficients: Sequence[float], x: Value) -> Value:
    """The coefficients start with the constant one."""
    total = coefficients[-1] * x
    for coefficient in reversed(coefficients[1:-1]):
        total = (total + coefficient) * x
    return total + coefficients[0]
