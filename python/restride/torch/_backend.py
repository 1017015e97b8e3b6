"""The back end for `torch.compile`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._decomp import core_aten_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.autograd import forward_ad
from torch.fx import Graph, GraphModule, Node, Proxy
from torch.fx.proxy import GraphAppendingTracer

from .. import current_target
from ._decompose import check_one_hot, decompositions
from ._layout import memory_order
from ._offsets import guard_offsets
from ._ops import Target
from ._partition import partition
from ._runner import Runner
from ._translate import Translation, example, suits_literal, why_not_covered

_DEFAULTS = {"exact": False, "check_bounds": True, "kernels": True}


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, bool] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(f, backend="restride")` calls. Ops that are not covered run in PyTorch.

    `options` may set `exact` (default false), `check_bounds` and `kernels` (default true), which
    mean what they do for `restride.optimize`. `mode` has no effect.
    """
    if unknown := sorted(set(options or {}) - set(_DEFAULTS)):
        raise ValueError(f"unknown options {unknown}: restride has {sorted(_DEFAULTS)}")
    compiler = functools.partial(_compile, {**_DEFAULTS, **(options or {})})

    def compile_forward(forward: GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        guard_offsets(module.graph, forward.graph)
        return compiler(forward, inputs)

    check_one_hot(module)
    return aot_autograd(
        fw_compiler=compile_forward,
        bw_compiler=compiler,
        partition_fn=min_cut_rematerialization_partition,
        decompositions=decompositions(core_aten_decompositions()),
    )(module, example_inputs)


def _compile(
    options: Mapping[str, bool], module: GraphModule, _inputs: Sequence[Any]
) -> Callable[..., Any]:
    """Replaces each region of a forward or a backward graph by one call."""
    source = Graph()  # AOTAutograd keeps the module, so it stays as it is
    source.output(source.graph_copy(module.graph, {}))
    literals = {}
    for node in source.find_nodes(op="get_attr", sort=False):
        constant = functools.reduce(getattr, node.target.split("."), module)
        if type(constant) is torch.Tensor and suits_literal(constant):
            literals[node] = constant

    graph = Graph()
    tracer = GraphAppendingTracer(graph)
    new: dict[Node, Node] = {}
    with unset_fake_temporarily():
        device = current_target()["device"]
        has_kernels = options["kernels"] and not options["exact"]
        target = Target(device == "cpu", options["check_bounds"], has_kernels)
        test = functools.partial(why_not_covered, literals=literals, target=target)
        for region, others in partition(source, test):
            if region:
                inside = set(region)
                outputs = [node for node in region if not inside.issuperset(node.users)]
                translation, inputs = Translation.of(region, literals, target)
                run = _runner(translation, inputs, outputs, options)
                results = Proxy(graph.call_function(run, tuple(new[n] for n in inputs)), tracer)
                new.update((node, results[k].node) for k, node in enumerate(outputs))
            for node in others:
                new[node] = graph.node_copy(node, new.__getitem__)
    # A call of the module itself would look for hooks first.
    in_regions = GraphModule(module, graph).forward

    def call(*args: Any) -> Any:
        # A region would drop the tangents of forward mode.
        return (in_regions if forward_ad._current_level < 0 else module.forward)(*args)

    return make_boxed_func(call)


def _runner(
    translation: Translation,
    inputs: Sequence[Node],
    outputs: Sequence[Node],
    options: Mapping[str, Any],
) -> Callable[..., list[torch.Tensor]]:
    """A function from tensors to tensors that runs a region."""
    b = translation.builder
    values = [b.transpose(translation.value(n), memory_order(example(n))) for n in outputs]
    run = Runner(b.finish(values), inputs, outputs, options).run

    def restride_region(*args: torch.Tensor | int) -> list[torch.Tensor]:
        return run(*args)

    return restride_region
