"""Compares `from_export` with eager PyTorch on PyTorch's own OpInfo samples.

    python tests/torch_backend/opinfo.py [--others] [--dtypes float32 int64] [--device gpu] [OP ...]

With no op, it takes the index ops; with --others, the rest of what is covered.
"""

import argparse
import collections
import sys
import warnings

import torch
from torch.export import Dim
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten
from torch_support import assert_same, call, export

from restride.torch import UnsupportedError, from_export

INDEX_OPS = """
    __getitem__ cat chunk constant_pad_nd diagonal diagonal_scatter flip gather index_add index_copy
    index_fill index_put index_select masked_scatter narrow nn.functional.embedding
    nn.functional.pad repeat roll scatter scatter_add scatter_reduce select select_scatter slice
    slice_scatter split split_with_sizes stack take take_along_dim tril triu trunc unbind unfold
""".split()  # noqa: SIM905
OTHER_OPS = """
    abs acos acosh add addmm all amax amin any arange argmax argmin as_strided as_strided_scatter
    asin asinh atan atan2 atanh bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor bmm ceil clamp cos logaddexp cumprod
    cosh cumsum div eq erf erfinv exp expand expm1 floor fmod full_like ge isinf isnan log log10
    log1p log2 log_softmax logical_and logical_not logical_or logical_xor lt matmul max maximum mean
    min minimum mul native_layer_norm ne neg nn.functional.adaptive_avg_pool2d
    nn.functional.adaptive_avg_pool3d nn.functional.adaptive_max_pool2d
    nn.functional.avg_pool2d nn.functional.avg_pool3d nn.functional.batch_norm nn.functional.conv1d
    nn.functional.conv2d nn.functional.conv3d nn.functional.conv_transpose1d
    nn.functional.conv_transpose2d nn.functional.elu nn.functional.gelu nn.functional.group_norm
    nn.functional.hardtanh nn.functional.interpolate.bilinear nn.functional.interpolate.nearest
    nn.functional.leaky_relu nn.functional.max_pool2d nn.functional.relu nn.functional.rms_norm
    nn.functional.scaled_dot_product_attention nn.functional.silu permute pow prod reciprocal
    remainder round rsqrt sigmoid sign sin sinh softmax sort sqrt squeeze sub sum tan tanh topk
    unsqueeze var var_mean view where
""".split()  # noqa: SIM905


def infos(name):
    """An op has an OpInfo for each variant, such as each mode of `pad`."""
    return [info for info in op_db if name in (info.name, info.full_name)]


class Case:
    """One sample, as a function of its tensors."""

    def __init__(self, info, sample):
        self.op, self.sample = info.op, sample
        self.leaves, self.spec = tree_flatten((sample.input, sample.args, sample.kwargs))
        self.tensors = [leaf for leaf in self.leaves if isinstance(leaf, torch.Tensor)]

    def __call__(self, tensors):
        tensors = iter(tensors)
        leaves = [next(tensors) if isinstance(x, torch.Tensor) else x for x in self.leaves]
        first, args, kwargs = tree_unflatten(leaves, self.spec)
        return tree_flatten(self.op(first, *args, **kwargs))[0]


def outcomes(cases, options, tolerances, dynamic):
    """Each case with `match`, `not covered`, `no export` or `WRONG`, and what was raised.

    One export takes them all, since an export is slow. After an exception, each half gets its own.
    """
    inputs = [case.tensors for case in cases]
    shapes = [[[[Dim.AUTO] * x.ndim for x in tensors] for tensors in inputs]] if dynamic else None
    outcome = "no export"
    try:
        exported = export(
            lambda xs: [f(x) for f, x in zip(cases, xs, strict=True)], inputs, dynamic=shapes
        )
        outcome = "WRONG"
        results = call(from_export(exported, **options), inputs)
        for case, result in zip(cases, results, strict=True):
            assert_same(result, case([x.clone() for x in case.tensors]), **tolerances)
    except Exception as error:
        if len(cases) == 1:
            return [
                (cases[0], "not covered" if type(error) is UnsupportedError else outcome, error)
            ]
        halves = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        return [each for half in halves for each in outcomes(half, options, tolerances, dynamic)]
    return [(case, "match", None) for case in cases]


def check(name, dtype, limit=None, tolerances=None, dynamic=False, **options):
    """The outcomes of an op's samples. With a limit, that many of each variant, evenly spread."""
    results = []
    for info in infos(name):
        if info.supports_dtype(dtype, "cpu"):
            cases = [Case(info, sample) for sample in info.sample_inputs("cpu", dtype)]
            cases = cases[:: -(-len(cases) // limit)] if limit else cases
            results += outcomes(cases, options, tolerances or {}, dynamic)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ops", nargs="*", metavar="OP")
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "int64", "bool"])
    parser.add_argument("--device", help="the target; the code runs on MLX's default device")
    parser.add_argument("--dynamic", action="store_true", help="export with symbolic sizes")
    parser.add_argument("--limit", type=int, help="the most samples of each op")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tolerances = {"rtol": 1e-4, "atol": 1e-4} if args.others else {}
    totals = collections.Counter()
    for name in args.ops or (OTHER_OPS if args.others else INDEX_OPS):
        for dtype in args.dtypes:
            found = check(
                name,
                getattr(torch, dtype),
                args.limit,
                tolerances,
                args.dynamic,
                device=args.device,
            )
            for case, outcome, error in found:
                totals[outcome] += 1
                if error:
                    reason = " ".join(str(error).split())[:200]
                    print(
                        f"{outcome}: {name} {dtype} {case.sample.summary()}: {reason}", flush=True
                    )
    print(dict(totals))
    return 1 if totals["WRONG"] else 0


if __name__ == "__main__":
    sys.exit(main())
