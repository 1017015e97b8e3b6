//! Where the hazards that depend on a size or a dtype begin.

use crate::ir::{Callee, DType, Opaque};

/// The arrays that a fused kernel may read and write on Metal. Of its 31 buffers, the strides, the
/// shape and the rank take three.
pub(crate) const MAX_KERNEL_ARRAYS: usize = 28;

/// The fewest elements of an axis that a GPU's scan takes at a time.
pub(crate) const SCAN_BLOCK: i64 = 32;

/// The most terms that an element of a float32 matrix product may have. MLX's BLAS is then off by
/// up to about 1e-5.
pub(crate) const LONGEST_PRODUCT: i64 = 1 << 15;

/// The most terms that MLX may add in sequence, if they are rounded at all. A float32 sum is then
/// off by up to about 2e-6.
pub(crate) fn longest_sum(dtype: DType) -> Option<i64> {
    match dtype {
        DType::Float32 | DType::Complex64 => Some(1 << 8),
        // Halves are added in float32, whose error stays below their own rounding for this long.
        DType::Float16 | DType::Bfloat16 => Some(1 << 15),
        DType::Float64 => Some(1 << 16),
        _ => None,
    }
}

/// The dtype in which a signed one's arithmetic wraps, if its own may overflow in a kernel. C++
/// computes the narrower ones in 32 bits.
pub(crate) fn wrapping_dtype(dtype: DType) -> Option<DType> {
    match dtype {
        DType::Int32 => Some(DType::Uint32),
        DType::Int64 => Some(DType::Uint64),
        _ => None,
    }
}

/// Whether MLX multiplies matrices of this dtype in single precision, and so perhaps in TF32.
pub(crate) fn is_single_precision(dtype: DType) -> bool {
    matches!(dtype, DType::Float32 | DType::Complex64)
}

/// Whether the call is known to multiply matrices or to convolve.
pub(crate) fn multiplies_matrices(call: &Opaque) -> bool {
    const PRODUCTS: [&str; 9] = [
        "addmm",
        "block_masked_mm",
        "einsum",
        "fast.scaled_dot_product_attention",
        "gather_mm",
        "inner",
        "matmul",
        "segmented_mm",
        "tensordot",
    ];
    match &call.callee {
        Callee::Mlx { path, .. } => path.starts_with("conv") || PRODUCTS.contains(&path.as_str()),
        Callee::Pullback { of, .. } => multiplies_matrices(of),
        Callee::Host(_) => false,
    }
}
