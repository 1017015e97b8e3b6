//! One node for every class, with no cycle, and its price under local changes.

use std::{cmp::Reverse, collections::BinaryHeap, rc::Rc};

use smallvec::SmallVec;

use super::problem::{ClassId, Node, NodeId, Problem};
use super::{Extracted, flow};
use crate::ir::{Graph, Op, Value};
use crate::mlx::cost::Use;
use crate::search::egraph::Terms;

const MAX_SWEEPS: usize = 4;

/// Steps of search for each node in the problem, so that the time stays linear.
const FUEL_PER_NODE: usize = 48;

/// A node is refused if this many steps do not show that it makes no cycle.
const MAX_CYCLE_SEARCH: usize = 512;

/// How many users a class has, by [`Use`].
type Users = [u32; 4];

#[derive(Clone)]
pub(super) struct Selection<'a> {
    pub problem: &'a Problem,
    /// The classes that can be computed: by component, then operands before their first users.
    pub order: Rc<[ClassId]>,
    /// Unused classes have a node too, which a change that starts to use them takes.
    chosen: Vec<Option<NodeId>>,
    users: Vec<Users>,
    /// Scratch space for the search for cycles.
    visited: Vec<usize>,
    search: usize,
    steps: usize,
}

impl<'a> Selection<'a> {
    /// Computes each class by its oldest term, which spells the program as written.
    pub fn oldest(problem: &'a Problem) -> Option<Selection<'a>> {
        let count = problem.classes.len();
        let mut waiting: Vec<usize> =
            problem.nodes.iter().map(|node| node.uses().count()).collect();
        let mut waiters: Vec<SmallVec<[NodeId; 2]>> = vec![SmallVec::new(); count];
        for (id, node) in problem.nodes.iter().enumerate() {
            node.uses().for_each(|(operand, _)| waiters[operand].push(id));
        }
        let rank = |id: NodeId| Reverse((problem.nodes[id].rank(), id));
        let mut ready: BinaryHeap<_> =
            (0..waiting.len()).filter(|&id| waiting[id] == 0).map(rank).collect();
        let (mut chosen, mut order) = (vec![None; count], Vec::new());
        while let Some(Reverse((_, id))) = ready.pop() {
            let class = problem.nodes[id].class;
            if chosen[class].is_none() {
                chosen[class] = Some(id);
                order.push(class);
                for &waiter in &waiters[class] {
                    waiting[waiter] -= 1;
                    ready.extend((waiting[waiter] == 0).then(|| rank(waiter)));
                }
            }
        }
        if problem.roots.iter().any(|&root| chosen[root].is_none()) {
            return None;
        }
        order.sort_by_key(|&class| problem.classes[class].component);
        let (users, visited) = (vec![Users::default(); count], vec![0; count]);
        let mut selection =
            Selection { problem, order: order.into(), chosen, users, visited, search: 0, steps: 0 };
        selection.recount();
        Some(selection)
    }

    /// The node of a class in [`Selection::order`].
    pub fn node(&self, class: ClassId) -> &'a Node {
        &self.problem.nodes[self.chosen[class].expect("only classes that can be computed are used")]
    }

    pub fn user_count(&self, class: ClassId) -> u32 {
        self.users[class].iter().sum()
    }

    /// Changes a node without counting users anew; see [`Selection::recount`].
    pub fn choose(&mut self, node: NodeId) {
        self.chosen[self.problem.nodes[node].class] = Some(node);
    }

    pub fn recount(&mut self) {
        self.users.fill(Users::default());
        self.adjust_users(self.problem.roots.iter().map(|&root| (root, Use::Held)), 1);
    }

    /// Whether each operand of the node can be computed.
    pub fn is_feasible(&self, node: NodeId) -> bool {
        self.problem.nodes[node].uses().all(|(operand, _)| self.chosen[operand].is_some())
    }

    /// Whether the node could make its class depend on itself.
    pub fn may_cycle(&mut self, node: NodeId) -> bool {
        let node = &self.problem.nodes[node];
        let classes = &self.problem.classes;
        let near = |(class, _): (ClassId, Use)| {
            (classes[class].component == classes[node.class].component).then_some(class)
        };
        let mut pending: SmallVec<[ClassId; 8]> = node.uses().filter_map(near).collect();
        self.search += 1;
        for _ in 0..MAX_CYCLE_SEARCH {
            match pending.pop() {
                None => return false,
                Some(class) if class == node.class => return true,
                Some(class)
                    if std::mem::replace(&mut self.visited[class], self.search) == self.search => {}
                Some(class) => pending.extend(self.node(class).uses().filter_map(near)),
            }
            self.steps += 1;
        }
        true
    }

    /// What a class adds to the total, given its users. It is an estimate: an elementwise result
    /// with two users counts as stored, even if one kernel will hold them both.
    fn price(&self, class: ClassId) -> f64 {
        let [fused, streamed, held, overwritten] = self.users[class];
        let all = fused + streamed + held + overwritten;
        let node = self.node(class);
        match all {
            0 => 0.0,
            1 if fused == 1 && node.fusable => node.own,
            _ => {
                let copies = if all == 1 && node.owned { 0 } else { overwritten };
                node.own
                    + node.store
                    + f64::from(fused + streamed) * node.read
                    + f64::from(copies) * node.copy
            }
        }
    }

    /// Adds or removes uses, and those of every class that thereby starts or ceases to be used.
    /// Returns the change in price.
    fn adjust_users(&mut self, uses: impl Iterator<Item = (ClassId, Use)>, by: i32) -> f64 {
        let mut pending: SmallVec<[(ClassId, Use); 16]> = uses.collect();
        let mut change = 0.0;
        while let Some((class, how)) = pending.pop() {
            let (before, was_used) = (self.price(class), self.user_count(class) > 0);
            let count = &mut self.users[class][how as usize];
            *count = count.wrapping_add_signed(by);
            change += self.price(class) - before;
            if was_used != (self.user_count(class) > 0) {
                pending.extend(self.node(class).uses());
            }
            self.steps += 1;
        }
        change
    }

    /// Computes a used class by another node, and returns the change in price.
    fn switch(&mut self, node: NodeId) -> f64 {
        let class = self.problem.nodes[node].class;
        let (old, before) = (self.node(class), self.price(class));
        self.choose(node);
        let change = self.price(class) - before + self.adjust_users(self.node(class).uses(), 1);
        change + self.adjust_users(old.uses(), -1)
    }

    /// Tries every other node of every used class, outputs first, and keeps the cheaper ones.
    pub fn improve(&mut self) {
        let problem = self.problem;
        for _ in 0..MAX_SWEEPS {
            flow::choose_unused(self);
            let last_step = self.steps + FUEL_PER_NODE * problem.nodes.len();
            let mut improved = false;
            for &class in self.order.clone().iter().rev() {
                for &node in &problem.classes[class].nodes {
                    let Some(current) = self.chosen[class].filter(|&current| current != node)
                    else {
                        continue;
                    };
                    let worth_trying = self.user_count(class) > 0 && self.steps < last_step;
                    if !worth_trying || !self.is_feasible(node) || self.may_cycle(node) {
                        continue;
                    }
                    // The margin is far below any price, and above the rounding of their sums.
                    if self.switch(node) < -1e-12 {
                        improved = true;
                    } else {
                        self.switch(current);
                    }
                }
            }
            if !improved {
                break;
            }
        }
    }

    /// Whether a slice or a gather drops a part of a computed value, and has another form.
    pub fn has_movable_pick(&self, egraph: &Terms) -> bool {
        let mut used = self.order.iter().filter(|&&class| self.user_count(class) > 0);
        used.any(|&class| {
            let Some(term) = self.node(class).term.map(|id| egraph.term(id)) else { return false };
            matches!(term.op(), Op::Slice(_) | Op::Gather { .. } | Op::TakeAlong { .. })
                && self.problem.classes[class].nodes.len() > 1
                && !egraph.facts(term.operands()[0]).usage.whole
                && !egraph.principal(term.operands()[0]).operands().is_empty()
        })
    }

    pub fn is_same_graph(&self, other: &Selection) -> bool {
        (0..self.chosen.len())
            .all(|class| self.user_count(class) == 0 || self.chosen[class] == other.chosen[class])
    }

    /// The chosen terms as a graph. Copies are left out: the schedule places them, call by call.
    pub fn to_graph(&self, egraph: &Terms) -> Extracted {
        let mut graph = Graph::default();
        let mut values: Vec<Option<Value>> = vec![None; self.chosen.len()];
        // Classes are numbered as the program was written, so this keeps its order where it can.
        let mut pending: Vec<ClassId> =
            (0..values.len()).rev().filter(|&class| self.user_count(class) > 0).collect();
        while let Some(&class) = pending.last() {
            let node = self.node(class);
            let operands = || node.operands.iter().map(|&(operand, _)| operand);
            let known: Option<SmallVec<[Value; 4]>> =
                operands().map(|operand| values[operand]).collect();
            let Some(known) = known else {
                pending.extend(operands().rev().filter(|&operand| values[operand].is_none()));
                continue;
            };
            pending.pop();
            values[class].get_or_insert_with(|| {
                let Some(term) = node.term else { return known[0] };
                let facts = egraph.facts(term);
                let value =
                    graph.push_typed(egraph.term(term).op().clone(), &known, facts.ty.clone());
                graph.note_origin(value, &facts.origin);
                value
            });
        }
        (graph, self.problem.roots.iter().filter_map(|&root| values[root]).collect())
    }
}
