//! A listing as JSON. docs/dumps.md describes the fields.

use serde_json::{Value, json};

use super::{Listed, Listing};
use crate::front::text::show_values;
use crate::ir::{Dim, Op, Tensor};

impl Listing {
    pub fn to_json(&self) -> Value {
        let ops: Vec<Value> = self.ops.iter().enumerate().map(|(id, op)| self.op(id, op)).collect();
        json!({ "ops": ops, "outputs": self.outputs, "assertions": self.assertions })
    }

    fn op(&self, id: usize, listed: &Listed) -> Value {
        let length = |dim: &Dim| dim.known().map_or_else(|| json!(dim.to_string()), |n| json!(n));
        json!({
            "id": id,
            "op": listed.op.name(),
            "operands": listed.operands,
            "form": format!("({})", self.spell(listed, |operand| format!("%{operand}"))),
            "label": self.label(listed),
            "fill": fill(listed),
            "name": listed.name.as_deref(),
            "dtype": listed.ty.dtype.to_string(),
            "shape": listed.ty.shape.iter().map(length).collect::<Vec<_>>(),
            "strides": listed.strides,
            "role": listed.role.name(),
            "kernel": listed.kernel,
            "operand_copies": listed.operand_copies,
            "bytes": listed.work.bytes(),
            "hazards": listed.hazards.iter().map(|hazard| hazard.name()).collect::<Vec<_>>(),
            "source_line": listed.source_line,
            "emitted_lines": listed.emitted_lines,
        })
    }
}

/// The one number of a filled array, as the format writes it.
fn fill(listed: &Listed) -> Option<String> {
    let Op::Full { value, .. } = listed.op else { return None };
    Some(show_values(&Tensor::new(listed.ty.dtype, &[], [value]).ok()?))
}
