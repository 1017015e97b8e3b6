//! How a graph runs on a target: its views, kernels, library calls and copies.
//!
//! The ops are first spelled as MLX's [`Calls`], because those are what `mx.compile` fuses. The
//! barriers and copies go in among them, and the [`Task`]s are then read off the calls.

mod barriers;
mod calls;
mod class;
mod copies;
mod empty;
mod fusion;
mod generated;
mod lower;
mod memory;
mod overflow;
mod step;
mod tasks;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

pub(crate) use calls::{Calls, Workaround};
pub(crate) use class::Class;
pub(crate) use fusion::{FusionBounds, crowded_kernels};
pub(crate) use generated::{Argument, Ending, Generator, Kernels, order, reformed};
pub(crate) use lower::literal_calls;
pub(crate) use step::{Bounds, Bypass, Call, Combine, Instead, Step, StepId};

use crate::error::Result;
use crate::ir::{Graph, Value};
use crate::mlx::cost::Work;
use crate::mlx::{Layout, Target};

#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    /// In the order of execution. They are those of typical sizes and row-major arguments.
    pub tasks: Vec<Task>,
    /// The calls that carry out the tasks. They are right for all sizes and layouts.
    pub calls: Calls,
    pub kernels: Kernels,
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub kind: TaskKind,
    /// The values that it computes, operands first. A copy of an operand has none, and stands
    /// before the first task that reads it.
    pub members: SmallVec<[Value; 2]>,
    /// The results of earlier tasks that it reads, each once.
    pub operands: SmallVec<[Value; 4]>,
    /// The values that it leaves in memory.
    pub results: SmallVec<[(Value, Layout); 1]>,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TaskKind {
    /// An argument or a constant.
    Data,
    /// Other strides on its operand's memory.
    View,
    /// Elementwise ops that run as one loop, with the broadcasts between them.
    Kernel,
    /// The generated kernel with this position in [`Schedule::kernels`].
    Generated(usize),
    /// An op for which MLX has kernels of its own. An update also has the elementwise ops that
    /// are fused with its addition.
    LibraryCall,
    /// The elements of its operand in a new buffer. `mx.contiguous` counts as one also where it
    /// finds nothing to move, and its work then has no kernel.
    Copy,
}

impl Schedule {
    /// Fails on an op that the target cannot run; see [`Target::can_run`].
    pub fn of(
        graph: &Graph,
        roots: &[Value],
        target: &Target,
        generator: Option<Generator>,
    ) -> Result<Schedule> {
        let kernels = generator.map(|generator| Kernels::of(graph, roots, target, generator));
        let kernels = kernels.unwrap_or_default();
        Schedule::with(graph, roots, target, kernels, barriers::compute_before_broadcast)
    }

    /// What `mx.compile` would do, with only the changes that the right answer needs.
    pub fn as_written(graph: &Graph, roots: &[Value], target: &Target) -> Result<Schedule> {
        Schedule::with(graph, roots, target, Kernels::default(), |_| {})
    }

    fn with(
        graph: &Graph,
        roots: &[Value],
        target: &Target,
        kernels: Kernels,
        improve: fn(&mut Calls),
    ) -> Result<Schedule> {
        let mut calls = lower::calls(graph, roots, target, &kernels)?;
        calls.tidy();
        empty::skip_kernels(&mut calls);
        calls.move_float64_to_cpu();
        overflow::make_wrap(&mut calls);
        improve(&mut calls);
        // MLX cannot transform a generated kernel.
        let is_final = target.is_final || !kernels.all.is_empty();
        copies::make_forward(&mut calls, graph, is_final);
        Ok(Schedule { tasks: tasks::tasks(graph, roots, &calls, &kernels), calls, kernels })
    }

    pub fn work(&self) -> Work {
        self.tasks.iter().map(|task| task.work).sum()
    }
}
