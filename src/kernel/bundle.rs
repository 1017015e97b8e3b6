//! What one launch is to compute.

use super::{Region, element_count};
use crate::error::Result;
use crate::ir::{DType, Graph, Input, Node, Op, Program, Scalar, Type, Value};

/// Regions that do not depend on each other. The kernel has their results in this order.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Bundle {
    pub operands: Vec<Type>,
    /// Each with the positions of its operands among those. A scatter without rows is alone.
    pub regions: Vec<(Region, Vec<usize>)>,
}

impl Bundle {
    /// A program with the kernel's operands and results, for MLX's own ops to run.
    pub fn program(&self) -> Result<Program> {
        let mut program = Program::empty();
        let mut buffers = Vec::new();
        for (position, ty) in self.operands.iter().enumerate() {
            program
                .inputs
                .push(Input { name: format!("x{position}").into(), ty: Some(ty.clone()) });
            buffers.push(program.graph.push(Op::Input { position, ty: ty.clone() }, &[])?);
        }
        for (region, positions) in &self.regions {
            let operands: Vec<Value> =
                positions.iter().map(|&position| buffers[position]).collect();
            program.outputs.extend(spell(region, &operands, &mut program.graph)?);
        }
        Ok(program.with_graph(&program.graph, &program.outputs))
    }
}

/// Adds the region's ops to the graph. As in a kernel, a 16-bit float keeps 32 bits until it is
/// cast or stored.
fn spell(region: &Region, operands: &[Value], graph: &mut Graph) -> Result<Vec<Value>> {
    let cast = |graph: &mut Graph, x: Value, dtype: DType| match graph.ty(x).dtype == dtype {
        true => Ok(x),
        false => graph.push(Op::Cast(dtype), &[x]),
    };
    let mut copies: Vec<Value> = Vec::new();
    for value in region.graph.values() {
        let Node { op, operands: own } = &region.graph[value];
        let copy = if let Op::Input { position, ty } = op {
            whole(graph, operands[*position], region.buffers[*position].1, ty)?
        } else {
            graph.push(op.clone(), &own.iter().map(|x| copies[x.index()]).collect::<Vec<_>>())?
        };
        let is_half = graph.ty(copy).dtype.is_half();
        copies.push(if is_half { cast(graph, copy, DType::Float32)? } else { copy });
    }
    let stored =
        |&result: &Value| cast(graph, copies[result.index()], region.graph.ty(result).dtype);
    region.results.iter().map(stored).collect()
}

/// An array of which the buffer has the elements from `start` on. The others are never used.
fn whole(graph: &mut Graph, buffer: Value, start: i64, ty: &Type) -> Result<Value> {
    if graph.ty(buffer) == ty {
        return Ok(buffer);
    }
    let rest = element_count(ty) - start - element_count(graph.ty(buffer));
    let (widths, value) = ([(start.into(), rest.into())].into(), Scalar::from(0).cast(ty.dtype));
    let padded = graph.push(Op::Pad { widths, value }, &[buffer])?;
    graph.push(Op::Reshape(ty.shape.clone()), &[padded])
}
