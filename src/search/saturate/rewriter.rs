//! Applies rules to the parts of the e-graph that have changed.
//!
//! A rewrite is applied as soon as it is found, and its new terms are rewritten next. So a flip or
//! a slice travels along a chain of ops in one pass, and egg rebuilds only between passes.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::dispatch::{Candidate, Dispatch, OperandHeads};
use super::{Firing, RuleWork, Witness};
use crate::ir::Cond;
use crate::search::egraph::{Id, Term, Terms};
use crate::search::rules::{Body, Licence, Rewrite, Rules, Stage};

/// How many terms may grow from one class in one pass before the other classes get their turn.
const BURST: usize = 96;

/// How many new matches of one rule on one term are applied at a time.
const MAX_MATCHES: usize = 8;

/// How far above a changed class a rule can notice the change.
const PATTERN_DEPTH: usize = 2;

pub(super) struct Rewriter<'a> {
    pub egraph: &'a mut Terms,
    pub work: Vec<RuleWork>,
    /// The size of the e-graph at which every rule but the lowerings stops.
    pub limit: usize,
    /// The size at which exploring stops for now.
    explore_limit: usize,
    rules: &'a Rules,
    witness: Witness<'a>,
    dispatch: Dispatch<'a>,
    /// The matches that have been tried: the candidate's number, and a fingerprint.
    tried: FxHashSet<(usize, u64)>,
    /// Classes that wait for more budget.
    postponed: Vec<Id>,
    /// Classes for the next pass to rewrite, whether or not they have changed.
    resumed: Vec<Id>,
    /// Terms below this id have been lowered.
    lowered: usize,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        egraph: &'a mut Terms,
        rules: &'a Rules,
        licence: Licence,
        witness: Witness<'a>,
    ) -> Rewriter<'a> {
        Rewriter {
            egraph,
            work: vec![RuleWork::default(); rules.iter().count()],
            limit: usize::MAX,
            explore_limit: 0,
            rules,
            witness,
            dispatch: Dispatch::new(rules, licence),
            tried: FxHashSet::default(),
            postponed: Vec::new(),
            resumed: Vec::new(),
            lowered: 0,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.egraph.len() >= self.limit
    }

    pub fn has_postponed(&self) -> bool {
        !self.postponed.is_empty()
    }

    /// Lets exploring go on until the e-graph has this size.
    pub fn resume(&mut self, explore_limit: usize) {
        self.explore_limit = explore_limit;
        self.resumed.append(&mut self.postponed);
    }

    /// Applies the lowering rules to every term that is new to them, and to what they add.
    /// A retired term needs none, since a better one has replaced it.
    pub fn lower(&mut self) {
        // Only the shipped lowerings are known to end.
        let users_limit = self.egraph.len() * 2;
        while self.lowered < self.egraph.len() {
            self.lowered += 1;
            let Some((term, candidates)) = self.live(Stage::Lower, Id::from(self.lowered - 1))
            else {
                continue;
            };
            for &candidate in candidates.iter() {
                if self.rules.is_shipped(candidate.position) || self.egraph.len() < users_limit {
                    self.try_rule(candidate, &term, Stage::Lower);
                }
            }
        }
        self.egraph.rebuild();
    }

    /// Shows users' rules the program as it was written, before any of it is simplified away.
    pub fn apply_users_rules(&mut self) {
        if self.rules.is_shipped(self.work.len().saturating_sub(1)) {
            return;
        }
        for term in self.egraph.written().to_vec() {
            for &candidate in self.dispatch.candidates(Stage::Explore, &term).iter() {
                if !self.rules.is_shipped(candidate.position) {
                    self.try_rule(candidate, &term, Stage::Explore);
                }
            }
        }
        self.egraph.rebuild();
    }

    /// Simplifies and explores wherever something has changed. Returns whether that changed more.
    pub fn pass(&mut self) -> bool {
        let mut changed = false;
        for class in self.dirty_classes() {
            let burst_end = self.egraph.len() + BURST;
            let mut pending = vec![class];
            while let Some(class) = pending.pop().filter(|_| !self.is_spent()) {
                let before = self.egraph.len();
                let explore = before < burst_end.min(self.explore_limit);
                if !explore {
                    if before < self.explore_limit {
                        &mut self.resumed
                    } else {
                        &mut self.postponed
                    }
                    .push(class);
                }
                changed |= self.rewrite_class(class, explore);
                // Operands come off the stack before their users.
                pending.extend((before..self.egraph.len()).rev().map(Id::from));
            }
        }
        self.egraph.rebuild();
        changed || !self.resumed.is_empty()
    }

    /// Applies the rules of a stage to every term. Returns whether that changed anything.
    pub fn sweep(&mut self, stage: Stage) -> bool {
        let mut changed = false;
        for id in (0..self.egraph.len()).map(Id::from) {
            if let Some((term, candidates)) = self.live(stage, id) {
                for &candidate in candidates.iter() {
                    changed |= self.try_rule(candidate, &term, stage);
                }
            }
        }
        self.egraph.rebuild();
        changed
    }

    /// A term with the rules of a stage for it, unless it has none or is retired.
    fn live(&mut self, stage: Stage, id: Id) -> Option<(Term, Rc<[Candidate<'a>]>)> {
        let candidates = self.dispatch.candidates(stage, self.egraph.term(id));
        (!candidates.is_empty()).then_some(())?;
        Some((self.egraph.terms(id).iter().find(|term| term.id() == id)?.clone(), candidates))
    }

    /// The classes that changed, and those whose patterns reach down to them, oldest first.
    fn dirty_classes(&mut self) -> Vec<Id> {
        let mut layer = self.egraph.take_touched();
        let egraph = &*self.egraph;
        let mut seen = vec![false; egraph.len()];
        let mut dirty = Vec::new();
        for depth in 0..=PATTERN_DEPTH {
            if depth == PATTERN_DEPTH {
                layer.append(&mut self.resumed);
            }
            let start = dirty.len();
            let classes = layer.drain(..).map(|id| egraph.find(id));
            dirty.extend(
                classes.filter(|&class| !std::mem::replace(&mut seen[usize::from(class)], true)),
            );
            if depth < PATTERN_DEPTH {
                layer.extend(
                    dirty[start..].iter().flat_map(|&class| egraph.users(class).map(Term::id)),
                );
            }
        }
        dirty.sort_by_cached_key(|&class| egraph.principal(class).id());
        dirty
    }

    fn rewrite_class(&mut self, class: Id, explore: bool) -> bool {
        let mut changed = false;
        let terms: smallvec::SmallVec<[Term; 4]> =
            self.egraph.terms(class).iter().cloned().collect();
        for term in &terms {
            let heads = OperandHeads::of(self.egraph, term);
            let possible = |candidate: &&Candidate| candidate.may_match(&heads);
            let simplifications = self.dispatch.candidates(Stage::Simplify, term);
            let mut simplifications = simplifications.iter().filter(possible);
            if simplifications.any(|&candidate| self.try_rule(candidate, term, Stage::Simplify)) {
                changed = true;
            } else if explore {
                for &candidate in
                    self.dispatch.candidates(Stage::Explore, term).iter().filter(possible)
                {
                    changed |= self.try_rule(candidate, term, Stage::Explore);
                }
            }
        }
        changed
    }

    /// Returns whether the rule changed what other rules see.
    fn try_rule(
        &mut self,
        Candidate { position, rule, case, number, .. }: Candidate,
        term: &Term,
        stage: Stage,
    ) -> bool {
        if stage != Stage::Lower && self.is_spent() {
            return false;
        }
        let (mut rewrites, mut matches): (Vec<Rewrite>, usize) = (Vec::new(), 0);
        match (&rule.body, case) {
            (Body::Coded(coded), _) => {
                rewrites.extend(coded.rewrite(self.egraph, term, &Cond::proved))
            }
            (Body::Pattern, Some(case)) => {
                let is_new = &mut |fingerprint: u64| {
                    let is_new = matches < MAX_MATCHES && self.tried.insert((number, fingerprint));
                    matches += usize::from(is_new);
                    is_new
                };
                rule.rewrite_by_case(case, self.egraph, term, &Cond::proved, is_new, &mut rewrites);
            }
            (Body::Pattern, None) => {}
        }
        let mut changed = false;
        for rewrite in rewrites {
            if !rewrite.fits(self.egraph.ty(term.id())) {
                continue;
            }
            let before = self.egraph.len();
            let new = self.egraph.add_graph(
                rewrite.graph(),
                &[rewrite.value],
                &rewrite.inputs,
                Some(term.id()),
            )[0];
            if self.egraph.find(term.id()) != self.egraph.find(new) {
                let firing = Firing { rule: position, term: term.id(), rewrite: &rewrite };
                (self.witness)(self.egraph, firing);
            }
            if self.egraph.union(term.id(), new) {
                log::trace!("{}: {} is also {new}", rule.name, term.id());
                self.work[position].fired += 1;
                changed = true;
            }
            self.work[position].terms_added += self.egraph.len() - before;
            // An older term may be the one that the newer was made from; rules still need to see it.
            if stage == Stage::Simplify && new != term.id() && !rewrite.by_newer_term {
                changed |= self.egraph.retire(term.id());
            }
        }
        changed
    }
}
