//! Sorts.

use super::Builder;
use super::shape::one_axis;
use crate::error::{Result, ensure};
use crate::ir::{Dim, Op, Sort, Value};

impl Builder {
    /// The elements in ascending order along an axis. NaN comes last.
    pub fn sort(&mut self, x: Value, axis: i64) -> Result<Value> {
        self.sorted(x, axis, false, None)
    }

    /// The positions that sort `x` along an axis, as `uint32`. Equal elements keep their order.
    pub fn argsort(&mut self, x: Value, axis: i64) -> Result<Value> {
        self.sorted(x, axis, true, None)
    }

    /// `part` is a start and a count.
    pub(crate) fn sorted(
        &mut self,
        x: Value,
        axis: i64,
        positions: bool,
        part: Option<(Dim, Dim)>,
    ) -> Result<Value> {
        self.op(|b| {
            let ty = b.type_of(x)?;
            let axis = one_axis(axis, ty.rank())?;
            let (start, count) = part.unwrap_or((Dim::ZERO, ty.shape[axis].clone()));
            let sort = Sort { axis, start, count, positions };
            let is_ordered = ty.dtype.is_integer() || ty.dtype.is_float();
            ensure!(is_ordered, "`{}` does not take {}", sort.name(), ty.dtype);
            b.push_checked(Op::Sort(sort), &[x])
        })
    }
}
