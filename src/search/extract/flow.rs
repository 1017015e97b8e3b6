//! Chooses ways from the inputs up. A value's price is split evenly between its users, so shared
//! work is not counted many times over. Logic synthesis knows this as area flow.

use super::options::{Need, Way, WayId};
use super::selection::Selection;
use crate::mlx::cost::Use;

/// Chooses anew for every need, expecting each to have as many users as it has now.
pub(super) fn choose_all(selection: &mut Selection) {
    choose(selection, false);
    selection.recount();
}

/// Chooses for the needs that have no user, given that all others are there already.
pub(super) fn choose_unused(selection: &mut Selection) {
    choose(selection, true);
}

fn choose(selection: &mut Selection, only_unused: bool) {
    let options = selection.options;
    let is_fixed =
        |selection: &Selection, need: Need| only_unused && selection.user_count(need) > 0;
    let mut flows: Vec<f64> = (0..options.needs.len())
        .map(|need| if is_fixed(selection, need) { 0.0 } else { f64::INFINITY })
        .collect();
    let order = selection.order.clone();
    for component in
        order.chunk_by(|&a, &b| options.needs[a].component == options.needs[b].component)
    {
        // Needs that depend on each other take a second look, once each has a price.
        for &need in component.iter().cycle().take(2 * component.len() - 1) {
            if is_fixed(selection, need) {
                continue;
            }
            let flow_of = |selection: &Selection, way: &Way| {
                way.own + way.uses().map(|(x, how)| share(selection, flows[x], x, how)).sum::<f64>()
            };
            // Ways are compared as their result's user would pay for them.
            let price =
                |selection: &Selection, way: &Way| flow_of(selection, way) + way.store + way.read;
            let mut lowest = price(selection, selection.way(need));
            for &way in &options.needs[need].ways {
                let cheaper = |way: WayId| {
                    Some(price(selection, &options.ways[way])).filter(|&own| own < lowest)
                };
                let Some(own) =
                    Some(way).filter(|&way| selection.is_feasible(way)).and_then(cheaper)
                else {
                    continue;
                };
                if !selection.may_cycle(way) {
                    selection.choose(way);
                    lowest = own;
                }
            }
            flows[need] = flow_of(selection, selection.way(need));
        }
    }
}

/// What one user pays for an operand whose own flow is `flow`.
fn share(selection: &Selection, flow: f64, operand: Need, how: Use) -> f64 {
    let way = selection.way(operand);
    // A rule that makes a value to take several slices of it means all of them to be used.
    let users = match selection.user_count(operand) {
        0 if how == Use::Held => selection.options.needs[operand].slices.max(1),
        users => users.max(1),
    };
    let stored = (flow + way.store) / f64::from(users);
    match how {
        Use::Fused if way.fusable && users == 1 => flow,
        Use::Fused | Use::Streamed => stored + way.read,
        Use::Overwritten if !way.owned || users > 1 => stored + way.copy,
        Use::Overwritten | Use::Held => stored,
    }
}
