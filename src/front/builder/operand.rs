//! Weak numbers, and the dtype that they take beside an array.

use super::Builder;
use crate::error::{Result, ensure};
use crate::ir::{Cond, DType, Dim, Op, Scalar, Type, Value};

/// An array, or a weak number: one that takes the dtype of the array beside it, as a Python
/// scalar does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// An array.
    Value(Value),
    /// A weak number.
    Number(Scalar),
    /// A weak integer that may depend on the call.
    Dim(Dim),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        Operand::Value(value)
    }
}

impl From<Dim> for Operand {
    fn from(dim: Dim) -> Operand {
        dim.known().map_or(Operand::Dim(dim), Operand::from)
    }
}

impl From<&Dim> for Operand {
    fn from(dim: &Dim) -> Operand {
        dim.clone().into()
    }
}

macro_rules! operand_from_number {
    ($($source:ty),*) => {$(
        impl From<$source> for Operand {
            fn from(number: $source) -> Operand {
                Operand::Number(number.into())
            }
        }
    )*};
}

operand_from_number!(Scalar, bool, i32, i64, u64, f32, f64);

impl Operand {
    /// The dtype of a weak number beside an array of `other`; beside `bool`, its dtype alone.
    fn weak_dtype(&self, other: DType) -> DType {
        match self {
            Operand::Number(Scalar::Complex(..)) => DType::Complex64,
            Operand::Number(Scalar::Float(_)) if !other.is_inexact() => DType::Float32,
            Operand::Number(number @ Scalar::Int(_)) if other == DType::Bool => {
                let fitting = [DType::Int32, DType::Int64].into_iter().find(|t| number.fits(*t));
                fitting.unwrap_or(DType::Uint64)
            }
            Operand::Dim(dim) if other == DType::Bool => match dim.known() {
                Some(value) => Operand::from(value).weak_dtype(other),
                None => DType::Int32,
            },
            _ => other,
        }
    }
}

/// The number in `dtype`, converted as NumPy does on assignment: it never wraps.
pub(super) fn convert(number: Scalar, dtype: DType) -> Result<Scalar> {
    ensure!(number.fits(dtype), "the number {number} does not fit {dtype}");
    Ok(number.cast(dtype))
}

/// Whether a symbolic integer is in the dtype's range.
pub(super) fn fits(dim: &Dim, dtype: DType) -> Cond {
    let Some(range) = dtype.integer_range() else { return Cond::TRUE };
    let at_least = |low: i128| dim.at_least(low as i64);
    if dtype.bytes() == 8 {
        return if dtype.is_signed() { Cond::TRUE } else { at_least(0) };
    }
    // No axis is longer than the greatest `int32`.
    let within_a_length = dtype.bytes() == 4
        && dim
            .variables(|_| false)
            .iter()
            .any(|each| each.is_never_negative() && dim.at_most(each).proved());
    let at_most = if within_a_length { Cond::TRUE } else { dim.at_most(*range.end() as i64) };
    at_least(*range.start()) & at_most
}

impl Builder {
    /// The operand as an array. A weak number becomes a `bool`, an `int32`, a `float32` or a
    /// `complex64` of rank 0; an integer that needs more bits gets 64.
    pub fn asarray(&mut self, x: impl Into<Operand>) -> Result<Value> {
        match x.into() {
            Operand::Value(value) => self.located(|b| b.type_of(value).map(|_| value)),
            weak => self.astype(weak.clone(), weak.weak_dtype(DType::Bool)),
        }
    }

    /// The type of an array, or the one that a weak number has alone.
    pub(super) fn operand_type(&self, x: &Operand) -> Result<Type> {
        match x {
            Operand::Value(value) => self.type_of(*value),
            weak => Ok(Type::new(weak.weak_dtype(DType::Bool), [0; 0])),
        }
    }

    /// The dtype in which MLX combines the two.
    pub(super) fn common_dtype(&self, a: &Operand, b: &Operand) -> Result<DType> {
        let (left, right) = (self.operand_type(a)?.dtype, self.operand_type(b)?.dtype);
        Ok(match (a, b) {
            (Operand::Value(_), Operand::Value(_)) => left.promote(right),
            (Operand::Value(_), weak) => weak.weak_dtype(left),
            (weak, Operand::Value(_)) => weak.weak_dtype(right),
            _ => left.promote(right),
        })
    }

    /// The operand, converted and broadcast to exactly this type.
    pub(super) fn coerce(&mut self, x: &Operand, ty: &Type) -> Result<Value> {
        let value = match x {
            Operand::Value(value) => self.cast(*value, ty.dtype)?,
            Operand::Number(number) => return self.filled(convert(*number, ty.dtype)?, ty),
            Operand::Dim(dim) => match dim.known() {
                Some(value) => return self.coerce(&value.into(), ty),
                None => {
                    self.need(fits(dim, ty.dtype), || format!("{dim} does not fit {}", ty.dtype))?;
                    self.push(Op::Size { value: dim.clone(), dtype: ty.dtype }, &[])?
                }
            },
        };
        self.stretch(value, &ty.shape)
    }

    /// An array of one number that the caller never holds.
    pub(super) fn filled(&mut self, number: impl Into<Scalar>, ty: &Type) -> Result<Value> {
        let value = number.into().cast(ty.dtype);
        self.sharing(|b| b.push(Op::Full { value, ty: ty.clone() }, &[]))
    }

    pub(super) fn cast(&mut self, x: Value, dtype: DType) -> Result<Value> {
        if self.type_of(x)?.dtype == dtype { Ok(x) } else { self.push(Op::Cast(dtype), &[x]) }
    }
}
