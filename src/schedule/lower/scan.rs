//! Scans.

use super::{Lowering, is_empty};
use crate::ir::{Binary, Cond, Reduction, Scan, Value};
use crate::mlx::Hazard;
use crate::schedule::{Call, Instead, StepId};

impl Lowering<'_> {
    pub(super) fn scan(&mut self, x: Value, scan: Scan) -> StepId {
        let x = self.stored(x);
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
