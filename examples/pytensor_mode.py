"""Two programs that PyTensor's stock MLX mode refuses. Needs the `pytensor` extra."""

import numpy as np
import pytensor
import pytensor.tensor as pt

import restride.pytensor


def write_to_a_cache() -> None:
    """The slice moves with `k`, and one program serves every position."""
    cache = pytensor.shared(np.zeros(6, np.float32))
    new, k = pt.fvector("new"), pt.lscalar("k")
    updates = {cache: cache[k : k + 2].set(new)}
    write = pytensor.function([new, k], [], updates=updates, mode="RESTRIDE")
    for step in range(3):
        write(np.full(2, step + 1, np.float32), 2 * step)
    print(cache.get_value().tolist())
    print("programs for three positions:", len(restride.pytensor.sources(write)))


def read_through_a_mask() -> None:
    """A read through a mask that feeds a sum becomes a `where`, and so does its gradient."""
    x = pt.fvector("x")
    loss = (x[x > 0] ** 2).sum()
    function = pytensor.function([x], [loss, pytensor.grad(loss, x)], mode="RESTRIDE")
    value, gradient = function(np.array([1, -2, 3], np.float32))
    print(value.item(), gradient.tolist())


if __name__ == "__main__":
    write_to_a_cache()
    read_through_a_mask()
