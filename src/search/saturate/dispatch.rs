//! Finds the few rules that can match a term, by its op and by the ops of its operands.

use std::{hash::BuildHasher, rc::Rc};

use rustc_hash::FxHashMap;

use crate::search::egraph::{Term, Terms};
use crate::search::rules::{Body, Case, Head, Licence, Rule, Rules, Stage};

/// A set of heads, as bits.
type Heads = u64;

#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    /// The rule's position in the list of rules.
    pub position: usize,
    pub rule: &'a Rule,
    /// `None` for a rule in Rust.
    pub case: Option<&'a Case>,
    /// No other candidate has it.
    pub number: usize,
    /// The heads that the operands must have between them.
    needs: Heads,
}

impl Candidate<'_> {
    pub fn may_match(&self, operands: &OperandHeads) -> bool {
        self.needs & !operands.0 == 0
    }
}

/// The heads of all terms of a term's operands.
pub(super) struct OperandHeads(Heads);

impl OperandHeads {
    pub fn of(egraph: &Terms, term: &Term) -> OperandHeads {
        let terms = term.operands().iter().flat_map(|&operand| egraph.terms(operand));
        let heads = |inner: &Term| {
            let any_elementwise =
                if inner.op().is_elementwise() { bit(Head::Elementwise) } else { 0 };
            Head::of(inner.op()).map_or(0, bit) | any_elementwise
        };
        OperandHeads(terms.fold(0, |all, inner| all | heads(inner)))
    }
}

fn bit(head: Head) -> Heads {
    // Two heads with one bit only let a rule be tried in vain.
    1 << (rustc_hash::FxBuildHasher.hash_one(head) % u64::from(Heads::BITS))
}

pub(super) struct Dispatch<'a> {
    rules: &'a Rules,
    licence: Licence,
    numbered: usize,
    known: FxHashMap<(Stage, Option<Head>, usize), Rc<[Candidate<'a>]>>,
}

impl<'a> Dispatch<'a> {
    pub fn new(rules: &'a Rules, licence: Licence) -> Dispatch<'a> {
        Dispatch { rules, licence, numbered: 0, known: FxHashMap::default() }
    }

    /// The rules of a stage that take the term's op, in order.
    pub fn candidates(&mut self, stage: Stage, term: &Term) -> Rc<[Candidate<'a>]> {
        let (op, operand_count) = (term.op(), term.operands().len());
        let collect = || {
            let mut candidates = Vec::new();
            for (position, rule) in self.rules.iter().enumerate() {
                let mut add = |case, needs| {
                    self.numbered += 1;
                    candidates.push(Candidate {
                        position,
                        rule,
                        case,
                        number: self.numbered,
                        needs,
                    });
                };
                match &rule.body {
                    _ if !rule.stages.contains(&stage) || !self.licence.allows(rule) => {}
                    Body::Coded(coded) if coded.may_match(op) => {
                        add(None, coded.operand.map_or(0, bit))
                    }
                    Body::Coded(_) => {}
                    Body::Pattern => {
                        for case in
                            rule.cases.iter().filter(|case| case.may_match(op, operand_count))
                        {
                            add(
                                Some(case),
                                case.operand_heads().fold(0, |all, head| all | bit(head)),
                            );
                        }
                    }
                }
            }
            candidates.into()
        };
        self.known.entry((stage, Head::of(op), operand_count)).or_insert_with(collect).clone()
    }
}
