"""The text that MLX would hand to Metal for a generated kernel, as C++ behind metal.h.

g++ is not Apple's compiler, so what it would let pass is checked here by reading.
"""

import re

import mlx.core as mx

from restride._launch import metal_op

MAX_BUFFERS = 31
MAX_THREADS = 256
NOT_IN_METAL = r"\bdouble\b|\blong long\b|\du?ll\b|\[&?\]\(|\bgoto\b|\bthread\b"


def program(kernel, operands):
    """The source, with the signature that MLX writes, and the expression that calls it."""
    source = _exported_source(kernel, operands)
    code = re.sub(r"//.*", "", source)
    assert not (found := re.search(NOT_IN_METAL, code)), f"Metal has no `{found[0]}`"
    name, signature, body = re.search(
        r"\[\[kernel]] void (\w+)\((.*?)\) \{(.*)", code, re.S
    ).groups()
    buffers = re.findall(r"(constant|device) (\S+)([*&]) (\w+) \[\[buffer", signature)
    assert len(buffers) == len(operands) + len(kernel.results) <= MAX_BUFFERS
    assert kernel.threads <= MAX_THREADS
    arguments = []
    for k, (space, element, form, buffer) in enumerate(buffers):
        casts = re.findall(rf"\((?:const )?(\w+) [^()]*\*\)(&?){buffer}\b", body)
        assert set(casts) <= {(space, "&" * (form == "&"))}, f"{buffer} is {space} {form}: {casts}"
        arguments.append(f"{'*' * (form == '&')}({element}*)buffers[{k}]")
    places = {"threadgroup_position_in_grid": "block", "thread_position_in_threadgroup": "current"}
    attributes = re.findall(r"uint3 (\w+) \[\[", signature)
    arguments += [f"uint3{{(uint){places[each]}}}" for each in attributes]
    # A variable of the group is one for all its threads.
    source = re.sub(r"threadgroup (\w+ \w+\[\d+];)", r"static \1", source)
    return source, f"{name}({', '.join(arguments)})"


def _exported_source(kernel, operands):
    """MLX makes the call without Metal only while it exports."""
    records = []
    op = metal_op(kernel)
    mx.export_function(records.append, lambda _, *operands: op(*operands), mx.array(0), *operands)
    [call] = [record for record in records if record.get("name") == "CustomKernel"]
    _, source, _, *launch = call["arguments"][:9]
    assert launch == [kernel.blocks * kernel.threads, 1, 1, kernel.threads, 1, 1]
    return source
