//! Cuts a nest at the edges of pieces, so that each part knows its piece and tests nothing.

use super::nest::{Domain, Nest};
use crate::kernel::body::Node;

/// A part with less than one point in this many is not worth code of its own.
pub(super) const NEGLIGIBLE: i64 = 200;

/// A roll wraps once, and so is worth a cut. A division with more quotients than this is not.
const MAX_QUOTIENTS: i64 = 3;

/// Nests that together cover the given one. `choose` gets a loop and the steps at which something
/// changes, and gives those at which to cut. The parts have at most about `most` statements in all.
pub(super) fn cut(
    domain: Domain,
    whole: Nest,
    most: usize,
    choose: impl Fn(&Nest, usize, Vec<i64>) -> Vec<i64>,
) -> Vec<Nest> {
    let (volume, mut size) = (whole.volume(), whole.size());
    let (mut open, mut done) = (vec![whole], Vec::new());
    while let Some(largest) = (0..open.len()).max_by_key(|&k| open[k].volume()) {
        let nest = open.remove(largest);
        let is_worth_it = size < most && nest.volume() * NEGLIGIBLE >= volume;
        let mut cuts = nest.rolled().map(|k| (k, choose(&nest, k, edges(&nest, k))));
        let found = cuts.find(|(_, steps)| is_worth_it && !steps.is_empty());
        drop(cuts);
        let Some((number, steps)) = found else {
            done.push(nest);
            continue;
        };
        size -= nest.size();
        let (range, mut steps) = (nest.loops[number].range.clone(), steps.into_iter());
        let mut start = range.start;
        while start < range.end {
            // Once the room is used up, the rest of the loop stays whole.
            let end = steps.next().filter(|_| size < most).unwrap_or(range.end);
            let mut loops = nest.loops.clone();
            loops[number].range = start..end;
            let part = Nest::new(domain, loops);
            size += part.size();
            open.extend((!part.stores.is_empty()).then_some(part));
            start = end;
        }
    }
    // In the order of memory.
    done.sort_by_key(|nest| nest.loops.iter().map(|each| each.range.start).collect::<Vec<_>>());
    done
}

/// The steps of a loop, in order, at which a condition or a quotient of its counter alone changes.
fn edges(nest: &Nest, number: usize) -> Vec<i64> {
    let mut steps = Vec::new();
    for &id in &nest.nodes {
        let (x, thresholds) = match &nest.body[id] {
            Node::NotNegative(x) => (x, vec![0]),
            Node::Quotient(x, by) | Node::Remainder(x, by) => {
                let last = nest.body.bounds(x).1 / by;
                if last >= MAX_QUOTIENTS {
                    continue;
                }
                (x, (1..=last).map(|quotient| quotient * by).collect())
            }
            _ => continue,
        };
        let ([_], Some((own, slope))) = (&x.terms[..], nest.counters(x).next()) else { continue };
        for threshold in thresholds.into_iter().filter(|_| own == number) {
            let above = x.constant - threshold;
            steps.push(if slope > 0 {
                -above.div_euclid(slope)
            } else {
                above.div_euclid(-slope) + 1
            });
        }
    }
    let range = &nest.loops[number].range;
    steps.retain(|&step| range.start < step && step < range.end);
    steps.sort_unstable();
    steps.dedup();
    steps
}
