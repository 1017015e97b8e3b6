"""Reads tests/cases."""

import json

import numpy as np
from oracle.program import exactly

from .check import Trial
from .mlx_process import ROOT


def decode(value):
    if isinstance(value, int):
        return value
    data = [float(x) if isinstance(x, str) else x for x in value["data"]]
    return np.array(data, np.dtype(value["dtype"])).reshape(value["shape"])


def trial(case):
    """Each call is made twice: plainly, then with reversed views and with ints as 0-d arrays."""
    arguments, answers = [], []
    for call in case["calls"]:
        inputs = [decode(value) for value in call["inputs"]]
        arguments.append([(x, "plain") for x in inputs])
        arguments.append([(x, "array" if isinstance(x, int) else "reversed") for x in inputs])
        answers += [[exactly(decode(value)) for value in call["outputs"]]] * 2
    return Trial("\n".join(case["program"]), case.get("signed_zeros", False), arguments, answers)


CASES = {
    case["name"]: trial(case)
    for path in sorted((ROOT / "tests" / "cases").glob("*.json"))
    for case in json.loads(path.read_text())
}
