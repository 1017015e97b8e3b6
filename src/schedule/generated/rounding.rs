//! Which 16-bit floats a kernel must round. The others keep 32 bits until they are stored.

use super::Section;
use super::facts::Facts;
use crate::ir::{Binary, Graph, Op, Value};

/// Why a value may have no more digits than its dtype.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    None,
    /// It may be the greatest or the least of some, and must equal that when that is stored.
    Picked,
    /// Its last digit could become a jump in a result: a comparison that comes out the other way,
    /// or another integer.
    Decisive,
}

pub(super) fn mark(graph: &Graph, facts: &[Facts], exact: bool, sections: &mut [Section]) {
    let reasons = reasons(graph, facts);
    for section in sections {
        let is_rounded = |member: &Value| {
            let is_stored = || section.results.iter().any(|result| result.0 == *member);
            graph.ty(*member).dtype.is_half()
                && (exact || reasons[member.index()] != Reason::None || is_stored())
        };
        section.rounded = section.members.iter().copied().filter(is_rounded).collect();
    }
}

fn reasons(graph: &Graph, facts: &[Facts]) -> Vec<Reason> {
    let mut reasons = vec![Reason::None; graph.len()];
    for value in graph.values().rev().filter(|value| facts[value.index()].is_fusable) {
        let (op, own) = (&graph[value].op, reasons[value.index()]);
        let jumps = !graph.ty(value).dtype.is_inexact() || op.has_steps();
        let hands_on = *op == Op::Where || !op.is_elementwise();
        let of_operands = if jumps || own == Reason::Decisive {
            Reason::Decisive
        } else if picks(op) || (own == Reason::Picked && hands_on) {
            Reason::Picked
        } else {
            Reason::None
        };
        for operand in &graph[value].operands {
            reasons[operand.index()] = of_operands.max(reasons[operand.index()]);
        }
    }
    reasons
}

fn picks(op: &Op) -> bool {
    match op {
        Op::Reduce { kind, .. } => kind.is_extreme(),
        Op::Scan(scan) => scan.kind.is_extreme(),
        _ => matches!(op, Op::Binary(Binary::Maximum | Binary::Minimum)),
    }
}
