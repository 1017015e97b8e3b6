//! Divides the body into passes over a row. A pass has the totals of those before it at hand.

use crate::kernel::body::{Body, Id, Node};
use crate::kernel::loops::{Nest, Store, StoreKind};

/// One run of the loops along a row.
pub(crate) struct Pass {
    /// With only the stores and the nodes of this pass.
    pub nest: Nest,
    /// The [`Node::Total`]s that it works out.
    pub totals: Vec<Id>,
    /// The elements that it keeps for later passes, at each place.
    pub keeps: Vec<Id>,
    /// The totals and the kept elements that it reads.
    pub given: Vec<Id>,
}

pub(crate) struct Passes {
    /// Clears the row's stretch of each scatter.
    pub at_start: Pass,
    pub along_row: Vec<Pass>,
    /// Stores the results that have one element for each row.
    pub at_end: Pass,
}

impl Pass {
    /// What it computes besides its stores: a term for each total, and then the kept elements.
    pub fn wanted(&self) -> Vec<Id> {
        let terms = self.totals.iter().map(|&total| self.nest.body[total].operands()[0]);
        terms.chain(self.keeps.iter().copied()).collect()
    }
}

impl Passes {
    /// An element that `is_kept` picks is computed in one pass only.
    pub fn of(nest: &Nest, is_kept: impl Fn(&Node) -> bool) -> Passes {
        let body = &nest.body;
        let (depths, varies) = depths(nest);
        let has_row_loop = nest.rolled().any(|number| nest.loops[number].is_in_row);
        let (fills, others): (Vec<&Store>, Vec<&Store>) =
            nest.stores.iter().partition(|store| matches!(store.kind, StoreKind::Fill(_)));
        let (of_row, of_place): (Vec<&Store>, Vec<&Store>) =
            others.into_iter().partition(|store| store.kind == StoreKind::OfRow && has_row_loop);
        let depth = |store: &Store| store.operands().map(|x| depths[x.index()]).max().unwrap_or(0);
        let totals = nest.nodes.iter().copied().filter(|&id| is_total(body, id));
        let totals: Vec<Id> = totals.collect();
        let count = (totals.iter().map(|total| depths[total.index()]))
            .chain(of_place.iter().map(|store| depth(store) + 1));

        // For each element that may be kept, the pass that computes it.
        let mut makers: Vec<Option<usize>> = vec![None; body.len()];
        let mut along_row: Vec<Pass> = Vec::new();
        for number in 0..count.max().unwrap_or(0) {
            let stores = of_place.iter().filter(|store| depth(store) == number);
            let own = totals.iter().filter(|total| depths[total.index()] == number + 1);
            let pass = pass(nest, stores.copied(), own.copied().collect(), &makers);
            for &id in &pass.given {
                let keeps = makers[id.index()].map(|maker| &mut along_row[maker].keeps);
                keeps.into_iter().filter(|keeps| !keeps.contains(&id)).for_each(|x| x.push(id));
            }
            for &id in &pass.nest.nodes {
                if varies[id.index()] && body.is_element(id) && is_kept(&body[id]) {
                    makers[id.index()] = Some(number);
                }
            }
            along_row.push(pass);
        }
        let [at_start, at_end] =
            [fills, of_row].map(|stores| pass(nest, stores.into_iter(), Vec::new(), &makers));
        Passes { at_start, along_row, at_end }
    }

    pub fn all(&self) -> impl Iterator<Item = &Pass> {
        [&self.at_start].into_iter().chain(&self.along_row).chain([&self.at_end])
    }

    /// How many elements are kept for each place.
    pub fn kept(&self) -> i64 {
        self.along_row.iter().map(|pass| pass.keeps.len() as i64).sum()
    }

    pub fn size(&self) -> usize {
        self.along_row.iter().map(|pass| pass.nest.size()).sum()
    }
}

fn is_total(body: &Body, id: Id) -> bool {
    matches!(body[id], Node::Total(..))
}

/// For each node, how many passes must be over before it, and whether it changes along the row.
fn depths(nest: &Nest) -> (Vec<usize>, Vec<bool>) {
    let (mut depths, mut varies) = (vec![0; nest.body.len()], vec![false; nest.body.len()]);
    for &id in &nest.nodes {
        let operands = nest.body[id].operands();
        let depth = operands.iter().map(|operand| depths[operand.index()]).max().unwrap_or(0);
        (depths[id.index()], varies[id.index()]) = match nest.body[id] {
            Node::Total(..) => (depth + 1, false),
            Node::Counter { number, .. } => (0, nest.loops[number].is_in_row),
            _ => (depth, operands.iter().any(|operand| varies[operand.index()])),
        };
    }
    (depths, varies)
}

fn pass<'a>(
    whole: &Nest,
    stores: impl Iterator<Item = &'a Store>,
    totals: Vec<Id>,
    makers: &[Option<usize>],
) -> Pass {
    let (body, stores) = (&whole.body, stores.cloned().collect::<Vec<_>>());
    let is_given = |id: Id| is_total(body, id) || makers[id.index()].is_some();
    let terms = totals.iter().map(|&total| body[total].operands()[0]);
    let needed = body.needed_by(stores.iter().flat_map(Store::operands).chain(terms), is_given);
    let (given, nodes) = needed.into_iter().partition(|&id| is_given(id));
    let nest = Nest { loops: whole.loops.clone(), body: body.clone(), stores, nodes };
    Pass { nest, totals, keeps: Vec::new(), given }
}
