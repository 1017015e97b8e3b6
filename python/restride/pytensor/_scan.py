"""Runs a `Scan` as a native loop over generated kernels."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pytensor.graph.basic import Apply

from .._kernels import MAX_SIZES
from . import _host
from ._region import Settings
from ._rewrites import prepared
from ._step import StepKernels, step_kernels

_Arrays = Sequence[np.ndarray]


class _Ring(NamedTuple):
    """The steps take the rows of an array in turn, and after the last row the first."""

    array: np.ndarray
    row: int = 0

    def first(self) -> np.ndarray:
        return self.array[self.row % len(self.array), ...]

    def fields(self) -> tuple[int, int, int]:
        return self.array.ctypes.data, len(self.array), self.row % len(self.array)


class Loop:
    """The node as a function. A call that kernels cannot serve goes to PyTensor's own loop."""

    def __init__(self, node: Apply, settings: Settings) -> None:
        self._node, self._op, self._settings = node, node.op, settings
        self._download = _host.downloader(node.inputs, copy=False)
        self._kernels: dict[tuple[Any, ...], StepKernels | None] = {}
        info = node.op.info
        self._taps = [*info.mit_mot_in_slices, *info.mit_sot_in_slices, *info.sit_sot_in_slices]
        # A step writes one row of most outputs, but several of those that gradients add to.
        others = len(node.outputs) - info.n_mit_mot
        self._written = [*info.mit_mot_out_slices, *[(0,)] * others]
        pairs = zip(node.outputs, self._written, strict=True)
        self._dtypes = [x.type.dtype for x, taps in pairs for _ in taps] + ["bool"] * info.as_while

    def __call__(self, *values: Any) -> Sequence[Any]:
        inputs = self._download(*values)
        results = self._run(inputs)
        return self._fallback(*inputs) if results is None else results

    @functools.cached_property
    def _fallback(self) -> _host.Implementation:
        return _host.implementation(self._node)

    def _run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray] | None:
        op, count = self._op, int(inputs[0])
        sequences, lengths = op.outer_seqs(inputs), [int(n) for n in op.outer_nitsot(inputs)]
        histories = inputs[op.seqs_arg_offset : op.untraced_sit_sot_arg_offset]
        states = [x[None] for x in op.outer_untraced_sit_sot(inputs)]
        if min([count, *lengths, *map(len, histories)]) < 1:
            return None
        if any(len(sequence) < count for sequence in sequences):
            return None

        constants = [x[None] for x in op.outer_non_seqs(inputs)]
        if not (kernels := self._kernels_for(sequences, histories, [*states, *constants])):
            return None

        histories, states = [x.copy() for x in histories], [x.copy() for x in states]
        reads = self._reads(sequences, histories, [*states, *constants])
        first = sum(map(len, self._written[: len(histories)]))
        types = zip(lengths, kernels.shapes[first:], self._dtypes[first:], strict=False)
        outputs = [
            *histories,
            *(np.empty((n, *shape), dtype) for n, shape, dtype in types),
            *states,
        ]
        starts = [-min(taps) for taps in self._taps] + [0] * (len(lengths) + len(states))
        places = zip(outputs, starts, self._written, strict=True)
        writes = [_Ring(output, start + tap) for output, start, taps in places for tap in taps]
        found = zip(kernels.shapes, self._dtypes, strict=True)
        wanted = [(ring.array.shape[1:], ring.array.dtype) for ring in writes]
        if list(found) != wanted + [((), "bool")] * op.info.as_while:
            return None

        rings = [reads[x] if isinstance(x, int) else _Ring(x[None]) for x in kernels.inputs]
        launches, built = kernels.direct
        done = launches.repeat(
            built, count, [*map(_Ring.fields, rings)], [*map(_Ring.fields, writes)]
        )
        for k in range(op.info.n_mit_mot, len(outputs) - len(states)):
            outputs[k] = _in_order(outputs[k], starts[k] + done, op.info.as_while)
        return [*outputs[: len(outputs) - len(states)], *(state[0, ...] for state in states)]

    def _reads(self, sequences: _Arrays, histories: _Arrays, others: _Arrays) -> list[_Ring]:
        """Where each of the step's inputs comes from."""
        reads = [_Ring(sequence) for sequence in sequences]
        for history, taps in zip(histories, self._taps, strict=True):
            reads += [_Ring(history, tap - min(taps)) for tap in taps]
        return [*reads, *map(_Ring, others)]

    def _kernels_for(
        self, sequences: _Arrays, histories: _Arrays, others: _Arrays
    ) -> StepKernels | None:
        key = tuple(x.shape[1:] for x in (*sequences, *histories, *others))
        if key not in self._kernels and len(self._kernels) < MAX_SIZES:
            first = [ring.first() for ring in self._reads(sequences, histories, others)]
            graph = prepared(self._op.fgraph.unfreeze())
            pairs = zip(first, graph.inputs, strict=True)
            fits = all(x.dtype == variable.type.dtype for x, variable in pairs)
            found = step_kernels(graph, first, self._dtypes, self._settings) if fits else None
            self._kernels[key] = found
        return self._kernels.get(key)


def _in_order(output: np.ndarray, filled: int, may_end_early: bool) -> np.ndarray:
    """An output with its oldest row first, once so many rows have been filled."""
    if filled > len(output):
        return np.roll(output, -filled, axis=0)
    output[filled:] = 0  # the steps that a truncated gradient leaves out
    return output[:filled] if may_end_early else output
