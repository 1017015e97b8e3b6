"""Fits the cost model's rates for one device, and writes them to src/mlx/cost/rates.json.

It times small programs that each stress a few kinds of work, asks `restride explain` how much of
each kind the model sees in them, and finds the rates with the least relative error. Needs SciPy.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import mlx.core as mx
import numpy as np
import timing
from scipy.optimize import nnls

import restride

RATES = Path(__file__).parent.parent / "src/mlx/cost/rates.json"

# A kind of work, another, and how many times the first's rate the second has.
TIED = [("bytes_written", "bytes_read", 0.5), ("kernels", "calls", 0.15)]

# The probes use only MLX's ops, so the rates of generated kernels stay as they are.
GENERATED = ["generated_bytes", "instructions"]

# x and y are (rows, 1024), w is (1024, 256), and i has one index of a row of x for each row.
PROBES = {
    "add": "(+ x y)",
    "scale": "(* x 2)",
    "polynomial": "(+ (* (+ (* (+ (* x y) x) y) x) y) x)",
    "exp": "(exp (+ x y))",
    "tanh": "(* (tanh (* x y)) x)",
    "broadcast_row": '(* (+ x (get y "0")) x)',
    "broadcast_column": '(* (+ x (get y ":, :1")) x)',
    "halves": '(* (+ (get x ":, :512") (get y ":, 512:")) 2)',
    "short_rows": '(* (+ (get xs ":, :16") (get ys ":, 16:")) 2)',
    "every_other": '(* (+ (get x ":, ::2") (get y ":, 1::2")) 2)',
    "reversed": '(* (+ (get x ":, ::-1") y) 2)',
    "five_shifts": '(+ (+ (+ (get x "2:, 1:-1") (get x ":-2, 1:-1")) (get x "1:-1, 2:"))'
    ' (+ (get x "1:-1, :-2") (get x "1:-1, 1:-1")))',
    "concatenate_rows": "(concatenate x y :axis 0)",
    "concatenate_columns": "(concatenate x y :axis 1)",
    "concatenate_short": "(concatenate xs ys :axis 1)",
    "interleave": "(stack x y :axis 2)",
    "pad": "(pad x :width ((2 2) (2 2)))",
    "roll": "(roll x :shift 3 :axis 1)",
    "set_row": '(set x "3" (get y "5"))',
    "set_block": '(set x "1:-1, 1:-1" (get y "2:, 2:"))',
    "set_strided": '(set x ":, ::2" (get y ":, :512"))',
    "inc_block": '(inc x "1:-1, 1:-1" (get y "2:, 2:"))',
    "inc_twice": '(inc (inc (* x 2) "1:" (get y ":-1")) ":-1" (get y "1:"))',
    "inc_strided": '(inc x ":, ::2" (get y ":, :512"))',
    "gather_rows": '(get x "i")',
    "gather_elements": '(get (reshape x :shape (-1)) "many")',
    "scatter_rows": '(inc x "i" y)',
    "scatter_elements": '(inc (reshape x :shape (-1)) "many" 1)',
    "sum_rows": "(sum x :axis 1)",
    "sum_columns": "(sum x :axis 0)",
    "cumsum": "(cumsum x :axis 1)",
    "matmul": "(matmul x w)",
    "views": '(transpose (reshape (transpose (get x "1:")) :shape (32 32 -1)))',
    "many_kernels": "(concatenate " + " ".join(f'(exp (get x "{k}, :4"))' for k in range(16)) + ")",
    "many_views": " ".join(f'(get x "{k}:")' for k in range(1, 16)),
}


def program(outputs: str, rows: int) -> str:
    return f"""
        (input x float32 ({rows} 1024)) (input y float32 ({rows} 1024))
        (input w float32 (1024 256)) (input i int32 ({rows})) (input many int32 ({64 * rows}))
        (let xs (reshape x :shape (-1 32))) (let ys (reshape y :shape (-1 32)))
        (output {outputs})"""


def work_of(source: str, device: str) -> dict[str, float]:
    flags = [
        "--format",
        "json",
        "--budget",
        "0",
        "--device",
        device,
        "--mlx",
        restride.current_target()["mlx"],
    ]
    command = [sys.executable, "-m", "restride", "explain", "-", *flags]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    work = json.loads(done.stdout)["after"]["work"]
    return {kind: amount for kind, amount in work.items() if kind not in GENERATED}


def seconds_of(source: str, rows: int, seconds: float) -> float:
    parsed = restride.Program.parse(source)
    main = restride.load(restride.optimize(parsed, budget=0, **restride.current_target())).main
    arguments = [mx.random.normal(shape) for shape in [(rows, 1024), (rows, 1024), (1024, 256)]]
    arguments += [
        mx.random.randint(0, rows, (rows,)),
        mx.random.randint(0, rows, (64 * rows,)) * 1024,
    ]
    mx.eval(arguments)
    return timing.median_seconds([partial(main, *arguments)], seconds)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROBE", help="only time these")
    parser.add_argument("--device", choices=["cpu", "gpu"])
    parser.add_argument("--jobs", type=int, default=0, help="build kernels in this many processes")
    parser.add_argument("--rates", type=Path, default=RATES, help="the file to update")
    options = parser.parse_args()
    device = timing.use_device(options.device)
    if options.jobs:
        timing.warm_up(["--device", device], list(PROBES), options.jobs)
    sizes = [32, 4096, 16384] if device == "gpu" else [32, 512, 2048]
    cases = [(name, rows) for name in options.names or PROBES for rows in sizes]
    times = np.array([seconds_of(program(PROBES[name], rows), rows, 0.1) for name, rows in cases])
    if options.names:
        print(times)
        return
    works = [work_of(program(PROBES[name], rows), device) for name, rows in cases]
    kinds = list(works[0])
    # The last column is the cost of a call as such, which no form of the program changes.
    relative = np.array([[*work.values(), 1.0] for work in works]) / times[:, None]
    # Each column of `mixes` is a free parameter. Kinds that the probes hardly tell apart are tied,
    # so that noise cannot put all their cost on one of them.
    mixes = np.eye(len(kinds) + 1)
    for kind, tied, ratio in TIED:
        mixes[kinds.index(tied), kinds.index(kind)] = ratio
    mixes = np.delete(mixes, [kinds.index(tied) for _, tied, _ in TIED], axis=1)
    design = relative @ mixes
    norms = np.linalg.norm(design, axis=0)
    # No work is free: a rate of zero would let extraction add any amount of it.
    floor = 0.02 / design.max(axis=0)
    rates = mixes @ (floor + nnls(design / norms, 1 - design @ floor)[0] / norms)
    errors = relative @ rates - 1
    for (name, rows), time, error in zip(cases, times, errors, strict=True):
        print(f"{name:20} {rows:6} rows {time * 1e6:10.1f} us, predicted {error:+.0%}")
    fitted = json.loads(options.rates.read_text())
    fitted[device] = {
        "measured": timing.setting(),
        "median_error": round(float(np.median(np.abs(errors))), 2),
        "seconds": fitted[device]["seconds"]
        | {kind: float(f"{rate:.2g}") for kind, rate in zip(kinds, rates, strict=False)},
    }
    options.rates.write_text(json.dumps(fitted, indent=2) + "\n")
    print(json.dumps(fitted[device], indent=2))


if __name__ == "__main__":
    main()
