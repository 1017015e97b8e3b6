//! Sets and incs, of windows and through index arrays.

use super::{Lowering, bounds::slices, is_empty};
use crate::ir::{
    Axes, Binary, Cond, DType, Dim, Mode, Op, Repeats, Type, Value, Window, element_count,
};
use crate::mlx::Hazard;
use crate::schedule::{Call, Combine, Instead, StepId};

impl Lowering<'_> {
    pub(super) fn update(
        &mut self,
        base: Value,
        value: Value,
        window: &Window,
        mode: Mode,
    ) -> StepId {
        let is_slow = self.target.includes_cpu() && self.adds_slowly(base, value, window);
        let (ty, mut value) = (self.graph.ty(base), self.compact(value));
        if is_empty(&window.shape()) == Cond::TRUE {
            return self.compact(base);
        }
        // An inc reads its window too, and so is better off with a forward one.
        let mut window = window.clone();
        if mode == Mode::Inc {
            let backward: Axes =
                (0..ty.rank()).filter(|&k| window[k].step.below(0).proved()).collect();
            for axis in backward.iter() {
                window = window.with(axis, window[axis].reversed());
            }
            let missing = ty.rank() - self.ty(value).rank();
            value =
                self.flip(value, backward.iter().filter_map(|k| k.checked_sub(missing)).collect());
        }
        let slices = slices(&window, &ty.shape);
        if slices.iter().all(|slice| slice.is_whole()) {
            return match mode {
                Mode::Set => value,
                Mode::Inc => self.lower_binary(Binary::Add, self.compact(base), value),
            };
        }
        let base = self.whole(base);
        let hazard = self.hazard_of_inc(&window);
        let is_refused = ty.dtype.bytes() == 8 && self.target.has(Hazard::IncInt64);
        let is_native = hazard.is_none() && !is_refused && !is_slow && ty.dtype != DType::Bool;
        if mode == Mode::Set || is_native {
            let update = self.push(Call::SliceUpdate { slices, mode }, &[base, value], ty.clone());
            return self.unless_empty(update, &window);
        }
        let old = self.slice(base, &window);
        let new = self.lower_binary(Binary::Add, old, value);
        let set =
            self.push(Call::SliceUpdate { slices, mode: Mode::Set }, &[base, new], ty.clone());
        let set = self.unless_empty(set, &window);
        hazard.map_or(set, |hazard| self.avoids(hazard, set))
    }

    /// An update broadcasts its value to the window, and so may make an empty kernel.
    fn unless_empty(&mut self, update: StepId, window: &Window) -> StepId {
        if !self.target.has(Hazard::EmptyKernel) {
            return update;
        }
        self.unless(update, is_empty(&window.shape()), Instead::FirstOperand, Hazard::EmptyKernel)
    }

    /// Whether a read, an add and a write beat `.at[window].add` on the CPU. That goes element by
    /// element, some ten times slower, unless the value and the window have equal, long runs.
    fn adds_slowly(&self, base: Value, value: Value, window: &Window) -> bool {
        const SHORTEST_FAST_RUN: i64 = 32;
        let graph = self.graph;
        let shape = &graph.ty(base).shape;
        let (run, size) = (run_length(window, shape), element_count(&window.shape()).typical());
        let value_run = match &graph[value].op {
            Op::Full { .. } => run,
            Op::Slice(own) => run_length(own, &graph.operand_types(value)[0].shape),
            op if op.is_view() => 0,
            _ => size,
        };
        // The read may keep MLX from reusing the base, which only a large window makes up for.
        (run != value_run || run < SHORTEST_FAST_RUN) && size > element_count(shape).typical() / 8
    }

    /// Why `.at[window].add` will not do.
    fn hazard_of_inc(&self, window: &Window) -> Option<Hazard> {
        if self.target.has(Hazard::IncNegativeStop) {
            Some(Hazard::IncNegativeStop)
        } else if window.len() > 1 && self.target.has(Hazard::IncBlock2d) {
            Some(Hazard::IncBlock2d)
        } else {
            None
        }
    }

    /// The operands are those of [`Op::Scatter`](crate::ir::Op::Scatter).
    pub(super) fn scatter(
        &mut self,
        operands: &[Value],
        axis: usize,
        mode: Mode,
        repeats: Repeats,
    ) -> StepId {
        let graph = self.graph;
        let (ty, written) = (graph.ty(operands[0]), graph.ty(operands[1]));
        let empty = is_empty(&written.shape);
        if empty == Cond::TRUE {
            return self.compact(operands[0]);
        }
        let (base, mut value) = (self.stored(operands[0]), self.compact(operands[1]));
        let mut indices = self.wholes(&operands[2..]);
        let index_rank = self.ty(indices[0]).rank();
        let after = written.rank() - axis - index_rank;

        let on_cpu = ty.dtype.bytes() == 8 && self.target.has(Hazard::IncInt64);
        let lengths = self.ty(value).shape.iter().rev().skip(after);
        let varies = lengths.take(index_rank).any(|length| !length.is(1));
        let in_order = mode == Mode::Set && repeats == Repeats::InOrder;
        if in_order && varies && !on_cpu && self.target.has(Hazard::SetDuplicates) {
            let all = self.whole(operands[1]);
            value = self.last_values(ty, all, &indices, axis);
        }

        // A scatter indexes the leading axes, so each one before `axis` gets an index of its own.
        let index_dtype = self.ty(indices[0]).dtype;
        let leading = (0..axis).map(|k| {
            let dtype = if index_dtype == DType::Int64 { index_dtype } else { DType::Int32 };
            let all = self.arange(&Dim::ZERO, &Dim::ONE, &ty.shape[k], dtype);
            let mut shape = vec![Dim::ONE; axis + index_rank - k];
            shape[0] = ty.shape[k].clone();
            let all = self.reshape(all, &shape);
            self.cast(all, index_dtype)
        });
        let leading: Vec<StepId> = leading.collect();
        if index_rank == 0 {
            indices = indices.iter().map(|&index| self.reshape(index, &[Dim::ONE])).collect();
        }
        let combine = match mode {
            Mode::Set => Combine::Set,
            Mode::Inc if ty.dtype == DType::Bool => Combine::Max,
            Mode::Inc => Combine::Add,
        };
        let all = [&[base, value], &leading[..], &indices[..]].concat();
        let scatter = self.push(Call::Scatter(combine), &all, ty.clone());
        self.steps[scatter].last_must_win |= in_order;
        if on_cpu {
            self.steps[scatter].on_cpu = true;
            self.avoids(Hazard::IncInt64, scatter);
        }
        self.unless(scatter, empty, Instead::FirstOperand, Hazard::EmptyOperand)
    }

    /// Gives each write the value of the last one to the same element, so that any may win.
    fn last_values(
        &mut self,
        base: &Type,
        value: StepId,
        indices: &[StepId],
        axis: usize,
    ) -> StepId {
        let index = self.ty(indices[0]).shape.clone();
        let (count, end) = (element_count(&index), axis + indices.len());
        let positions = self.arange(&Dim::ZERO, &Dim::ONE, &count, DType::Int32);
        let positions = self.reshape(positions, &index);
        let table = Type::new(DType::Int32, &base.shape[axis..end]);
        let zero = self.scalar(0, DType::Int32);
        let zeros = self.push(Call::Full, &[zero], table.clone());
        let last =
            self.push(Call::Scatter(Combine::Max), &[&[zeros, positions], indices].concat(), table);
        // The index may be out of range only where nothing is written.
        let empty = is_empty(&[&index[..], &base.shape[axis..end]].concat());
        let last = self.unless(last, empty, Instead::FirstOperand, Hazard::EmptyOperand);
        let last = self.gather(last, indices, 0);
        let flat =
            self.reshape(value, &[&base.shape[..axis], &[count], &base.shape[end..]].concat());
        let values = self.gather(flat, &[last], axis);
        self.avoids(Hazard::SetDuplicates, values)
    }
}

/// How many elements at a time lie next to each other in a window of a dense array, typically.
fn run_length(window: &Window, shape: &[Dim]) -> i64 {
    let mut run = 1i64;
    for (range, length) in window.iter().zip(shape).rev().take_while(|(range, _)| range.step.is(1))
    {
        run = run.saturating_mul(range.count.typical());
        if range.count != *length {
            break;
        }
    }
    run
}
