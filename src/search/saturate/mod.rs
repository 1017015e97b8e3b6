//! Grows the e-graph with the rules, within a budget of terms and passes. Time plays no part, so
//! the same program always gives the same e-graph.

mod dispatch;
mod rewriter;

use crate::search::egraph::{Id, Terms};
use crate::search::rules::{Licence, Rewrite, Rules, Stage};
use rewriter::Rewriter;

/// Rounds of regrouping, and passes of the other rules within each.
const MAX_ROUNDS: usize = 5;
const MAX_PASSES: usize = 8;

/// Why saturation stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stop {
    /// No rule had anything to add.
    #[default]
    Saturated,
    Passes,
    Terms,
}

/// What one rule did.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RuleWork {
    /// Rewrites that told the e-graph something new.
    pub fired: usize,
    pub terms_added: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub stop: Stop,
    pub passes: usize,
    pub terms: usize,
    /// By position in the list of rules.
    pub rules: Vec<RuleWork>,
}

impl Report {
    /// Adds the report on another part of the program.
    pub fn absorb(&mut self, other: Report) {
        self.stop = self.stop.max(other.stop);
        self.passes += other.passes;
        self.terms += other.terms;
        self.rules.resize(other.rules.len(), RuleWork::default());
        for (total, part) in self.rules.iter_mut().zip(other.rules) {
            total.fired += part.fired;
            total.terms_added += part.terms_added;
        }
    }
}

/// A rewrite whose terms have been added, and whose union comes next.
pub(crate) struct Firing<'a> {
    /// The rule's position in the list of rules.
    pub rule: usize,
    /// The term that it rewrites.
    pub term: Id,
    pub rewrite: &'a Rewrite,
}

/// Is told of each rewrite that tells the e-graph something new.
pub(crate) type Witness<'a> = &'a mut dyn FnMut(&Terms, Firing);

/// The schedule. `budget` is how many terms the rules may add, lowering aside.
pub(crate) fn saturate<'a>(
    egraph: &'a mut Terms,
    rules: &'a Rules,
    licence: Licence,
    budget: usize,
    witness: Witness<'a>,
) -> Report {
    let mut rewriter = Rewriter::new(egraph, rules, licence, witness);
    // First, so that the oldest terms spell the program as written in ops that every target has.
    rewriter.lower();
    let start = rewriter.egraph.len();
    rewriter.limit = start.saturating_add(budget);
    rewriter.apply_users_rules();
    let (mut stop, mut passes) = (Stop::Passes, 0);
    for round in 1..=MAX_ROUNDS {
        // Exploring gets its budget in instalments, so that it cannot starve regrouping.
        rewriter.resume(start.saturating_add(budget / (MAX_ROUNDS + 2) * (round + 2)));
        rewriter.egraph.update_usage();
        let mut settled = false;
        for _ in 0..MAX_PASSES {
            passes += 1;
            settled = !rewriter.pass();
            if settled {
                break;
            }
        }
        rewriter.egraph.update_usage();
        let regrouped = rewriter.sweep(Stage::Regroup);
        if rewriter.is_spent() {
            break;
        } else if settled && !regrouped && !rewriter.pass() && !rewriter.has_postponed() {
            stop = Stop::Saturated;
            break;
        }
    }
    if rewriter.is_spent() {
        stop = Stop::Terms;
    }
    rewriter.lower();
    Report { stop, passes, terms: rewriter.egraph.len(), rules: rewriter.work }
}
