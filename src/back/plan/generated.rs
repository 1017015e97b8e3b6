//! The source of each generated kernel.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Call, Step};
use crate::ir::Graph;
use crate::kernel::{Kernel, generate};
use crate::parallel::in_parallel;
use crate::schedule::Kernels;

/// Lists equal kernels once, as for the layers of a model, and renumbers the steps' calls.
pub(super) fn sources(graph: &Graph, kernels: &Kernels, steps: &mut [Step]) -> Vec<Kernel> {
    let mut calls: Vec<&mut usize> = (steps.iter_mut())
        .filter_map(|step| match &mut step.call {
            Call::Generated { kernel, .. } => Some(kernel),
            _ => None,
        })
        .collect();
    let mut bundles: IndexSet<_, FxBuildHasher> = IndexSet::default();
    let mut numbers = vec![None; kernels.all.len()];
    for kernel in &mut calls {
        let generated = &kernels.all[**kernel];
        let number = || bundles.insert_full((generated.bundle(graph), generated.dialect)).0;
        **kernel = *numbers[**kernel].get_or_insert_with(number);
    }

    // Bundles that differ may yet have one source.
    let all = in_parallel(&Vec::from_iter(bundles), |(bundle, dialect)| generate(bundle, *dialect));
    let mut sources: IndexSet<Kernel, FxBuildHasher> = IndexSet::default();
    let numbers: Vec<usize> = all.into_iter().map(|kernel| sources.insert_full(kernel).0).collect();
    calls.into_iter().for_each(|kernel| *kernel = numbers[*kernel]);
    sources.into_iter().collect()
}
