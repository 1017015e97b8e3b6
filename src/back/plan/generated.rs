//! The source of each generated kernel.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Call, Step};
use crate::ir::Graph;
use crate::kernel::{Kernel, generate};
use crate::schedule::Kernels;

/// Generates equal kernels once, as for the layers of a model, and renumbers the steps' calls.
pub(super) fn sources(graph: &Graph, kernels: &Kernels, steps: &mut [Step]) -> Vec<Kernel> {
    let mut sources: IndexMap<_, Kernel, FxBuildHasher> = IndexMap::default();
    let mut numbers = vec![None; kernels.all.len()];
    for step in steps {
        let Call::Generated { kernel, .. } = &mut step.call else { continue };
        let generated = &kernels.all[*kernel];
        *kernel = *numbers[*kernel].get_or_insert_with(|| {
            let entry = sources.entry(generated.bundle(graph));
            let number = entry.index();
            entry.or_insert_with_key(|bundle| generate(bundle, generated.dialect));
            number
        });
    }
    sources.into_values().collect()
}
