//! Chooses nodes from the inputs up. A value's price is split evenly between its users, so shared
//! work is not counted many times over. Logic synthesis knows this as area flow.

use super::problem::{ClassId, Node};
use super::selection::Selection;
use crate::mlx::cost::Use;

/// Chooses anew for every class, expecting each to have as many users as it has now.
pub(super) fn choose_all(selection: &mut Selection) {
    choose(selection, false);
    selection.recount();
}

/// Chooses for the classes that have no user, given that all others are there already.
pub(super) fn choose_unused(selection: &mut Selection) {
    choose(selection, true);
}

fn choose(selection: &mut Selection, only_unused: bool) {
    let problem = selection.problem;
    let is_fixed =
        |selection: &Selection, class: ClassId| only_unused && selection.user_count(class) > 0;
    let mut flows: Vec<f64> = (0..problem.classes.len())
        .map(|class| if is_fixed(selection, class) { 0.0 } else { f64::INFINITY })
        .collect();
    let order = selection.order.clone();
    for component in
        order.chunk_by(|&a, &b| problem.classes[a].component == problem.classes[b].component)
    {
        // Classes that depend on each other take a second look, once each has a price.
        for &class in component.iter().cycle().take(2 * component.len() - 1) {
            if is_fixed(selection, class) {
                continue;
            }
            let flow_of = |selection: &Selection, node: &Node| {
                node.own
                    + node.uses().map(|(x, how)| share(selection, flows[x], x, how)).sum::<f64>()
            };
            // Nodes are compared as their result's user would pay for them.
            let price = |selection: &Selection, node: &Node| {
                flow_of(selection, node) + node.store + node.read
            };
            let mut lowest = price(selection, selection.node(class));
            for &node in &problem.classes[class].nodes {
                if !selection.is_feasible(node) {
                    continue;
                }
                let own = price(selection, &problem.nodes[node]);
                if own < lowest && !selection.may_cycle(node) {
                    selection.choose(node);
                    lowest = own;
                }
            }
            flows[class] = flow_of(selection, selection.node(class));
        }
    }
}

/// What one user pays for an operand whose own flow is `flow`.
fn share(selection: &Selection, flow: f64, operand: ClassId, how: Use) -> f64 {
    let node = selection.node(operand);
    // A rule that makes a value to take several slices of it means all of them to be used.
    let users = match selection.user_count(operand) {
        0 if how == Use::Held => selection.problem.classes[operand].slices.max(1),
        users => users.max(1),
    };
    let stored = (flow + node.store) / f64::from(users);
    match how {
        Use::Fused if node.fusable && users == 1 => flow,
        Use::Fused | Use::Streamed => stored + node.read,
        Use::Overwritten if !node.owned || users > 1 => stored + node.copy,
        Use::Overwritten | Use::Held => stored,
    }
}
