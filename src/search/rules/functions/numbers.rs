//! Functions of numbers, integers, tests and elementwise ops.

use crate::ir::interpret;
use crate::ir::{Cond, DType, Op, Scalar, Sizes, Tensor, Type, Unary};

functions! { judge;
    /// The test fails.
    "not"(test: Test) -> Test { !test.clone() }
    /// Exactly one of the tests holds.
    "differ"(left: Test, right: Test) -> Test {
        (left.clone() & !right.clone()) | (!left.clone() & right.clone())
    }
    /// The sum of two integers.
    "+"(left: Int, right: Int) -> Int { left + right }
    /// The difference of two integers.
    "-"(left: Int, right: Int) -> Int { left - right }
    /// The product of two integers.
    "*"(left: Int, right: Int) -> Int { left * right }
    /// Two integers are equal.
    "equal"(left: Int, right: Int) -> Test { left.equals(right) }
    /// `left >= right`.
    "at-least"(left: Int, right: Int) -> Test { left.at_least(right) }
    /// A sequence has no negative member, and a step other than zero.
    "never-negative"(start: Int, step: Int, count: Int) -> Test {
        (step.at_least(1) & start.at_least(0)) | (step.below(0) & (step * (count - 1) + start).at_least(0))
    }
    /// Every member of a sequence fits in `int32`.
    "small"(start: Int, step: Int, count: Int) -> Test {
        let ends = [start.clone(), step.clone(), step * count + start];
        Cond::all(ends.map(|end| end.at_least(i32::MIN) & end.at_most(i32::MAX)))
    }
    /// The number is zero, of either sign.
    "zero"(number: Number) -> Test { number.is_zero().into() }
    /// The number is neither NaN nor infinite.
    "finite"(number: Number) -> Test { number.is_finite().into() }
    /// A number of an integer dtype, as an integer.
    "as-integer"(number: Number) -> Int { i32::try_from(number.integer()?).ok()?.into() }
    /// The op is `floor`, `ceil` or `trunc`.
    "rounds"(op: Function) -> Test {
        matches!(op, Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Round)).into()
    }
    /// The op applied to a number of this dtype, if every device gives the same bits.
    "apply"(op: Function, number: Number, dtype: DType) -> Number { fold(op, &[*number], *dtype)? }
    /// The op applied to two numbers of this dtype, if every device gives the same bits.
    "apply-pair"(op: Function, left: Number, right: Number, dtype: DType) -> Number {
        fold(op, &[*left, *right], *dtype)?
    }
    /// The dtype that an op of one or two operands gives for operands of this dtype.
    "result-dtype"(op: Function, dtype: DType) -> DType {
        let ty = Type::new(*dtype, [0; 0]);
        op.result_type(&vec![&ty; if matches!(op, Op::Binary(_)) { 2 } else { 1 }]).ok()?.dtype
    }
}

fn fold(op: &Op, numbers: &[Scalar], dtype: DType) -> Option<Scalar> {
    let tensors: Vec<Tensor> = numbers
        .iter()
        .map(|&number| Tensor::new(dtype, &[], [number]).ok())
        .collect::<Option<_>>()?;
    let ty = tensors.first()?.ty();
    op.result_type(&vec![&ty; numbers.len()]).ok().filter(|_| op.is_reproducible(dtype))?;
    let result = interpret::apply(op, &tensors.iter().collect::<Vec<_>>(), &Sizes::new()).ok()?;
    Some(result.element(0))
}
