"""Which PyTensor ops have a translation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pytensor.graph.basic import Apply, Variable

from .. import Value

if TYPE_CHECKING:
    from ._trace import Trace

Translate = Callable[["Trace", Apply], Value | Sequence[Value]]
Inputs = Callable[[Apply], Sequence[Variable]]


class Translation(NamedTuple):
    translate: Translate
    accepts: Callable[[Apply], bool]
    sizes: Inputs
    """The inputs that decide a shape, and so must be on the host."""
    indices: Inputs
    """The inputs that are checked, which is cheapest on the host."""


_translations: dict[type, Translation] = {}


def translates(
    *ops: type,
    when: Callable[[Apply], bool] = lambda node: True,
    sizes: Inputs = lambda node: (),
    indices: Inputs = lambda node: (),
) -> Callable[[Translate], Translate]:
    """Registers a function that builds the outputs of a node.

    It must ask for all that it needs on the host before it takes any `Value`, because asking may
    end the region to which the values belong.
    """

    def register(translate: Translate) -> Translate:
        _translations.update(dict.fromkeys(ops, Translation(translate, when, sizes, indices)))
        return translate

    return register


def translation_of(node: Apply) -> Translation | None:
    """The translation of a node, unless it is left to PyTensor's own MLX dispatch."""
    for op in type(node.op).__mro__:
        if op in _translations:
            return _translations[op] if _translations[op].accepts(node) else None
    return None
