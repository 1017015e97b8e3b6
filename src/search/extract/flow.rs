//! Chooses nodes from the inputs up. A value's price is split evenly between its users, so shared
//! work is not counted many times over. Logic synthesis knows this as area flow.

use super::problem::{ClassId, Node};
use super::selection::Selection;
use crate::mlx::cost::Use;

/// Chooses anew for every class, expecting each to have as many users as it has now.
pub(super) fn choose_all(selection: &mut Selection) {
    choose(selection, false, shared_flow);
    selection.recount();
}

/// Chooses anew for every class by its dearest path from an input. A value with many users looks
/// cheap to each of them, so only this shows that all of them could do with a part of it.
pub(super) fn choose_by_paths(selection: &mut Selection) {
    choose(selection, false, dearest_path);
    selection.recount();
}

/// Chooses for the classes that have no user, given that all others are there already.
pub(super) fn choose_unused(selection: &mut Selection) {
    choose(selection, true, shared_flow);
}

/// What a node's operands add to its price, given the price of each class.
type Operands = fn(&Selection, &[f64], &Node) -> f64;

fn shared_flow(selection: &Selection, flows: &[f64], node: &Node) -> f64 {
    node.uses().map(|(x, how)| share(selection, flows[x], x, how)).sum()
}

fn dearest_path(selection: &Selection, flows: &[f64], node: &Node) -> f64 {
    let path = |(x, how): (ClassId, Use)| match selection.node(x) {
        operand if how == Use::Fused && operand.fusable => flows[x],
        operand if how == Use::Held => flows[x] + operand.store,
        operand => flows[x] + operand.store + operand.read,
    };
    node.uses().map(path).fold(0.0, f64::max)
}

fn choose(selection: &mut Selection, only_unused: bool, operands: Operands) {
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
            let flow_of =
                |selection: &Selection, node: &Node| node.own + operands(selection, &flows, node);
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
