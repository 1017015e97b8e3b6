"""The graph as `mx.export_to_dot` draws it: every primitive, but no types and no arguments."""

import io
import re
from collections.abc import Iterable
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
    """The box that makes each array on which these depend, after those of its inputs.

    MLX names the other arrays in capitals.
    """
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


def upstream(boxes: dict[str, Box], name: str) -> set[str]:
    """This array, and those on which it depends."""
    names = {name}
    for result, box in reversed(boxes.items()):
        if result in names:
            names.update(box.inputs)
    return names


def downstream(boxes: dict[str, Box], sources: Iterable[str]) -> set[str]:
    """These arrays, and those that depend on them."""
    names = set(sources)
    for result, box in boxes.items():
        if not names.isdisjoint(box.inputs):
            names.add(result)
    return names


def positions_in(arrays: list[mx.array], among: list[mx.array]) -> list[int | None]:
    """For each of `arrays`, the position of another handle on the very same array, if any."""
    (root,) = mx.depends([mx.array(0.0)], arrays)
    positions = {f"array{k}": k for k in range(len(among))}
    boxes = outline({"root": root, **dict(zip(positions, among, strict=True))})
    return [positions.get(name) for name in boxes["root"].inputs[1:]]
