"""From an exported program to an MLX function."""

import operator
from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.utils import _pytree as pytree

from .. import Optimized, Program, Value, load, optimize
from ._decompose import decompositions
from ._errors import NotCovered, UnsupportedError
from ._guards import Guards
from ._ops import Target
from ._sizes import fixed
from ._tensors import to_mlx
from ._translate import Translation, example, is_number, suits_literal, why_not_covered

aten = torch.ops.aten

# What these assert about shapes, `Guards` and the emitted code check in each call.
_ASSERTIONS = {
    aten._assert_scalar.default,
    aten._assert_tensor_metadata.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
}


class ExportedFunction:
    """An exported program on MLX. Call it as the module was called, with MLX arrays for tensors.

    It gives the module's structure of results. An input or a buffer that the module updates in
    place is updated here too.
    """

    weights: dict[str, mx.array]
    """Parameters, buffers and constants, by their names in the module. They may be replaced."""
    source: str
    """A Python module that imports only `mlx.core`. Its `main` takes the values of `weights`, then
    the flattened inputs. It returns the new value of all that is updated in place, then the
    flattened results."""
    program: Program
    """The optimized program."""

    def __init__(
        self,
        exported: ExportedProgram,
        optimized: Optimized,
        weights: dict[str, mx.array],
        guards: Guards,
    ) -> None:
        """Use `from_export`."""
        emitted = load(optimized)
        self.weights, self.source, self.program = weights, emitted.source, optimized.program
        self._main, self._guards = emitted.main, guards
        self._weight_names = list(weights)
        self._in_spec, self._out_spec = exported.call_spec
        self._keywords = list(_structure(self._in_spec)[1])
        self._inputs = [(node.name, _constant(node)) for node in _user_inputs(exported)]
        specs = exported.graph_signature.output_specs
        results = zip(specs, exported.graph.output_node().args[0], strict=True)
        self._outputs = [(spec.kind, spec.target, _constant(result)) for spec, result in results]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        inputs = self._bind(args, kwargs)
        self._guards.check(inputs)
        weights = [self.weights[name] for name in self._weight_names]
        arrays = iter(self._main(*weights, *inputs.values()))
        results = []
        for kind, target, constant in self._outputs:
            if kind == OutputKind.USER_OUTPUT:
                results.append(next(arrays) if constant is _VARIES else constant)
            elif kind == OutputKind.USER_INPUT_MUTATION:
                inputs[target][(slice(None),) * inputs[target].ndim] = next(arrays)
            else:
                self.weights[target] = next(arrays)
        return pytree.tree_unflatten(results, self._out_spec)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments that the emitted code takes, by name."""
        if set(kwargs) == set(self._keywords):
            kwargs = {name: kwargs[name] for name in self._keywords}
        leaves, spec = pytree.tree_flatten((args, kwargs))
        if spec != self._in_spec:
            wanted, given = _structure(self._in_spec), _structure(spec)
            raise TypeError(f"the program was exported for (args, kwargs) = {wanted}, not {given}")
        inputs = {}
        for (name, constant), leaf in zip(self._inputs, leaves, strict=True):
            if isinstance(leaf, torch.Tensor):
                raise TypeError(f"{name} is a tensor; convert it with restride.torch.to_mlx")
            if constant is _VARIES:
                inputs[name] = leaf
            elif isinstance(leaf, mx.array) or leaf != constant:
                raise ValueError(
                    f"the program was exported for {name} = {constant!r}, not {leaf!r}"
                )
        return inputs


def from_export(
    exported: ExportedProgram,
    *,
    mlx: str | None = None,
    device: str | None = None,
    exact: bool = False,
    check_bounds: bool = True,
) -> ExportedFunction:
    """Translates the result of `torch.export.export`, and optimizes it.

    The keywords are those of `restride.optimize`. A bounds check waits for the indices, so pass
    `check_bounds=False` to call the function under `mx.compile` or `mx.vmap`.

    Raises:
        UnsupportedError: naming every op that is not covered.
    """
    if not isinstance(exported, ExportedProgram):
        raise TypeError(
            f"expected the result of torch.export.export, not {type(exported).__name__}"
        )
    guards = Guards(exported, _user_inputs(exported))
    exported = exported.run_decompositions(decompositions(torch.export.default_decompositions()))
    state = _state(exported)
    specs = exported.graph_signature
    updated = {spec.target for spec in specs.output_specs}
    literals = {
        node: tensor
        for node, (name, tensor) in state.items()
        if name in specs.lifted_tensor_constants and name not in updated and suits_literal(tensor)
    }
    weights = {node: pair for node, pair in state.items() if node not in literals}
    inputs = [*weights, *(node for node in _user_inputs(exported) if _constant(node) is _VARIES)]
    target = Target(may_be_cpu=device in (None, "cpu"), check_bounds=check_bounds)
    program = _translate(exported, inputs, literals, target)
    optimized = optimize(program, mlx=mlx, device=device, exact=exact, check_bounds=check_bounds)

    arrays: dict[Any, mx.array] = {}  # tied weights are copied once
    named = {}
    for name, tensor in weights.values():
        key = (tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride())
        if key not in arrays:
            arrays[key] = to_mlx(tensor)
        named[name] = arrays[key]
    return ExportedFunction(exported, optimized, named, guards)


def _translate(
    exported: ExportedProgram,
    inputs: Sequence[Node],
    literals: dict[Node, torch.Tensor],
    target: Target,
) -> Program:
    calls = [
        node
        for node in exported.graph.nodes
        if node.op == "call_function"
        and node.target not in _ASSERTIONS
        # A number needs no translation, unless it is read from the data.
        and (not is_number(node) or node.target is aten._local_scalar_dense.default)
    ]
    culprit = "an input"
    try:
        translation = Translation(inputs, literals, target)
        for node in calls:
            culprit = _name(node)
            translation.add(node)
        culprit = "an output"
        results = [n for n in exported.graph.output_node().args[0] if _constant(n) is _VARIES]
        values, b = map(translation.value, results), translation.builder
        return b.finish([x if isinstance(x, Value) else b.astype(x, "int64") for x in values])
    except NotCovered as error:
        ops = {culprit: str(error)}
    for node in calls:
        if node.target is not operator.getitem and (
            reason := why_not_covered(node, literals, target)
        ):
            ops.setdefault(_name(node), reason)
    raise UnsupportedError(ops)


def _name(node: Node) -> str:
    is_aten = isinstance(node.target, torch._ops.OpOverload)
    return str(node.target) if is_aten else node.target.__name__


_VARIES = object()


def _constant(item: Any) -> Any:
    """The value of an input or a result that was fixed by the export, or else `_VARIES`."""
    value = example(item) if isinstance(item, Node) else item
    if isinstance(value, torch.SymInt) and fixed(value) is not None:
        return fixed(value)
    return value if value is None or isinstance(value, (int, float, str)) else _VARIES


def _structure(spec: pytree.TreeSpec) -> Any:
    return pytree.tree_unflatten([...] * spec.num_leaves, spec)


def _placeholders(exported: ExportedProgram) -> list[tuple[Node, Any]]:
    nodes = exported.graph.find_nodes(op="placeholder")
    return list(zip(nodes, exported.graph_signature.input_specs, strict=True))


def _user_inputs(exported: ExportedProgram) -> list[Node]:
    return [node for node, spec in _placeholders(exported) if spec.kind == InputKind.USER_INPUT]


def _state(exported: ExportedProgram) -> dict[Node, tuple[str, torch.Tensor]]:
    """The name and the value of each parameter, buffer and constant."""
    stored = {**exported.constants, **exported.state_dict}
    return {
        node: (spec.target, stored[spec.target])
        for node, spec in _placeholders(exported)
        if isinstance(stored.get(spec.target), torch.Tensor)
    }
