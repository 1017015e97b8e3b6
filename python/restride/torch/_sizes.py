"""PyTorch's symbolic numbers, which are SymPy expressions, as the builder's."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch

from .. import Builder, Dim, Value
from ._errors import NotCovered

Size = int | Dim
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

# By the name of the class: PyTorch has its own versions of SymPy's functions, and moves them.
_ON_INTEGERS: dict[str, Callable[[Any, Any], Size]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": Dim.maximum,
    "Min": Dim.minimum,
}
_ON_REALS = {
    "Add": "+",
    "Mul": "*",
    "IntTrueDiv": "/",
    "FloatTrueDiv": "/",
    "Pow": "**",
    "FloatPow": "**",
    "Max": "maximum",
    "Min": "minimum",
}


def expression(number: Any) -> sympy.Expr:
    """The formula of a number, with all that PyTorch has learnt about its symbols put in."""
    return number.node.expr if isinstance(number, SYMBOLIC) else sympy.sympify(number)


def fixed(length: int | torch.SymInt) -> int | None:
    """The length, unless it depends on the call. Unlike `int`, this adds no guard."""
    if isinstance(length, int):
        return length
    formula = expression(length)
    return int(formula) if formula.is_number else None


def as_line(formula: sympy.Expr) -> tuple[sympy.Symbol, int, int] | None:
    """Splits `scale * symbol + offset`, which is the form of a derived dimension."""
    offset, term = formula.as_coeff_Add()
    scale, symbol = term.as_coeff_Mul()
    if symbol.is_Symbol and scale.is_Integer and offset.is_Integer:
        return symbol, int(scale), int(offset)
    return None


class Sizes:
    """The formulas whose values a program can work out from its inputs."""

    def __init__(self, lengths: Iterable[int | torch.SymInt]) -> None:
        """Names as few of the inputs' axis lengths as give all the others."""
        self._known: dict[sympy.Expr, Size] = {}
        formulas = dict.fromkeys(expression(n) for n in lengths if fixed(n) is None)
        for formula in sorted(formulas, key=sympy.count_ops):
            if not self.knows(formula):
                name = str(formula) if formula.is_Symbol else f"length{len(self._known)}"
                self.bind(formula, Dim(name))

    def bind(self, formula: sympy.Expr, value: Dim) -> None:
        self._known[formula] = value
        if line := as_line(formula):
            symbol, scale, offset = line
            self._known.setdefault(symbol, (value - offset) // scale)

    def knows(self, formula: sympy.Expr) -> bool:
        try:
            self.integer(formula)
        except NotCovered:
            return False
        return True

    def integer(self, formula: sympy.Expr) -> Size:
        if formula.is_Integer:
            return int(formula)
        if formula in self._known:
            return self._known[formula]
        kind, parts = type(formula).__name__, formula.args
        if kind in _ON_INTEGERS:
            return functools.reduce(_ON_INTEGERS[kind], map(self.integer, parts))
        if kind in ("Pow", "PowByNatural") and parts[1].is_Integer and parts[1] > 0:
            return functools.reduce(operator.mul, [self.integer(parts[0])] * int(parts[1]))
        if kind in ("FloorToInt", "CeilToInt") and type(parts[0]).__name__ == "IntTrueDiv":
            top, bottom = map(self.integer, parts[0].args)
            return top // bottom if kind == "FloorToInt" else -(-top // bottom)
        raise NotCovered(f"the size {formula} cannot be worked out from the shapes of the inputs")

    def real(self, b: Builder, formula: sympy.Expr, dtype: str) -> Value:
        """A float that depends on sizes, such as `n ** -0.5`, as an array of rank 0."""
        if formula.is_number:
            return b.full((), float(formula), dtype)
        kind = type(formula).__name__
        if formula.is_integer or formula.is_Symbol:
            return b.full((), self.integer(formula), dtype)
        parts = [self.real(b, part, dtype) for part in formula.args]
        if kind == "ToFloat":
            return parts[0]
        if kind.startswith("OpaqueUnaryFn_"):
            return b.unary(kind.removeprefix("OpaqueUnaryFn_"), parts[0])
        if kind in _ON_REALS:
            return functools.reduce(functools.partial(b.binary, _ON_REALS[kind]), parts)
        raise NotCovered(f"the number {formula} cannot be worked out from the shapes of the inputs")
