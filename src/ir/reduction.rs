//! What reductions and scans do with their elements.

use super::{Binary, DType, Reduction, Scalar};

impl Reduction {
    /// The op that joins two partial results.
    pub fn step(self) -> Binary {
        match self {
            Reduction::Sum => Binary::Add,
            Reduction::Prod => Binary::Multiply,
            Reduction::Max => Binary::Maximum,
            Reduction::Min => Binary::Minimum,
        }
    }

    /// Whether the result is one of the elements.
    pub fn is_extreme(self) -> bool {
        match self {
            Reduction::Sum | Reduction::Prod => false,
            Reduction::Max | Reduction::Min => true,
        }
    }

    /// The element that changes no result.
    pub fn identity(self, dtype: DType) -> Scalar {
        let (least, greatest) = match dtype.integer_range() {
            Some(range) => (Scalar::Int(*range.start()), Scalar::Int(*range.end())),
            None if dtype == DType::Bool => (false.into(), true.into()),
            None => (f64::NEG_INFINITY.into(), f64::INFINITY.into()),
        };
        let number = match self {
            Reduction::Sum => 0.into(),
            Reduction::Prod => 1.into(),
            Reduction::Max => least,
            Reduction::Min => greatest,
        };
        number.cast(dtype)
    }
}

/// A running reduction along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scan {
    pub kind: Reduction,
    pub axis: usize,
    /// Whether it starts from the end of the axis.
    pub reverse: bool,
    /// Whether each result leaves out its own element, so that the first is the identity.
    pub exclusive: bool,
}

impl Scan {
    /// Its name in the program format and in MLX.
    pub fn name(self) -> &'static str {
        match self.kind {
            Reduction::Sum => "cumsum",
            Reduction::Prod => "cumprod",
            Reduction::Max => "cummax",
            Reduction::Min => "cummin",
        }
    }

    pub fn reversed(self) -> Scan {
        Scan { reverse: !self.reverse, ..self }
    }

    pub fn inclusive(self) -> Scan {
        Scan { exclusive: false, ..self }
    }
}
