//! Element types, and MLX's promotion between them.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result};

/// The type of an array's elements: every dtype that MLX has.
///
/// The order is for sorted collections. It is unspecified, and says nothing of promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum DType {
    Bool,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Int8,
    Int16,
    Int32,
    Int64,
    Float16,
    Bfloat16,
    Float32,
    Float64,
    Complex64,
}

use DType::*;

impl DType {
    pub(crate) const ALL: [DType; 14] = [
        Bool, Uint8, Uint16, Uint32, Uint64, Int8, Int16, Int32, Int64, Float16, Bfloat16, Float32,
        Float64, Complex64,
    ];

    /// NumPy's name for the dtype.
    pub fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            Uint8 => "uint8",
            Uint16 => "uint16",
            Uint32 => "uint32",
            Uint64 => "uint64",
            Int8 => "int8",
            Int16 => "int16",
            Int32 => "int32",
            Int64 => "int64",
            Float16 => "float16",
            Bfloat16 => "bfloat16",
            Float32 => "float32",
            Float64 => "float64",
            Complex64 => "complex64",
        }
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Bool | Uint8 | Int8 => 1,
            Uint16 | Int16 | Float16 | Bfloat16 => 2,
            Uint32 | Int32 | Float32 => 4,
            Uint64 | Int64 | Float64 | Complex64 => 8,
        }
    }

    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Uint8 | Uint16 | Uint32 | Uint64)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Int8 | Int16 | Int32 | Int64)
    }

    pub(crate) fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// Real floating point; complex is not included.
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Float16 | Bfloat16 | Float32 | Float64)
    }

    pub(crate) fn is_half(self) -> bool {
        matches!(self, Float16 | Bfloat16)
    }

    /// Real or complex floating point.
    pub(crate) fn is_inexact(self) -> bool {
        self.is_float() || self == Complex64
    }

    /// The values of an integer dtype.
    pub(crate) fn integer_range(self) -> Option<std::ops::RangeInclusive<i128>> {
        let count = 1i128 << (8 * self.bytes());
        match self {
            _ if self.is_unsigned() => Some(0..=count - 1),
            _ if self.is_signed() => Some(-count / 2..=count / 2 - 1),
            _ => None,
        }
    }

    /// The dtype in which MLX combines arrays of these two.
    pub(crate) fn promote(self, other: DType) -> DType {
        match (self.min(other), self.max(other)) {
            (Float16, Bfloat16) => Float32,
            (Uint64, signed) if signed.is_signed() => Float32,
            (Uint8, signed) if signed.is_signed() => signed.max(Int16),
            (Uint16, signed) if signed.is_signed() => signed.max(Int32),
            (Uint32, signed) if signed.is_signed() => Int64,
            (_, wider) => wider,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        DType::ALL.into_iter().find(|dtype| dtype.name() == name).ok_or_else(|| {
            let known = DType::ALL.map(DType::name).join(", ");
            Error::new(format!("unknown dtype `{name}`; the dtypes are {known}"))
        })
    }
}
