"""The graph as `mx.export_to_dot` draws it: every primitive, but no types and no arguments."""

import io
import re
from typing import NamedTuple

import mlx.core as mx

_LINE = re.compile(
    r'^(?:\{ \d+ \[label ="(?P<label>.*)", shape=rectangle\]; \}'
    r'|"(?P<input>\w+)" -> \d+'
    r'|\d+ -> "(?P<output>\w+)")$',
    re.MULTILINE,
)


class Box(NamedTuple):
    """A primitive, and the names of the arrays around it."""

    label: str
    inputs: list[str]
    outputs: list[str]


def outline(arrays: dict[str, mx.array]) -> dict[str, Box]:
    """The box that makes each array on which these depend. MLX names the others in capitals."""
    text = io.StringIO()
    mx.export_to_dot(text, **arrays)
    boxes = {}
    for label, operand, result in _LINE.findall(text.getvalue()):
        if label:
            box = Box(label, [], [])
        elif operand:
            box.inputs.append(operand)
        else:
            box.outputs.append(result)
            boxes[result] = box
    return boxes
