"""Cuts a failing program down to a few lines."""

from dataclasses import replace

from .program import Input


def shrink(program, fails):
    while smaller := next(filter(fails, candidates(program)), None):
        program = smaller
    return program


def candidates(program):
    for node in program.nodes:
        if [node.name] != program.outputs:
            yield replace(program, outputs=[node.name]).pruned()
    if len(program.outputs) > 2:
        for output in program.outputs:
            yield replace(program, outputs=[x for x in program.outputs if x != output]).pruned()
    if len(program.calls) > 1:
        for scope in program.calls:
            yield replace(program, calls=[scope])
    if any(item.layout != "plain" for item in program.inputs):
        yield replace(program, inputs=[replace(item, layout="plain") for item in program.inputs])
    # A gradient depends on how a value was made, and not only on the value.
    if all(node.op != "grad" for node in program.nodes):
        for node in reversed(program.nodes):
            arrays = [scope[node.name].array for scope in program.calls]
            same = len({array.shape for array in arrays}) == 1
            if same and node.operands and node.name not in program.outputs:
                item = Input(node.name, arrays[0].dtype, arrays[0].shape)
                rest = [other for other in program.nodes if other is not node]
                yield replace(program, inputs=[*program.inputs, item], nodes=rest).pruned()
