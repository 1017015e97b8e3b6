//! One op on its own, for reports and dumps.

use super::form::{Form, Item, subscript};
use super::names::Names;
use crate::front::text::sexp::show;
use crate::ir::{Input, Op, Program, Type};

/// The op as the format writes it, without the brackets. Each operand is given as its text and its
/// type; one whose text is empty is left out.
pub(crate) fn spell(op: &Op, operands: &[(&str, &Type)], ty: &Type) -> String {
    if let Op::Input { position, .. } = op {
        return format!("input {position}");
    }
    let mut program = Program::empty();
    let mut values = Vec::new();
    for (position, &(_, ty)) in operands.iter().enumerate() {
        program.inputs.push(Input { name: format!("%{position}").into(), ty: Some(ty.clone()) });
        let input = Op::Input { position, ty: ty.clone() };
        values.push(program.graph.push_typed(input, &[], ty.clone()));
    }
    let value = program.graph.push_typed(op.clone(), &values, ty.clone());
    let word = |item: Item| match item {
        Item::Fixed(tree) => show(&tree),
        Item::Value(operand) => operands[operand.index()].0.into(),
        Item::Indices { axis, arrays } => {
            let arrays = arrays.iter().map(|array| operands[array.index()].0);
            let arrays = arrays.map(|array| if array.is_empty() { "i" } else { array });
            show(&subscript(axis, arrays))
        }
    };
    let words = Form::of(&program.graph, value, &Names::new(&program)).items.into_iter().map(word);
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
