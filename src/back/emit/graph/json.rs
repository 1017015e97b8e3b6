//! A listing as JSON. docs/dumps.md describes the fields.

use serde_json::{Value, json};

use super::{Listed, ListedKernel, Listing};
use crate::front::text::show_values;
use crate::ir::{Dim, Op, Tensor};
use crate::schedule::{Task, TaskKind};

impl Listing {
    pub fn to_json(&self) -> Value {
        let ops: Vec<Value> = self.ops.iter().enumerate().map(|(id, op)| self.op(id, op)).collect();
        let tasks: Vec<Value> = self.tasks.iter().map(task).collect();
        let kernels: Vec<Value> = self.kernels.iter().map(kernel).collect();
        json!({ "ops": ops, "tasks": tasks, "generated": kernels, "outputs": self.outputs, "assertions": self.assertions })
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
            "stored": listed.is_stored,
            "operand_copies": listed.operand_copies,
            "bytes": listed.work.bytes(),
            "hazards": listed.hazards.iter().map(|hazard| hazard.name()).collect::<Vec<_>>(),
            "source_line": listed.source_line,
            "emitted_lines": listed.emitted_lines,
        })
    }
}

fn task(task: &Task) -> Value {
    let kind = match task.kind {
        TaskKind::Data => "data",
        TaskKind::View => "view",
        TaskKind::Kernel => "kernel",
        TaskKind::Generated(_) => "generated_kernel",
        TaskKind::LibraryCall => "library_call",
        TaskKind::Copy => "copy",
    };
    json!({
        "kind": kind,
        "members": task.members.iter().map(|value| value.index()).collect::<Vec<_>>(),
        "operands": task.operands.iter().map(|value| value.index()).collect::<Vec<_>>(),
        "results": task.results.iter().map(|(value, _)| value.index()).collect::<Vec<_>>(),
        "kernels": task.work.kernels(),
        "bytes": task.work.bytes(),
    })
}

fn kernel(ListedKernel { task, kernel, endings }: &ListedKernel) -> Value {
    let ending = |(op, reason): &(usize, String)| json!({ "op": op, "reason": reason });
    json!({
        "task": task,
        "name": kernel.name(),
        "source": kernel.listing(),
        "endings": endings.iter().map(ending).collect::<Vec<_>>(),
    })
}

/// The one number of a filled array, as the format writes it.
fn fill(listed: &Listed) -> Option<String> {
    let Op::Full { value, .. } = listed.op else { return None };
    Some(show_values(&Tensor::new(listed.ty.dtype, &[], [value]).ok()?))
}
