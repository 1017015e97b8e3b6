//! From regions to a kernel's source.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::loops::{Domain, Grid, RowGrid, RowTiling, ScatterTiling, Tiling, domain_shape};
use super::render::{self, Buffers, ENTRY, Routine};
use super::{Dialect, Kernel, Kind, Region, scalar};
use crate::ir::Type;

/// What one launch is to compute: regions that do not depend on each other. The kernel has their
/// results in this order.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Bundle {
    pub operands: Vec<Type>,
    /// Each with the positions of its operands among those. A scatter is alone.
    pub regions: Vec<(Region, Vec<usize>)>,
}

pub(crate) fn generate(bundle: &Bundle, dialect: Dialect) -> Kernel {
    let mut buffers = Buffers { operands: bundle.operands.clone(), results: Vec::new() };
    let is_alone = bundle.regions.len() == 1;
    // Regions share their code where it is equal.
    let mut routines: FxHashMap<&Region, Routine> = FxHashMap::default();
    let mut calls: IndexMap<Routine, Vec<Vec<usize>>, FxBuildHasher> = IndexMap::default();
    for (region, operands) in &bundle.regions {
        let first = buffers.operands.len() + buffers.results.len();
        let positions = operands.iter().copied().chain(first..first + region.results.len());
        let routine = routines.entry(region).or_insert_with(|| routine(region, dialect, is_alone));
        calls.entry(routine.clone()).or_default().push(positions.collect());
        buffers.results.extend(region.result_types());
    }
    let (code, launch) = render::entry(&Vec::from_iter(calls), &buffers, dialect);

    let source = scalar::prelude(dialect, &code) + &code;
    let hash = hmac_sha256::Hash::hash(source.as_bytes());
    let name =
        hash[..10].iter().fold("restride_".to_owned(), |name, byte| format!("{name}{byte:02x}"));
    let (source, Buffers { operands, results }) = (source.replace(ENTRY, &name), buffers);
    let needs_zeros = dialect == Dialect::Cuda && bundle.regions[0].0.kind == Kind::Scatter;
    Kernel { source, name, dialect, operands, results, launch, needs_zeros }
}

fn routine(region: &Region, dialect: Dialect, is_alone: bool) -> Routine {
    let buffers = &Buffers { operands: region.operands(), results: region.result_types() };
    let domain = Domain { region, shape: &domain_shape(region) };
    match (dialect, &region.kind) {
        (Dialect::C, Kind::Scatter) => render::cpu_scatter(&ScatterTiling::of(domain), buffers),
        (Dialect::C, Kind::Rows(_)) => render::cpu_rows(&RowTiling::of(domain), buffers),
        (Dialect::C, Kind::Points) => render::cpu(&Tiling::of(domain), buffers),
        (Dialect::Cuda, Kind::Scatter) => render::cuda(&Grid::for_scatter(domain), buffers),
        (Dialect::Cuda, Kind::Rows(_)) => {
            render::cuda_rows(&RowGrid::of(domain, is_alone), buffers)
        }
        (Dialect::Cuda, Kind::Points) => render::cuda(&Grid::of(domain), buffers),
    }
}
