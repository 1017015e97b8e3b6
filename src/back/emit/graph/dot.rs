//! A listing in Graphviz's language.

use super::{Listed, Listing, MAX_LABEL, Role};
use crate::front::text::reader::clipped;

impl Listing {
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph program {\n  node [fontname=monospace shape=box]\n");
        let mut kernels = vec![Vec::new(); self.ops.len()];
        for (id, op) in self.ops.iter().enumerate() {
            dot += &format!("  n{id} [label={}{}]\n", quoted(&self.lines(op)), style(op));
            for (position, operand) in op.operands.iter().enumerate() {
                let label = format!(" [label={position}]");
                let label = if op.operands.len() > 1 { &label } else { "" };
                dot += &format!("  n{operand} -> n{id}{label}\n");
            }
            kernels[op.kernel].push(format!("n{id}"));
        }
        for (id, members) in kernels.iter().enumerate().filter(|(_, members)| members.len() > 1) {
            let members = members.join(" ");
            dot += &format!("  subgraph cluster_{id} {{ label=\"fused kernel\" {members} }}\n");
        }
        for (kind, roots) in [("output", &self.outputs), ("assertion", &self.assertions)] {
            for (k, root) in roots.iter().enumerate() {
                dot += &format!("  {kind}{k} [label=\"{kind} {k}\" shape=plaintext]\n");
                dot += &format!("  n{root} -> {kind}{k}\n");
            }
        }
        dot + "}\n"
    }

    fn lines(&self, op: &Listed) -> Vec<String> {
        let mut lines = vec![self.label(op), clipped(&op.ty.to_string(), MAX_LABEL)];
        if let Some(name) = op.name.as_ref().filter(|_| op.role != Role::Input) {
            lines[0] = format!("{} = {}", clipped(name, MAX_LABEL), lines[0]);
        }
        lines.extend(op.hazards.iter().map(|hazard| format!("avoids {}", hazard.name())));
        lines
    }
}

fn style(op: &Listed) -> &'static str {
    match op.role {
        Role::Input => " shape=ellipse",
        Role::Constant => " shape=plaintext",
        Role::View => " style=dashed",
        Role::Copy => " peripheries=2",
        Role::Elementwise | Role::Compute => "",
    }
}

/// Graphviz reads escapes and HTML entities in a label.
fn quoted(lines: &[String]) -> String {
    let escaped =
        |line: &String| line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.iter().map(escaped).collect::<Vec<_>>().join(r"\n"))
}
