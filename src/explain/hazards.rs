//! The hazards that the program as written would meet, and how the result keeps clear of each.

use std::collections::BTreeSet;

use crate::back::emit::Listing;
use crate::ir::{Op, Program, Unary};
use crate::mlx::{Hazard, Target};

#[derive(Clone, Debug)]
pub(super) struct Avoided {
    pub hazard: Hazard,
    /// How many ops need a workaround, in the program as written and in the result.
    pub before: usize,
    pub after: usize,
    /// The source lines of those ops.
    pub lines: BTreeSet<u32>,
}

impl Avoided {
    pub fn outcome(&self) -> String {
        let ops = |count: usize| format!("{count} op{}", if count == 1 { "" } else { "s" });
        match (self.before, self.after) {
            (before, 0) => format!("rewritten away at {}", ops(before)),
            (before, after) if after < before => {
                format!("worked around at {}, down from {before}", ops(after))
            }
            (_, after) => format!("worked around at {}", ops(after)),
        }
    }
}

/// In the order of the catalogue.
pub(super) fn avoided(
    written: &Program,
    target: &Target,
    before: &Listing,
    after: &Listing,
) -> Vec<Avoided> {
    let unmet = |hazard| Avoided { hazard, before: 0, after: 0, lines: BTreeSet::new() };
    let mut all: Vec<Avoided> = Hazard::ALL.iter().copied().map(unmet).collect();
    let mut note = |hazard: Hazard, is_after: bool, line: Option<u32>| {
        for entry in all.iter_mut().filter(|entry| entry.hazard == hazard) {
            *if is_after { &mut entry.after } else { &mut entry.before } += 1;
            entry.lines.extend(line);
        }
    };
    for (listing, is_after) in [(before, false), (after, true)] {
        for op in &listing.ops {
            op.hazards.iter().for_each(|&hazard| note(hazard, is_after, op.source_line));
        }
    }
    // A lowering rule avoids this one, so no plan has a workaround for it.
    let (graph, trunc) = (&written.graph, Op::Unary(Unary::Trunc));
    for value in graph.values().filter(|&value| graph[value].op == trunc && !target.can_run(&trunc))
    {
        note(Hazard::TruncBuiltin, false, graph.origin(value).span.map(|span| span.line));
    }
    all.retain(|entry| entry.before + entry.after > 0);
    all
}
