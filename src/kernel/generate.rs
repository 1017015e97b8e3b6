//! From regions to a kernel's source.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::loops::{
    Domain, Grid, MAX_TILE, RowGrid, RowTiling, ScatterTiling, Tiling, domain_shape,
};
use super::render::{self, Buffers, ENTRY, Entry, Routine};
use super::{Bundle, Dialect, Kernel, Kind, Region, scalar};

pub(crate) fn generate(bundle: &Bundle, dialect: Dialect) -> Kernel {
    let are_added_to = bundle.regions[0].0.kind == Kind::Scatter;
    let mut buffers =
        Buffers { operands: bundle.operands.clone(), results: Vec::new(), are_added_to };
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
    let Entry { mut code, body, launch } = render::entry(&Vec::from_iter(calls), &buffers, dialect);
    let points =
        bundle.regions.iter().map(|(region, _)| domain_shape(region).iter().product::<i64>());
    // A CPU gets through one tile before another thread could wake to help.
    if dialect == Dialect::C && points.sum::<i64>() <= MAX_TILE {
        code += &format!("\nconst char {ENTRY}_is_short = 1;\n");
    }

    let source = format!("{}{}{code}", render::settings(dialect), scalar::prelude(dialect, &code));
    let hash = hmac_sha256::Hash::hash(format!("{source}{body}").as_bytes());
    let name =
        hash[..10].iter().fold("restride_".to_owned(), |name, byte| format!("{name}{byte:02x}"));
    let (source, Buffers { operands, results, .. }) = (source.replace(ENTRY, &name), buffers);
    let needs_zeros = dialect != Dialect::C && are_added_to;
    Kernel { source, body, name, dialect, operands, results, launch, needs_zeros }
}

fn routine(region: &Region, dialect: Dialect, is_alone: bool) -> Routine {
    let are_added_to = region.kind == Kind::Scatter;
    let buffers =
        &Buffers { operands: region.operands(), results: region.result_types(), are_added_to };
    let domain = Domain { region, shape: &domain_shape(region) };
    match (dialect, &region.kind) {
        (Dialect::C, Kind::Scatter) => render::cpu_scatter(&ScatterTiling::of(domain), buffers),
        (Dialect::C, Kind::Rows(_)) => render::cpu_rows(&RowTiling::of(domain), buffers),
        (Dialect::C, Kind::Points) => render::cpu(&Tiling::of(domain), buffers),
        (_, Kind::Scatter) => render::gpu(&Grid::for_scatter(domain), buffers, dialect),
        (_, Kind::Rows(_)) => {
            // Metal refuses a large group of threads that need many registers.
            let may_be_large = is_alone && dialect == Dialect::Cuda;
            render::gpu_rows(&RowGrid::of(domain, may_be_large), buffers, dialect)
        }
        (_, Kind::Points) => render::gpu(&Grid::of(domain), buffers, dialect),
    }
}
