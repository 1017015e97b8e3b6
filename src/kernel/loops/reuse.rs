//! Which results may be written over an operand, because each place of that is read only by the
//! iteration that writes it.

use super::nest::{Nest, StoreKind};
use crate::ir::Type;
use crate::kernel::body::Node;
use crate::kernel::element::element_count;

/// For each result, an operand that it may replace. No operand is named twice.
///
/// Each of `parts` has the passes that run in turn over some of the kernel's points.
pub(crate) fn reusable(
    parts: &[Vec<&Nest>],
    operands: &[Type],
    results: &[Type],
) -> Vec<Option<usize>> {
    let size = |ty: &Type| (element_count(ty), ty.dtype.bytes());
    let mut reused = Vec::new();
    for (result, ty) in results.iter().enumerate() {
        let suits = |&operand: &usize| {
            size(&operands[operand]) == size(ty)
                && !reused.contains(&Some(operand))
                && parts.iter().all(|passes| can_overwrite(passes, operand, result))
        };
        reused.push((0..operands.len()).find(suits));
    }
    reused
}

/// An iteration makes all its loads before its stores, so the pass that stores may load too.
fn can_overwrite(passes: &[&Nest], operand: usize, result: usize) -> bool {
    let stores = |pass: usize| passes[pass].stores.iter().filter(|store| store.result == result);
    let writer = (0..passes.len()).find(|&pass| stores(pass).next().is_some());
    passes.iter().enumerate().all(|(pass, nest)| {
        nest.nodes.iter().all(|&id| match &nest.body[id] {
            Node::Load { operand: read, offset, .. } if *read == operand => {
                writer.filter(|&writer| pass <= writer).is_some_and(|writer| {
                    let plain = stores(writer).filter(|store| store.kind == StoreKind::Plain);
                    plain.filter(|store| store.when.is_empty()).any(|store| store.offset == *offset)
                })
            }
            _ => true,
        })
    })
}
