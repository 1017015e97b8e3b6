//! The work of a whole graph, as `mx.compile` would run it.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Layout, Price, Use, Work};
use crate::ir::{Graph, Value};
use crate::mlx::Target;

/// `mx.compile` ends a fused kernel this many ops below its result.
const MAX_FUSED_DEPTH: u32 = 11;

/// One value's part in an estimate.
pub(crate) struct Item<'a> {
    pub value: Value,
    /// The result of the kernel that computes it.
    pub kernel: Value,
    pub price: &'a Price,
    /// Its price, and what it takes to read or copy its operands.
    pub work: Work,
}

/// The work of computing `roots`, with the copies that the target's hazards call for.
pub(crate) fn estimate(graph: &Graph, roots: &[Value], target: &Target) -> Work {
    let mut total = Work::default();
    itemize(graph, roots, target, |item| total += item.work);
    total
}

/// Reports each part of [`estimate`], operands first.
pub(crate) fn itemize(
    graph: &Graph,
    roots: &[Value],
    target: &Target,
    mut report: impl FnMut(Item),
) {
    let needed = graph.needed_by(roots.iter().copied());
    let kernels = kernels(graph, roots, &needed);
    let mut users = vec![0u32; graph.len()];
    let live = || graph.values().filter(|value| needed[value.index()]);
    for used in live().flat_map(|value| &graph[value].operands).chain(roots) {
        users[used.index()] += 1;
    }
    let mut prices: Vec<Price> = Vec::with_capacity(graph.len());
    let (mut read, mut copied) = (FxHashSet::default(), FxHashSet::default());
    for value in graph.values() {
        let node = &graph[value];
        let layouts: SmallVec<[&Layout; 4]> =
            node.operands.iter().map(|x| &prices[x.index()].layout).collect();
        let price = Price::of(&node.op, graph.ty(value), &layouts);
        drop(layouts);
        if needed[value.index()] {
            let kernel = kernels[value.index()];
            let mut work = if kernel == value { price.work + price.store() } else { price.work };
            for (position, &operand) in node.operands.iter().enumerate() {
                let Price { layout, owned, .. } = &prices[operand.index()];
                if layout.is_reversed() && target.needs_forward(&node.op) && copied.insert(operand)
                {
                    work += layout.copy();
                }
                match Use::of(&node.op, position) {
                    Use::Fused
                        if kernels[operand.index()] == kernel
                            || !read.insert((kernel, operand)) => {}
                    Use::Fused | Use::Streamed => work += layout.read(),
                    Use::Overwritten if !owned || users[operand.index()] > 1 => {
                        work += layout.copy()
                    }
                    Use::Overwritten | Use::Held => {}
                }
            }
            report(Item { value, kernel, price: &price, work });
        }
        prices.push(price);
    }
}

/// For each value, the result of the kernel that computes it. An elementwise op joins its users'
/// kernel if they are all in one.
fn kernels(graph: &Graph, roots: &[Value], needed: &[bool]) -> Vec<Value> {
    #[derive(Clone, Copy)]
    enum Users {
        None,
        In { kernel: Value, depth: u32 },
        Apart,
    }
    let mut users = vec![Users::None; graph.len()];
    roots.iter().for_each(|root| users[root.index()] = Users::Apart);
    let mut kernels: Vec<Value> = graph.values().collect();
    for value in graph.values().rev().filter(|value| needed[value.index()]) {
        let fusable = graph[value].op.is_elementwise();
        let (kernel, depth) = match users[value.index()] {
            Users::In { kernel, depth } if fusable && depth < MAX_FUSED_DEPTH => {
                (kernel, depth + 1)
            }
            _ => (value, 1),
        };
        kernels[value.index()] = kernel;
        for operand in &graph[value].operands {
            let users = &mut users[operand.index()];
            *users = match *users {
                Users::None if fusable => Users::In { kernel, depth },
                Users::In { kernel: same, depth: other } if fusable && same == kernel => {
                    Users::In { kernel, depth: depth.max(other) }
                }
                _ => Users::Apart,
            };
        }
    }
    kernels
}
