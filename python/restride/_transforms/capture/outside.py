"""Evaluates the lazy arrays from outside a function whose graphs MLX cannot export.

The outline shows that there are some, but MLX gives no handle on an array inside a graph. Python
had one when the function used it, so they are looked for among the objects that it can reach.
"""

import contextlib
import gc
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import mlx.core as mx

from .outline import Box, downstream, outline, upstream

OPAQUE = re.compile(r"Load|Compiled.*|RestrideKernel|CustomKernel")
"""The labels of what `mx.load` and compiled functions return."""


def opaque_results(boxes: dict[str, Box]) -> set[str]:
    labels = set(filter(OPAQUE.fullmatch, {box.label for box in boxes.values()}))
    return {name for name, box in boxes.items() if box.label in labels}


def evaluate_closed_over(root: mx.array, inputs: Sequence[mx.array], holder: object) -> None:
    """Cuts the opaque primitives off the graph of `root`, unless they depend on `inputs`.

    The arrays are looked for from `holder`, and then from the callers' variables.
    """
    known = {f"input{k}": x for k, x in enumerate(inputs)}
    batches = _arrays_by_distance([holder], _frames())
    while True:
        boxes = outline({"root": root, **known})
        opaque = opaque_results(boxes)
        if not opaque or not opaque.isdisjoint(downstream(boxes, known).difference(known)):
            return
        if not any(_evaluate_some(batch, root, known) for batch in batches):
            return


def _evaluate_some(batch: list[mx.array], root: mx.array, known: dict[str, mx.array]) -> bool:
    """Whether any of these arrays linked `root` to an opaque primitive."""
    found = {f"found{k}": x for k, x in enumerate(batch)}
    # An array with two names is drawn under the later one.
    boxes = outline({**found, **known, "root": root})
    links = upstream(boxes, "root") & downstream(boxes, opaque_results(boxes))
    names = links.difference(downstream(boxes, known)).intersection(found)
    for name in names:
        # MLX refuses a tracer, and what depends on a placeholder.
        with contextlib.suppress(ValueError, RuntimeError):
            mx.async_eval(found[name])
    return bool(names)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def _arrays_by_distance(*origins: Iterable[object]) -> Iterator[list[mx.array]]:
    """The arrays that each origin leads to, the nearest first."""
    seen: dict[int, object] = {}
    for objects in origins:
        while level := {id(each): each for each in objects if id(each) not in seen}:
            seen |= level
            if arrays := [each for each in level.values() if isinstance(each, mx.array)]:
                yield arrays
            objects = (part for each in level.values() for part in _parts(each))


def _parts(holder: object) -> list[Any]:
    """What an object refers to. Of a module's many variables, code reaches those that it names."""
    if isinstance(holder, FunctionType):
        own = [holder.__closure__, holder.__defaults__, holder.__kwdefaults__, vars(holder)]
        return own + _named_globals(holder.__code__, holder.__globals__)
    if isinstance(holder, FrameType):
        own = [] if holder.f_locals is holder.f_globals else [*holder.f_locals.values()]
        return own + _named_globals(holder.f_code, holder.f_globals)
    return [] if isinstance(holder, ModuleType) else gc.get_referents(holder)


def _named_globals(code: CodeType, variables: dict[str, Any]) -> list[Any]:
    values = [variables[name] for name in code.co_names if name in variables]
    modules = [vars(each) for each in values if isinstance(each, ModuleType)]
    values += [module[name] for module in modules for name in code.co_names if name in module]
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return values + [value for each in inner for value in _named_globals(each, variables)]
