//! How much memory a schedule holds.

use super::{Schedule, TaskKind};
use crate::ir::{Graph, Value};

impl Schedule {
    /// The most bytes that its arrays hold at once, if each is freed after its last use.
    pub fn peak_bytes(&self, graph: &Graph, roots: &[Value]) -> f64 {
        // The last task that needs each value, itself or through a view.
        let mut last = vec![0; graph.len()];
        roots.iter().for_each(|root| last[root.index()] = self.tasks.len());
        for (position, task) in self.tasks.iter().enumerate().rev() {
            let views = task.results.iter().filter(|_| task.kind == TaskKind::View);
            let end = views.map(|(view, _)| last[view.index()]).fold(position, usize::max);
            task.operands.iter().for_each(|x| last[x.index()] = last[x.index()].max(end));
        }
        let (mut freed, mut held, mut peak) = (vec![0.0; self.tasks.len() + 1], 0.0, 0.0f64);
        for (position, task) in self.tasks.iter().enumerate() {
            for (value, layout) in task.results.iter().filter(|_| task.kind != TaskKind::View) {
                let is_kept = task.kind == TaskKind::Data;
                let end =
                    if is_kept { self.tasks.len() } else { last[value.index()].max(position) };
                freed[end] += layout.stored_bytes();
                held += layout.stored_bytes();
            }
            peak = peak.max(held);
            held -= freed[position];
        }
        peak
    }
}
