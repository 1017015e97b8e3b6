//! One backward pass for the many `(grad y x)` of a text that have the same `y`.

use rustc_hash::FxHashMap;

use super::Scope;
use crate::error::Result;
use crate::front::builder::{Builder, Operand};
use crate::front::text::reader::Syntax;
use crate::ir::Value;

/// Up to this many gradients of one value get a pass each, so that each op has its own position.
const MAX_APART: usize = 8;

#[derive(Default)]
pub(super) struct Gradients {
    /// The names of the `x`s, by the name of each `y` whose pass is still to come.
    wanted: FxHashMap<String, Vec<String>>,
    /// The gradients that are made and not yet taken, by `y` and `x`.
    made: FxHashMap<[Value; 2], Value>,
}

impl Gradients {
    pub fn wanted_by(forms: &[Syntax]) -> Gradients {
        let mut wanted: FxHashMap<String, Vec<String>> = FxHashMap::default();
        let mut open: Vec<&Syntax> = forms.iter().rev().collect();
        while let Some(syntax) = open.pop() {
            match named_operands(syntax) {
                Some([y, x]) => wanted.entry(y.into()).or_default().push(x.into()),
                None => open.extend(syntax.list().unwrap_or_default().iter().rev()),
            }
        }
        wanted.retain(|_, xs| xs.len() > MAX_APART);
        Gradients { wanted, made: FxHashMap::default() }
    }

    /// The value of a call, if it is a gradient that shares its pass.
    pub fn take(&mut self, call: &Syntax, b: &mut Builder, scope: Scope) -> Result<Option<Value>> {
        let value = |name: &str| match scope(name) {
            Some(Operand::Value(value)) => Some(value),
            _ => None,
        };
        let Some(names) = named_operands(call) else { return Ok(None) };
        let [Some(y), Some(x)] = names.map(value) else { return Ok(None) };
        if let Some(xs) = self.wanted.remove(names[0]) {
            let xs: Vec<Value> = xs.iter().filter_map(|name| value(name)).collect();
            self.made.extend(xs.iter().map(|&x| [y, x]).zip(b.grads(y, &xs)?));
        }
        Ok(self.made.remove(&[y, x]))
    }
}

fn named_operands(call: &Syntax) -> Option<[&str; 2]> {
    match call.list()? {
        [head, y, x] if head.atom() == Some("grad") => Some([y.atom()?, x.atom()?]),
        _ => None,
    }
}
