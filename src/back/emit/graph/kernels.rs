//! The generated kernels of a listing.

use rustc_hash::FxHashMap;

use crate::back::plan::{Call, Plan};
use crate::ir::{Graph, Op};
use crate::kernel::Kernel;
use crate::schedule::{Ending, Schedule, TaskKind};

#[derive(Clone, Debug)]
pub(crate) struct ListedKernel {
    /// Its position among the tasks.
    pub task: usize,
    pub kernel: Kernel,
    /// Each op that it stores, with a sentence on why it ends there.
    pub endings: Vec<(usize, String)>,
}

/// In the order in which they run.
pub(super) fn list(graph: &Graph, schedule: &Schedule, plan: &Plan) -> Vec<ListedKernel> {
    let calls = plan.steps.iter().filter_map(|step| match step.call {
        Call::Generated { kernel, .. } => Some((schedule.kernels.maker(step.value)?.0, kernel)),
        _ => None,
    });
    let sources: FxHashMap<usize, usize> = calls.collect();
    let mut listed = Vec::new();
    for (task, kind) in schedule.tasks.iter().map(|task| task.kind).enumerate() {
        let TaskKind::Generated(number) = kind else { continue };
        // Lowering leaves out a call whose result has no effect.
        let Some(&source) = sources.get(&number) else { continue };
        let results = schedule.kernels.all[number].results.iter();
        let endings = results.map(|&(result, why)| (result.index(), reason(graph, why))).collect();
        listed.push(ListedKernel { task, kernel: plan.kernels[source].clone(), endings });
    }
    listed
}

fn reason(graph: &Graph, ending: Ending) -> String {
    match ending {
        Ending::Output => "It is an output.".into(),
        Ending::Call(user) => {
            let name = match &graph[user].op {
                Op::Opaque { call, .. } => call.name(),
                op => op.name().into(),
            };
            format!("It goes to `{name}` (%{}), which MLX runs.", user.index())
        }
        Ending::Shared => "To compute it at each use would cost more than to store it.".into(),
        Ending::OwnLoops => "It needs loops that the kernels which read it do not have.".into(),
        Ending::Full => "The kernel that reads it has no room for more ops or buffers.".into(),
    }
}
