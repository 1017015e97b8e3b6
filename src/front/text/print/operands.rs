//! Operands without what reading puts back: a broadcast, or the array around a number.

use super::{form::Item, literal, names::Names};
use crate::ir::{Binary, Dim, Graph, Op, Scalar, Value};

/// The one number of a filled array. An empty constant counts as zeros.
pub(super) fn fill(op: &Op) -> Option<Scalar> {
    match op {
        Op::Full { value, .. } => Some(*value),
        Op::Constant(tensor) if tensor.words().is_empty() => {
            Some(Scalar::Int(0).cast(tensor.dtype()))
        }
        _ => None,
    }
}

/// An operand in its shortest form, for a place that supplies both its dtype and its shape.
pub(super) fn shortest(graph: &Graph, value: Value, names: &Names) -> Item {
    match fill(&graph[value].op).filter(|_| !names.is_wanted_for(value)) {
        Some(number) => Item::Fixed(literal::number(number, graph.ty(value).dtype)),
        None => Item::Value(unbroadcast(graph, value, names)),
    }
}

/// The value from which NumPy's broadcasting makes this one.
fn unbroadcast(graph: &Graph, mut value: Value, names: &Names) -> Value {
    if let (Op::Broadcast(to), &[x]) = (&graph[value].op, &graph[value].operands[..])
        && !names.is_wanted_for(value)
        && is_plain_broadcast(graph, x, to)
    {
        value = x;
    }
    if let (Op::Reshape(to), &[x]) = (&graph[value].op, &graph[value].operands[..])
        && !names.is_wanted_for(value)
        && to.strip_suffix(graph.ty(x).shape()).is_some_and(|new| new.iter().all(|d| d.is(1)))
    {
        value = x;
    }
    value
}

/// Whether it is known which axes are stretched.
pub(super) fn is_plain_broadcast(graph: &Graph, x: Value, to: &[Dim]) -> bool {
    graph.ty(x).shape.iter().zip(to).all(|(from, to)| from == to || from.is(1))
}

/// The operands of a binary op or a `where`, which have one shape. One stays whole, to give the
/// others that shape; one of the last two stays an array, to give the other its dtype.
pub(super) fn elementwise(graph: &Graph, value: Value, names: &Names) -> Vec<Item> {
    let operands = &graph[value].operands;
    let mut items: Vec<Item> = operands.iter().map(|&x| shortest(graph, x, names)).collect();
    let keep =
        |position: usize, items: &mut Vec<Item>| items[position] = Item::Value(operands[position]);
    let (left, right) = (operands.len() - 2, operands.len() - 1);
    let is_number = |item: &Item| matches!(item, Item::Fixed(_));

    // As a bare number, a negative power of an integer is refused.
    let is_negative = matches!(fill(&graph[operands[right]].op), Some(Scalar::Int(..0)));
    if is_negative && graph[value].op == Op::Binary(Binary::Power) {
        keep(right, &mut items);
    }
    if is_number(&items[left]) && is_number(&items[right]) {
        keep(left, &mut items);
    }
    let is_whole = |(item, x): (&Item, &Value)| matches!(item, Item::Value(own) if own == x);
    if !items.iter().zip(operands).any(is_whole) {
        keep(items.iter().position(|item| !is_number(item)).unwrap_or(left), &mut items);
    }
    items
}
