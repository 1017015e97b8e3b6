"""What the optimizer has worked out, kept in the kernel cache for later processes."""

import json
import os
from collections.abc import Callable
from typing import Any

from . import _native

_file = os.stat(_native.__file__)
_BUILD = (_native.__version__, _file.st_size, _file.st_mtime_ns, _file.st_ctime_ns)
"""Changes with each rebuild. The package reads it on import, before the file can be replaced."""


def kept(question: str, work_out: Callable[[], Any]) -> Any:
    """The JSON value that this build of restride gave before, or else a new one.

    The question must name all else that the answer depends on.
    """
    if os.environ.get("RESTRIDE_DUMP"):  # Only a run of the optimizer leaves a dump.
        return work_out()
    question = f"{_BUILD} {question}"
    try:
        text = _native.verdict(question)
    except _native.Error:  # The environment names no valid cache.
        return work_out()
    if text is None:
        _native.keep_verdict(question, text := json.dumps(work_out()))
    return json.loads(text)
