//! One way for every need, with no cycle, and its price under local changes.

use std::{cmp::Reverse, collections::BinaryHeap, rc::Rc};

use smallvec::SmallVec;

use super::options::{Need, Options, Way, WayId};
use super::{Extracted, flow};
use crate::ir::{Graph, Value};
use crate::mlx::cost::Use;
use crate::search::egraph::Terms;

const MAX_SWEEPS: usize = 4;

/// Steps of search for each way in the problem, so that the time stays linear.
const FUEL_PER_WAY: usize = 48;

/// A way is refused if this many steps do not show that it makes no cycle.
const MAX_CYCLE_SEARCH: usize = 512;

/// How many users a need has, by [`Use`].
type Users = [u32; 4];

#[derive(Clone)]
pub(super) struct Selection<'a> {
    pub options: &'a Options,
    /// The needs that can be met at all: by component, then operands before their first users.
    pub order: Rc<[Need]>,
    /// Unused needs have a way too, which a change that starts to use them takes.
    chosen: Vec<Option<WayId>>,
    users: Vec<Users>,
    /// Scratch space for the search for cycles.
    visited: Vec<usize>,
    search: usize,
    steps: usize,
}

impl<'a> Selection<'a> {
    /// Meets each need by its oldest term, which spells the program as written.
    pub fn oldest(options: &'a Options) -> Option<Selection<'a>> {
        let count = options.needs.len();
        let mut waiting: Vec<usize> = options.ways.iter().map(|way| way.uses().count()).collect();
        let mut waiters: Vec<SmallVec<[WayId; 2]>> = vec![SmallVec::new(); count];
        for (id, way) in options.ways.iter().enumerate() {
            way.uses().for_each(|(operand, _)| waiters[operand].push(id));
        }
        let rank = |id: WayId| match &options.ways[id] {
            // A copy is listed just before the two ways of its class's first term, and yields to them.
            Way { term: None, .. } => Reverse((id + 3, id)),
            Way { operands, own, .. } if operands.is_empty() && *own == 0.0 => Reverse((0, id)),
            _ => Reverse((id, id)),
        };
        let mut ready: BinaryHeap<_> =
            (0..waiting.len()).filter(|&id| waiting[id] == 0).map(rank).collect();
        let (mut chosen, mut order) = (vec![None; count], Vec::new());
        while let Some(Reverse((_, id))) = ready.pop() {
            let need = options.ways[id].need;
            if chosen[need].is_none() {
                chosen[need] = Some(id);
                order.push(need);
                for &waiter in &waiters[need] {
                    waiting[waiter] -= 1;
                    ready.extend((waiting[waiter] == 0).then(|| rank(waiter)));
                }
            }
        }
        options.roots.iter().all(|&root| chosen[root].is_some()).then_some(())?;
        order.sort_by_key(|&need| options.needs[need].component);
        let (users, visited) = (vec![Users::default(); count], vec![0; count]);
        let mut selection =
            Selection { options, order: order.into(), chosen, users, visited, search: 0, steps: 0 };
        selection.recount();
        Some(selection)
    }

    /// The way of a need in [`Selection::order`].
    pub fn way(&self, need: Need) -> &'a Way {
        &self.options.ways[self.chosen[need].expect("only needs that can be met are used")]
    }

    pub fn user_count(&self, need: Need) -> u32 {
        self.users[need].iter().sum()
    }

    /// Changes a way without counting users anew; see [`Selection::recount`].
    pub fn choose(&mut self, way: WayId) {
        self.chosen[self.options.ways[way].need] = Some(way);
    }

    pub fn recount(&mut self) {
        self.users.fill(Users::default());
        self.adjust_users(self.options.roots.iter().map(|&root| (root, Use::Held)), 1);
    }

    /// Whether each operand of the way can be met.
    pub fn is_feasible(&self, way: WayId) -> bool {
        self.options.ways[way].uses().all(|(operand, _)| self.chosen[operand].is_some())
    }

    /// Whether the way could make its need depend on itself.
    pub fn may_cycle(&mut self, way: WayId) -> bool {
        let way = &self.options.ways[way];
        let needs = &self.options.needs;
        let near = |(need, _): (Need, Use)| {
            (needs[need].component == needs[way.need].component).then_some(need)
        };
        let mut pending: SmallVec<[Need; 8]> = way.uses().filter_map(near).collect();
        self.search += 1;
        for _ in 0..MAX_CYCLE_SEARCH {
            match pending.pop() {
                None => return false,
                Some(need) if need == way.need => return true,
                Some(need)
                    if std::mem::replace(&mut self.visited[need], self.search) == self.search => {}
                Some(need) => pending.extend(self.way(need).uses().filter_map(near)),
            }
            self.steps += 1;
        }
        true
    }

    /// What a need adds to the total, given its users. It is an estimate: an elementwise result
    /// with two users counts as stored, even if one kernel will hold them both.
    fn price(&self, need: Need) -> f64 {
        let [fused, streamed, held, overwritten] = self.users[need];
        let all = fused + streamed + held + overwritten;
        let way = self.way(need);
        match all {
            0 => 0.0,
            1 if fused == 1 && way.fusable => way.own,
            _ => {
                let copies = if all == 1 && way.owned { 0 } else { overwritten };
                way.own
                    + way.store
                    + f64::from(fused + streamed) * way.read
                    + f64::from(copies) * way.copy
            }
        }
    }

    /// Adds or removes uses, and those of every need that thereby starts or ceases to be used.
    /// Returns the change in price.
    fn adjust_users(&mut self, uses: impl Iterator<Item = (Need, Use)>, by: i32) -> f64 {
        let mut pending: SmallVec<[(Need, Use); 16]> = uses.collect();
        let mut change = 0.0;
        while let Some((need, how)) = pending.pop() {
            let (before, was_used) = (self.price(need), self.user_count(need) > 0);
            let count = &mut self.users[need][how as usize];
            *count = count.wrapping_add_signed(by);
            change += self.price(need) - before;
            if was_used != (self.user_count(need) > 0) {
                pending.extend(self.way(need).uses());
            }
            self.steps += 1;
        }
        change
    }

    /// Meets a used need in another way, and returns the change in price.
    fn switch(&mut self, way: WayId) -> f64 {
        let need = self.options.ways[way].need;
        let (old, before) = (self.way(need), self.price(need));
        self.choose(way);
        let change = self.price(need) - before + self.adjust_users(self.way(need).uses(), 1);
        change + self.adjust_users(old.uses(), -1)
    }

    /// Tries every other way for every used need, outputs first, and keeps those that are cheaper.
    pub fn improve(&mut self) {
        let options = self.options;
        for _ in 0..MAX_SWEEPS {
            flow::choose_unused(self);
            let last_step = self.steps + FUEL_PER_WAY * options.ways.len();
            let mut improved = false;
            for &need in self.order.clone().iter().rev() {
                for &way in &options.needs[need].ways {
                    let Some(current) = self.chosen[need].filter(|&current| current != way) else {
                        continue;
                    };
                    let worth_trying = self.user_count(need) > 0 && self.steps < last_step;
                    if !worth_trying || !self.is_feasible(way) || self.may_cycle(way) {
                        continue;
                    }
                    // The margin is far below any price, and above the rounding of their sums.
                    if self.switch(way) < -1e-12 {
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

    pub fn is_same_graph(&self, other: &Selection) -> bool {
        (0..self.chosen.len())
            .all(|need| self.user_count(need) == 0 || self.chosen[need] == other.chosen[need])
    }

    /// The chosen terms as a graph. Copies are left out: the plan places them, call by call.
    pub fn to_graph(&self, egraph: &Terms) -> Extracted {
        let mut graph = Graph::default();
        let mut values: Vec<Option<Value>> = vec![None; self.chosen.len()];
        // Needs are numbered as the program was written, so this keeps its order where it can.
        let mut pending: Vec<Need> =
            (0..values.len()).rev().filter(|&need| self.user_count(need) > 0).collect();
        while let Some(&need) = pending.last() {
            let way = self.way(need);
            let operands = || way.operands.iter().map(|&(operand, _)| operand);
            let known: Option<SmallVec<[Value; 4]>> =
                operands().map(|operand| values[operand]).collect();
            let Some(known) = known else {
                pending.extend(operands().rev().filter(|&operand| values[operand].is_none()));
                continue;
            };
            pending.pop();
            values[need].get_or_insert_with(|| {
                let Some(term) = way.term else { return known[0] };
                let facts = egraph.facts(term);
                let value =
                    graph.push_typed(egraph.term(term).op().clone(), &known, facts.ty.clone());
                graph.note_origin(value, &facts.origin);
                value
            });
        }
        (graph, self.options.roots.iter().filter_map(|&root| values[root]).collect())
    }
}
