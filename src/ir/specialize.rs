//! Putting other integers, such as the numbers of one call, in the place of a program's.

use std::sync::Arc;

use super::{
    Assertion, Callee, Dim, Graph, Input, Literal, Node, Op, Opaque, Program, Range, Scalar, Sizes,
    Type, Value, Window,
};
use crate::error::{Result, ensure};

type Map<'a> = &'a dyn Fn(&Dim) -> Dim;

impl Program {
    /// The program for one call, given each input's shape, or for an `int` input its one value.
    #[doc(hidden)]
    pub fn at_sizes(&self, inputs: &[Vec<i64>]) -> Result<Program> {
        let mut sizes = Sizes::new();
        for (input, numbers) in self.inputs.iter().zip(inputs) {
            let names = match &input.ty {
                Some(ty) => ty.shape.iter().map(Dim::name).collect(),
                None => vec![Some(&input.name)],
            };
            for (name, &number) in names.into_iter().zip(numbers) {
                sizes.extend(name.map(|name| (name.clone(), number)));
            }
        }
        self.specialized(&sizes)
    }

    /// Whether some length or integer is known only at the call.
    pub(crate) fn is_symbolic(&self) -> bool {
        let is_open = |dim: &Dim| dim.known().is_none();
        self.graph.values().any(|value| {
            let attributes = self.graph[value].op.attribute_dims();
            self.graph.ty(value).shape.iter().chain(attributes).any(is_open)
        })
    }

    /// The program for one call: each named length and `int` input is replaced by its number.
    ///
    /// The `int` inputs stay in the signature, unused. Fails if `sizes` lacks a name or breaks a
    /// requirement; the result has no requirements.
    pub(crate) fn specialized(&self, sizes: &Sizes) -> Result<Program> {
        for input in &self.inputs {
            let is_given = match &input.ty {
                Some(ty) => ty.shape.iter().all(|length| length.eval(sizes).is_some()),
                None => sizes.contains_key(&input.name),
            };
            ensure!(is_given, "the size of input `{}` is not given", input.name);
        }
        for requirement in &self.requirements {
            ensure!(requirement.cond.holds_for(sizes), "{}", requirement.message);
        }
        let number = |dim: &Dim| dim.eval(sizes).map_or_else(|| dim.clone(), Dim::from);
        let mut graph = Graph::default();
        let mut new: Vec<Value> = Vec::with_capacity(self.graph.len());
        for value in self.graph.values() {
            let (Node { op, operands }, origin) = (&self.graph[value], self.graph.origin(value));
            let operands: Vec<Value> = operands.iter().map(|each| new[each.index()]).collect();
            let copy = graph.push(op.map_dims(&number), &operands);
            let copy = copy.map_err(|error| error.at(origin.span))?;
            graph.note_origin(copy, origin);
            new.push(copy);
        }
        let input = |old: &Input| Input {
            name: old.name.clone(),
            ty: old.ty.as_ref().map(|ty| ty.map_dims(&number)),
        };
        let assertion =
            |old: &Assertion| Assertion { holds: new[old.holds.index()], ..old.clone() };
        Ok(Program {
            inputs: self.inputs.iter().map(input).collect(),
            graph,
            outputs: self.outputs.iter().map(|output| new[output.index()]).collect(),
            requirements: Vec::new(),
            assertions: self.assertions.iter().map(assertion).collect(),
        })
    }
}

impl Op {
    /// The same op on other integers, in normal form. A size that becomes a number is a `Full`.
    pub fn map_dims(&self, map: Map) -> Op {
        let all = |dims: &[Dim]| -> Arc<[Dim]> { dims.iter().map(map).collect() };
        match self {
            Op::Input { position, ty } => Op::Input { position: *position, ty: ty.map_dims(map) },
            Op::Full { value, ty } => Op::Full { value: *value, ty: ty.map_dims(map) },
            &Op::Size { ref value, dtype } => {
                let value = map(value);
                match value.known() {
                    Some(number) => Op::Full {
                        value: Scalar::from(number).cast(dtype),
                        ty: Type::new(dtype, [0; 0]),
                    },
                    None => Op::Size { value, dtype },
                }
            }
            Op::Arange { start, step, count, dtype } => {
                let Range { start, step, count } = Range::new(map(start), map(step), map(count));
                Op::Arange { start, step, count, dtype: *dtype }
            }
            Op::Broadcast(shape) => Op::Broadcast(all(shape)),
            Op::Reshape(shape) => Op::Reshape(all(shape)),
            Op::Slice(window) => Op::Slice(window.map_dims(map)),
            Op::Strided { shape, strides, offset } => {
                Op::Strided { shape: all(shape), strides: all(strides), offset: map(offset) }
            }
            Op::SliceGrad { window, shape } => {
                Op::SliceGrad { window: window.map_dims(map), shape: all(shape) }
            }
            Op::Update { window, mode } => Op::Update { window: window.map_dims(map), mode: *mode },
            Op::Pad { widths, value } => Op::Pad {
                widths: widths.iter().map(|(before, after)| (map(before), map(after))).collect(),
                value: *value,
            },
            Op::Roll { axis, shift } => Op::Roll { axis: *axis, shift: map(shift) },
            Op::Opaque { call, result } => {
                Op::Opaque { call: Arc::new(call.map_dims(map)), result: *result }
            }
            Op::Constant(_) | Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => {
                self.clone()
            }
            Op::Transpose(_) | Op::Flip(_) | Op::Concatenate { .. } => self.clone(),
            Op::Gather { .. } | Op::Scatter { .. } | Op::TakeAlong { .. } => self.clone(),
            Op::Sort(sort) => {
                Op::Sort(super::Sort { start: map(&sort.start), count: map(&sort.count), ..*sort })
            }
            Op::Reduce { .. } | Op::Scan(_) | Op::Matmul => self.clone(),
        }
    }
}

impl Type {
    fn map_dims(&self, map: Map) -> Type {
        Type::new(self.dtype, self.shape.iter().map(map))
    }
}

impl Window {
    fn map_dims(&self, map: Map) -> Window {
        self.iter().map(|r| Range::new(map(&r.start), map(&r.step), map(&r.count))).collect()
    }
}

impl Opaque {
    fn map_dims(&self, map: Map) -> Opaque {
        let callee = match &self.callee {
            Callee::Mlx { path, positional, keywords } => Callee::Mlx {
                path: path.clone(),
                positional: positional.iter().map(|literal| literal.map_dims(map)).collect(),
                keywords: keywords.iter().map(|(key, x)| (key.clone(), x.map_dims(map))).collect(),
            },
            Callee::Host(name) => Callee::Host(name.clone()),
            Callee::Pullback { of, wrt } => {
                Callee::Pullback { of: Arc::new(of.map_dims(map)), wrt: wrt.clone() }
            }
        };
        let results = self.results.iter().map(|ty| ty.map_dims(map)).collect();
        Opaque { callee, results, needs: self.needs.clone() }
    }
}

impl Literal {
    fn map_dims(&self, map: Map) -> Literal {
        match self {
            Literal::Dim(dim) => Literal::Dim(map(dim)),
            Literal::Tuple(items) => {
                Literal::Tuple(items.iter().map(|x| x.map_dims(map)).collect())
            }
            Literal::None | Literal::Number(_) | Literal::DType(_) | Literal::Text(_) => {
                self.clone()
            }
        }
    }
}
