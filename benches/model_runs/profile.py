"""Device time by kernel. PyTorch's profiler sees each CUDA kernel of the process, MLX's too."""

from collections import defaultdict

import mlx.core as mx

from .results import Kernel
from .steps import Step


def import_profiler() -> None:
    import torch.profiler  # noqa: F401


def kernels(step: Step) -> list[Kernel]:
    """Those of one call, with the largest time first."""
    import torch

    mx.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        mx.eval(step())
        mx.synchronize()
    times = defaultdict(list)
    for event in profiler.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            times[event.name].append(event.time_range.elapsed_us() * 1e-6)
    found = [Kernel(name, len(own), sum(own)) for name, own in times.items()]
    return sorted(found, key=lambda kernel: -kernel.seconds)
