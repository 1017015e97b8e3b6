//! `--check-bounds`: an index that is out of range becomes an error, and touches no memory.

use rustc_hash::FxHashMap;

use super::Builder;
use crate::error::Result;
use crate::ir::{Assertion, Binary, DType, Dim, Node, Op, Program, Value};

/// The program with an assertion for each index array that is not proved to be in range. As in a
/// kernel, its elements that are out of range mean the nearest end of the axis.
///
/// Call this before optimizing: an assertion is a root, so it stays when its gather is cut away.
pub(crate) fn with_bounds_checks(program: &Program) -> Result<Program> {
    let mut b = Builder { shares: true, ..Builder::default() };
    program.requirements.iter().for_each(|requirement| b.require(requirement.clone()));
    let mut guarded: FxHashMap<(Value, Dim), Value> = FxHashMap::default();
    let mut new: Vec<Value> = Vec::with_capacity(program.graph.len());
    for value in program.graph.values() {
        let Node { op, operands } = &program.graph[value];
        let origin = program.graph.origin(value);
        b.set_span(origin.span);
        let mut operands: Vec<Value> = operands.iter().map(|each| new[each.index()]).collect();
        if let Some((axis, first)) = first_index(op) {
            let shape = b.ty(operands[0]).shape.clone();
            for (index, length) in operands[first..].iter_mut().zip(&shape[axis..]) {
                let key = (*index, length.clone());
                *index = guarded.get(&key).copied().map_or_else(|| b.guard(*index, length), Ok)?;
                guarded.insert(key, *index);
            }
        }
        let copy = b.push(op.clone(), &operands)?;
        b.graph.note_origin(copy, origin);
        new.push(copy);
    }
    let earlier = program.assertions.iter();
    let earlier = earlier.map(|old| Assertion { holds: new[old.holds.index()], ..old.clone() });
    Ok(Program {
        inputs: program.inputs.clone(),
        graph: b.graph,
        outputs: program.outputs.iter().map(|output| new[output.index()]).collect(),
        requirements: b.requirements,
        assertions: earlier.chain(b.assertions).collect(),
    })
}

/// The first axis that an op indexes by an array, and that array's position among the operands.
fn first_index(op: &Op) -> Option<(usize, usize)> {
    match op {
        Op::Gather { axis } | Op::TakeAlong { axis } => Some((*axis, 1)),
        Op::Scatter { axis, .. } => Some((*axis, 2)),
        Op::Input { .. } | Op::Full { .. } | Op::Constant(_) | Op::Size { .. } => None,
        Op::Arange { .. } | Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => None,
        Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) => None,
        Op::SliceGrad { .. } | Op::Update { .. } | Op::Pad { .. } | Op::Concatenate { .. } => None,
        Op::Roll { .. } | Op::Reduce { .. } | Op::Scan(_) | Op::Sort(_) | Op::Matmul => None,
        Op::Strided { .. } | Op::Opaque { .. } => None,
    }
}

impl Builder {
    /// Asserts that the index suits an axis of this length, and returns one that surely does.
    fn guard(&mut self, index: Value, length: &Dim) -> Result<Value> {
        if let Some(extremes) = self.extremes(index)? {
            let cond = self.in_range(index, &extremes, length);
            if self.required.contains(&cond) || cond.proved() {
                return Ok(index);
            }
        }
        let message = self.describe(index, length);
        self.need_index(length.at_least(1) | self.is_empty(index), || message.clone())?;
        let dtype = self.ty(index).dtype;
        let limit = self.length_as_array(length, dtype)?;
        let mut is_outside = self.binary(Binary::GreaterEqual, index, limit)?;
        let last = self.binary(Binary::Subtract, limit, 1)?;
        let mut inside = self.binary(Binary::Minimum, index, last)?;
        if dtype != DType::Uint32 {
            let least = self.length_as_array(&-length, dtype)?;
            let is_below = self.binary(Binary::Less, index, least)?;
            is_outside = self.binary(Binary::LogicalOr, is_outside, is_below)?;
            inside = self.binary(Binary::Maximum, inside, least)?;
        }
        let outside = self.sum(is_outside, None, false)?;
        let holds = self.binary(Binary::Equal, outside, 0)?;
        self.assert(Assertion { holds, message });
        Ok(inside)
    }

    /// A length, or its negative, always fits an index dtype, and so needs no requirement.
    fn length_as_array(&mut self, length: &Dim, dtype: DType) -> Result<Value> {
        match length.known() {
            Some(length) => self.astype(length, dtype),
            None => self.push(Op::Size { value: length.clone(), dtype }, &[]),
        }
    }

    fn describe(&self, index: Value, length: &Dim) -> String {
        let name = self.sources(index).find_map(|each| self.graph.origin(each).name.as_ref());
        let name = name.map(|name| format!(" in `{name}`")).unwrap_or_default();
        let place = self.span.map(|span| format!("line {}, column {}: ", span.line, span.column));
        let place = place.unwrap_or_default();
        format!("{place}an index{name} is out of range for an axis of length {length}")
    }
}
