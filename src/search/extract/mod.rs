//! Picks the cheapest form of the program that the target runs correctly.
//!
//! The cheapest graph with sharing is NP-hard to find. So a few guesses are each improved by local
//! changes, and then priced as whole graphs. The program as written is one of them, and stays
//! unless another is cheaper.

mod flow;
mod options;
mod selection;

use crate::error::{Error, Result};
use crate::ir::{Graph, Value};
use crate::mlx::{
    Target,
    cost::{Rates, Work, estimate},
};
use crate::search::egraph::Terms;
use options::Options;
use selection::Selection;

/// A form that is cheaper on the whole may lose this much on one of the target's devices.
const TOLERATED_LOSS: f64 = 1.02;

/// A graph, and its values for the e-graph's roots.
pub(crate) type Extracted = (Graph, Vec<Value>);

pub(crate) fn extract(egraph: &Terms, target: &Target) -> Result<Extracted> {
    let rates = Rates::blended(target);
    let options = Options::of(egraph, target, &rates);
    let written = Selection::oldest(&options)
        .ok_or_else(|| Error::new(format!("no rule lowers this program for {target}")))?;
    let priced = |selection: &Selection| {
        let (graph, roots) = selection.to_graph(egraph);
        (estimate(&graph, &roots, target), (graph, roots))
    };
    let (baseline, mut best) = priced(&written);
    let loses_nowhere = |work: &Work| {
        Rates::of_devices(target)
            .all(|(_, own)| own.seconds(work) <= TOLERATED_LOSS * own.seconds(&baseline))
    };
    let mut lowest = rates.seconds(&baseline);
    let (mut selection, mut last) = (written.clone(), written);
    // First the program as written, then twice a guess from how the last form shares its values.
    for guess in 0..3 {
        if guess > 0 {
            flow::choose_all(&mut selection);
        }
        selection.improve();
        if selection.is_same_graph(&last) {
            if guess > 0 {
                break;
            }
            continue;
        }
        let (work, extracted) = priced(&selection);
        log::debug!("guess {guess}: {:.3e} s, against {lowest:.3e} s", rates.seconds(&work));
        if rates.seconds(&work) < lowest && loses_nowhere(&work) {
            (lowest, best) = (rates.seconds(&work), extracted);
        }
        last = selection.clone();
    }
    Ok(best)
}
