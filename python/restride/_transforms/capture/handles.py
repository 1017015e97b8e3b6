"""The arrays that an outline names."""

import contextlib
import functools
import re

import mlx.core as mx

from ..fallback import Unsupported
from .internals import address_of_primitive, operands_of
from .outline import Box, outline

_FROM_OUTSIDE = re.compile(r"Load|Compiled.*|RestrideKernel|CustomKernel")
"""The labels of what `mx.load` and compiled functions return."""


class Handles:
    """The outline of some arrays, and a handle on each array in it that leads to one of them."""

    def __init__(self, named: dict[str, mx.array]) -> None:
        self.named = named
        self.boxes: dict[str, Box] = outline(named)

    @functools.cached_property
    def arrays(self) -> dict[str, mx.array]:
        found = dict(self.named)
        unvisited = [name for name in found if name in self.boxes]
        while unvisited:
            box = self.boxes[name := unvisited.pop()]
            if address_of_primitive(found[name]) != box.address:
                raise Unsupported(
                    "another thread evaluated an array that it closes over",
                    "Call `mx.eval` on that array first",
                )
            if all(each in found for each in box.inputs):
                continue
            for each, x in zip(box.inputs, operands_of(found[name]), strict=True):
                if found.setdefault(each, x) is x and each in self.boxes:
                    unvisited.append(each)
        return found

    def evaluate_closed_over(self, inputs: set[str]) -> bool:
        """Evaluates the files and kernels that do not depend on `inputs`. True if there were any.

        Otherwise each call would read or run them again.
        """
        labels = set(filter(_FROM_OUTSIDE.fullmatch, {box.label for box in self.boxes.values()}))
        if not labels:
            return False
        traced, was_evaluated = set(inputs), False
        for name, box in self.boxes.items():
            if not traced.isdisjoint(box.inputs):
                traced.add(name)
            elif box.label in labels and name in self.arrays and name not in traced:
                traced.add(name)
                # MLX refuses a tracer, and what depends on a placeholder.
                with contextlib.suppress(ValueError, RuntimeError):
                    mx.async_eval(self.arrays[name])
                    traced.remove(name)
                    was_evaluated = True
        return was_evaluated
