//! Gradients that scan. In each, `y` is the op's result on `x`, and `g` is the cotangent of `y`.

use crate::error::Result;
use crate::front::builder::Builder;
use crate::ir::{Axes, Binary, Dim, Op, Reduction, Scan, Value};

impl Builder {
    /// For a product along the axes: `g` times the other factors. It does not divide, so it is
    /// right at zeros.
    pub(super) fn times_others(&mut self, mut g: Value, mut x: Value, axes: Axes) -> Result<Value> {
        let (kind, mut axes) = (Reduction::Prod, axes.iter().peekable());
        while let Some(axis) = axes.next() {
            let scan = Scan { kind, axis, reverse: false, exclusive: true };
            let (before, after) = (self.scanned(x, scan)?, self.scanned(x, scan.reversed())?);
            let others = self.binary(Binary::Multiply, before, after)?;
            g = self.binary(Binary::Multiply, others, g)?;
            if axes.peek().is_some() {
                x = self.push(Op::Reduce { kind, axes: Axes::one(axis) }, &[x])?;
            }
        }
        Ok(g)
    }

    pub(super) fn pull_back_scan(
        &mut self,
        scan: Scan,
        x: Value,
        y: Value,
        g: Value,
    ) -> Result<Value> {
        match scan.kind {
            Reduction::Sum => self.scanned(g, scan.reversed()),
            Reduction::Prod => self.pull_back_products(scan, x, y, g),
            Reduction::Max | Reduction::Min => self.pull_back_extremes(scan, x, y, g),
        }
    }

    /// Before the first zero, a factor can be divided out of the products that hold it. That zero
    /// gets the products with a one in its place, and the factors after it get nothing.
    fn pull_back_products(&mut self, scan: Scan, x: Value, y: Value, g: Value) -> Result<Value> {
        let (through, before) = match scan.exclusive {
            true => (self.scanned(x, scan.inclusive())?, y),
            false => (y, self.delayed(y, scan)?),
        };
        let has_vanished = self.binary(Binary::Equal, through, 0)?;
        let had_not = self.binary(Binary::NotEqual, before, 0)?;
        let is_first_zero = self.binary(Binary::LogicalAnd, has_vanished, had_not)?;
        let mended = self.select(is_first_zero, 1, x)?;
        let mended = self.scanned(mended, scan)?;
        let [usual, at_zero] = [y, mended].map(|products| {
            let weighted = self.binary(Binary::Multiply, products, g)?;
            self.scanned(weighted, Scan { kind: Reduction::Sum, ..scan.reversed() })
        });
        let divisor = self.select(has_vanished, 1, x)?;
        let usual = self.binary(Binary::Divide, usual?, divisor)?;
        let usual = self.select(has_vanished, 0, usual)?;
        self.select(is_first_zero, at_zero?, usual)
    }

    /// As in MLX, each cotangent goes to the latest element that equalled the running extreme.
    /// After a leading NaN there is none, and the NaN takes it.
    fn pull_back_extremes(&mut self, scan: Scan, x: Value, y: Value, g: Value) -> Result<Value> {
        if scan.exclusive {
            let y = self.scanned(x, scan.inclusive())?;
            let g = self.delayed(g, Scan { kind: Reduction::Sum, ..scan.reversed() })?;
            return self.pull_back_extremes(scan.inclusive(), x, y, g);
        }
        let length = self.ty(x).shape[scan.axis].clone();
        let mut shape = vec![Dim::ONE; self.ty(x).rank()];
        shape[scan.axis] = length.clone();
        let positions = self.positions(&length)?;
        let positions = self.reshaped(positions, &shape)?;
        let (latest, start) = match scan.reverse {
            true => (Reduction::Min, length - 1),
            false => (Reduction::Max, Dim::ZERO),
        };
        let leads = self.binary(Binary::Equal, x, y)?;
        let leaders = self.select(leads, positions, start)?;
        let owners = self.scanned(leaders, Scan { kind: latest, ..scan })?;
        self.pull_back_take_along(x, g, scan.axis, owners)
    }
}
