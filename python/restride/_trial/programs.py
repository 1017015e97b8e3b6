"""Times the forms of a program against each other, where the cost model is unsure of its choice."""

import functools
import logging
from collections.abc import Callable

import mlx.core as mx

from .. import _progress
from .._loader import Target
from .._native import keep_verdict, verdict
from .._transforms.form import Form
from . import data, machine, timing

_log = logging.getLogger("restride")

_SURE_GAIN = 2.0
"""On the devices that the model was fitted to, it is seldom further off than this."""

_MARGIN = 1.05
"""How much faster a third form must be than the model's choice and the written one."""

_LEAST_BYTES = 1 << 20
"""The time of a program with less data goes by its launches, which the model counts."""

_LONGEST_CALL, _TIMING_SECONDS = 0.5, 1.0

_MOST_BUILDS = {"cpu": 4, "cuda": 2, "metal": 100}
"""MLX takes about a second to build a fused kernel for a CPU, and five to fifteen for CUDA."""

_OPS_FOR_A_BUILD = 100

_HARMLESS = {
    *("AddMM", "Convolution", "QuantizedMatmul", "FFT", "Scan", "Reduce", "ArgReduce"),
    *("Sort", "ArgSort", "Partition", "ArgPartition", "Softmax", "LogSumExp"),
    *("RMSNorm", "RMSNormVJP", "LayerNorm", "LayerNormVJP", "RoPE"),
    *("ScaledDotProductAttention", "AttentionForTraining"),
    *("RandomBits", "RandomFloats", "RandomPermutation"),
}
"""The opaque primitives that do nothing but give a result, whatever the data. Any other might
talk to another process, run the user's code, or read through an index that nothing checks."""


def fastest(
    chosen: Form, others: dict[str, Callable[[], Form]], *, ops: int, target: Target
) -> Form:
    """The model's choice, or the one of the others that is faster here.

    The first of the others is the program as written, which has this many `ops`.
    """
    device = target["device"]
    if chosen.peak_bytes < _LEAST_BYTES or ops > _OPS_FOR_A_BUILD * _MOST_BUILDS[device]:
        return chosen
    place = f"{'tested' if machine.is_tested(device) else 'new'} {machine.description(device)}"
    question = f"the fastest form on {place} of {chosen.source}"
    forms = {"as chosen": lambda: chosen} | {k: functools.cache(v) for k, v in others.items()}
    name = verdict(question)
    if name not in forms:
        try:
            with _progress.stage("timing the forms of the program"):
                name = _race(forms, target)
        except RuntimeError as cause:
            if not machine.is_out_of_memory(cause):
                raise
            name = None
        if name is None:
            return chosen  # A later process may have the room.
        keep_verdict(question, name)
    _log.debug("the program runs %s", name)
    return forms[name]()


def _race(forms: dict[str, Callable[[], Form]], target: Target) -> str | None:
    """The name of the winner, or None if memory is short."""
    device, (default, as_written, *_) = target["device"], forms
    chosen, written = forms[default](), forms[as_written]()
    gain = written.seconds / chosen.seconds
    if (gain >= _SURE_GAIN and machine.is_tested(device)) or not (
        _can_run(chosen, device) and _can_run(written, device)
    ):
        return default
    # Forms that come to the same code run once.
    entrants: dict[str, tuple[str, Form]] = {}
    for name, make in forms.items():
        if _can_run(form := make(), device):
            entrants.setdefault(form.source, (name, form))
    if len(entrants) == 1:
        return default
    peak_bytes = max(form.peak_bytes for _, form in entrants.values())
    if 2 * peak_bytes > machine.spare_bytes(device):
        return None
    arguments = data.arguments_in_bounds(written.optimized.program, written.host, target)
    if arguments is None:
        return default

    compiled = [mx.compile(form.load().traced) for _, form in entrants.values()]
    calls = [functools.partial(function, *arguments) for function in compiled]
    seconds = timing.best_seconds(calls, _TIMING_SECONDS)
    times = dict(zip((name for name, _ in entrants.values()), seconds, strict=True))
    _log.debug("the model expected a gain of %.2f, and the seconds are %s", gain, times)
    for name in times.keys() & {default, as_written}:
        times[name] /= _MARGIN
    return min(times, key=times.__getitem__)


def _can_run(form: Form, device: str) -> bool:
    return (
        form.seconds <= _LONGEST_CALL
        and form.builds <= _MOST_BUILDS[device]
        and all(name.partition(" ")[0] in _HARMLESS for name in form.host)
    )
