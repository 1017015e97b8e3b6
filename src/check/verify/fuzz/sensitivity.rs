//! Whether a difference is one that reordered sums and the sign of zero can cause.
//!
//! Later ops may blow such a change up: `floor` of a sum, or `1 / 0.0`. So the program is run again
//! with those changes made at random, and each element may be off by as much as it then moves.

use super::super::agreement::{Leeway, epsilon_of, is_sum, parts};
use super::super::choices::Choices;
use crate::ir::interpret::{apply, bind};
use crate::ir::{Binary, DType, Op, Program, Scalar, Tensor};

const RUNS: u64 = 24;

/// How many roundings a sum is moved by at most, and the margin on what comes of it.
const ROUNDINGS: usize = 4;
const MARGIN: f64 = 4.0;

pub(super) fn explains(
    program: &Program,
    arguments: &[Tensor],
    expected: &[Tensor],
    found: &[Tensor],
) -> bool {
    let same_types = expected.iter().map(Tensor::ty).eq(found.iter().map(Tensor::ty));
    if !same_types || expected.iter().zip(found).all(|(a, b)| Leeway::SignOfZero.accepts(a, b)) {
        return same_types;
    }
    let runs = (0..RUNS).map(|seed| disturbed(program, arguments, &mut Choices::random(seed)));
    // No result, if a change makes an index leave its range or a sum comes near to overflow.
    let Some(runs) = runs.collect::<Option<Vec<Vec<Tensor>>>>() else { return true };
    expected.iter().zip(found).enumerate().all(|(output, (expected, found))| {
        expected.elements().zip(found.elements()).enumerate().all(|(at, (expected, found))| {
            let moves = runs.iter().map(|run| distance(expected, run[output].element(at)));
            distance(expected, found) <= MARGIN * moves.fold(0.0, f64::max)
        })
    })
}

/// Infinite between unequal integers, and where a NaN or an infinity comes or goes.
fn distance(a: Scalar, b: Scalar) -> f64 {
    if Leeway::SignOfZero.forgives(a, b) {
        return 0.0;
    }
    let gaps = parts(a).into_iter().zip(parts(b)).map(|(a, b)| (a - b).abs());
    let gap: f64 = gaps.sum();
    if gap.is_nan() || a.integer().is_some() { f64::INFINITY } else { gap }
}

fn disturbed(
    program: &Program,
    arguments: &[Tensor],
    choices: &mut Choices,
) -> Option<Vec<Tensor>> {
    let (graph, sizes) = (&program.graph, bind(program, arguments).ok()?);
    let mut values: Vec<Tensor> = Vec::new();
    for value in graph.values() {
        let node = &graph[value];
        let operands: Vec<&Tensor> = node.operands.iter().map(|x| &values[x.index()]).collect();
        let result = match node.op {
            Op::Input { position, .. } => arguments[position].clone(),
            _ => apply(&node.op, &operands, &sizes).ok()?,
        };
        let scales = matches!(node.op, Op::Binary(Binary::Multiply | Binary::Divide));
        values.push(match result.dtype().is_inexact() {
            true if is_sum(&node.op) || scales => {
                let terms = operands.iter().copied().filter(|_| !scales).chain([&result]);
                let largest = terms.map(largest_finite).fold(0.0, f64::max);
                (largest < overflow_threshold(result.dtype())).then_some(())?;
                shaken(&result, if scales { 0.0 } else { largest }, ROUNDINGS, choices)?
            }
            true => shaken(&result, 0.0, 0, choices)?,
            false => result,
        });
    }
    Some(program.outputs.iter().map(|output| values[output.index()].clone()).collect())
}

/// Each element moved by some roundings of itself or of `scale`, and each zero with any sign.
fn shaken(tensor: &Tensor, scale: f64, roundings: usize, choices: &mut Choices) -> Option<Tensor> {
    let epsilon = epsilon_of(tensor.dtype());
    let mut shake = |part: f64| {
        let error = choices.signed(roundings) as f64 * epsilon * scale.max(part.abs());
        // A zero must often stay one, or its sign would seldom be tried.
        let stays = !part.is_finite() || (part == 0.0 && choices.pick(&[false, true]));
        let moved = if stays { part } else { part + error };
        if moved == 0.0 { choices.pick(&[0.0, -0.0]) } else { moved }
    };
    let element = |element| match element {
        Scalar::Complex(re, im) => {
            Scalar::Complex(shake(re.into()) as f32, shake(im.into()) as f32)
        }
        real => Scalar::Float(shake(real.real())),
    };
    Tensor::new(tensor.dtype(), tensor.shape(), tensor.elements().map(element)).ok()
}

fn largest_finite(tensor: &Tensor) -> f64 {
    let finite = tensor.elements().flat_map(parts).filter(|part| part.is_finite());
    finite.filter(|_| tensor.dtype().is_inexact()).map(f64::abs).fold(0.0, f64::max)
}

/// A few terms of this size may overflow in one order, and not in another.
fn overflow_threshold(dtype: DType) -> f64 {
    let largest = match dtype {
        DType::Float16 => half::f16::MAX.to_f64(),
        DType::Float64 => f64::MAX,
        _ => f32::MAX.into(),
    };
    largest / 8.0
}
