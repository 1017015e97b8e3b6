//! The e-graph in the format that egg's visualizer and extraction-gym read.

use egraph_serialize::{ClassData, ClassId, Cost, EGraph, Node, NodeId};
use rustc_hash::FxHashMap;

use crate::front::text::spell;
use crate::ir::Op;
use crate::mlx::cost::{Price, Rates, Use};
use crate::mlx::{Layout, Target};
use crate::search::egraph::{Id, Term, Terms};

pub(super) fn egraph(terms: &Terms, target: &Target) -> EGraph {
    let class_id = |id: Id| ClassId::from(format!("c{}", terms.find(id)));
    let rates = Rates::blended(target);
    let mut serialized = EGraph::default();
    // The format names an operand by any node of its class.
    let mut first_nodes: FxHashMap<Id, NodeId> = FxHashMap::default();
    for term in terms.all_terms() {
        let (id, class) = (NodeId::from(format!("t{}", term.id())), terms.find(term.id()));
        let children = term.operands().iter().map(|operand| first_nodes[operand].clone()).collect();
        first_nodes.entry(class).or_insert_with(|| {
            let data = ClassData { typ: Some(terms.ty(class).to_string()), extra: [].into() };
            serialized.class_data.insert(class_id(class), data);
            id.clone()
        });
        let cost = Cost::new(microseconds(terms, &term, &rates)).unwrap_or_default();
        let subsumed = !target.can_run(term.op());
        let op = label(terms, &term);
        serialized.add_node(id, Node { op, children, eclass: class_id(class), cost, subsumed });
    }
    serialized.root_eclasses = terms.roots().map(class_id).collect();
    serialized
}

fn label(terms: &Terms, term: &Term) -> String {
    if let (Op::Input { .. }, Some(name)) = (term.op(), &terms.facts(term.id()).origin.name) {
        return format!("input {name}");
    }
    let operands: Vec<_> = term.operands().iter().map(|&operand| ("", terms.ty(operand))).collect();
    spell(term.op(), &operands, terms.ty(term.id()))
}

/// The format has one cost for each node, so this is that of the op alone, on dense operands.
fn microseconds(terms: &Terms, term: &Term, rates: &Rates) -> f64 {
    let layouts: Vec<Layout> =
        term.operands().iter().map(|&x| Layout::dense(terms.ty(x))).collect();
    let price = Price::of(term.op(), terms.ty(term.id()), &layouts.iter().collect::<Vec<_>>());
    let mut work = price.work + price.store();
    for (position, layout) in layouts.iter().enumerate() {
        match Use::of(term.op(), position) {
            Use::Fused | Use::Streamed => work += layout.read(),
            Use::Held | Use::Overwritten => {}
        }
    }
    rates.seconds(&work) * 1e6
}
