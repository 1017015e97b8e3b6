//! The e-graph as a problem of choice: each need has priced ways to meet it.
//!
//! Equal values can have different strides, so layout is no property of a class. Where the target
//! cannot read a reversed view, a class that may be one is two needs: in any layout, and forward.
//! A reversed view is no way to meet the second; a copy is.

use petgraph::{algo::kosaraju_scc, graph::DiGraph};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::ir::Op;
use crate::mlx::{
    Target,
    cost::{Layout, Price, Rates, Use, Work},
};
use crate::search::egraph::{Id, Term, Terms};

/// The memory traffic of a term that a rule made is priced this much higher, so that a gain within
/// the model's error leaves the program as it was written.
const CAUTION: f64 = 0.05;

/// A position in [`Options::needs`].
pub(super) type Need = usize;

/// A position in [`Options::ways`].
pub(super) type WayId = usize;

/// One way to meet a need. Prices are in seconds.
pub(super) struct Way {
    pub need: Need,
    /// `None` for a copy of the one operand.
    pub term: Option<Id>,
    /// An operand that a fused kernel reads for the second time has no use.
    pub operands: SmallVec<[(Need, Option<Use>); 2]>,
    pub own: f64,
    /// For writing the result, if it is fusable.
    pub store: f64,
    /// For a user to read the result, and to copy it.
    pub read: f64,
    pub copy: f64,
    pub fusable: bool,
    pub owned: bool,
}

impl Way {
    pub fn uses(&self) -> impl Iterator<Item = (Need, Use)> + '_ {
        self.operands.iter().filter_map(|&(need, how)| Some((need, how?)))
    }
}

#[derive(Default)]
pub(super) struct NeedInfo {
    pub ways: SmallVec<[WayId; 2]>,
    /// Needs that can depend on each other have the same number. Operands' numbers are not higher.
    pub component: usize,
    /// How many slices of it the e-graph has.
    pub slices: u32,
}

#[derive(Default)]
pub(super) struct Options {
    pub needs: Vec<NeedInfo>,
    /// Oldest term first.
    pub ways: Vec<Way>,
    pub roots: Vec<Need>,
}

#[derive(Clone, Default)]
struct Class {
    /// The need in any layout, and the need for a forward one. They may be the same.
    needs: Option<[Need; 2]>,
    /// That of its oldest term: a guess, to price its users by.
    layout: Option<Layout>,
    reversible: bool,
    /// An input or a fill costs nothing, so no other term of its class matters.
    free: bool,
}

impl Options {
    pub fn of(egraph: &Terms, target: &Target, rates: &Rates) -> Options {
        let terms = egraph.all_terms();
        let mut traits = FxHashMap::default();
        let mut traits_of = |op: &Op| {
            *traits
                .entry(op.name())
                .or_insert_with(|| (target.can_run(op), target.needs_forward(op)))
        };
        let mut classes = vec![Class::default(); egraph.len()];
        let class_of = |term: &Term| usize::from(egraph.find(term.id()));
        for term in terms.iter().filter(|term| term.op().is_free()) {
            classes[class_of(term)].free = true;
        }
        if terms.iter().any(|term| traits_of(term.op()).1) {
            mark_reversible(&terms, &mut classes, &class_of);
        }
        let mut options = Options::default();
        for term in &terms {
            let (op, class) = (term.op(), class_of(term));
            if classes[class].free && !op.is_free() && classes[class].layout.is_some() {
                continue;
            }
            let operands = || term.operands().iter().map(|&operand| &classes[usize::from(operand)]);
            let layouts: SmallVec<[&Layout; 4]> =
                operands().filter_map(|x| x.layout.as_ref()).collect();
            let price = Price::of(op, egraph.ty(term.id()), &layouts);
            drop(layouts);
            let operands: SmallVec<[[Need; 2]; 4]> = operands().filter_map(|x| x.needs).collect();
            let [any, forward] = options.needs_of(&mut classes[class], &price, egraph, term, rates);
            let (can_run, needs_forward) = traits_of(op);
            if !can_run || (classes[class].free && !op.is_free()) {
                continue;
            }
            let caution =
                if usize::from(term.id()) < egraph.written().len() { 0.0 } else { CAUTION };
            let mut add = |need: Need, forward_operands: bool| {
                let operands = operands.iter().map(|needs| needs[usize::from(forward_operands)]);
                options.add(Way::new(need, term, operands, &price, rates, caution), op);
            };
            add(any, needs_forward);
            if forward != any && !reverses(op) {
                add(forward, needs_forward || op.is_view());
            }
        }
        let any_layout = |root: Id| classes[usize::from(root)].needs.map(|[any, _]| any);
        options.roots = egraph.roots().filter_map(any_layout).collect();
        options.number_components();
        options
    }

    /// The two needs of a class, made when its first term is seen.
    fn needs_of(
        &mut self,
        class: &mut Class,
        price: &Price,
        egraph: &Terms,
        term: &Term,
        rates: &Rates,
    ) -> [Need; 2] {
        if let Some(needs) = class.needs {
            return needs;
        }
        let any = self.needs.len();
        let forward = any + usize::from(class.reversible);
        self.needs.resize_with(forward + 1, NeedInfo::default);
        if class.reversible {
            let dense = Layout::dense(egraph.ty(term.id()));
            let copy = rates.seconds(&dense.copy());
            self.needs[forward].ways.push(self.ways.len());
            self.ways.push(Way {
                need: forward,
                term: None,
                operands: smallvec![(any, Some(Use::Streamed))],
                own: copy - rates.seconds(&dense.read()),
                store: 0.0,
                read: rates.seconds(&dense.read()),
                copy,
                fusable: false,
                owned: true,
            });
        }
        (class.needs, class.layout) = (Some([any, forward]), Some(price.layout.clone()));
        [any, forward]
    }

    fn add(&mut self, way: Way, op: &Op) {
        if way.operands.iter().all(|&(operand, _)| operand != way.need) {
            if let Op::Slice(_) = op {
                self.needs[way.operands[0].0].slices += 1;
            }
            self.needs[way.need].ways.push(self.ways.len());
            self.ways.push(way);
        }
    }

    fn number_components(&mut self) {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.needs.len(), 2 * self.ways.len());
        let nodes: Vec<_> = self.needs.iter().map(|_| graph.add_node(())).collect();
        for way in &self.ways {
            way.uses()
                .for_each(|(operand, _)| _ = graph.add_edge(nodes[way.need], nodes[operand], ()));
        }
        for (number, component) in kosaraju_scc(&graph).into_iter().enumerate() {
            component.into_iter().for_each(|node| self.needs[node.index()].component = number);
        }
    }
}

impl Way {
    fn new(
        need: Need,
        term: &Term,
        needs: impl Iterator<Item = Need>,
        price: &Price,
        rates: &Rates,
        caution: f64,
    ) -> Way {
        let mut operands: SmallVec<[(Need, Option<Use>); 2]> = SmallVec::new();
        for (position, operand) in needs.enumerate() {
            let how = Use::of(term.op(), position);
            let again =
                how == Use::Fused && operands.iter().any(|&(earlier, _)| earlier == operand);
            operands.push((operand, (!again).then_some(how)));
        }
        let cautious = |work: &Work| rates.seconds(work) + caution * rates.seconds(&work.traffic());
        Way {
            need,
            term: Some(term.id()),
            operands,
            own: cautious(&price.work),
            store: cautious(&price.store()),
            read: rates.seconds(&price.layout.read()),
            copy: rates.seconds(&price.layout.copy()),
            fusable: price.fusable,
            owned: price.owned,
        }
    }
}

/// Whether the op may give a negative stride to a forward operand.
fn reverses(op: &Op) -> bool {
    match op {
        Op::Flip(_) => true,
        Op::Slice(window) => !window.is_forward().proved(),
        _ => false,
    }
}

fn mark_reversible(terms: &[Term], classes: &mut [Class], class_of: &dyn Fn(&Term) -> usize) {
    let views: Vec<(&Term, usize)> = terms
        .iter()
        .filter(|term| term.op().is_view())
        .map(|term| (term, class_of(term)))
        .collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(view, class) in &views {
            let inherits = classes[usize::from(view.operands()[0])].reversible;
            if !classes[class].reversible
                && !classes[class].free
                && (inherits || reverses(view.op()))
            {
                (classes[class].reversible, changed) = (true, true);
            }
        }
    }
}
