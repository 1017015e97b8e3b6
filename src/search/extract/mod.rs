//! Picks the cheapest form of the program that the target runs correctly.
//!
//! The cheapest graph with sharing is NP-hard to find. So a few guesses are each improved by local
//! changes, and then priced by their schedules. The program as written is one of them, and stays
//! unless another is cheaper.

mod flow;
mod problem;
mod selection;

use crate::error::{Error, Result};
use crate::ir::{Graph, Value};
use crate::mlx::Target;
use crate::mlx::cost::{Rates, Work};
use crate::schedule::{Generator, Schedule, reformed};
use crate::search::egraph::Terms;
use problem::Problem;
use selection::Selection;

/// A form that is cheaper on the whole may lose this much on one of the target's devices.
const TOLERATED_LOSS: f64 = 1.02;

/// A graph, and its values for the e-graph's roots.
pub(crate) type Extracted = (Graph, Vec<Value>);

pub(crate) fn extract(
    egraph: &Terms,
    target: &Target,
    generator: Option<Generator>,
) -> Result<Extracted> {
    let rates = Rates::blended(target);
    let problem = Problem::of(egraph, target, generator.is_some());
    let written = Selection::oldest(&problem)
        .ok_or_else(|| Error::new(format!("no rule lowers this program for {target}")))?;
    let mut best = written.to_graph(egraph);
    let guesses = guesses(written, egraph);
    if guesses.is_empty() {
        return Ok(best);
    }
    let work_of = |(graph, roots): &Extracted| {
        let other = generator.map(|generator| reformed(graph, roots, generator)).transpose()?;
        let (graph, roots) = other.iter().flatten().next().map_or((graph, roots), |x| (&x.0, &x.1));
        Ok::<_, Error>(Schedule::of(graph, roots, target, generator)?.work())
    };
    let baseline = work_of(&best)?;
    let loses_nowhere = |work: &Work| {
        Rates::of_devices(target)
            .all(|(_, own)| own.seconds(work) <= TOLERATED_LOSS * own.seconds(&baseline))
    };
    let mut lowest = rates.seconds(&baseline);
    for guess in guesses {
        let work = work_of(&guess)?;
        log::debug!("a guess takes {:.3e} s, against {lowest:.3e} s", rates.seconds(&work));
        if rates.seconds(&work) < lowest && loses_nowhere(&work) {
            (lowest, best) = (rates.seconds(&work), guess);
        }
    }
    Ok(best)
}

/// The forms that local search finds, other than the one that it starts from.
fn guesses(written: Selection, egraph: &Terms) -> Vec<Extracted> {
    let mut guesses = Vec::new();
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
        guesses.push(selection.to_graph(egraph));
        last = selection.clone();
    }
    if last.has_movable_pick(egraph) {
        flow::choose_by_paths(&mut selection);
        selection.improve();
        guesses.extend((!selection.is_same_graph(&last)).then(|| selection.to_graph(egraph)));
    }
    guesses
}
