"""The random program for a seed."""

import warnings

from . import idioms, moves
from .draft import Draft


def generate(seed, *, flips=False):
    """With `flips`, the program has arithmetic on a reversed view."""
    d = Draft(seed)
    results = []
    with warnings.catch_warnings():
        # NumPy warns of the mean of nothing, which is a fair thing to test.
        warnings.filterwarnings("ignore", category=RuntimeWarning)
        while not (results and {*d.dims} <= {n for item in d.inputs for n in item.dims}):
            results += filter(None, [d.attempt(moves.fresh)])
        del results[:-1]
        first = len(results)
        plan = [idioms.ALL if d.chance(0.25) else moves.ALL for _ in range(d.between(1, 7))]
        if flips:
            plan.insert(0, [idioms.between_flips])
        for _ in range(d.choice([0, 0, 0, 0, 1, 1, 2])):
            plan.insert(len(plan) - d.choice([0, 0, 1]), [moves.grad])
        for options in plan:
            for _ in range(8):
                x = results[-1] if d.chance(0.8) else d.choice(d.arrays)
                move = d.choice(options)
                if made := d.attempt(lambda d, move=move, x=x: move(d, x)):
                    results.append(made)
                    break
    read = {name for node in d.nodes for name in node.reads()}
    outputs = [x for x in results[first:-1] if x not in read or d.chance(0.1)]
    return d.finish([*outputs, results[-1]])
