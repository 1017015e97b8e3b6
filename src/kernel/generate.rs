//! From a region to a kernel's source.

use super::loops::{Domain, Grid, RowGrid, RowTiling, Stretches, Tiling, domain_shape};
use super::render::{self, Buffers, ENTRY};
use super::{Dialect, Kernel, Region, scalar};

pub(crate) fn generate(region: &Region, dialect: Dialect) -> Kernel {
    let results = region.results.iter().map(|&result| region.graph.ty(result).clone()).collect();
    let buffers = Buffers { operands: region.operands(), results };
    let domain = Domain { region, shape: &domain_shape(region) };
    let (code, launch) = match (dialect, &region.rows) {
        (Dialect::C, _) if region.is_scatter() => {
            render::cpu_scatter(&Stretches::of(domain), &buffers)
        }
        (Dialect::Cuda, _) if region.is_scatter() => {
            render::cuda(&Grid::for_scatter(domain), &buffers)
        }
        (Dialect::C, None) => render::cpu(&Tiling::of(domain), &buffers),
        (Dialect::C, Some(_)) => render::cpu_rows(&RowTiling::of(domain), &buffers),
        (Dialect::Cuda, None) => render::cuda(&Grid::of(domain), &buffers),
        (Dialect::Cuda, Some(_)) => render::cuda_rows(&RowGrid::of(domain), &buffers),
    };
    let source = scalar::prelude(dialect, &code) + &code;
    let hash = hmac_sha256::Hash::hash(source.as_bytes());
    let name =
        hash[..10].iter().fold("restride_".to_owned(), |name, byte| format!("{name}{byte:02x}"));
    let Buffers { operands, results } = buffers;
    let (source, needs_zeros) =
        (source.replace(ENTRY, &name), dialect == Dialect::Cuda && region.is_scatter());
    Kernel { source, name, dialect, operands, results, launch, needs_zeros }
}
