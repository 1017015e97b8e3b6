//! Where MLX 0.31.1 and later does not give NumPy's answer. docs/hazards.md explains the fields.
//!
//! Without `since` the oldest supported release has the fault, without `fixed` the newest has it,
//! and without `devices` every device has it.

use super::{Description, catalogue};
use crate::mlx::{Device, Version};

catalogue! {
    // Layouts

    FusedFlip "fused_flip" {
        aliases: ["fused_flip_two_inputs", "scatter_flipped_update", "inc_flipped_update"],
        summary: "a fused elementwise kernel that reads a negative-strided array gives wrong numbers on Metal and aborts on CUDA",
        fixed: (0, 32, 0),
        devices: [Gpu],
        references: ["mlx#3716", "mlx#3720", "pytensor#2259"],
        safe: "flip after the arithmetic, or call `mx.contiguous` first",
        avoided: "flips move out of elementwise ops; `mx.contiguous` goes before a fused kernel, an update or a scatter that could still read one",
    }

    StridedOfView "strided_of_view" {
        summary: "`mx.as_strided` raises if its operand flattens to a view that is not contiguous",
        fixed: (0, 32, 5),
        safe: "call `mx.contiguous` first",
        avoided: "the safe form is emitted",
    }

    RowSumFlipped "row_sum_flipped" {
        summary: "a reduction of rows longer than 64 is wrong if a kept axis has a negative stride",
        fixed: (0, 32, 1),
        devices: [Metal],
        references: ["mlx#4267"],
        safe: "reduce, then flip",
        avoided: "`mx.contiguous` goes before a reduction that could read a negative stride",
    }

    ColumnSumFlipped "column_sum_flipped" {
        summary: "a reduction of a long middle axis is wrong if an earlier axis has a negative stride",
        devices: [Metal],
        references: ["mlx#4528"],
        safe: "reduce, then flip",
        avoided: "`mx.contiguous` goes before a reduction that could read a negative stride",
    }

    SortFlippedRows "sort_flipped_rows" {
        summary: "sort, argsort and partition are wrong if another axis has a negative stride",
        fixed: (0, 32, 1),
        devices: [Metal],
        references: ["mlx#4252"],
        safe: "sort, then flip",
        avoided: "`mx.contiguous` goes before an opaque call that could read a negative stride",
    }

    MatmulFlippedBatch "matmul_flipped_batch" {
        summary: "a batch of matrix products may read outside its buffer if a batch axis has a negative stride",
        devices: [Gpu],
        safe: "multiply, then flip",
        avoided: "`mx.contiguous` goes before a batched product that could read a negative stride",
    }

    SplitOfFlip "split_of_flip" {
        summary: "an elementwise op on a piece of `mx.split` of a negative-strided array reads the wrong memory",
        fixed: (0, 32, 4),
        references: ["mlx#4540", "mlx#4548"],
        safe: "slices in place of `mx.split`",
        avoided: "`mx.split` is never emitted",
    }

    TakeOfTranspose "take_of_transpose" {
        aliases: ["take_chain_unit_axes"],
        summary: "a gather of slices with several axes from a column-major array transposes each slice",
        fixed: (0, 32, 0),
        devices: [Cpu],
        references: ["mlx#3647"],
        safe: "gather first and transpose after",
        avoided: "`mx.contiguous` goes before such a gather unless its source is known to be row-major",
    }

    CumsumUnitAxis "cumsum_unit_axis" {
        summary: "a scan along an axis of length 1 of a sliced array reads the wrong memory",
        fixed: (0, 32, 2),
        devices: [Cpu],
        references: ["mlx#4139"],
        safe: "leave out a scan along an axis of length 1",
        avoided: "the scan is left out, at trace time if the length is named",
    }

    DynamicSlice4d "dynamic_slice_4d" {
        summary: "`mx.slice` with an array of starts crashes on four axes that do not merge",
        fixed: (0, 32, 0),
        devices: [Cpu],
        references: ["mlx#3739"],
        safe: "`mx.take(x, start + mx.arange(k), axis)`",
        avoided: "slice bounds are always Python integers",
    }

    DynamicUpdateStaleStart "dynamic_update_stale_start" {
        summary: "`mx.slice_update` with an array of starts can read a stale start",
        fixed: (0, 32, 1),
        devices: [Metal],
        references: ["mlx#3880", "mlx#4099"],
        safe: "scatter at `start + mx.arange(k)`",
        avoided: "slice bounds are always Python integers",
    }

    // mx.compile

    ConstDigitsRunTogether "const_digits_run_together" {
        summary: "two fused kernels of one structure share a name, also through the disk cache, if their constants spell the same text, as 2, 34 and 23, 4 do",
        safe: "pass the constants as arguments",
        avoided: "a constant that could run together with another is written as the negation of its negative, or else stays out of the kernel's text",
    }

    ConstNegativeZero "const_negative_zero" {
        summary: "the constant -0.0 becomes 0.0 in a fused kernel",
        safe: "pass the constant as an argument",
        avoided: "the constant stays out of the kernel's text",
    }

    ConstDigits "const_digits" {
        summary: "a fused kernel keeps only 7 digits of a float32 constant, and 16 of a float64 one",
        fixed: (0, 32, 3),
        references: ["mlx#4503", "mlx#4511"],
        safe: "pass the constant as an argument",
        avoided: "a constant that needs more digits stays out of the kernel's text",
    }

    ConstNan "const_nan" {
        aliases: ["const_inf"],
        summary: "a fused kernel with a constant that is not finite can fail to build",
        fixed: (0, 32, 0),
        references: ["mlx#3648", "pytensor#2239"],
        safe: "pass the constant as an argument",
        avoided: "the constant stays out of the kernel's text",
    }

    SameKernelOtherDtype "same_kernel_other_dtype" {
        summary: "fused kernels that differ only in the dtype of an input that they cast or compare share a name",
        fixed: (0, 31, 2),
        references: ["mlx#3338", "mlx#3427"],
        safe: "keep the cast out of the fusion with `mx.contiguous`",
        avoided: "`mx.maximum(x, x)` puts the dtype into the kernel's name; where that may not be fused, `mx.contiguous` ends the kernel",
    }

    LogBasesMerged "log_bases_merged" {
        summary: "`mx.compile` takes `log`, `log2` and `log10` of one array for the same op",
        fixed: (0, 32, 2),
        references: ["mlx#4266"],
        safe: "give each base an operand of its own, such as `mx.maximum(x, x)`",
        avoided: "the safe form is emitted",
    }

    SignedOverflow "signed_overflow" {
        summary: "int32 and int64 arithmetic need not wrap in a fused kernel, whose compiler takes `x + 1 > x` to be true",
        safe: "compute in the unsigned dtype, and cast back",
        avoided: "the safe form is emitted where the same kernel may go on to compare, divide, mask or widen the result",
    }

    ScalarOutput "scalar_output" {
        summary: "`mx.compile` raises if an output is a scalar constant and an equal one comes before it",
        fixed: (0, 32, 4),
        safe: "return `mx.contiguous` of the constant",
        avoided: "the safe form is emitted",
    }

    KernelBuffers "kernel_buffers" {
        summary: "a fused kernel that reads and writes more than 28 arrays raises, because it needs 3 more buffers and may have 31",
        devices: [Metal],
        safe: "divide the kernel with `mx.contiguous`",
        avoided: "the safe form is emitted; a constant that stays out of the kernel's text counts as an array",
    }

    ShapelessUnitSum "shapeless_unit_sum" {
        summary: "with `shapeless=True`, a reduction first traced on an axis of length 1 is dropped for good",
        fixed: (0, 32, 0),
        references: ["mlx#3672"],
        safe: "do not use `shapeless`",
        avoided: "each set of shapes is traced anew",
    }

    // Reads

    GetPastEnd "get_past_end" {
        aliases: ["set_past_end"],
        summary: "an index outside its axis is not checked",
        references: ["https://ml-explore.github.io/mlx/build/html/usage/indexing.html"],
        safe: "show that the index is in range, or clip and mask it",
        avoided: "integers are checked when the program is read or traced; `--check-bounds` checks index arrays",
    }

    GetMask "get_mask" {
        aliases: ["inc_mask"],
        summary: "a boolean mask raises in a read, in `.at[]` and inside a tuple",
        references: ["mlx#2710", "pytensor#2402"],
        safe: "`mx.where`, or the positions of a constant mask",
        avoided: "masks become `where` or integer indices",
    }

    GetEmptyEllipsis "get_empty_ellipsis" {
        summary: "a `...` that covers no axis does not separate two array indices, as it does in NumPy",
        safe: "`mx.take`, then a transpose",
        avoided: "a gather has array indices only, and its transposes are explicit",
    }

    GetHugeBound "get_huge_bound" {
        aliases: ["get_int32_max_step"],
        summary: "a slice bound beyond int32 raises, and a step near 2**31 selects nothing",
        references: ["mlx#3079"],
        safe: "clamp bounds and steps to the axis",
        avoided: "bounds and steps are clamped",
    }

    GetLongSliceWithArray "get_long_slice_with_array" {
        aliases: ["set_array_long_slice"],
        summary: "a slice bound past the end is not clamped beside an index array",
        fixed: (0, 32, 4),
        references: ["mlx#4399", "mlx#4513"],
        safe: "clamp the bounds",
        avoided: "slices and index arrays never share a subscript",
    }

    AlongAxisBelowRank "along_axis_below_rank" {
        summary: "`take_along_axis` crashes on an axis below -ndim",
        fixed: (0, 32, 1),
        references: ["mlx#4118"],
        safe: "check the axis",
        avoided: "axes are checked when the program is read",
    }

    EmptyOperand "empty_operand" {
        summary: "a scatter or a gather along an axis of length 0 can raise, although it selects nothing",
        safe: "return the empty result without the call",
        avoided: "the call is left out, at trace time if a length is named",
    }

    EmptyScan "empty_scan" {
        summary: "a scan of an array with no elements divides by zero",
        fixed: (0, 32, 3),
        devices: [Cpu],
        safe: "return the empty result without the call",
        avoided: "the call is left out, at trace time if a length is named",
    }

    EmptyExtreme "empty_extreme" {
        summary: "`max` and `min` raise on an array with no elements, although the reduced axis has some",
        fixed: (0, 32, 1),
        safe: "return the empty result without the call",
        avoided: "the call is left out, at trace time if a length is named",
    }

    EmptySum "empty_sum" {
        summary: "a sum along an axis of length 0 of a transposed array reads stray memory, or never ends",
        fixed: (0, 32, 5),
        devices: [Cpu],
        safe: "return `mx.zeros` without the call",
        avoided: "the call is left out, at trace time if a length is named",
    }

    EmptyKernel "empty_kernel" {
        summary: "a fused kernel or `mx.pad` whose result has no elements kills the process",
        devices: [Cuda],
        safe: "return `mx.zeros` of the empty shape without the call",
        avoided: "the last call of a run of empty results is left out, at trace time if a length is named",
    }

    // Updates

    SetDuplicates "set_duplicates" {
        summary: "where a set names an element twice, any of the values may win",
        devices: [Gpu],
        references: ["https://ml-explore.github.io/mlx/build/html/usage/indexing.html"],
        safe: "scatter the greatest position, then gather the values",
        avoided: "every write to an element is given the value of the last one",
    }

    IncInt64 "inc_int64" {
        aliases: ["put_along_int64"],
        summary: "a scatter into an array of 64-bit elements raises",
        devices: [Gpu],
        references: ["mlx#1076", "mlx#3695"],
        safe: "scatter on the CPU stream",
        avoided: "the scatter runs on the CPU stream",
    }

    IncDuplicates "inc_duplicates" {
        summary: "`x[i] += u` counts a repeated index once, as in NumPy, so it is not a scatter-add",
        references: ["pytensor#2242"],
        safe: "`x.at[i].add(u)`",
        avoided: "`inc` and `inc_once` are different ops",
    }

    IncNegativeStop "inc_negative_stop" {
        aliases: ["inc_negative_start", "inc_reversed", "inc_reversed_scalar"],
        summary: "`.at[slice].add` crashes, raises or misplaces values on a negative bound, a bound past the end or a full reversal",
        fixed: (0, 31, 2),
        references: ["mlx#3266"],
        safe: "`x[s] = x[s] + u`",
        avoided: "the inc is a read, an add and a set",
    }

    IncBlock2d "inc_block_2d" {
        aliases: ["inc_column_3d"],
        summary: "`.at[slices].add` drops or misplaces the values of an update with several axes",
        since: (0, 31, 2),
        fixed: (0, 32, 0),
        devices: [Metal],
        references: ["mlx#3477", "mlx#3483"],
        safe: "`x[s] = x[s] + u`",
        avoided: "the inc is a read, an add and a set",
    }

    IncFloatIntoInt "inc_float_into_int" {
        summary: "an inc of integers by floats casts the update before it adds",
        safe: "add, cast, then set",
        avoided: "casts are spelled out when the program is built",
    }

    SetIntSliceArray "set_int_slice_array" {
        summary: "an update at `[int, slice, array]` swaps the axes of its value",
        safe: "make every index an array",
        avoided: "a scatter has array indices only",
    }

    SetArraySliceNone "set_array_slice_none" {
        summary: "an update that mixes an index array, a slice and `None` raises",
        safe: "drop the `None` and reshape the value",
        avoided: "a scatter has array indices only",
    }

    SetArraysAmongSlices "set_arrays_among_slices" {
        summary: "an update at `[array, slice, array, slice]`, or at `[slice, array, slice, ::2]`, raises or swaps axes",
        safe: "make every index an array",
        avoided: "a scatter has array indices only",
    }

    SetArrayCrossedSlice "set_array_crossed_slice" {
        summary: "an update at `[array, 3:1]` crashes or raises",
        references: ["mlx#4399"],
        safe: "leave out an empty update",
        avoided: "an empty update is left out",
    }

    SetArrayEmptySlice "set_array_empty_slice" {
        summary: "an update at `[array, 0:0]` divides by zero",
        fixed: (0, 32, 5),
        safe: "leave out an empty update",
        avoided: "an empty update is left out, at trace time if a length is named",
    }

    SetMaskOneValue "set_mask_one_value" {
        summary: "`x[mask] = u` does not broadcast a `u` of shape (1,), and accepts one that is too long",
        safe: "`mx.where(mask, u, x)`",
        avoided: "masks become `where` or integer indices",
    }

    SetNoneThenNegative "set_none_then_negative" {
        summary: "an update with `None` before a negative integer writes nothing",
        fixed: (0, 32, 3),
        references: ["mlx#4414"],
        safe: "no `None`, and no negative integer",
        avoided: "an update's subscript has slices only",
    }

    SetNoneThenSlice "set_none_then_slice" {
        summary: "`x[None, a:b] = v` raises if `v` has the new axis too",
        fixed: (0, 31, 2),
        safe: "drop the `None` and reshape the value",
        avoided: "an update's subscript has slices only",
    }

    SetBareNone "set_bare_none" {
        summary: "`x[None] = v` raises if `v` has the new axis too",
        safe: "`x[:] = v[0]`",
        avoided: "a set of every element is its value",
    }

    SetBareEllipsis "set_bare_ellipsis" {
        summary: "`x[...] = v` raises",
        fixed: (0, 32, 2),
        references: ["mlx#4313", "mlx#4314"],
        safe: "`x[:] = v`",
        avoided: "a set of every element is its value",
    }

    // Derivatives

    GradSingleStrided "grad_single_strided" {
        aliases: ["grad_single_reversed", "grad_flip_unit_axis", "vmap_single_strided"],
        summary: "the vjp or vmap of a strided slice that picks one element is wrong; flipping an axis of length 1 is such a slice",
        fixed: (0, 32, 4),
        references: ["mlx#4444", "mlx#4446"],
        safe: "write it `k:k+1`",
        avoided: "restride differentiates before it lowers",
    }

    GradUpdateArraySlice "grad_update_array_slice" {
        summary: "the vjp to the value of an update at `[array, slice]` raises",
        safe: "turn the slice into an `arange`",
        avoided: "restride differentiates before it lowers",
    }

    GradEmptyReversed "grad_empty_reversed" {
        summary: "the vjp of an empty slice with a negative step raises or has the wrong shape",
        safe: "write an empty slice `0:0`",
        avoided: "restride differentiates before it lowers",
    }

    GradSetDuplicates "grad_set_duplicates" {
        summary: "the vjp of a set gives gradient to values that were overwritten",
        safe: "remove the losing values first",
        avoided: "restride differentiates before it lowers",
    }

    GradComputedIndex "grad_computed_index" {
        summary: "the vjp of a gather raises if its index was computed from a differentiated value",
        since: (0, 32, 1),
        references: ["mlx#3820"],
        safe: "`mx.stop_gradient` on every index",
        avoided: "restride differentiates before it lowers",
    }

    GradScatterIndex "grad_scatter_index" {
        summary: "the vjp of an update raises if its index was computed from a differentiated value",
        safe: "`mx.stop_gradient` on every index",
        avoided: "restride differentiates before it lowers",
    }

    GradPartialPad "grad_partial_pad" {
        summary: "the vjp of a pad over only some axes is wrong",
        references: ["mlx#4441"],
        safe: "pad all axes",
        avoided: "restride differentiates before it lowers",
    }

    GradSort "grad_sort" {
        summary: "the vjp of a sort applies the permutation, and not its inverse",
        fixed: (0, 32, 0),
        references: ["mlx#3700"],
        safe: "`mx.take_along_axis(x, mx.stop_gradient(mx.argsort(x)))`",
        avoided: "restride differentiates before it lowers",
    }

    GradLayerNormTail "grad_layer_norm_tail" {
        summary: "the vjp of `mx.fast.layer_norm` is wrong if a row is longer than 16 bytes, and no multiple of that",
        devices: [Cuda],
        safe: "the norm in plain ops",
        avoided: "`restride.compile` and `restride.grad` spell it out",
    }

    GradLayerNormBias "grad_layer_norm_bias" {
        summary: "the vjp of `mx.fast.layer_norm` may overwrite the cotangent before it has summed that for the bias",
        fixed: (0, 32, 0),
        devices: [Metal],
        references: ["mlx#3630"],
        safe: "the norm in plain ops",
        avoided: "`restride.compile` and `restride.grad` spell it out",
    }

    JvpSetUpdateOnly "jvp_set_update_only" {
        summary: "the jvp of a slice update with one traced operand crashes or raises",
        fixed: (0, 32, 1),
        references: ["mlx#4200", "mlx#3636"],
        safe: "differentiate before lowering",
        avoided: "no jvp is emitted",
    }

    JvpWhereConstantBranch "jvp_where_constant_branch" {
        summary: "the jvp of `where` with only some operands traced crashes or gives zeros",
        fixed: (0, 32, 0),
        references: ["mlx#3633"],
        safe: "differentiate before lowering",
        avoided: "no jvp is emitted",
    }

    // Arithmetic

    TruncBuiltin "trunc_builtin" {
        summary: "`mx.trunc` does not exist",
        fixed: (0, 32, 0),
        references: ["mlx#3730"],
        safe: "`mx.where(x >= 0, mx.floor(x), mx.ceil(x))`",
        avoided: "a rule lowers `trunc`",
    }

    TruncBySign "trunc_by_sign" {
        aliases: ["trunc_by_cast"],
        summary: "`trunc` written with `sign`, or as a cast to an integer, loses -0.0, NaN or large values",
        references: ["pytorch/executorch#18923"],
        safe: "`mx.where(x >= 0, mx.floor(x), mx.ceil(x))`",
        avoided: "neither form is emitted",
    }

    SignNan "sign_nan" {
        summary: "the sign of NaN is 0",
        safe: "`mx.where(x != x, x, mx.sign(x))`",
        avoided: "the safe form is emitted",
    }

    ScanDropsNan "scan_drops_nan" {
        summary: "`cummax` and `cummin` do not carry a NaN along; from 0.32.1, only in float16 and bfloat16",
        fixed: (0, 32, 5),
        safe: "`mx.where(mx.cummax(x != x), nan, mx.cummax(x))`",
        avoided: "the safe form is emitted",
    }

    ExclusiveScanInPlace "exclusive_scan_in_place" {
        summary: "an exclusive scan of more than 32 elements overwrites some before it reads them, if its operand is a temporary or a view",
        devices: [Gpu],
        safe: "an inclusive scan of the shifted array",
        avoided: "the safe form is emitted",
    }

    HalfSortNan "half_sort_nan" {
        summary: "a sort or a partition of float16 or bfloat16 is out of order if an element is NaN",
        fixed: (0, 31, 2),
        devices: [Cpu, Cuda],
        references: ["mlx#3269"],
        safe: "sort in float32",
        avoided: "the safe form is emitted",
    }

    IntFloorDivide "int_floor_divide" {
        aliases: ["int_divmod"],
        summary: "integer `//` rounds toward zero, while `%` floors",
        fixed: (0, 32, 3),
        references: ["mlx#4450", "mlx#4346", "mlx#4108"],
        safe: "`q - (q * b + a % b != a)`, with `q = a // b`",
        avoided: "the safe form is emitted for signed integers",
    }

    IntDivideByZero "int_divide_by_zero" {
        summary: "integer `//` and `%` by zero kill the process on x86",
        fixed: (0, 32, 3),
        devices: [Cpu],
        references: ["mlx#4442"],
        safe: "replace the divisor with `mx.where`",
        avoided: "a divisor that may be 0 is replaced by 1, and the result mended",
    }

    IntDivideEdges "int_divide_edges" {
        summary: "an integer `%` by zero is not 0, `//` by zero is arbitrary on a GPU, and the least integer divided by -1 kills the process on x86",
        references: ["mlx#4442"],
        safe: "replace the divisor with `mx.where`",
        avoided: "a divisor that may be 0 or -1 is replaced by 1, and the result mended",
    }

    IntNegativePower "int_negative_power" {
        summary: "an integer to a negative power hangs or gives 0, where NumPy raises",
        safe: "clamp the exponent",
        avoided: "an exponent that may be negative is clamped, and the result mended",
    }

    ShiftOutOfRange "shift_out_of_range" {
        summary: "a shift by a negative count, or by the width or more, gives whatever the device does",
        fixed: (0, 32, 5),
        safe: "mask the count, and mend the result with `mx.where`",
        avoided: "the safe form is emitted, unless the count is a number in range",
    }

    FloatFloorDivide "float_floor_divide" {
        summary: "float `//` is `floor(a / b)`, so `1 // 0.1` is 10 and not 9",
        references: ["mlx#4317"],
        safe: "subtract the remainder, divide and round",
        avoided: "the safe form is emitted",
    }

    RemainderZeroSign "remainder_zero_sign" {
        summary: "a float remainder of zero has the sign of the dividend, and not of the divisor",
        safe: "`mx.abs(a % b) * mx.sign(b)`",
        avoided: "the safe form is emitted",
    }

    HalfRemainder "half_remainder" {
        summary: "a float16 or bfloat16 `%` with mixed signs has the wrong sign",
        fixed: (0, 32, 1),
        devices: [Cpu],
        references: ["mlx#3976"],
        safe: "compute in float32",
        avoided: "the safe form is emitted",
    }

    HalfSum "half_sum" {
        summary: "a float16 or bfloat16 sum is accumulated in that dtype, so 5000 ones add up to 2048 or 256",
        fixed: (0, 32, 3),
        devices: [Cpu],
        safe: "sum in float32",
        avoided: "the safe form is emitted",
    }

    LongSum "long_sum" {
        summary: "a float sum adds its terms in sequence, and so does a matrix product on Linux, so a float32 mean of a million numbers can be 1% off",
        devices: [Cpu],
        safe: "reshape, and sum in stages",
        avoided: "the safe form is emitted",
    }

    Tf32Product "tf32_product" {
        summary: "matrix products and convolutions round float32 operands to 11 bits, unless the environment has `MLX_ENABLE_TF32=0`",
        devices: [Cuda],
        safe: "set `MLX_ENABLE_TF32=0` before the process computes its first product",
        avoided: "no code can avoid it; `restride.load`, the PyTensor mode and the PyTorch front ends warn once",
    }

    ComplexToBool "complex_to_bool" {
        summary: "a cast from complex64 to bool ignores the imaginary part",
        fixed: (0, 32, 4),
        safe: "`x != 0`",
        avoided: "the safe form is emitted",
    }

    Float64AsFloat32 "float64_as_float32" {
        summary: "float64 `exp`, `sigmoid`, `sin`, `cos`, `logaddexp` and `erf` have only the precision and range of float32",
        fixed: (0, 32, 5),
        devices: [Cpu],
        safe: "compute them from `mx.expm1` and `mx.tan`",
        avoided: "the safe form is emitted, except for `erf`, which has none",
    }

    Float64PythonFloat "float64_python_float" {
        summary: "a Python float beside a float64 array is first rounded to float32",
        fixed: (0, 32, 1),
        safe: "`mx.array(c, mx.float64)`",
        avoided: "the safe form is emitted",
    }

    WidePythonInt "wide_python_int" {
        summary: "a Python integer of 2**63 or more raises beside a uint64 array, and from 0.32.1 in a list too",
        safe: "write the same bits as an int64 and cast",
        avoided: "the safe form is emitted",
    }

    WideArange "wide_arange" {
        summary: "`mx.arange` refuses a bound beyond int32",
        fixed: (0, 32, 1),
        safe: "scale and shift a range from 0",
        avoided: "the safe form is emitted",
    }

    IntMatmul "int_matmul" {
        summary: "`mx.matmul` refuses integers",
        safe: "multiply and sum",
        avoided: "the safe form is emitted",
    }

    Float64OnGpu "float64_on_gpu" {
        summary: "an op on float64 raises",
        devices: [Gpu],
        references: ["https://ml-explore.github.io/mlx/build/html/python/data_types.html"],
        safe: "run it on the CPU stream",
        avoided: "the op runs on the CPU stream",
    }

    IntPlusPythonFloat "int_plus_python_float" {
        aliases: ["int32_sum_wraps"],
        summary: "promotion stays narrow: int32 with a float is float32, and sums do not widen to 64 bits",
        safe: "cast explicitly",
        avoided: "programs use MLX's promotion, and every cast is spelled out",
    }
}
