//! The hazards of single ops, by their dtypes and by what is known of their operands.

use rustc_hash::FxHashSet;

use super::{Linter, Maker};
use crate::ir::{Axes, Binary, DType, Op, Reduction, Scalar, Scan, Unary, Value};
use crate::mlx::limits::SCAN_BLOCK;
use crate::mlx::limits::{LONGEST_PRODUCT, is_single_precision, longest_sum, multiplies_matrices};
use crate::mlx::{Hazard, Version};

/// The most halves whose sum, kept in their dtype, is off by no more than ordinary rounding.
const SHORT_SUM: i64 = 32;

/// The first release whose `mx.array` refuses a wide integer in a list.
const STRICT_LISTS_SINCE: Version = Version::new(0, 32, 1);

impl Linter<'_> {
    pub(super) fn check_arithmetic(&self) {
        let graph = self.graph;
        let never_negative = self.never_negative();
        let is_double = |value: &Value| graph.ty(*value).dtype == DType::Float64;
        let mut doubles = graph.values().filter(|&value| {
            let operands = &graph[value].operands;
            let is_op = !operands.is_empty() && !self.is_alias(value);
            is_op && self.is_needed[value.index()] && operands.iter().chain([&value]).any(is_double)
        });
        // The first op raises, so the others are never reached.
        if let Some(first) = doubles.next() {
            self.report_if(true, Hazard::Float64OnGpu, first);
        }
        for value in graph.values().filter(|value| self.is_traced[value.index()]) {
            self.check_call(value);
            if self.is_needed[value.index()] && self.makers[value.index()] == Maker::Op {
                self.check_result(value, &never_negative);
            }
            if self.is_needed[value.index()] {
                self.check_accuracy(value);
            }
        }
    }

    /// `mx.compile` loses an output that it merges with an earlier, equal scalar.
    pub(super) fn check_outputs(&self) {
        let graph = self.graph;
        let (mut is_seen, mut scalars) = (vec![false; graph.len()], FxHashSet::default());
        for &output in &self.written.program.outputs {
            let returned = if self.is_alias(output) { graph[output].operands[0] } else { output };
            let mut pending = vec![output];
            while let Some(value) = pending.pop() {
                if std::mem::replace(&mut is_seen[value.index()], true) {
                    continue;
                }
                pending.extend(&graph[value].operands);
                let scalar = match &graph[value].op {
                    Op::Full { value: number, ty } => (*number, ty.dtype),
                    Op::Constant(tensor) if tensor.shape().is_empty() => {
                        (tensor.element(0), tensor.dtype())
                    }
                    _ => continue,
                };
                let is_repeated = !scalars.insert(scalar);
                let is_literal =
                    graph.ty(value).rank() == 0 && self.makers[value.index()] == Maker::Op;
                let is_lost = is_repeated && is_literal && value == returned;
                self.report_if(is_lost, Hazard::ScalarOutput, output);
            }
        }
    }

    /// Sums and products, those of gradients too.
    fn check_accuracy(&self, value: Value) {
        let node = &self.graph[value];
        let Some(&a) = node.operands.first() else { return };
        let (ty, check) =
            (self.graph.ty(a), |is_met, hazard| self.report_if(is_met, hazard, value));
        let is_single = is_single_precision(ty.dtype);
        if let Op::Reduce { kind: Reduction::Sum, axes } = node.op {
            let is_long = |longest| self.reduces_over(a, axes, longest);
            check(longest_sum(self.summed_dtype(value)).is_some_and(is_long), Hazard::LongSum);
        } else if node.op == Op::Matmul && is_single {
            check(self.reduces_over(a, Axes::one(ty.rank() - 1), LONGEST_PRODUCT), Hazard::LongSum);
            check(true, Hazard::Tf32Product);
        } else if let Op::Opaque { call, .. } = &node.op {
            check(is_single && multiplies_matrices(call), Hazard::Tf32Product);
        }
    }

    /// The builder widens the operand of `mean`, and MLX does not.
    fn summed_dtype(&self, sum: Value) -> DType {
        let widened = self.inner_op(sum).filter(|(op, _)| matches!(op, Op::Cast(_)));
        let reader = widened.map_or(sum, |(_, cast)| cast);
        self.graph.ty(self.graph[reader].operands[0]).dtype
    }

    pub(super) fn is_alias(&self, value: Value) -> bool {
        let node = &self.graph[value];
        matches!(node.op, Op::Cast(to) if to == self.graph.ty(node.operands[0]).dtype)
    }

    /// The operand's op, if the same op of the source made both.
    fn inner_op(&self, value: Value) -> Option<(&Op, Value)> {
        let inner = *self.graph[value].operands.first()?;
        (self.span(inner) == self.span(value)).then(|| (&self.graph[inner].op, inner))
    }

    /// What goes wrong as soon as the call is made.
    fn check_call(&self, value: Value) {
        let (node, ty) = (&self.graph[value], self.graph.ty(value));
        let check = |is_met, hazard| self.report_if(is_met, hazard, value);
        let is_wide = |number: Scalar| number.integer().is_some_and(|n| n > i64::MAX.into());
        let is_empty = ty.shape.iter().any(|length| length.is(0));
        let is_own = self.makers[value.index()] == Maker::Op;
        match &node.op {
            Op::Unary(Unary::Trunc) => check(is_own, Hazard::TruncBuiltin),
            Op::Full { value: number, .. } => {
                check(is_wide(*number), Hazard::WidePythonInt);
                let is_rounded = number.real() != f64::from(number.real() as f32);
                let is_double = ty.dtype == DType::Float64 && number.is_finite();
                check(is_double && is_rounded, Hazard::Float64PythonFloat);
            }
            Op::Constant(tensor) if ty.dtype == DType::Uint64 => {
                let is_strict = self.target.only_version().is_none_or(|v| v >= STRICT_LISTS_SINCE);
                check(is_strict && tensor.elements().any(is_wide), Hazard::WidePythonInt);
            }
            Op::Arange { start, step, count, .. } => {
                let last = step * (count - 1) + start;
                let mut bounds = [start, step, &last].into_iter().filter_map(|dim| dim.known());
                check(bounds.any(|bound| i32::try_from(bound).is_err()), Hazard::WideArange);
            }
            Op::Reduce { kind: Reduction::Sum, .. } => {
                let is_product = matches!(self.inner_op(value), Some((Op::Binary(_), _)));
                let is_cast_product = self.inner_op(value).is_some_and(|(op, inner)| {
                    matches!((op, self.inner_op(inner)), (Op::Cast(_), Some((Op::Binary(_), _))))
                });
                check(is_own && (is_product || is_cast_product), Hazard::IntMatmul);
            }
            Op::Reduce { kind, .. } => check(kind.is_extreme() && is_empty, Hazard::EmptyExtreme),
            Op::Scan(Scan { axis, .. }) => {
                let divisor_is_zero = ty.shape[*axis..].iter().any(|length| length.is(0));
                check(is_own && divisor_is_zero, Hazard::EmptyScan);
            }
            Op::Pad { .. } => check(is_own && is_empty, Hazard::EmptyKernel),
            Op::Scatter { .. } => check(ty.dtype.bytes() == 8, Hazard::IncInt64),
            Op::Input { .. } | Op::Constant(_) | Op::Size { .. } | Op::Unary(_) => {}
            Op::Binary(_) | Op::Where | Op::Cast(_) | Op::Broadcast(_) | Op::Reshape(_) => {}
            Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) | Op::Strided { .. } => {}
            Op::SliceGrad { .. } | Op::Update { .. } | Op::Gather { .. } => {}
            Op::TakeAlong { .. } | Op::Concatenate { .. } | Op::Roll { .. } | Op::Matmul => {}
            Op::Sort(_) => {}
            Op::Opaque { .. } => {}
        }
    }

    /// What goes wrong when the result is computed.
    fn check_result(&self, value: Value, never_negative: &[bool]) {
        let node = &self.graph[value];
        let Some(&a) = node.operands.first() else { return };
        let dtype = self.graph.ty(a).dtype;
        let check = |is_met, hazard| self.report_if(is_met, hazard, value);
        let surely_has = |x, test: fn(Scalar) -> bool| self.any_element(x, test) == Some(true);
        match node.op {
            Op::Unary(Unary::Sign) if dtype.is_float() => {
                check(surely_has(a, |x| x.real().is_nan()), Hazard::SignNan);
            }
            Op::Unary(Unary::Exp | Unary::Sigmoid | Unary::Sin | Unary::Cos | Unary::Erf)
            | Op::Binary(Binary::Logaddexp) => {
                check(dtype == DType::Float64, Hazard::Float64AsFloat32);
            }
            Op::Cast(DType::Bool) => check(dtype == DType::Complex64, Hazard::ComplexToBool),
            Op::Binary(Binary::Power) if dtype.is_signed() => {
                check(surely_has(node.operands[1], |x| x.real() < 0.0), Hazard::IntNegativePower);
            }
            Op::Binary(op @ (Binary::FloorDivide | Binary::Remainder)) => {
                let b = node.operands[1];
                let signs_differ = self.signs_may_differ(a, b, never_negative);
                let by_zero = dtype.is_integer() && surely_has(b, Scalar::is_zero);
                check(by_zero, Hazard::IntDivideByZero);
                if op == Binary::Remainder {
                    check(by_zero, Hazard::IntDivideEdges);
                    check(dtype.is_half() && signs_differ, Hazard::HalfRemainder);
                } else {
                    check(by_zero && self.target.includes_gpu(), Hazard::IntDivideEdges);
                    check(dtype.is_signed() && signs_differ, Hazard::IntFloorDivide);
                    // A quotient by a power of two is exact.
                    let rounds = |x: Scalar| x.real().abs().log2().fract() != 0.0;
                    let may_round = dtype.is_float() && self.any_element(b, rounds) != Some(false);
                    check(may_round, Hazard::FloatFloorDivide);
                }
            }
            Op::Scan(scan) => {
                let has_nan = surely_has(a, |x| x.real().is_nan());
                check(scan.kind.is_extreme() && has_nan, Hazard::ScanDropsNan);
                let is_long = self.reduces_over(a, Axes::one(scan.axis), SCAN_BLOCK);
                check(scan.exclusive && is_long, Hazard::ExclusiveScanInPlace);
            }
            Op::Sort(_) => {
                check(dtype.is_half() && surely_has(a, |x| x.real().is_nan()), Hazard::HalfSortNan);
            }
            Op::Reduce { kind: Reduction::Sum | Reduction::Prod, axes } => {
                let summed = self.summed_dtype(value);
                check(summed.is_half() && self.reduces_over(a, axes, SHORT_SUM), Hazard::HalfSum);
            }
            Op::Input { .. } | Op::Full { .. } | Op::Constant(_) | Op::Size { .. } => {}
            Op::Arange { .. } | Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => {}
            Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) => {}
            Op::Strided { .. } | Op::SliceGrad { .. } | Op::Update { .. } | Op::Gather { .. } => {}
            Op::Scatter { .. } | Op::TakeAlong { .. } | Op::Pad { .. } => {}
            Op::Concatenate { .. } | Op::Roll { .. } | Op::Reduce { .. } => {}
            Op::Matmul | Op::Opaque { .. } => {}
        }
    }

    /// Whether the axes have more than `limit` elements. A named length counts as long.
    pub(super) fn reduces_over(&self, x: Value, axes: Axes, limit: i64) -> bool {
        let lengths = axes.iter().map(|axis| self.graph.ty(x).shape[axis].known());
        lengths.fold(1i64, |count, n| count.saturating_mul(n.unwrap_or(i64::MAX))) > limit
    }

    /// Whether a division may leave a remainder while its operands differ in sign.
    fn signs_may_differ(&self, a: Value, b: Value, never_negative: &[bool]) -> bool {
        let leaves_rest = |x: Scalar| x.real().abs() != 1.0 || x.integer().is_none();
        if (never_negative[a.index()] && never_negative[b.index()])
            || self.any_element(b, leaves_rest) == Some(false)
        {
            return false;
        }
        let both = self.tensor(a).and_then(|a| Some((a, self.tensor(b)?)));
        both.is_none_or(|(a, b)| {
            let mut pairs = a.elements().map(Scalar::real).zip(b.elements().map(Scalar::real));
            pairs.any(|(a, b)| a * b < 0.0 && a % b != 0.0)
        })
    }

    /// For each value, whether its ops show that no element is negative, overflow aside.
    fn never_negative(&self) -> Vec<bool> {
        use Binary::*;
        let mut found: Vec<bool> = Vec::with_capacity(self.graph.len());
        for value in self.graph.values() {
            let (node, dtype) = (&self.graph[value], self.graph.ty(value).dtype);
            let operand = |position: usize| found[node.operands[position].index()];
            let is_so = match &node.op {
                _ if dtype.is_unsigned() || dtype == DType::Bool => true,
                Op::Full { value, .. } => value.real() >= 0.0,
                Op::Constant(tensor) => tensor.elements().all(|x| x.real() >= 0.0),
                Op::Size { value, .. } => value.at_least(0).proved(),
                Op::Arange { start, step, count, .. } => {
                    self.size(start) >= 0 && self.size(&(step * (count - 1) + start)) >= 0
                }
                Op::Unary(Unary::Abs | Unary::Square | Unary::Exp | Unary::Sqrt) => true,
                Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc) => operand(0),
                Op::Binary(Add | Multiply | Divide | FloorDivide | Minimum) => {
                    operand(0) && operand(1)
                }
                Op::Binary(Maximum) => operand(0) || operand(1),
                Op::Binary(Remainder) => operand(1),
                Op::Where => operand(1) && operand(2),
                // It starts with the least value of the dtype.
                Op::Scan(Scan { kind: Reduction::Max, exclusive: true, .. }) => false,
                Op::Cast(_) | Op::Gather { .. } | Op::Reduce { .. } | Op::Scan(_) => operand(0),
                Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) => operand(0),
                Op::Slice(_) | Op::Strided { .. } => operand(0),
                Op::Input { .. } | Op::Unary(_) | Op::Binary(_) | Op::SliceGrad { .. } => false,
                Op::Update { .. } | Op::Scatter { .. } | Op::TakeAlong { .. } => false,
                Op::Pad { .. } | Op::Concatenate { .. } | Op::Roll { .. } | Op::Matmul => false,
                Op::Sort(sort) => sort.positions || operand(0),
                Op::Opaque { .. } => false,
            };
            found.push(is_so);
        }
        found
    }
}
