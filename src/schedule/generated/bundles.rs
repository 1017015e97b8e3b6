//! Lets short sections that do not depend on each other share a launch.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::facts::Facts;
use super::{Argument, Generated, Generator, Section};
use crate::ir::{Graph, Op, Value};
use crate::kernel::{Dialect, Kind, element_count};
use crate::mlx::cost::{Rates, Work};

/// A section is short if it takes no longer than this many launches.
const SHORT: f64 = 2.0;

/// This bounds the time to build a bundle.
const MAX_MEMBERS: usize = 400;

/// MLX gives each result a list of all operands and results, so their product has a price.
const MAX_LINKS: usize = 1200;

/// One op stays a call of MLX's, which needs no build, unless a kernel is this much faster.
const MARGIN: f64 = 1.25;

/// So many single ops are worth a build together, although none is by itself.
const WORTH_A_BUILD: usize = 4;

#[derive(Clone, Copy, Default)]
struct Size {
    bytes: f64,
    members: usize,
    operands: usize,
    results: usize,
}

/// The sections are in the order of the graph. Those of one depth that are near each other meet.
pub(super) fn bundles(
    graph: &Graph,
    facts: &[Facts],
    mut sections: Vec<Section>,
    generator: Generator,
    rates: &Rates,
) -> Vec<Generated> {
    let Generator { dialect, without_mlx, .. } = generator;
    let short = SHORT * rates.seconds(&Work::launch());
    // A bundle keeps all its arrays alive at once, so they may be no more than a short section moves.
    let max_bytes = short / rates.seconds(&Work::generated(1.0, 0.0));
    let is_short =
        |section: &Section| section.kind != Kind::Scatter && rates.seconds(&section.work) <= short;
    sections.sort_by_key(|section| (std::cmp::Reverse(section.depth), is_short(section)));
    let (mut all, mut size) = (Vec::<Vec<Section>>::new(), Size::default());
    for section in sections {
        let more = size.with(graph, &section);
        let fits = more.bytes <= max_bytes
            && more.members <= MAX_MEMBERS
            && more.operands + more.results <= dialect.max_buffers()
            && more.results * (more.operands + more.results) <= MAX_LINKS;
        match all.last_mut() {
            Some(last) if fits && last[0].depth == section.depth && is_short(&last[0]) => {
                last.push(section);
                size = more;
            }
            _ => {
                size = Size::default().with(graph, &section);
                all.push(vec![section]);
            }
        }
    }
    all.retain(|bundle| {
        without_mlx
            || bundle.len() >= WORTH_A_BUILD
            || bundle.iter().any(|section| pays(section, facts, rates))
    });
    all.into_iter().map(|sections| joined(sections, dialect)).collect()
}

/// Whether the section is worth a build by itself.
fn pays(section: &Section, facts: &[Facts], rates: &Rates) -> bool {
    let [only] = section.members[..] else { return true };
    // A second stage is to be as accurate as the first.
    let is_second_stage = section.operands.iter().any(|x| facts[x.value.index()].reduced.is_some());
    let own = rates.seconds(&(Work::launch() + section.work));
    is_second_stage || rates.seconds(&facts[only.index()].as_call) > MARGIN * own
}

impl Size {
    fn with(self, graph: &Graph, section: &Section) -> Size {
        let results = section.results.iter().map(|(result, _)| result);
        let arrays = section.operands.iter().map(|operand| &operand.value).chain(results);
        let made =
            arrays.filter(|&&x| !matches!(graph[x].op, Op::Input { .. })).map(|&x| graph.ty(x));
        let bytes = made.map(|ty| element_count(ty) as f64 * ty.dtype.bytes() as f64);
        Size {
            bytes: self.bytes + bytes.sum::<f64>(),
            members: self.members + section.members.len(),
            operands: self.operands + section.operands.len(),
            results: self.results + section.results.len(),
        }
    }
}

fn joined(sections: Vec<Section>, dialect: Dialect) -> Generated {
    let mut members: Vec<Value> = sections.iter().flat_map(|x| &x.members).copied().collect();
    members.sort_unstable();
    members.dedup();
    let arguments: IndexSet<Argument, FxBuildHasher> =
        sections.iter().flat_map(|x| &x.operands).cloned().collect();
    let operands: IndexSet<Value, FxBuildHasher> = arguments.iter().map(|x| x.value).collect();
    Generated {
        dialect,
        members,
        operands: operands.into_iter().collect(),
        arguments: arguments.into_iter().collect(),
        results: sections.iter().flat_map(|x| &x.results).copied().collect(),
        work: Work::launch() + sections.iter().map(|x| x.work).sum(),
        sections,
    }
}
