//! Between restride's arrays and MLX's.

use half::{bf16, f16};
use mlx_rs::error::Exception;
use mlx_rs::{Array, ArrayElement, Dtype, Stream, complex64, with_stream};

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
    let shape = tensor.shape().iter().map(|&length| narrow(length));
    let shape = &shape.collect::<Result<Vec<_>, _>>()?[..];
    // mlx-rs counts the elements in an i32.
    if shape.iter().try_fold(1i32, |count, &length| count.checked_mul(length)).is_none() {
        return Err(Exception::custom("mlx-rs takes no array of 2^31 elements or more"));
    }
    let elements = tensor.elements();
    Ok(match tensor.dtype() {
        DType::Bool => Array::from_iter(elements.map(|x| !x.is_zero()), shape),
        DType::Uint8 => Array::from_iter(elements.map(|x| x.to_word() as u8), shape),
        DType::Uint16 => Array::from_iter(elements.map(|x| x.to_word() as u16), shape),
        DType::Uint32 => Array::from_iter(elements.map(|x| x.to_word() as u32), shape),
        DType::Uint64 => Array::from_iter(elements.map(|x| x.to_word()), shape),
        DType::Int8 => Array::from_iter(elements.map(|x| x.to_word() as i8), shape),
        DType::Int16 => Array::from_iter(elements.map(|x| x.to_word() as i16), shape),
        DType::Int32 => Array::from_iter(elements.map(|x| x.to_word() as i32), shape),
        DType::Int64 => Array::from_iter(elements.map(|x| x.to_word() as i64), shape),
        DType::Float16 => Array::from_iter(elements.map(|x| f16::from_f64(x.real())), shape),
        DType::Bfloat16 => Array::from_iter(elements.map(|x| bf16::from_f64(x.real())), shape),
        DType::Float32 => Array::from_iter(elements.map(|x| x.real() as f32), shape),
        DType::Float64 => Array::from_iter_f64(elements.map(Scalar::real), shape),
        DType::Complex64 => Array::from_iter(elements.map(complex), shape),
    })
}

fn complex(value: Scalar) -> complex64 {
    match value {
        Scalar::Complex(real, imaginary) => complex64::new(real, imaginary),
        real => complex64::new(real.real() as f32, 0.0),
    }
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
        let elements =
            array.try_as_slice().map_err(|error| Exception::custom(error.to_string()))?;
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
        Dtype::Complex64 => {
            read(array, DType::Complex64, |x: complex64| Scalar::Complex(x.re, x.im))
        }
    }
}
