"""Rewrites of the PyTensor graph that make its regions larger."""

import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.link.mlx.dispatch.basic import mlx_funcify
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar.basic import Composite
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor

from ._groups import sort_by_group
from ._products import scan_products
from ._schedule import is_mask

WRONG_FOR_REPEATS = ("local_read_of_write_same_indices", "local_write_of_write_same_indices")
"""PyTensor's rewrites that take `x[i].set(y)[i]` for `y`, and that forget `ignore_duplicates`."""

_check_mask = CheckAndRaise(IndexError, "boolean index did not match indexed array")


def prepared(graph: FunctionGraph) -> FunctionGraph:
    """A copy of the graph, with inner graphs spelled out, and in the forms that run best."""
    graph = FunctionGraph(graph.inputs, graph.outputs, clone=True)
    in2out(_inline, ignore_newtrees=False).rewrite(graph)
    in2out(_fold_into_sum, _fold_into_update).rewrite(graph)
    sort_by_group(graph)
    scan_products(graph)
    return graph


@node_rewriter([OpFromGraph, Composite, Elemwise])
def _inline(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    is_elemwise = isinstance(node.op, Elemwise)
    op = node.op.scalar_op if is_elemwise else node.op
    # An op with a stock function of its own, such as Softmax, is better off whole.
    is_plain = mlx_funcify.dispatch(type(op)) is mlx_funcify.dispatch(OpFromGraph)
    if not (is_plain or isinstance(op, Composite)):
        return None
    inner = op.fgraph
    if not is_elemwise:
        return list(inner.bind(dict(zip(inner.inputs, node.inputs, strict=True))))

    outer = dict(zip(inner.inputs, node.inputs, strict=True))

    def lifted(x: Variable) -> Variable:
        return outer[x] if x in outer else pt.constant(x.data, dtype=x.type.dtype)

    for step in inner.toposort():
        results = Elemwise(step.op).make_node(*map(lifted, step.inputs)).outputs
        outer.update(zip(step.outputs, results, strict=True))
    # Each output has the shape of all the inputs together, also of those that it does not use.
    return [pt.broadcast_arrays(lifted(x), *node.inputs)[0] for x in inner.outputs]


def _leading_mask(node: Apply) -> Variable | None:
    """The index of `x[mask]`, or of an update of it, unless it is a constant or no mask."""
    mask = node.inputs[-1]
    is_lone = node.op.idx_list == (0,) and is_mask(mask) and mask.type.ndim > 0
    return mask if is_lone and not isinstance(mask, Constant) else None


def _rows(x: Variable, mask: Variable) -> Variable:
    """`x` with one row for each element of the mask, whose shape it must start with."""
    rank = mask.type.ndim
    x = _check_mask(x, *(pt.eq(x.shape[k], mask.shape[k]) for k in range(rank)))
    return x.reshape([mask.size, *(x.shape[k] for k in range(rank, x.type.ndim))])


def _unmasked(picked: Variable) -> tuple[Variable, Variable] | None:
    """`(f(rows of x, ...), mask)`, if `picked` is an elementwise `f(x[mask], ...)`."""
    whole: dict[Variable, Variable] = {}
    masks, stack = set(), [picked]
    while stack:
        x = stack.pop()
        node = x.owner
        if x in whole:
            continue
        mask = _leading_mask(node) if node and isinstance(node.op, AdvancedSubtensor) else None
        if mask is not None:
            masks.add(mask)
            whole[x] = _rows(node.inputs[0], mask)
        elif x.type.shape[0] == 1:
            whole[x] = x
        elif not (node and isinstance(node.op, Elemwise)):
            return None
        elif missing := [operand for operand in node.inputs if operand not in whole]:
            stack += [x, *missing]
        else:
            whole[x] = node.op.make_node(*map(whole.get, node.inputs)).outputs[x.index]
    return (whole[picked], masks.pop()) if len(masks) == 1 else None


def _select_rows(mask: Variable, yes: Variable, no: Variable) -> Variable:
    return pt.switch(pt.shape_padright(mask.ravel(), yes.type.ndim - 1), yes, no)


@node_rewriter([Sum])
def _fold_into_sum(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """`f(x[mask]).sum()` is `where(mask, f(x), 0).sum()`, whose shapes do not depend on data."""
    [picked], axes = node.inputs, node.op.axis
    sums_rows = picked.type.ndim > 0 and (axes is None or 0 in axes)
    if not (sums_rows and (found := _unmasked(picked))):
        return None
    rows, mask = found
    return [node.op(_select_rows(mask, rows, pt.zeros((), rows.type.dtype)))]


@node_rewriter([AdvancedIncSubtensor])
def _fold_into_update(graph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """`y[mask].set(f(x[mask]))` is `where(mask, f(x), y)`. Gradients of reads have this form."""
    base, picked = node.inputs[:2]
    mask = _leading_mask(node)
    if mask is None or picked.type.ndim != base.type.ndim - mask.type.ndim + 1:
        return None
    found = _unmasked(picked)
    if found is None or found[1] is not mask:
        return None
    old = _rows(base, mask)
    new = old[:].set(found[0]) if node.op.set_instead_of_inc else old[:].inc(found[0])
    return [_select_rows(mask, new, old).reshape(base.shape, ndim=base.type.ndim)]
