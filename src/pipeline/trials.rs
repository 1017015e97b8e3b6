//! What a trial on the user's device needs to know of an optimized program.

use rustc_hash::FxHashSet;

use super::Optimized;
use crate::back::plan::Call;
use crate::error::Result;
use crate::ir::Program;
use crate::mlx::cost::Rates;
use crate::schedule::{Task, TaskKind};

/// What the cost model expects of one call.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    /// The time that it takes.
    pub seconds: f64,
    /// The most bytes that its arguments and other arrays hold at once, if each is freed after its
    /// last use.
    pub peak_bytes: f64,
    /// About how many different fused kernels MLX has to build for it.
    pub fused_kernels: usize,
}

impl Optimized {
    #[doc(hidden)]
    pub fn forecast(&self) -> Forecast {
        let (tasks, graph) = (&self.schedule.tasks, &self.program.graph);
        let fused = tasks.iter().filter(|x| x.kind == TaskKind::Kernel && x.members.len() > 1);
        let ops = |task: &Task| task.members.iter().map(|&x| graph[x].op.name()).collect();
        Forecast {
            seconds: Rates::blended(&self.plan.target).seconds(&self.schedule.work()),
            peak_bytes: self.schedule.peak_bytes(graph, &self.program.roots()),
            fused_kernels: fused.map(ops).collect::<FxHashSet<Vec<_>>>().len(),
        }
    }

    /// What each of [`Optimized::kernels`] computes, as a program of its operands.
    #[doc(hidden)]
    pub fn kernel_programs(&self) -> Result<Vec<Program>> {
        let mut makers = vec![None; self.plan.kernels.len()];
        for step in &self.plan.steps {
            if let Call::Generated { kernel, .. } = step.call {
                makers[kernel] = self.schedule.kernels.maker(step.value);
            }
        }
        let program = |maker: Option<(usize, usize)>| {
            let (number, _) = maker.expect("each kernel of a plan is called");
            self.schedule.kernels.all[number].bundle(&self.program.graph).program()
        };
        makers.into_iter().map(program).collect()
    }
}
