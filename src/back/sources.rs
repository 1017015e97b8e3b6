//! The source of each generated kernel.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::ir::Graph;
use crate::kernel::{Bundle, Kernel, generate};
use crate::parallel::in_parallel;
use crate::schedule::Kernels;

/// Lists equal kernels once, as for the layers of a model, each with what it computes. `calls` are
/// positions in `kernels`, and become positions in that list.
pub(super) fn sources(
    graph: &Graph,
    kernels: &Kernels,
    mut calls: Vec<&mut usize>,
) -> Vec<(Kernel, Bundle)> {
    let mut bundles: IndexSet<_, FxBuildHasher> = IndexSet::default();
    let mut numbers = vec![None; kernels.all.len()];
    for kernel in &mut calls {
        let generated = &kernels.all[**kernel];
        let number = || bundles.insert_full((generated.bundle(graph), generated.dialect)).0;
        **kernel = *numbers[**kernel].get_or_insert_with(number);
    }

    // Bundles that differ may yet have one source.
    let bundles = Vec::from_iter(bundles);
    let all = in_parallel(&bundles, |(bundle, dialect)| generate(bundle, *dialect));
    let mut sources: IndexMap<Kernel, Bundle, FxBuildHasher> = IndexMap::default();
    let number = |(kernel, (bundle, _))| sources.insert_full(kernel, bundle).0;
    let numbers: Vec<usize> = all.into_iter().zip(bundles).map(number).collect();
    calls.into_iter().for_each(|kernel| *kernel = numbers[*kernel]);
    sources.into_iter().collect()
}
