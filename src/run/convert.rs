//! Between restride's arrays and MLX's.

use half::{bf16, f16};
use mlx_rs::error::Exception;
use mlx_rs::{Array, ArrayElement, Dtype, FromSliceElement, Stream, complex64, with_stream};

use crate::ir::{DType, Scalar, Tensor};

pub(super) fn dtype(dtype: DType) -> Dtype {
    match dtype {
        DType::Bool => Dtype::Bool,
        DType::Uint8 => Dtype::Uint8,
        DType::Uint16 => Dtype::Uint16,
        DType::Uint32 => Dtype::Uint32,
        DType::Uint64 => Dtype::Uint64,
        DType::Int8 => Dtype::Int8,
        DType::Int16 => Dtype::Int16,
        DType::Int32 => Dtype::Int32,
        DType::Int64 => Dtype::Int64,
        DType::Float16 => Dtype::Float16,
        DType::Bfloat16 => Dtype::Bfloat16,
        DType::Float32 => Dtype::Float32,
        DType::Float64 => Dtype::Float64,
        DType::Complex64 => Dtype::Complex64,
    }
}

/// A length, a position or an axis as MLX takes it.
pub(super) fn narrow(value: impl TryInto<i32>) -> Result<i32, Exception> {
    value.try_into().map_err(|_| Exception::custom("a length does not fit in 32 bits"))
}

pub(super) fn to_array(tensor: &Tensor) -> Result<Array, Exception> {
    fn build<T: FromSliceElement>(tensor: &Tensor, shape: &[i32], map: fn(Scalar) -> T) -> Array {
        Array::from_iter(tensor.elements().map(map), shape)
    }
    let shape = tensor.shape().iter().map(|&length| narrow(length));
    let shape = &shape.collect::<Result<Vec<_>, _>>()?[..];
    // mlx-rs counts the elements in an i32.
    if shape.iter().try_fold(1i32, |count, &length| count.checked_mul(length)).is_none() {
        return Err(Exception::custom("mlx-rs takes no array of 2^31 elements or more"));
    }
    Ok(match tensor.dtype() {
        DType::Bool => build(tensor, shape, |x| !x.is_zero()),
        DType::Uint8 => build(tensor, shape, |x| x.to_word() as u8),
        DType::Uint16 => build(tensor, shape, |x| x.to_word() as u16),
        DType::Uint32 => build(tensor, shape, |x| x.to_word() as u32),
        DType::Uint64 => build(tensor, shape, |x| x.to_word()),
        DType::Int8 => build(tensor, shape, |x| x.to_word() as i8),
        DType::Int16 => build(tensor, shape, |x| x.to_word() as i16),
        DType::Int32 => build(tensor, shape, |x| x.to_word() as i32),
        DType::Int64 => build(tensor, shape, |x| x.to_word() as i64),
        DType::Float16 => build(tensor, shape, |x| f16::from_f64(x.real())),
        DType::Bfloat16 => build(tensor, shape, |x| bf16::from_f64(x.real())),
        DType::Float32 => build(tensor, shape, |x| x.real() as f32),
        DType::Float64 => Array::from_iter_f64(tensor.elements().map(Scalar::real), shape),
        DType::Complex64 => build(tensor, shape, |x| match x {
            Scalar::Complex(real, imaginary) => complex64::new(real, imaginary),
            real => complex64::new(real.real() as f32, 0.0),
        }),
    })
}

/// Evaluates the array and copies it out.
pub(super) fn to_tensor(array: &Array) -> Result<Tensor, Exception> {
    fn read<T: ArrayElement + Copy>(
        array: &Array,
        dtype: DType,
        map: fn(T) -> Scalar,
    ) -> Result<Tensor, Exception> {
        let shape = array.shape().iter().map(|&length| length as usize).collect();
        // mlx-rs lends the elements only of an array that has some, in row-major order.
        if array.size() == 0 {
            return Ok(Tensor::from_words(dtype, shape, Vec::new()));
        }
        let array = with_stream(&Stream::cpu(), || array.contiguous())?;
        let elements = array.try_as_slice().map_err(|error| Exception::custom(error.to_string()))?;
        Ok(Tensor::from_words(dtype, shape, elements.iter().map(|&x| map(x).to_word()).collect()))
    }
    match array.dtype() {
        Dtype::Bool => read(array, DType::Bool, Scalar::Bool),
        Dtype::Uint8 => read(array, DType::Uint8, |x: u8| Scalar::Int(x.into())),
        Dtype::Uint16 => read(array, DType::Uint16, |x: u16| Scalar::Int(x.into())),
        Dtype::Uint32 => read(array, DType::Uint32, |x: u32| Scalar::Int(x.into())),
        Dtype::Uint64 => read(array, DType::Uint64, |x: u64| Scalar::Int(x.into())),
        Dtype::Int8 => read(array, DType::Int8, |x: i8| Scalar::Int(x.into())),
        Dtype::Int16 => read(array, DType::Int16, |x: i16| Scalar::Int(x.into())),
        Dtype::Int32 => read(array, DType::Int32, |x: i32| Scalar::Int(x.into())),
        Dtype::Int64 => read(array, DType::Int64, |x: i64| Scalar::Int(x.into())),
        Dtype::Float16 => read(array, DType::Float16, |x: f16| Scalar::Float(x.into())),
        Dtype::Bfloat16 => read(array, DType::Bfloat16, |x: bf16| Scalar::Float(x.into())),
        Dtype::Float32 => read(array, DType::Float32, |x: f32| Scalar::Float(x.into())),
        Dtype::Float64 => read(array, DType::Float64, Scalar::Float),
        Dtype::Complex64 => read(array, DType::Complex64, |x: complex64| Scalar::Complex(x.re, x.im)),
    }
}
