//! The e-graph as a problem of choice: classes, each with priced nodes that can compute it.
//!
//! Equal values can have different strides, so layout is no property of an e-class. Where the target
//! cannot read a reversed view, an e-class that may be one becomes two classes: in any layout, and
//! forward. A reversed view is no node of the second; a copy is.

use petgraph::{algo::kosaraju_scc, graph::DiGraph};
use smallvec::{SmallVec, smallvec};

use crate::ir::{Op, Type};
use crate::kernel::can_generate;
use crate::mlx::cost::{Price, Rates, Use, Work};
use crate::mlx::layout::may_reverse;
use crate::mlx::{Layout, Target};
use crate::search::egraph::{Id, Term, Terms};

/// The memory traffic of a term that a rule made is priced this much higher, so that a gain within
/// the model's error leaves the program as it was written.
const CAUTION: f64 = 0.05;

/// A position in [`Problem::classes`].
pub(super) type ClassId = usize;

/// A position in [`Problem::nodes`].
pub(super) type NodeId = usize;

/// One way to compute a class. Prices are in seconds.
pub(super) struct Node {
    pub class: ClassId,
    /// `None` for a copy of the one operand.
    pub term: Option<Id>,
    /// The position of its term among all terms. A copy has that of the first term of its e-class.
    age: usize,
    /// An operand that a fused kernel reads for the second time has no use.
    pub operands: SmallVec<[(ClassId, Option<Use>); 2]>,
    pub own: f64,
    /// For writing the result, if it is fusable.
    pub store: f64,
    /// For a user to read the result, and to copy it.
    pub read: f64,
    pub copy: f64,
    pub fusable: bool,
    pub owned: bool,
}

#[derive(Default)]
pub(super) struct Class {
    pub nodes: SmallVec<[NodeId; 2]>,
    /// Classes that can depend on each other have the same number. Operands' numbers are not higher.
    pub component: usize,
    /// How many slices of it the e-graph has.
    pub slices: u32,
}

#[derive(Default)]
pub(super) struct Problem {
    pub classes: Vec<Class>,
    /// Oldest term first.
    pub nodes: Vec<Node>,
    pub roots: Vec<ClassId>,
}

/// The classes of one e-class. They are the same unless it may be a reversed view.
#[derive(Clone, Copy)]
struct ByLayout {
    any: ClassId,
    forward: ClassId,
}

#[derive(Clone, Default)]
struct EClass {
    /// Made when its first term is seen.
    classes: Option<ByLayout>,
    /// That of its oldest term: a guess, to price its users by.
    layout: Option<Layout>,
    reversible: bool,
    /// An input or a fill costs nothing, so no other term of its e-class matters.
    free: bool,
}

impl Problem {
    pub fn of(egraph: &Terms, target: &Target, generates: bool) -> Problem {
        let mut rates = Rates::blended(target);
        if generates {
            rates = rates.in_generated_kernels();
        }
        let (rates, price_of) = (&rates, if generates { Price::with_kernels } else { Price::of });
        let terms = egraph.all_terms();
        let needs_forward = |term: &Term| {
            let types: SmallVec<[&Type; 4]> =
                term.operands().iter().map(|&x| egraph.ty(x)).collect();
            !(generates && can_generate(term.op())) && target.misread(term.op(), &types).is_some()
        };
        let mut eclasses = vec![EClass::default(); egraph.len()];
        let eclass_of = |term: &Term| usize::from(egraph.find(term.id()));
        for term in terms.iter().filter(|term| term.op().is_free()) {
            eclasses[eclass_of(term)].free = true;
        }
        let has_misreader = target.misreads_flips() && terms.iter().any(needs_forward);
        if has_misreader {
            mark_reversible(&terms, &mut eclasses, &eclass_of);
        }
        let mut problem = Problem::default();
        for (age, term) in terms.iter().enumerate() {
            let (op, ty, eclass) = (term.op(), egraph.ty(term.id()), eclass_of(term));
            let is_needless = eclasses[eclass].free && !op.is_free();
            if is_needless && eclasses[eclass].layout.is_some() {
                continue;
            }
            let operands = || term.operands().iter().map(|&x| &eclasses[usize::from(x)]);
            let layouts: SmallVec<[&Layout; 4]> =
                operands().filter_map(|x| x.layout.as_ref()).collect();
            let price = price_of(op, ty, &layouts);
            drop(layouts);
            let operands: SmallVec<[ByLayout; 4]> = operands().filter_map(|x| x.classes).collect();
            let eclass = &mut eclasses[eclass];
            let ByLayout { any, forward } = *eclass.classes.get_or_insert_with(|| {
                eclass.layout = Some(price.layout.clone());
                problem.add_classes(eclass.reversible, ty, age, rates)
            });
            if is_needless || !target.can_run(op) {
                continue;
            }
            let is_written = usize::from(term.id()) < egraph.written().len();
            let caution = if is_written { 0.0 } else { CAUTION };
            let mut add = |class: ClassId, reads_forward: bool| {
                let operands =
                    operands.iter().map(|x| if reads_forward { x.forward } else { x.any });
                problem.add(Node::new(class, term, age, operands, &price, rates, caution), op);
            };
            let reads_forward = operands.iter().any(|x| x.any != x.forward) && needs_forward(term);
            add(any, reads_forward);
            if forward != any && !may_reverse(op) {
                add(forward, reads_forward || op.is_view());
            }
        }
        let any_layout = |root: Id| Some(eclasses[usize::from(root)].classes?.any);
        problem.roots = egraph.roots().filter_map(any_layout).collect();
        problem.number_components();
        problem
    }

    /// Adds the classes of an e-class, and the copy that leads from one to the other.
    fn add_classes(&mut self, reversible: bool, ty: &Type, age: usize, rates: &Rates) -> ByLayout {
        let any = self.classes.len();
        let forward = any + usize::from(reversible);
        self.classes.resize_with(forward + 1, Class::default);
        if reversible {
            let dense = Layout::dense(ty);
            let copy = rates.seconds(&dense.copy());
            self.classes[forward].nodes.push(self.nodes.len());
            self.nodes.push(Node {
                class: forward,
                term: None,
                age,
                operands: smallvec![(any, Some(Use::Streamed))],
                own: copy - rates.seconds(&dense.read()),
                store: 0.0,
                read: rates.seconds(&dense.read()),
                copy,
                fusable: false,
                owned: true,
            });
        }
        ByLayout { any, forward }
    }

    fn add(&mut self, node: Node, op: &Op) {
        if node.operands.iter().all(|&(operand, _)| operand != node.class) {
            if let Op::Slice(_) = op {
                self.classes[node.operands[0].0].slices += 1;
            }
            self.classes[node.class].nodes.push(self.nodes.len());
            self.nodes.push(node);
        }
    }

    fn number_components(&mut self) {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.classes.len(), 2 * self.nodes.len());
        let vertices: Vec<_> = self.classes.iter().map(|_| graph.add_node(())).collect();
        for node in &self.nodes {
            for (operand, _) in node.uses() {
                graph.add_edge(vertices[node.class], vertices[operand], ());
            }
        }
        for (number, component) in kosaraju_scc(&graph).into_iter().enumerate() {
            for vertex in component {
                self.classes[vertex.index()].component = number;
            }
        }
    }
}

impl Node {
    fn new(
        class: ClassId,
        term: &Term,
        age: usize,
        classes: impl Iterator<Item = ClassId>,
        price: &Price,
        rates: &Rates,
        caution: f64,
    ) -> Node {
        let mut operands: SmallVec<[(ClassId, Option<Use>); 2]> = SmallVec::new();
        for (position, operand) in classes.enumerate() {
            let how = price.use_of(term.op(), position);
            let again =
                how == Use::Fused && operands.iter().any(|&(earlier, _)| earlier == operand);
            operands.push((operand, (!again).then_some(how)));
        }
        let cautious = |work: &Work| rates.seconds(work) + caution * rates.seconds(&work.traffic());
        Node {
            class,
            term: Some(term.id()),
            age,
            operands,
            own: cautious(&price.work),
            store: cautious(&price.store()),
            read: rates.seconds(&price.layout.read()),
            copy: rates.seconds(&price.layout.copy()),
            fusable: price.fusable,
            owned: price.owned,
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = (ClassId, Use)> + '_ {
        self.operands.iter().filter_map(|&(class, how)| Some((class, how?)))
    }

    /// The lowest spells the program as written: free nodes come first, then older terms. A copy
    /// yields to the first term of its e-class.
    pub fn rank(&self) -> (usize, bool) {
        let is_free = self.operands.is_empty() && self.own == 0.0;
        (if is_free { 0 } else { self.age }, self.term.is_none())
    }
}

fn mark_reversible(terms: &[Term], eclasses: &mut [EClass], eclass_of: &dyn Fn(&Term) -> usize) {
    let views: Vec<(&Term, usize)> = terms
        .iter()
        .filter(|term| term.op().is_view())
        .map(|term| (term, eclass_of(term)))
        .collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(view, eclass) in &views {
            let inherits = eclasses[usize::from(view.operands()[0])].reversible;
            let own = &mut eclasses[eclass];
            if !own.reversible && !own.free && (inherits || may_reverse(view.op())) {
                (own.reversible, changed) = (true, true);
            }
        }
    }
}
