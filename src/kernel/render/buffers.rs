//! The pointers that a kernel takes.

use crate::ir::Type;
use crate::kernel::Dialect;
use crate::kernel::element::element_count;
use crate::kernel::scalar::storage_type;

/// MLX passes an operand with fewer elements than this in Metal's `constant` address space.
const SMALLEST_ON_DEVICE: i64 = 8;

/// A kernel's operands, which are `x0`, `x1`, ... in its source, and its results, `y0`, `y1`, ...
pub(in crate::kernel) struct Buffers {
    pub operands: Vec<Type>,
    pub results: Vec<Type>,
    /// Whether the results are those of a scatter.
    pub are_added_to: bool,
}

impl Buffers {
    /// `reused` has, for each result, the operand whose buffer it may share.
    pub(super) fn parameters(&self, dialect: Dialect, reused: &[Option<usize>]) -> String {
        let may_be_shared = |k: usize| match k.checked_sub(self.operands.len()) {
            None => reused.contains(&Some(k)),
            Some(result) => reused.get(result).is_some_and(Option::is_some),
        };
        let parameter = |k| {
            let is_plain = dialect == Dialect::Metal || may_be_shared(k);
            let qualifier = if is_plain { "" } else { "__restrict " };
            format!("{} {qualifier}{}", self.pointer_type(k, dialect), self.name(k))
        };
        let positions = 0..self.operands.len() + self.results.len();
        positions.map(parameter).collect::<Vec<_>>().join(", ")
    }

    /// The buffer at this position, in the entry point. MLX's own parameters have its own types.
    pub(super) fn argument(&self, position: usize, dialect: Dialect) -> String {
        let is_reference = dialect == Dialect::Metal
            && self.operands.get(position).is_some_and(|ty| ty.shape.is_empty());
        let (ty, name) = (self.pointer_type(position, dialect), self.name(position));
        match dialect {
            Dialect::C => format!("buffers[{position}]"),
            _ if is_reference => format!("({ty})&{name}"),
            Dialect::Cuda | Dialect::Metal => format!("({ty}){name}"),
        }
    }

    fn name(&self, position: usize) -> String {
        match position.checked_sub(self.operands.len()) {
            None => format!("x{position}"),
            Some(result) => format!("y{result}"),
        }
    }

    fn pointer_type(&self, position: usize, dialect: Dialect) -> String {
        let operand = self.operands.get(position);
        let ty = operand.unwrap_or_else(|| &self.results[position - self.operands.len()]);
        let element = storage_type(ty.dtype);
        match (dialect, operand) {
            (Dialect::C | Dialect::Cuda, Some(_)) => format!("const {element}*"),
            (Dialect::C | Dialect::Cuda, None) => format!("{element}*"),
            (Dialect::Metal, Some(ty)) if element_count(ty) < SMALLEST_ON_DEVICE => {
                format!("const constant {element}*")
            }
            (Dialect::Metal, Some(_)) => format!("const device {element}*"),
            (Dialect::Metal, None) if self.are_added_to => format!("device atomic<{element}>*"),
            (Dialect::Metal, None) => format!("device {element}*"),
        }
    }
}
