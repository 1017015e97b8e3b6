//! Running sums, products, maxima and minima.

use super::Builder;
use super::shape::one_axis;
use crate::error::{Result, bail, ensure};
use crate::ir::{Binary, DType, Dim, Op, Range, Reduction, Scan, Value, Window};

impl Builder {
    /// Running sums along an axis, or along the flattened array; with `reverse`, from its end.
    /// As in MLX, `bool` gives `int32` and the other dtypes stay.
    pub fn cumsum(&mut self, x: Value, axis: Option<i64>, reverse: bool) -> Result<Value> {
        self.scan(Binary::Add, x, axis, reverse, false)
    }

    /// `cumsum`, `cumprod`, `cummax` or `cummin`, for the `step` `Add`, `Multiply`, `Maximum` or
    /// `Minimum`. With `exclusive`, each result leaves out its own element, so the first is 0, 1,
    /// or the least or greatest value of the dtype. Only a sum of `bool` changes the dtype.
    pub fn scan(
        &mut self,
        step: Binary,
        x: Value,
        axis: Option<i64>,
        reverse: bool,
        exclusive: bool,
    ) -> Result<Value> {
        self.op(|b| {
            let Some(&kind) = Reduction::ALL.iter().find(|kind| kind.step() == step) else {
                bail!("a scan takes `+`, `*`, `maximum` or `minimum`, not `{}`", step.name())
            };
            let ty = b.type_of(x)?;
            let x = if axis.is_none() || ty.rank() == 0 { b.flattened(x)? } else { x };
            let axis = one_axis(axis.unwrap_or(0), b.ty(x).rank())?;
            let scan = Scan { kind, axis, reverse, exclusive };
            let lacks_order = kind.is_extreme() && ty.dtype == DType::Complex64;
            ensure!(!lacks_order, "`{}` does not take complex64", scan.name());
            b.scanned(x, scan)
        })
    }

    pub(super) fn scanned(&mut self, mut x: Value, mut scan: Scan) -> Result<Value> {
        if self.ty(x).dtype == DType::Bool {
            match scan.kind {
                Reduction::Sum => x = self.cast(x, DType::Int32)?,
                Reduction::Prod => scan.kind = Reduction::Min,
                Reduction::Max | Reduction::Min => {}
            }
        }
        if scan.exclusive && !self.ty(x).shape[scan.axis].at_least(2).proved() {
            let inclusive = self.push(Op::Scan(scan.inclusive()), &[x])?;
            return self.delayed(inclusive, scan);
        }
        self.push(Op::Scan(scan), &[x])
    }

    /// `x`, moved one place in the direction of the scan, behind its identity.
    pub(super) fn delayed(&mut self, x: Value, scan: Scan) -> Result<Value> {
        let ty = self.ty(x).clone();
        let (before, after) = (i64::from(!scan.reverse), i64::from(scan.reverse));
        let mut widths = vec![(Dim::ZERO, Dim::ZERO); ty.rank()];
        widths[scan.axis] = (before.into(), after.into());
        let pad = Op::Pad { widths: widths.into(), value: scan.kind.identity(ty.dtype) };
        let padded = self.push(pad, &[x])?;
        let kept = Range::new(after, 1, &ty.shape[scan.axis]);
        self.sliced(padded, &Window::along(&ty.shape, scan.axis, kept))
    }
}
