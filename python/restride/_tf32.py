"""The warning that CUDA multiplies float32 matrices in TF32.

MLX reads `MLX_ENABLE_TF32` once for the whole process, so no call can choose for itself.
"""

import functools
import os
import re
import warnings


def is_in_use() -> bool:
    import mlx.core as mx

    # MLX reads the number as C's `atoi` does.
    is_on = re.match(r"\s*[+-]?0*[1-9]", os.environ.get("MLX_ENABLE_TF32", "1"))
    return bool(is_on) and mx.default_device().type == mx.gpu and not mx.metal.is_available()


@functools.cache
def warn_once() -> None:
    """For code that promises another library's answer, and has a float32 product."""
    warnings.warn(
        "MLX computes float32 matrix products and convolutions on CUDA in TF32, which keeps about "
        "3 digits of 7. For full precision, start the process with MLX_ENABLE_TF32=0.",
        RuntimeWarning,
        stacklevel=3,
    )
