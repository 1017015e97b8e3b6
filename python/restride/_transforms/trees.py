"""Nests of lists, tuples and dicts with arrays in them, walked in the order that MLX walks them."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mlx.core as mx


def arrays(tree: Any) -> list[mx.array]:
    """New handles on the tree's arrays, which `x[i] = v` on the old ones does not change."""
    return [each.__copy__() for each in walk(tree) if isinstance(each, mx.array)]


def walk(tree: Any) -> Iterator[Any]:
    """The tree, and each container and leaf in it."""
    unvisited = [tree]
    while unvisited:
        yield (each := unvisited.pop())
        if isinstance(each, dict):
            unvisited += reversed(dict.values(each))
        elif isinstance(each, (list, tuple)):
            unvisited += reversed(each)


def _tuple_like(model: tuple[Any, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    return type(model)(*items) if hasattr(model, "_fields") else type(model)(items)


def rebuilt(tree: Any, values: Iterator[mx.array]) -> Any:
    """A copy of the tree, with the next values in place of its arrays."""
    if isinstance(tree, dict):
        return {key: rebuilt(child, values) for key, child in dict.items(tree)}
    if isinstance(tree, list):
        return [rebuilt(child, values) for child in tree]
    if isinstance(tree, tuple):
        return _tuple_like(tree, [rebuilt(child, values) for child in tree])
    return next(values) if isinstance(tree, mx.array) else tree


def fill(tree: Any, values: Iterator[mx.array]) -> Any:
    """As `rebuilt`, but changes the lists and dicts in place."""
    if isinstance(tree, dict):
        dict.update(tree, {key: fill(child, values) for key, child in dict.items(tree)})
    elif isinstance(tree, list):
        tree[:] = [fill(child, values) for child in tree]
    elif isinstance(tree, tuple):
        return _tuple_like(tree, [fill(child, values) for child in tree])
    return next(values) if isinstance(tree, mx.array) else tree


def contents(tree: Any) -> Callable[[], None]:
    """A function that gives the tree's lists and dicts the very objects that they now hold."""
    held = [
        (each, dict(dict.items(each)) if isinstance(each, dict) else list(each))
        for each in walk(tree)
        if isinstance(each, dict | list)
    ]

    def put_back() -> None:
        for container, items in held:
            if isinstance(container, dict):
                dict.clear(container)
                dict.update(container, items)
            else:
                container[:] = items

    return put_back


def snapshot(tree: Any) -> Callable[[], Any]:
    """A function that puts the tree and MLX's random key back as they are, and gives the tree."""
    put_back = contents(tree)
    values = arrays(tree)
    random_state: Any = mx.random.state
    key = random_state[0]

    def restore() -> Any:
        put_back()
        if random_state[0] is not key:
            # Newer releases have no way to assign the key.
            random_state[0][:] = key
        return fill(tree, map(copy.copy, values))

    return restore
