//! The hazards that `mx.grad` would meet on its way back through the ops as they are written.

use super::spelled::Slice;
use super::{Linter, Maker};
use crate::error::Span;
use crate::front::builder::{Gradient, Index, Operand, Subscripted, Update};
use crate::ir::{Op, Value};
use crate::mlx::Hazard;

/// The nodes between the earliest `x` of a gradient and its `y`.
struct Pass<'a> {
    gradient: &'a Gradient,
    first: usize,
    /// Whether the value is computed from an `x`, and `y` from it. MLX pulls back through all these.
    is_visited: Vec<bool>,
    /// Whether it is so by way of floats alone.
    is_active: Vec<bool>,
}

impl Pass<'_> {
    fn visits(&self, value: Value) -> bool {
        let at = value.index().checked_sub(self.first);
        at.is_some_and(|at| self.is_visited.get(at) == Some(&true))
    }

    fn is_active(&self, value: Value) -> bool {
        self.visits(value) && self.is_active[value.index() - self.first]
    }
}

impl Slice {
    /// MLX sets the step of a one-element slice to 1, and keeps its stop.
    fn loses_step(&self) -> bool {
        let [start, stop] = self.clamped();
        self.is_fixed && self.count() == 1 && stop - start != 1
    }

    /// A start before the axis is still negative once it is counted from the end, and the vjp
    /// counts it from there again.
    fn wraps_twice(&self) -> bool {
        let (start, stop) = (self.wrapped()[0], self.clamped()[1]);
        self.is_fixed && self.step < 0 && start < 0 && start + self.length > stop
    }
}

impl Linter<'_> {
    pub(super) fn check_gradients(&self) {
        let notes = &self.written.notes;
        let is_traced = |each: &&Gradient| self.is_traced[each.nodes.clone()].contains(&true);
        for gradient in notes.gradients.iter().filter(is_traced) {
            let pass = self.pass(gradient);
            let values = (pass.first..=gradient.y.index()).map(|at| self.graph.value(at));
            values
                .filter(|&value| pass.visits(value))
                .for_each(|value| self.check_op(&pass, value));
            let from = notes.subscripts.partition_point(|note| note.result.index() <= pass.first);
            let within =
                notes.subscripts[from..].iter().take_while(|note| note.result <= gradient.y);
            for note in within.filter(|note| pass.visits(note.result)) {
                self.check_pulled_subscript(&pass, note);
            }
        }
    }

    fn pass<'a>(&self, gradient: &'a Gradient) -> Pass<'a> {
        let Gradient { y, xs, .. } = gradient;
        let first = xs.iter().copied().fold(*y, Value::min).index();
        let values = || (first..=y.index()).map(|at| self.graph.value(at));
        let operands = |value: Value| {
            self.graph[value].operands.iter().filter_map(|x| x.index().checked_sub(first))
        };
        let reach = |passes: &dyn Fn(Value) -> bool| {
            let mut is_fed: Vec<bool> = Vec::new();
            for value in values() {
                let has_source = xs.contains(&value) || operands(value).any(|at| is_fed[at]);
                is_fed.push(has_source && passes(value));
            }
            let mut is_used = vec![false; is_fed.len()];
            is_used[y.index() - first] = true;
            for value in values().rev() {
                let at = value.index() - first;
                is_used[at] &= is_fed[at];
                if is_used[at] {
                    operands(value).for_each(|operand| is_used[operand] = true);
                }
            }
            is_used
        };
        let is_active = reach(&|value| self.graph.ty(value).dtype.is_inexact());
        Pass { gradient, first, is_visited: reach(&|_| true), is_active }
    }

    fn report_pulled(&self, pass: &Pass, is_met: bool, hazard: Hazard, span: Option<Span>) {
        if is_met {
            let related = pass.gradient.span.map(|span| (span, "this gradient runs through it"));
            self.report(hazard, span, related);
        }
    }

    fn check_op(&self, pass: &Pass, value: Value) {
        let node = &self.graph[value];
        let check = |is_met, hazard| self.report_pulled(pass, is_met, hazard, self.span(value));
        let is_own = self.makers[value.index()] == Maker::Op;
        match &node.op {
            Op::Flip(axes) => {
                let has_unit = axes.iter().any(|axis| self.graph.ty(value).shape[axis].is(1));
                check(is_own && has_unit && pass.is_active(value), Hazard::GradSingleStrided);
            }
            Op::Gather { .. } | Op::TakeAlong { .. } if is_own => {
                check(
                    node.operands[1..].iter().any(|&i| pass.visits(i)),
                    Hazard::GradComputedIndex,
                );
            }
            Op::Scatter { .. } => {
                let is_active = pass.is_active(value) && pass.is_active(node.operands[1]);
                check(is_active && self.may_overwrite(value), Hazard::GradSetDuplicates);
            }
            Op::Sort(_) => check(pass.is_active(value), Hazard::GradSort),
            Op::Input { .. } | Op::Full { .. } | Op::Constant(_) | Op::Size { .. } => {}
            Op::Arange { .. } | Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => {}
            Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Slice(_) => {}
            Op::Strided { .. } | Op::SliceGrad { .. } | Op::Update { .. } | Op::Gather { .. } => {}
            Op::TakeAlong { .. } | Op::Pad { .. } | Op::Concatenate { .. } | Op::Roll { .. } => {}
            Op::Reduce { .. } | Op::Scan(_) | Op::Matmul | Op::Opaque { .. } => {}
        }
    }

    fn check_pulled_subscript(&self, pass: &Pass, note: &Subscripted) {
        let Some(subscript) = self.spelled_out(note) else { return };
        let check = |is_met, hazard| self.report_pulled(pass, is_met, hazard, note.span);
        let is_computed = |item: &Index| matches!(item, Index::Array(i) if pass.visits(*i));
        let has_computed_index = note.items.iter().any(is_computed);
        let selects = subscript.slices().all(|(_, slice)| slice.count() > 0);
        let is_active = pass.is_active(note.result) && (selects || note.write.is_some());
        let is_value_visited =
            matches!(note.write, Some((_, Operand::Value(value))) if pass.visits(value));
        // In `+=`, an old slice update puts back what the read takes too much.
        let cancels = matches!(note.write, Some((Update::IncOnce, _)))
            && !(is_value_visited || subscript.has_array())
            && self.has_old_slice_update()
            && self.target.only_version().is_some();
        let is_wrong = |slice: &Slice| slice.loses_step() && !(cancels && slice.step > 0);
        let check_slices = |from: usize| {
            let slices =
                || subscript.slices().filter(|(at, _)| *at >= from).map(|(_, slice)| slice);
            check(is_active && slices().any(is_wrong), Hazard::GradSingleStrided);
            check(slices().any(Slice::wraps_twice), Hazard::GradEmptyReversed);
        };

        if !matches!(note.write, Some((Update::Set | Update::Inc, _))) {
            check(has_computed_index, Hazard::GradComputedIndex);
            if pass.visits(note.x) {
                check_slices(subscript.gathered().unwrap_or(0));
            }
        }
        let Some((kind, _)) = &note.write else { return };
        let visits_value = is_value_visited || (*kind == Update::IncOnce && pass.visits(note.x));
        if self.scatters(&subscript, *kind) {
            check(has_computed_index, Hazard::GradScatterIndex);
            let blocks = subscript.scatter().blocks;
            let is_long = |(at, slice): (usize, &Slice)| blocks.contains(&at) && slice.count() != 1;
            let is_sum = note.items == [Index::ALL];
            check(
                visits_value && !is_sum && subscript.slices().any(is_long),
                Hazard::GradUpdateArraySlice,
            );
        } else if visits_value || (*kind != Update::Inc && self.has_old_slice_update()) {
            check_slices(0);
        }
    }
}
