//! The hazards that show in a call and its neighbours, whatever the sizes.

use rustc_hash::FxHashSet;

use super::Auditor;
use crate::back::plan::{Call, Combine, Step, StepId};
use crate::ir::{Binary, DType, Dim, Mode, Reduction, Scalar, Scan, Unary};
use crate::mlx::Hazard;
use crate::mlx::limits::SCAN_BLOCK;
use crate::mlx::limits::{LONGEST_PRODUCT, is_single_precision, multiplies_matrices};

/// Where a value comes from, past the calls that do not change it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Integer(i128),
    Step(StepId),
}

fn source(steps: &[Step], mut id: StepId) -> Source {
    loop {
        match (&steps[id].call, &steps[id].operands[..]) {
            (Call::Contiguous { .. }, &[x]) => id = x,
            (Call::Binary(Binary::Maximum | Binary::Minimum), &[a, b]) if a == b => id = a,
            (Call::Scalar(Scalar::Int(value)), _) => return Source::Integer(*value),
            (Call::Squeeze(_), _) => {
                return copied_integer(steps, id).map_or(Source::Step(id), Source::Integer);
            }
            (Call::Unary(Unary::Negative), &[x]) => {
                let Call::Scalar(Scalar::Int(value)) = steps[x].call else {
                    return Source::Step(id);
                };
                return Source::Integer(-value);
            }
            _ => return Source::Step(id),
        }
    }
}

/// The integer, if the step is a view of a constant that holds nothing else.
fn copied_integer(steps: &[Step], mut id: StepId) -> Option<i128> {
    while matches!(steps[id].call, Call::Squeeze(_) | Call::Slice(_)) {
        id = steps[id].operands[0];
    }
    let Call::Constant(tensor) = &steps[id].call else { return None };
    let first @ Scalar::Int(value) = tensor.elements().next()? else { return None };
    tensor.elements().all(|element| element == first).then_some(value)
}

/// The step that makes the value of `id`, unless that is a known integer.
fn maker(steps: &[Step], id: StepId) -> Option<&Step> {
    if let Source::Step(id) = source(steps, id) { Some(&steps[id]) } else { None }
}

/// Whether all writes of a scatter to one element have the same value.
fn writes_agree(steps: &[Step], scatter: &Step) -> bool {
    let index = scatter.operands.last().map_or(&[][..], |&index| &steps[index].ty.shape);
    let after = scatter.ty.rank() - (scatter.operands.len() - 2);
    let value = &steps[scatter.operands[1]];
    // The indices of the leading axes do not repeat, so only the last one's axes count.
    let mut lengths = value.ty.shape.iter().rev().skip(after).zip(index.iter().rev());
    if lengths.all(|(values, indices)| values.is(1) || indices.is(1)) {
        return true;
    }
    let read = |step: &Step| matches!(step.call, Call::Take { .. } | Call::Gather);
    let winners = maker(steps, scatter.operands[1]).filter(|step| read(step));
    let winners = winners.and_then(|step| maker(steps, step.operands[1])).filter(|step| read(step));
    let table = winners.and_then(|step| maker(steps, step.operands[0]));
    table.is_some_and(|table| matches!(table.call, Call::Scatter(Combine::Max) | Call::Full))
}

impl Auditor<'_> {
    pub(super) fn check_calls(&mut self) {
        let steps = &self.plan.steps[..];
        let sources = |step: &Step| [0, 1].map(|k| source(steps, step.operands[k]));
        let remainders = steps.iter().filter(|step| step.call == Call::Binary(Binary::Remainder));
        let remainders: FxHashSet<[Source; 2]> = remainders.map(sources).collect();
        for root in self.plan.roots() {
            if matches!(steps[root].call, Call::Scalar(_) | Call::Size(_)) {
                self.meets(root, Hazard::ScalarOutput);
            }
        }
        for (id, step) in steps.iter().enumerate() {
            let Some(&first) = step.operands.first() else { continue };
            let dtype = steps[first].ty.dtype;
            let is_single = is_single_precision(dtype);
            let is_double = |&id: &StepId| steps[id].ty.dtype == DType::Float64;
            if is_double(&id) || step.operands.iter().any(is_double) {
                self.meets(id, Hazard::Float64OnGpu);
            }
            let is_made_by = |position: usize, call: Call| {
                maker(steps, step.operands[position]).is_some_and(|maker| maker.call == call)
            };
            let mut check = |hazard, met: bool| {
                if met {
                    self.meets(id, hazard);
                }
            };
            match step.call {
                Call::Unary(Unary::Trunc) => check(Hazard::TruncBuiltin, true),
                Call::Unary(Unary::Exp | Unary::Sigmoid | Unary::Sin | Unary::Cos) => {
                    check(Hazard::Float64AsFloat32, dtype == DType::Float64);
                }
                Call::Binary(op @ (Binary::FloorDivide | Binary::Remainder))
                    if dtype.is_integer() =>
                {
                    let may_be = |special: &[i128]| match sources(step)[1] {
                        Source::Integer(divisor) => special.contains(&divisor),
                        Source::Step(_) => !is_made_by(1, Call::Where),
                    };
                    check(Hazard::IntDivideByZero, may_be(&[0]));
                    check(Hazard::IntDivideEdges, may_be(&[0, -1]));
                    let is_mended = remainders.contains(&sources(step));
                    check(
                        Hazard::IntFloorDivide,
                        op == Binary::FloorDivide && dtype.is_signed() && !is_mended,
                    );
                }
                Call::Binary(Binary::FloorDivide) => check(Hazard::FloatFloorDivide, true),
                Call::Binary(Binary::Remainder) => check(Hazard::HalfRemainder, dtype.is_half()),
                Call::Binary(Binary::Power) if dtype.is_signed() => {
                    let is_known = matches!(sources(step)[1], Source::Integer(0..));
                    check(
                        Hazard::IntNegativePower,
                        !is_known && !is_made_by(1, Call::Binary(Binary::Maximum)),
                    );
                }
                Call::AsType => {
                    check(
                        Hazard::ComplexToBool,
                        (dtype, step.ty.dtype) == (DType::Complex64, DType::Bool),
                    );
                }
                Call::Scan(scan) => {
                    let is_short = step.ty.shape[scan.axis].at_most(SCAN_BLOCK).proved();
                    check(Hazard::ExclusiveScanInPlace, scan.exclusive && !is_short);
                    let finds_nans = |other: &Step| {
                        other.call == Call::Scan(Scan { kind: Reduction::Max, ..scan })
                            && maker(steps, other.operands[0])
                                .is_some_and(|test| test.call == Call::Binary(Binary::NotEqual))
                    };
                    let picks_floats = scan.kind.is_extreme() && dtype.is_float();
                    check(Hazard::ScanDropsNan, picks_floats && !steps.iter().any(finds_nans));
                }
                Call::Reduce { kind: Reduction::Sum | Reduction::Prod, .. } => {
                    check(Hazard::HalfSum, dtype.is_half())
                }
                Call::SliceUpdate { mode: Mode::Inc, .. } => {
                    check(Hazard::IncNegativeStop, true);
                    check(Hazard::IncBlock2d, step.ty.rank() > 1);
                }
                Call::Scatter(_) => {
                    check(Hazard::IncInt64, dtype.bytes() == 8);
                    check(Hazard::SetDuplicates, step.last_must_win && !writes_agree(steps, step));
                }
                Call::Sort { .. } => check(Hazard::HalfSortNan, dtype.is_half()),
                Call::Matmul => {
                    let inner = steps[first].ty.shape.last().and_then(Dim::known);
                    check(Hazard::LongSum, is_single && inner > Some(LONGEST_PRODUCT));
                    check(Hazard::Tf32Product, is_single);
                }
                Call::Opaque { ref call, .. } => {
                    check(Hazard::Tf32Product, is_single && multiplies_matrices(call));
                }
                Call::Input(_) | Call::Scalar(_) | Call::Size(_) | Call::Constant(_) => {}
                Call::Full | Call::Arange { .. } | Call::Unary(_) | Call::Binary(_) => {}
                Call::Where | Call::Broadcast | Call::Reshape | Call::Squeeze(_) => {}
                Call::ExpandDims(_) | Call::Transpose(_) | Call::Slice(_) => {}
                Call::Strided { .. } | Call::Contiguous { .. } | Call::SliceUpdate { .. } => {}
                Call::Take { .. } | Call::Gather | Call::TakeAlong { .. } | Call::Pad(_) => {}
                Call::Concatenate { .. } | Call::Roll { .. } | Call::Reduce { .. } => {}
                Call::Generated { .. } | Call::Depends | Call::EndBatch => {}
            }
        }
    }
}
