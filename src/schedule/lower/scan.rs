//! Scans.

use super::{Lowering, is_empty};
use crate::ir::{Binary, Cond, Dim, Range, Reduction, Scan, Value, Window};
use crate::mlx::Hazard;
use crate::mlx::limits::SCAN_BLOCK;
use crate::schedule::{Call, Instead, StepId};

impl Lowering<'_> {
    pub(super) fn scan(&mut self, x: Value, scan: Scan) -> StepId {
        let (mut x, mut scan) = (self.stored(x), scan);
        let is_long = !self.ty(x).shape[scan.axis].at_most(SCAN_BLOCK).proved();
        let is_avoided = self.meets(Hazard::ExclusiveScanInPlace, self.ty(x).dtype);
        if scan.exclusive && is_long && is_avoided && !self.is_literal {
            x = self.shifted(x, scan);
            scan.exclusive = false;
        }
        let (result, dtype) = (self.scan_call(x, scan), self.ty(x).dtype);
        let may_drop_nan =
            scan.kind.is_extreme() && dtype.is_float() && self.meets(Hazard::ScanDropsNan, dtype);
        if result == x || !may_drop_nan {
            return result;
        }
        let is_nan = self.binary(Binary::NotEqual, x, x);
        let follows_nan = self.scan_call(is_nan, Scan { kind: Reduction::Max, ..scan });
        let nan = self.scalar(f64::NAN, dtype);
        let result = self.select(follows_nan, nan, result);
        self.avoids(Hazard::ScanDropsNan, result)
    }

    /// The array whose inclusive scan is the exclusive one of `x`.
    fn shifted(&mut self, x: StepId, Scan { kind, axis, reverse, .. }: Scan) -> StepId {
        let ty = self.ty(x).clone();
        let kept = Range::new(i64::from(reverse), 1, &ty.shape[axis] - 1);
        let kept = self.slice(x, &Window::along(&ty.shape, axis, kept));
        let width = |own, at_end| Dim::from(i64::from(own == axis && at_end == reverse));
        let widths = (0..ty.rank()).map(|own| (width(own, false), width(own, true))).collect();
        let filler = self.scalar(kind.identity(ty.dtype), ty.dtype);
        let shifted = self.push(Call::Pad(widths), &[kept, filler], ty);
        self.avoids(Hazard::ExclusiveScanInPlace, shifted)
    }

    fn scan_call(&mut self, x: StepId, scan: Scan) -> StepId {
        let ty = self.ty(x).clone();
        let empty = is_empty(&ty.shape);
        // The axis of an exclusive scan has at least two elements.
        let unit = if scan.exclusive { Cond::FALSE } else { ty.shape[scan.axis].equals(1) };
        let (when, hazard) = if self.meets(Hazard::CumsumUnitAxis, ty.dtype) && !unit.refuted() {
            (empty | unit, Hazard::CumsumUnitAxis)
        } else if unit.proved() {
            return x;
        } else {
            (empty, Hazard::EmptyScan)
        };
        let result = self.push(Call::Scan(scan), &[x], ty);
        self.unless(result, when, Instead::FirstOperand, hazard)
    }
}
