//! Conversions from numbers, and `+ - *`.

use std::ops;

use super::{Dim, Operation, Repr};

impl From<i64> for Dim {
    fn from(value: i64) -> Dim {
        Dim(Repr::Known(value))
    }
}

impl From<i32> for Dim {
    fn from(value: i32) -> Dim {
        i64::from(value).into()
    }
}

impl From<usize> for Dim {
    fn from(value: usize) -> Dim {
        i64::try_from(value).map_or_else(|_| Dim::from(value / 2) * 2 + value % 2, Dim::from)
    }
}

impl From<&Dim> for Dim {
    fn from(dim: &Dim) -> Dim {
        dim.clone()
    }
}

macro_rules! arithmetic {
    ($($left:ty),*) => {$(
        impl<T: Into<Dim>> ops::Add<T> for $left {
            type Output = Dim;
            fn add(self, other: T) -> Dim {
                self.apply(Operation::Add, &other.into())
            }
        }

        impl<T: Into<Dim>> ops::Sub<T> for $left {
            type Output = Dim;
            fn sub(self, other: T) -> Dim {
                self.apply(Operation::Subtract, &other.into())
            }
        }

        impl<T: Into<Dim>> ops::Mul<T> for $left {
            type Output = Dim;
            fn mul(self, other: T) -> Dim {
                self.apply(Operation::Multiply, &other.into())
            }
        }

        impl ops::Neg for $left {
            type Output = Dim;
            fn neg(self) -> Dim {
                Dim::ZERO.apply(Operation::Subtract, &self)
            }
        }
    )*};
}

arithmetic!(Dim, &Dim);
