"""The device that a trial runs on."""

import os
import platform
import re

import mlx.core as mx

from .._launch import gpu
from .._native import __version__

_TESTED = {"cpu": "Linux x86_64", "cuda": "sm_90"}
"""The kinds of device that the tests have run on, and that the cost model was fitted to."""


def kind(device: str) -> str:
    if device == "cpu":
        return f"{platform.system()} {platform.machine()}"
    return str(mx.device_info(gpu()).get("architecture"))


def is_tested(device: str) -> bool:
    return os.environ.get("RESTRIDE_TRIAL") != "1" and _TESTED.get(device) == kind(device)


def description(device: str) -> str:
    """All that a verdict depends on. On a Mac, the system's version is that of Metal's compiler."""
    name = f"{os.cpu_count()} cores" if device == "cpu" else mx.device_info(gpu())["device_name"]
    versions = f"MLX {mx.__version__}, restride {__version__}"  # type: ignore[attr-defined]
    return f"{device} ({kind(device)}, {name}), {platform.platform()}, {versions}"


def spare_bytes(device: str) -> int:
    """The most memory that a trial may take."""
    if device == "cuda":
        return (int(mx.device_info(gpu())["free_memory"]) + mx.get_cache_memory()) // 4
    whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (whole - mx.get_active_memory()) // 4


def is_out_of_memory(error: Exception) -> bool:
    """Such a failure says nothing of a kernel or a form. MLX has no type for it."""
    return re.match(".*([Mm]alloc|out of memory)", str(error)) is not None
