//! The source of each generated kernel.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Call, Step};
use crate::ir::Graph;
use crate::kernel::{Kernel, generate};
use crate::schedule::Kernels;

/// Lists equal kernels once, as for the layers of a model, and renumbers the steps' calls.
pub(super) fn sources(graph: &Graph, kernels: &Kernels, steps: &mut [Step]) -> Vec<Kernel> {
    let mut sources: IndexSet<Kernel, FxBuildHasher> = IndexSet::default();
    let (mut by_position, mut by_bundle) = (vec![None; kernels.all.len()], FxHashMap::default());
    for step in steps {
        let Call::Generated { kernel, .. } = &mut step.call else { continue };
        let generated = &kernels.all[*kernel];
        *kernel = *by_position[*kernel].get_or_insert_with(|| {
            let new = |bundle: &_| sources.insert_full(generate(bundle, generated.dialect)).0;
            *by_bundle.entry(generated.bundle(graph)).or_insert_with_key(new)
        });
    }
    sources.into_iter().collect()
}
