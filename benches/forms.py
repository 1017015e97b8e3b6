"""The compilers that a workload is timed under."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import libraries
import mlx.core as mx
from workloads.base import Function

import restride

# Each form, and the library that runs it.
LIBRARY = {
    "mx.compile": "mlx",
    "restride": "mlx",
    "no-kernels": "mlx",
    "baseline": "mlx",
    "jax": "jax",
    "torch": "torch",
}


@dataclass(frozen=True)
class Setup:
    """What a process needs to know to run any form."""

    device: str
    scale: int
    # The folder that holds another build's `restride` package.
    baseline: Path | None

    def library(self, form: str) -> libraries.Library:
        return libraries.load(LIBRARY[form], self.device)

    def compiler(self, form: str) -> Callable[[Function], Function]:
        """Takes a workload's function to a compiled function of its arrays."""
        library = libraries.load(LIBRARY[form], self.device)
        if LIBRARY[form] != "mlx":
            return library.compile
        transform = self.mlx_transform(form)
        # mx.compile caches by function, so each form needs a function of its own.
        return lambda function: transform(functools.partial(function, library.namespace))

    def mlx_transform(self, form: str) -> Callable[[Function], Function]:
        if form == "mx.compile":
            return mx.compile
        package = load_baseline(self.baseline) if form == "baseline" else restride
        options = {"kernels": False} if form == "no-kernels" else {}
        return functools.partial(package.compile, strict=True, **options)


@functools.cache
def load_baseline(folder: Path) -> ModuleType:
    name = "restride_baseline"
    spec = importlib.util.spec_from_file_location(name, folder / "restride" / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
