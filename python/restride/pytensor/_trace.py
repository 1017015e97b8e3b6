"""One walk over a graph, which runs a call and records it for later ones.

A variable is in one or more of three places:

- *fixed*: a NumPy array that is the same in every call that takes this path;
- *stored*: kept by each call, as an argument or as the result of an earlier step;
- *pending*: a value of the region under construction.

Asking for the contents of a pending variable ends the region, which splits the graph.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from pytensor.conditional.op import IfElse
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.tensor.basic import Nonzero
from pytensor.tensor.shape import Shape, Shape_i

from .. import Builder, Value
from .._launch import mlx_dtype
from . import _host
from ._branches import Walk
from ._path import Fixed, Key, Path, Recorder, Step
from ._region import Region, Settings, device_dtype, uploader
from ._registry import translation_of
from ._schedule import Schedule, is_discrete, runs_on_numpy

RUN_BY_THE_TRACE = (IfElse, Nonzero, Shape, Shape_i)


class Trace:
    """The state of the walk, and what translations may ask of it."""

    def __init__(
        self, schedule: Schedule, path: Path, arguments: dict[Key, Any], settings: Settings
    ) -> None:
        self.schedule = schedule
        self.recorder = Recorder(path, arguments)
        self.region = Region()
        self.settings = settings
        self._walk = Walk(schedule.graph, schedule.nodes)
        self._pending: dict[Key, Value] = {}
        self._results: set[Key] = set()
        self._inspected: set[tuple[Key, int]] = set()
        self._fixed: dict[Key, Any] = {
            x: x.data for x in schedule.graph.variables if isinstance(x, Constant)
        }
        self._shapes: dict[Key, tuple[int, ...]] = {
            x: np.shape(arguments[x]) for x in arguments if _host.is_array(x)
        }

    @property
    def builder(self) -> Builder:
        return self.region.builder

    def device_nodes(self) -> Iterator[Apply]:
        """Runs the nodes that belong on the host, and yields the others for translation."""
        for node in self._walk.nodes(self._is_true):
            if isinstance(node.op, Shape | Shape_i):
                shape = np.array(self.shape(node.inputs[0]), np.int64)
                is_one = isinstance(node.op, Shape_i)
                self._fixed[node.outputs[0]] = np.asarray(shape[node.op.i] if is_one else shape)
            elif isinstance(node.op, Nonzero):
                self.compute(node.outputs, np.nonzero, node.inputs)
            elif isinstance(node.op, IfElse):
                for output, chosen in zip(node.outputs, self._walk.branches[node], strict=True):
                    self._rename(chosen, output)
            elif node in self.schedule.for_host:
                self.run_on_host(node)
            elif not self._belongs_on_host(node):
                yield node
            else:
                self.compute(node.outputs, _host.performer(node), node.inputs)
                # The optimizer learns more from the `arange` behind an index than from its numbers.
                is_array = any(getattr(x.type, "ndim", 0) for x in node.outputs)
                if is_array and self.is_fixed(*node.inputs) and translation_of(node):
                    yield node

    def translate(self, node: Apply) -> bool:
        """Adds the node to the region, if it has a translation."""
        if translation := translation_of(node):
            self.fetch(translation.sizes(node))
            self.define(node, translation.translate(self, node))
        return translation is not None

    def _is_true(self, condition: Variable) -> bool:
        if self.is_fixed(condition):
            return bool(self._fixed[condition])
        return self.recorder.ask(Step(bool, self.arguments([condition])))

    def _rename(self, old: Variable, new: Variable) -> None:
        if old in self._fixed:
            self._fixed[new] = self._fixed[old]
        elif old in self.recorder.stored:
            self.recorder.run(Step(lambda x: x, [old], new))
        else:
            self._pending[new] = self._pending[old]

    def run_on_host(self, node: Apply) -> None:
        """Runs the node in each call, through PyTensor's own implementation."""
        known = self.schedule.implementations
        if node not in known:
            known[node] = _host.implementation(node)
        self.recorder.run(Step(known[node], self.arguments(node.inputs), list(node.outputs)))

    def _belongs_on_host(self, node: Apply) -> bool:
        if node in self.schedule.bookkeeping:
            return self.is_on_host(*node.inputs)
        # Shape arithmetic that ends in a number, or in the argument of a stock op.
        return (
            self.is_fixed(*node.inputs)
            and runs_on_numpy(node)
            and all(
                getattr(x.type, "ndim", 0) <= (1 if is_discrete(x) else 0) for x in node.outputs
            )
        )

    def is_fixed(self, *keys: Key) -> bool:
        return all(key in self._fixed for key in keys)

    def is_on_host(self, *keys: Key) -> bool:
        """Whether their contents can be had without ending the region."""
        return all(key in self._fixed or key in self.recorder.stored for key in keys)

    def fetch(self, keys: Sequence[Key]) -> None:
        """Ends the region if one of these is still pending."""
        if not self.is_on_host(*keys):
            self.split()

    def split(self) -> None:
        """Runs the region, stores what later nodes need of it, and starts the next."""
        live = {
            key: value
            for key, value in self._pending.items()
            if self._walk.is_live(key) and not self.is_on_host(key)
        }
        self._shapes.update({key: self.shape(key) for key in self._pending})
        self._run_region(live)

    def finish(self) -> list[Any]:
        """Runs the last region, and gives the outputs."""
        outputs = self.schedule.graph.outputs
        places: list[Key] = list(range(len(outputs)))
        if self.settings.numpy:
            self.split()
            # Copies, since a result may share its memory with an argument or a constant.
            download = _host.downloader(outputs, copy=True)
            self.recorder.run(Step(download, self.arguments(outputs), places))
            return self.recorder.finish(places)
        arrays: dict[Key, Value] = {
            k: self.value(x) for k, x in enumerate(outputs) if _host.is_array(x)
        }
        self._run_region(arrays)
        return self.recorder.finish([k if k in arrays else x for k, x in enumerate(outputs)])

    def _run_region(self, results: dict[Key, Value]) -> None:
        region, self.region, self._pending = self.region, Region(), {}
        self._results.update(results)
        if results or not region.is_idle():
            self.recorder.run_made(lambda: region.step(results, self.settings))

    def arguments(self, keys: Sequence[Key]) -> list[Key | Fixed]:
        """What gives a step the contents of these in any call, from NumPy or from MLX."""
        self.fetch(keys)
        return [Fixed(self._fixed[key]) if key in self._fixed else key for key in keys]

    def compute(
        self, results: Sequence[Key], function: Callable[..., Sequence[Any]], keys: Sequence[Key]
    ) -> None:
        """Applies a function to NumPy arrays: once if they are fixed, or else in each call."""
        if self.is_fixed(*keys):
            arrays = function(*(self._fixed[key] for key in keys))
            self._fixed.update(zip(results, map(np.asarray, arrays), strict=True))
            return

        def on_numpy(*arrays: Any) -> Sequence[Any]:
            return function(*map(np.asarray, arrays))

        self.recorder.run(Step(on_numpy, self.arguments(keys), list(results)))

    def inspect(self, key: Key, check: Callable[[int, Any], None], length: int) -> None:
        """Checks an index that is on the host: once if it is fixed, or else once in each call."""
        if key in self._fixed:
            check(length, self._fixed[key])
        elif (key, length) not in self._inspected:
            self._inspected.add((key, length))
            self.recorder.run(Step(check, [Fixed(length), key]))

    def contents(self, key: Key) -> Any:
        """A constant, or a small array of integers, which from here on is fixed."""
        if key not in self._fixed:
            self.fetch([key])
            answer = self.recorder.ask(Step(_hashable, [key]))
            self._fixed[key] = np.array(answer[0], answer[1]).reshape(answer[2])
        return self._fixed[key]

    def integer(self, key: Key) -> int:
        return int(self.contents(key))

    def shape(self, key: Key) -> tuple[int, ...]:
        if key in self._fixed:
            return np.shape(self._fixed[key])
        if key in self._pending:
            return self._pending[key].shape  # type: ignore[return-value]
        if isinstance(key, Variable) and getattr(key.type, "ndim", None) == 0:
            return ()
        if key not in self._shapes:
            self._shapes[key] = self.recorder.ask(Step(np.shape, [key]))
        return self._shapes[key]

    def value(self, key: Key) -> Value:
        """The array as a value of the current region."""
        if key not in self._pending:
            if key in self._fixed:
                self._pending[key] = self.region.constant(np.asarray(self._fixed[key]))
            else:
                dtype, shape = self._dtype(key), self.shape(key)
                self._pending[key] = self.region.argument(self._uploaded(key, dtype), dtype, shape)
        return self._pending[key]

    def _uploaded(self, key: Key, dtype: str) -> Key:
        """The key of a stored array as MLX has it."""
        if key in self._results:
            return key
        if (key, "uploaded") not in self.recorder.stored:
            upload = uploader(self.shape(key), self.settings)
            self.recorder.run(Step(upload, [key, Fixed(mlx_dtype(dtype))], (key, "uploaded")))
        return key, "uploaded"

    def _dtype(self, key: Key) -> str:
        declared = getattr(getattr(key, "type", None), "dtype", None)
        return device_dtype(declared or str(self.recorder.stored[key].dtype))

    def define(self, node: Apply, results: Value | Sequence[Value]) -> None:
        """Takes the outputs of a node, and converts them to the dtypes that PyTensor declares."""
        values = [results] if isinstance(results, Value) else results
        for output, value in zip(node.outputs, values, strict=True):
            if hasattr(output.type, "dtype"):
                value = self.cast(value, output.type.dtype)
            if output.name:
                self.builder.name(value, output.name)
            self._pending[output] = value

    def cast(self, value: Value, dtype: str) -> Value:
        dtype = device_dtype(dtype)
        return value if value.dtype == dtype else self.builder.astype(value, dtype)


def _hashable(stored: Any) -> tuple[Hashable, ...]:
    array = np.asarray(stored)
    return tuple(array.ravel().tolist()), array.dtype, array.shape
