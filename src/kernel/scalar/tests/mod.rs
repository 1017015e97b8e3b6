//! Holds the C dialect to the reference interpreter.

mod harness;
mod samples;

use super::*;
use crate::ir::interpret::apply;
use crate::ir::{Binary, DType, Op, Scalar, Sizes, Tensor, Unary};
use crate::kernel::Dialect;
use harness::{Case, SANITIZED, VECTORIZED, decode, run};
use samples::{column, edges, operands};

/// The bound on a function's distance from the correctly rounded result.
const FUNCTION_ULPS: f64 = 3.0;

fn case(op: Op, expression: String, operands: Vec<Tensor>) -> Case {
    let expected = apply(&op, &operands.iter().collect::<Vec<_>>(), &Sizes::new()).unwrap();
    let dtype = operands[0].dtype();
    let is_exact = match op {
        Op::Unary(Unary::Sqrt) => dtype.is_float(),
        Op::Unary(Unary::Negative | Unary::Square) => true,
        Op::Binary(Binary::Power | Binary::Arctan2 | Binary::Logaddexp) => dtype.is_integer(),
        Op::Binary(_) | Op::Where => true,
        // The interpreter rounds twice here.
        Op::Cast(to) => !(to.is_half() && dtype.bytes() >= 4 && dtype != DType::Float32),
        _ => op.is_reproducible(dtype),
    };
    let is_single_or_more = expected.dtype().is_float() && !expected.dtype().is_half();
    let ulps = match is_exact {
        true => 0.0,
        false if is_single_or_more => FUNCTION_ULPS,
        false => 1.0,
    };
    // Its two terms, of which one is below 1, can cancel.
    let slack = if op == Op::Binary(Binary::Logaddexp) { epsilon(dtype) } else { 0.0 };
    Case { expression, operands, expected, ulps, slack }
}

fn epsilon(dtype: DType) -> f64 {
    if dtype == DType::Float64 { f64::EPSILON } else { f32::EPSILON.into() }
}

fn op_cases(dtype: DType) -> Vec<Case> {
    let (one, two) = (operands(dtype, 1), operands(dtype, 2));
    let mut cases = Vec::new();
    for &op in Unary::ALL.iter().filter(|op| op.accepts(dtype)) {
        cases.push(case(Op::Unary(op), unary(op, dtype, "a"), one.clone()));
    }
    for &op in Binary::ALL.iter().filter(|op| op.accepts(dtype)) {
        cases.push(case(Op::Binary(op), binary(op, dtype, "a", "b"), two.clone()));
    }
    let tests = column(DType::Bool, (0..two[0].shape()[0]).map(|at| (at % 3 == 0).into()));
    cases.push(case(Op::Where, select(dtype, "a", "b", "c"), [vec![tests], two].concat()));
    cases
}

/// Ops with a literal operand, for which there are shortcuts.
fn constant_cases(dtype: DType) -> Vec<Case> {
    let x = operands(dtype, 1).remove(0);
    let mut cases = Vec::new();
    for op in [Binary::Power, Binary::Remainder].into_iter().filter(|op| op.accepts(dtype)) {
        for value in [-1, 2, 3].map(Scalar::from) {
            let expression = binary(op, dtype, "a", &literal(value, dtype));
            let operands = vec![x.clone(), column(dtype, x.elements().map(|_| value))];
            cases.push(case(Op::Binary(op), expression, operands));
        }
    }
    if dtype.is_float() {
        // Nothing cancels in a softplus.
        let expression = binary(Binary::Logaddexp, dtype, "a", &literal(0.into(), dtype));
        let operands = vec![x.clone(), column(dtype, x.elements().map(|_| 0.into()))];
        cases
            .push(Case { slack: 0.0, ..case(Op::Binary(Binary::Logaddexp), expression, operands) });
    }
    cases
}

fn cast_cases(from: DType) -> [Case; 14] {
    let x = operands(from, 1);
    DType::ALL.map(|to| case(Op::Cast(to), cast(from, to, "a"), x.clone()))
}

fn literal_case(dtype: DType) -> Case {
    let values = edges(dtype);
    let choice = |(at, &value)| format!("a == {at} ? {} : ", literal(value, dtype));
    Case {
        expression: values.iter().enumerate().map(choice).collect::<String>()
            + &literal(0.into(), dtype),
        operands: vec![column(DType::Int32, (0..values.len() as i32).map(Scalar::from))],
        expected: column(dtype, values),
        ulps: 0.0,
        slack: 0.0,
    }
}

/// Every half, and the numbers at and beside each midpoint between two.
fn half_cases(half: DType) -> Vec<Case> {
    let exact = |expression, from, pairs: Vec<(Scalar, Scalar)>, to| Case {
        expression,
        operands: vec![column(from, pairs.iter().map(|pair| pair.0))],
        expected: column(to, pairs.iter().map(|pair| pair.1)),
        ulps: 0.0,
        slack: 0.0,
    };
    let all = (0..1 << 16).map(|bits| (decode(bits, half), decode(bits, half))).collect();
    let mut cases = vec![exact("a".into(), half, all, DType::Float32)];
    for from in [DType::Float32, DType::Float64, DType::Int32, DType::Int64, DType::Uint64] {
        let mut pairs = Vec::new();
        let value = |bits| decode(bits, half).real();
        for bits in
            (1..Scalar::from(f64::INFINITY).to_bits(half)).flat_map(|bits| [bits, bits | 0x8000])
        {
            let (near, far) = (value(bits), value(bits + 1));
            let step = if far.is_finite() { far - near } else { near - value(bits - 1) };
            let middle = Scalar::from(near + step / 2.0);
            if from.is_float() || step.abs() > 2.0 && middle.fits(from) {
                let middle = middle.cast(from).to_bits(from);
                let outward = if from.is_integer() && near < 0.0 { -1 } else { 1 };
                let beside = |steps: i64| decode(middle.wrapping_add_signed(steps * outward), from);
                let nearest = [(-1, near), (0, value(bits + bits % 2)), (1, far)];
                pairs.extend(nearest.map(|(steps, nearest)| (beside(steps), nearest.into())));
            }
        }
        if from == DType::Float32 {
            cases.push(exact("a".into(), from, pairs.clone(), half));
        }
        cases.push(exact(cast(from, half, "a"), from, pairs, DType::Float32));
    }
    cases
}

/// In units of the last place. NaN and the infinities are near only themselves, and real numbers
/// of opposite signs are far apart, zeros too. A complex number's unit goes by its modulus.
fn distance(found: Scalar, expected: Scalar, dtype: DType) -> f64 {
    match (found, expected) {
        _ if found == expected => 0.0,
        (Scalar::Complex(a, b), Scalar::Complex(c, d)) if expected.is_finite() => {
            let [a, b, c, d] = [a, b, c, d].map(f64::from);
            let unit = (c.hypot(d) * f64::from(f32::EPSILON)).max(f32::from_bits(1).into());
            // Parts that differ only in the sign of a zero are still not the same bits.
            (a - c).hypot(b - d) / unit + f64::MIN_POSITIVE
        }
        (Scalar::Float(a), Scalar::Float(b)) if a.is_finite() && b.is_finite() => {
            found.to_bits(dtype).abs_diff(expected.to_bits(dtype)) as f64
        }
        _ => f64::INFINITY,
    }
}

/// Whether the IR says what the result is.
fn is_specified(case: &Case, at: usize) -> bool {
    let (x, expected) = (case.operands[0].element(at), case.expected.element(at));
    let to = case.expected.dtype();
    if case.operands[0].dtype().is_inexact() && to.is_integer() {
        return Scalar::from(x.real()).fits(to);
    }
    let is_finite = expected.is_finite() && case.operands.iter().all(|x| x.element(at).is_finite());
    is_finite || to != DType::Complex64 || case.ulps == 0.0
}

fn assert_right(cases: &[&Case], results: &[Vec<Scalar>]) {
    let mut faults = Vec::new();
    for (case, results) in cases.iter().zip(results) {
        let is_right = |at: usize| {
            let (found, expected) = (results[at], case.expected.element(at));
            distance(found, expected, case.expected.dtype()) <= case.ulps
                || (found.real() - expected.real()).abs() < case.slack
        };
        if let Some(at) = (0..results.len()).find(|&at| !is_right(at) && is_specified(case, at)) {
            let show = |x: &Tensor| format!("{} {}", x.dtype(), x.element(at));
            let operands: Vec<String> = case.operands.iter().map(show).collect();
            let (expression, expected) = (&case.expression, show(&case.expected));
            faults.push(format!("`{expression}` of {operands:?}: {}, not {expected}", results[at]));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn every_case() -> Vec<Case> {
    let mut cases = Vec::new();
    for dtype in DType::ALL {
        cases.extend(op_cases(dtype));
        cases.extend(constant_cases(dtype));
        cases.extend(cast_cases(dtype));
        cases.push(literal_case(dtype));
    }
    cases
}

#[test]
fn every_op_cast_and_literal_agrees_with_the_interpreter_under_the_sanitizers() {
    let cases = every_case();
    let cases: Vec<&Case> = cases.iter().collect();
    assert_right(&cases, &run(&cases, SANITIZED));
}

#[test]
fn halves_load_exactly_and_round_once_to_the_nearest_even() {
    let cases = [DType::Float16, DType::Bfloat16].map(half_cases);
    let cases: Vec<&Case> = cases.iter().flatten().collect();
    assert_right(&cases, &run(&cases, VECTORIZED));
}

#[test]
fn vectors_give_the_same_bits_as_scalars() {
    let cases = op_cases(DType::Float32).into_iter().chain(constant_cases(DType::Int32));
    let cases: Vec<Case> = cases.collect();
    let cases: Vec<&Case> = cases.iter().collect();
    let vectors = run(&cases, VECTORIZED);
    for ((case, scalars), vectors) in cases.iter().zip(run(&cases, SANITIZED)).zip(vectors) {
        assert!(scalars == vectors, "{}", case.expression);
    }
}

#[test]
fn each_gpu_defines_every_function_that_an_op_calls() {
    assert!(all_functions_of(Dialect::Cuda).contains("double"));
    assert!(!all_functions_of(Dialect::Metal).contains("double"));
}

fn all_functions_of(dialect: Dialect) -> String {
    let has = |op: Op, dtype| dialect != Dialect::Metal || !needs_doubles(&op, dtype);
    let dtypes = || DType::ALL.into_iter().filter(|&dtype| has(Op::Where, dtype));
    let mut body = String::new();
    for dtype in dtypes() {
        let unaries =
            Unary::ALL.iter().filter(|&&op| op.accepts(dtype) && has(Op::Unary(op), dtype));
        let binaries =
            Binary::ALL.iter().filter(|&&op| op.accepts(dtype) && has(Op::Binary(op), dtype));
        let expressions = (unaries.map(|&op| unary(op, dtype, "a")))
            .chain(binaries.map(|&op| binary(op, dtype, "a", "b")))
            .chain(dtypes().map(|to| cast(dtype, to, "a")))
            .chain([select(dtype, "a", "b", "c")]);
        body.extend(expressions.map(|expression| expression + ";\n"));
    }
    let source = prelude(dialect, &body) + &body;
    let words = source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let is_ours = |word: &&str| word.contains('_') && word.ends_with(|c: char| c.is_ascii_digit());
    for name in words.filter(is_ours) {
        assert!(!prelude(dialect, name).is_empty(), "{name}");
    }
    source
}

#[test]
fn the_prelude_holds_only_what_the_body_needs() {
    for dialect in [Dialect::C, Dialect::Cuda, Dialect::Metal] {
        assert_eq!(prelude(dialect, "float my_exp_f32 = a + b;  // not exp_f32"), "");
        let text = prelude(dialect, "sigmoid_f32(a) + sigmoid_f32(b)");
        assert_eq!(text.matches("sigmoid_f32").count(), 1);
        assert!(text.find("exp_f32").unwrap() < text.find("sigmoid_f32").unwrap());
        assert!(!text.contains("f64") && !text.contains("#include"));
    }
}
