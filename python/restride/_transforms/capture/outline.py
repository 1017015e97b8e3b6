"""The graph as `mx.export_to_dot` draws it: every primitive, but no types and no arguments."""

import io
import re
from collections.abc import Iterable
from typing import NamedTuple

import mlx.core as mx

_BOX = re.compile(r'\{ (?P<address>\d+) \[label ="(?P<label>.*)", shape=rectangle\]; \}')
_LINE = re.compile(
    rf'^(?:{_BOX.pattern}|"(?P<input>\w+)" -> \d+|\d+ -> "(?P<output>\w+)")$', re.MULTILINE
)


class Box(NamedTuple):
    """A primitive, and the names of the arrays around it."""

    label: str
    address: int
    inputs: list[str]
    outputs: list[str]


def root_of(arrays: Iterable[mx.array]) -> mx.array:
    """An array whose inputs are a blank and then these."""
    # On the CPU, because MLX refuses a float64 operand on a GPU.
    root: mx.array = mx.depends([mx.zeros((), stream=mx.cpu)], list(arrays))[0]
    return root


def _drawing(root: mx.array) -> str:
    text = io.StringIO()
    mx.export_to_dot(text, root)
    return text.getvalue()


def labels(root: mx.array) -> dict[int, str]:
    """The label of each primitive on which the array depends, by its address."""
    return {int(address): label for address, label in _BOX.findall(_drawing(root))}


def outline(arrays: dict[str, mx.array]) -> dict[str, Box]:
    """The box that makes each array on which these depend, after those of its inputs.

    An array with two names is drawn under the later one. MLX names the others in capitals.
    """
    # MLX would take the names as keywords, but at most 1,024 of them.
    lines = _LINE.findall(_drawing(root_of(arrays.values())))
    drawn = (operand for _, _, operand, _ in lines[-1 - len(arrays) : -1])
    names = dict(zip(drawn, arrays, strict=True))
    boxes = {}
    for address, label, operand, result in lines[: -3 - len(arrays)]:
        if label:
            box = Box(label, int(address), [], [])
        elif operand:
            box.inputs.append(names.get(operand, operand))
        else:
            box.outputs.append(result := names.get(result, result))
            boxes[result] = box
    return boxes
