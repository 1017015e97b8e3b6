//! One number, and its conversion between dtypes.

use std::fmt;
use std::hash::{Hash, Hasher};

use half::{bf16, f16};

use super::DType;

/// One element of an array. Equality is by bits: NaN equals NaN, and 0.0 differs from -0.0.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// A value of any integer dtype.
    Int(i128),
    /// A value of any real floating-point dtype.
    Float(f64),
    /// The real and imaginary parts of a `complex64`.
    Complex(f32, f32),
}

impl Scalar {
    /// Whether an element of this dtype can be assigned the number: an integer must not wrap, and
    /// an imaginary part must not be dropped. Rounding is allowed, and anything is a truth value.
    pub fn fits(self, dtype: DType) -> bool {
        match (self, dtype.integer_range()) {
            (Scalar::Complex(..), _) => matches!(dtype, DType::Complex64 | DType::Bool),
            (Scalar::Int(value), Some(range)) => range.contains(&value),
            (Scalar::Float(value), Some(range)) => {
                value.is_finite() && range.contains(&(value as i128))
            }
            _ => true,
        }
    }

    /// The value as NumPy's `astype` converts it. A float outside an integer's range, for which
    /// NumPy promises nothing, saturates.
    pub(crate) fn cast(self, dtype: DType) -> Scalar {
        if let Some(range) = dtype.integer_range() {
            let (low, high) = range.into_inner();
            return Scalar::Int(match self {
                Scalar::Int(value) => (value.wrapping_sub(low) & (high - low)) + low,
                other => (other.real() as i128).clamp(low, high),
            });
        }
        let single = match self {
            Scalar::Int(value) => value as f32,
            other => other.real() as f32,
        };
        match (dtype, self) {
            (DType::Bool, _) => Scalar::Bool(!self.is_zero()),
            (DType::Float16, _) => Scalar::Float(f16::from_f64(self.real()).to_f64()),
            (DType::Bfloat16, _) => Scalar::Float(bf16::from_f32(single).to_f64()),
            (DType::Float32, _) => Scalar::Float(single.into()),
            (DType::Complex64, Scalar::Complex(..)) => self,
            (DType::Complex64, _) => Scalar::Complex(single, 0.0),
            _ => Scalar::Float(self.real()),
        }
    }

    /// The value, or its real part, as a double.
    pub(crate) fn real(self) -> f64 {
        match self {
            Scalar::Bool(value) => value.into(),
            Scalar::Int(value) => value as f64,
            Scalar::Float(value) => value,
            Scalar::Complex(real, _) => real.into(),
        }
    }

    fn imaginary(self) -> f64 {
        if let Scalar::Complex(_, imaginary) = self { imaginary.into() } else { 0.0 }
    }

    /// The value of an integer or a truth value.
    pub(crate) fn integer(self) -> Option<i128> {
        match self {
            Scalar::Bool(value) => Some(value.into()),
            Scalar::Int(value) => Some(value),
            _ => None,
        }
    }

    /// True for a zero of either sign.
    pub(crate) fn is_zero(self) -> bool {
        self.real() == 0.0 && self.imaginary() == 0.0
    }

    pub(crate) fn is_finite(self) -> bool {
        self.real().is_finite() && self.imaginary().is_finite()
    }

    /// The 64 bits that stand for the value in a [`Tensor`](super::Tensor). All NaNs get the same.
    pub(crate) fn to_word(self) -> u64 {
        let single = |part: f32| u64::from(if part.is_nan() { f32::NAN } else { part }.to_bits());
        match self {
            Scalar::Bool(value) => value.into(),
            Scalar::Int(value) => value as u64,
            Scalar::Float(value) => if value.is_nan() { f64::NAN } else { value }.to_bits(),
            Scalar::Complex(real, imaginary) => single(real) << 32 | single(imaginary),
        }
    }

    /// The bits of an element of this dtype in memory, in the low bytes.
    pub(crate) fn to_bits(self, dtype: DType) -> u64 {
        match (dtype, self) {
            (DType::Float16, _) => f16::from_f64(self.real()).to_bits().into(),
            (DType::Bfloat16, _) => bf16::from_f64(self.real()).to_bits().into(),
            (DType::Float32, _) => (self.real() as f32).to_bits().into(),
            (_, Scalar::Complex(real, imaginary)) => {
                u64::from(imaginary.to_bits()) << 32 | u64::from(real.to_bits())
            }
            _ => self.to_word(),
        }
    }

    pub(crate) fn from_word(word: u64, dtype: DType) -> Scalar {
        match dtype {
            DType::Bool => Scalar::Bool(word != 0),
            DType::Complex64 => {
                Scalar::Complex(f32::from_bits((word >> 32) as u32), f32::from_bits(word as u32))
            }
            _ if dtype.is_float() => Scalar::Float(f64::from_bits(word)),
            _ if dtype.is_signed() => Scalar::Int((word as i64).into()),
            _ => Scalar::Int(word.into()),
        }
    }

    fn identity(self) -> (std::mem::Discriminant<Scalar>, Option<i128>, u64) {
        (std::mem::discriminant(&self), self.integer(), self.to_word())
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Bool(value) => write!(f, "{value}"),
            Scalar::Int(value) => write!(f, "{value}"),
            Scalar::Float(value) => write!(f, "{value:?}"),
            Scalar::Complex(real, imaginary) => write!(f, "{real:?}{imaginary:+?}j"),
        }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_word().hash(state);
    }
}

macro_rules! scalar_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Scalar {
            fn from(value: $source) -> Self {
                Scalar::$variant(value.into())
            }
        }
    )*};
}

scalar_from!(Bool: bool);
scalar_from!(Int: i32, i64, u64);
scalar_from!(Float: f32, f64);
