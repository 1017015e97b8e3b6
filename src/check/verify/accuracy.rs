//! Whether another result is as accurate as the written one; see "Floating point" in docs/format.md.
//!
//! Both are measured against the written program in float64. Its own roundings may cancel by luck,
//! so it is also run with each of them made at random. That shows, too, what later ops blow up:
//! `floor` of a sum, or `1 / 0.0`.

use super::agreement::{Format, agree, distance, is_sum, parts};
use super::choices::Choices;
use crate::ir::interpret::apply;
use crate::ir::{Binary, DType, Graph, Op, Scalar, Sizes, Tensor, Unary, Value};

/// How many times the written program's error is forgiven.
const MARGIN: f64 = 4.0;

/// How often the roundings are drawn before an error counts as too large.
const RUNS: u64 = 32;

/// One call of the program as it is written.
pub(super) struct Written<'a> {
    pub graph: &'a Graph,
    pub roots: &'a [Value],
    pub inputs: &'a [Option<&'a Tensor>],
    pub sizes: &'a Sizes,
}

impl Written<'_> {
    /// Whether `found` may stand for `expected`, which the call gives.
    pub fn allows(&self, expected: &[Tensor], found: &[Tensor]) -> bool {
        if !expected.iter().map(Tensor::ty).eq(found.iter().map(Tensor::ty)) {
            return false;
        } else if expected.iter().zip(found).all(|(a, b)| agree(a, b)) {
            return true;
        }
        // A run has no result if a rounding takes an index out of its range.
        let Some(precise) = self.in_float64(None) else { return true };
        let error = |results: &[Tensor], (output, at): (usize, usize)| {
            distance(precise[output].element(at), results[output].element(at))
        };
        let places = found.iter().enumerate();
        let mut doubts: Vec<_> =
            places.flat_map(|(k, x)| (0..x.words().len()).map(move |at| (k, at))).collect();
        doubts.retain(|&place| error(found, place) > MARGIN * error(expected, place));
        for seed in 0..RUNS {
            if doubts.is_empty() {
                break;
            }
            let Some(run) = self.in_float64(Some(&mut Choices::random(seed))) else { return true };
            doubts.retain(|&place| error(found, place) > MARGIN * error(&run, place));
        }
        doubts.is_empty()
    }

    /// The results with every real float a float64. With `roundings`, each op errs as it may in its
    /// own dtype.
    fn in_float64(&self, mut roundings: Option<&mut Choices>) -> Option<Vec<Tensor>> {
        let needed = self.graph.needed_by(self.roots.iter().copied());
        let mut values: Vec<Option<Tensor>> = vec![None; self.graph.len()];
        for value in self.graph.values().filter(|value| needed[value.index()]) {
            let (node, dtype) = (&self.graph[value], self.graph.ty(value).dtype);
            let operands = node.operands.iter().map(|x| values[x.index()].as_ref());
            let operands: Vec<&Tensor> = operands.collect::<Option<_>>()?;
            let mut result = widened(match node.op {
                Op::Input { position, .. } => self.inputs[position]?.clone(),
                Op::Cast(to) if to.is_float() => {
                    self.apply(&Op::Cast(DType::Float64), &operands)?
                }
                _ => self.apply(&node.op, &operands)?,
            })?;
            if let Some(choices) = roundings.as_deref_mut().filter(|_| dtype.is_inexact()) {
                let format = Format::of(dtype);
                let errors = self.errors(value, &operands, &result, format)?;
                result = shaken(&result, &errors, format, choices)?;
            }
            values[value.index()] = Some(result);
        }
        self.roots.iter().map(|root| values[root.index()].clone()).collect()
    }

    fn apply(&self, op: &Op, operands: &[&Tensor]) -> Option<Tensor> {
        apply(op, operands, self.sizes).ok()
    }

    /// How far each element of a value may be rounded; infinitely, where it may overflow on the way.
    fn errors(
        &self,
        value: Value,
        operands: &[&Tensor],
        result: &Tensor,
        format: Format,
    ) -> Option<Vec<f64>> {
        let op = &self.graph[value].op;
        let once = |element| format.rounding_of(magnitude(element));
        if !is_sum(op) {
            let rounds = rounds(self.graph, value);
            return Some(result.elements().map(|x| if rounds { once(x) } else { 0.0 }).collect());
        }
        let adds = if *op == Op::Binary(Binary::Subtract) { &Op::Binary(Binary::Add) } else { op };
        let total = |measure: fn(Scalar) -> f64| {
            let measured = |x: &&Tensor| match x.dtype().is_inexact() {
                true => Tensor::new(DType::Float64, x.shape(), x.elements().map(measure)).ok(),
                false => Some(Tensor::clone(x)),
            };
            let terms: Vec<Tensor> = operands.iter().map(measured).collect::<Option<_>>()?;
            self.apply(adds, &terms.iter().collect::<Vec<_>>())
        };
        let (counts, sizes) = (total(|x| f64::from(!x.is_zero()))?, total(magnitude)?);
        // The terms of a matrix product are rounded too.
        let products = if *op == Op::Matmul { 2.0 } else { 0.0 };
        let error = |at: usize| match (counts.element(at).real() + products, sizes.element(at)) {
            (..=1.0, _) => 0.0,
            (..=2.0, _) => once(result.element(at)),
            // The order of more terms is the device's choice.
            (_, size) if size.real() > format.largest() => f64::INFINITY,
            (count, size) => once(size) * count.sqrt(),
        };
        Some((0..result.words().len()).map(error).collect())
    }
}

/// Whether a float that is no sum may have lost digits.
fn rounds(graph: &Graph, value: Value) -> bool {
    match graph[value].op {
        Op::Cast(to) => graph.operand_types(value)[0].dtype.promote(to) != to,
        Op::Unary(Unary::Square) | Op::Binary(Binary::Multiply | Binary::Divide) => true,
        ref op => !op.is_reproducible(graph.ty(value).dtype),
    }
}

/// The larger finite part.
fn magnitude(number: Scalar) -> f64 {
    parts(number).into_iter().filter(|part| part.is_finite()).map(f64::abs).fold(0.0, f64::max)
}

fn widened(tensor: Tensor) -> Option<Tensor> {
    match tensor.dtype().is_float() {
        true => Tensor::new(DType::Float64, tensor.shape(), tensor.elements()).ok(),
        false => Some(tensor),
    }
}

/// Each element moved by up to twice its error, and each zero with any sign.
fn shaken(x: &Tensor, errors: &[f64], format: Format, choices: &mut Choices) -> Option<Tensor> {
    let mut shake = |part: f64, error: f64| match part + choices.signed(2) as f64 * error {
        0.0 => choices.pick(&[0.0, -0.0]),
        moved if moved.abs() > format.largest() => moved * f64::INFINITY,
        moved if moved.abs() < format.smallest() => choices.pick(&[moved, 0.0, -0.0]),
        moved => moved,
    };
    let element = |(element, &error): (Scalar, &f64)| match element {
        Scalar::Complex(re, im) => {
            Scalar::Complex(shake(re.into(), error) as f32, shake(im.into(), error) as f32)
        }
        real => Scalar::Float(shake(real.real(), error)),
    };
    Tensor::new(x.dtype(), x.shape(), x.elements().zip(errors).map(element)).ok()
}
