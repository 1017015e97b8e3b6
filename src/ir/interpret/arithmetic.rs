//! The elementwise ops on single numbers. Results are wide; the caller converts them to their dtype.

use std::{cmp::Ordering, f64::consts::FRAC_2_SQRT_PI};

use num_complex::Complex64;

use crate::ir::{Binary, DType, Scalar, Unary};

pub(super) fn widen(x: Scalar) -> Complex64 {
    match x {
        Scalar::Complex(re, im) => Complex64::new(re.into(), im.into()),
        _ => x.real().into(),
    }
}

fn narrow(z: Complex64) -> Scalar {
    Scalar::Complex(z.re as f32, z.im as f32)
}

/// `op` must accept the dtype of `x`.
pub(super) fn unary(op: Unary, x: Scalar) -> Scalar {
    match (op, x) {
        (Unary::LogicalNot, _) => Scalar::Bool(x.is_zero()),
        (
            Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Round,
            Scalar::Bool(_) | Scalar::Int(_),
        ) => x,
        (Unary::Negative, Scalar::Int(x)) => Scalar::Int(-x),
        (Unary::Invert, Scalar::Int(x)) => Scalar::Int(!x),
        (Unary::Abs, Scalar::Int(x)) => Scalar::Int(x.abs()),
        (Unary::Sign, Scalar::Int(x)) => Scalar::Int(x.signum()),
        (Unary::Square, Scalar::Int(x)) => Scalar::Int(x.wrapping_mul(x)),
        (_, Scalar::Complex(..)) => narrow(complex_unary(op, widen(x))),
        _ => Scalar::Float(real_unary(op, x.real())),
    }
}

/// libm, unlike the system's library, gives the same bits on every machine.
fn real_unary(op: Unary, x: f64) -> f64 {
    match op {
        Unary::Negative => -x,
        Unary::Abs => x.abs(),
        Unary::Sign if x == 0.0 => 0.0,
        Unary::Sign => x.signum(),
        Unary::Square => x * x,
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Trunc => x.trunc(),
        Unary::Exp => libm::exp(x),
        Unary::Expm1 => libm::expm1(x),
        Unary::Log => libm::log(x),
        Unary::Log1p => libm::log1p(x),
        Unary::Sqrt => x.sqrt(),
        Unary::Rsqrt => 1.0 / x.sqrt(),
        Unary::Sin => libm::sin(x),
        Unary::Cos => libm::cos(x),
        Unary::Sinh => libm::sinh(x),
        Unary::Cosh => libm::cosh(x),
        Unary::Tanh => libm::tanh(x),
        Unary::Sigmoid => 1.0 / (1.0 + libm::exp(-x)),
        Unary::Erf => libm::erf(x),
        Unary::LogicalNot => (x == 0.0).into(),
        Unary::Tan => libm::tan(x),
        Unary::Arcsin => libm::asin(x),
        Unary::Arccos => libm::acos(x),
        Unary::Arctan => libm::atan(x),
        Unary::Arcsinh => libm::asinh(x),
        Unary::Arccosh if x < 1.0 => f64::NAN,
        Unary::Arccosh => libm::acosh(x),
        Unary::Arctanh => libm::atanh(x),
        Unary::Log2 => libm::log2(x),
        Unary::Log10 => libm::log10(x),
        Unary::Erfinv => erfinv(x),
        Unary::Round => x.round_ties_even(),
        Unary::Invert | Unary::Real | Unary::Imag | Unary::Conjugate => {
            unreachable!("`{}` takes no float", op.name())
        }
    }
}

/// Newton's method from 0. `erf` is concave there, so the steps rise to the root and never pass it.
fn erfinv(x: f64) -> f64 {
    let size = x.abs();
    if size.is_nan() || size >= 1.0 {
        return if size == 1.0 { x * f64::INFINITY } else { f64::NAN };
    }
    let mut root = 0.0;
    loop {
        // Near 1, only the complement has the digits.
        let gap = if size < 0.5 { size - libm::erf(root) } else { libm::erfc(root) - (1.0 - size) };
        let next = root + gap * libm::exp(root * root) / FRAC_2_SQRT_PI;
        if next <= root {
            return next.copysign(x);
        }
        root = next;
    }
}

fn logaddexp(a: f64, b: f64) -> f64 {
    // Equal infinities have no difference.
    let gap = if a == b { 0.0 } else { (a - b).abs() };
    a.max(b) + libm::log1p(libm::exp(-gap))
}

/// A count that is out of range acts as the width does.
fn shift_count(count: i128, dtype: DType) -> u32 {
    let width = 8 * dtype.bytes() as u32;
    u32::try_from(count).map_or(width, |count| count.min(width))
}

fn complex_unary(op: Unary, z: Complex64) -> Complex64 {
    use Unary::*;
    match op {
        Negative => -z,
        Abs => z.norm().into(),
        Sign => match (z.re.is_infinite(), z.im.is_infinite()) {
            (true, false) => z.re.signum().into(),
            (false, true) => Complex64::new(0.0, z.im.signum()),
            _ if z.norm() == 0.0 => 0.0.into(),
            _ => z / z.norm(),
        },
        Square => z * z,
        Exp if z.im == 0.0 => Complex64::new(libm::exp(z.re), z.im),
        Exp => z.exp(),
        Log => z.ln(),
        Sqrt => z.sqrt(),
        Sin => z.sin(),
        Cos => z.cos(),
        Sinh => z.sinh(),
        Cosh => z.cosh(),
        // The quotient of `sinh` and `cosh` overflows long after it has settled at one.
        Tanh if z.re.abs() > 100.0 => z.re.signum().into(),
        Tanh => z.tanh(),
        Tan if z.im.abs() > 100.0 => Complex64::new(0.0, z.im.signum()),
        Tan => z.tan(),
        Real => z.re.into(),
        Imag => z.im.into(),
        Conjugate => z.conj(),
        Floor | Ceil | Trunc | Round | Expm1 | Log1p | Log2 | Log10 | Rsqrt | Sigmoid | Erf
        | Erfinv | Arcsin | Arccos | Arctan | Arcsinh | Arccosh | Arctanh | LogicalNot | Invert => {
            unreachable!("`{}` takes no complex operand", op.name())
        }
    }
}

/// Complex numbers are ordered by real part, then imaginary part. A NaN is unordered.
fn order(a: Scalar, b: Scalar) -> Option<Ordering> {
    match (a, b) {
        (Scalar::Int(a), Scalar::Int(b)) => Some(a.cmp(&b)),
        _ => {
            let (a, b) = (widen(a), widen(b));
            Some(a.re.partial_cmp(&b.re)?.then(a.im.partial_cmp(&b.im)?))
        }
    }
}

/// Both operands are of `dtype`, which `op` must accept.
pub(super) fn binary(op: Binary, a: Scalar, b: Scalar, dtype: DType) -> Scalar {
    use Binary::*;
    let ordered = |test: fn(Ordering) -> bool| order(a, b).is_some_and(test);
    let first_if = |test| if widen(a).is_nan() || ordered(test) { a } else { b };
    let bits = |x: Scalar| x.integer().expect("a bitwise op takes integers");
    match op {
        Less => ordered(Ordering::is_lt).into(),
        LessEqual => ordered(Ordering::is_le).into(),
        Greater => ordered(Ordering::is_gt).into(),
        GreaterEqual => ordered(Ordering::is_ge).into(),
        Equal => ordered(Ordering::is_eq).into(),
        NotEqual => (!ordered(Ordering::is_eq)).into(),
        Maximum => first_if(Ordering::is_gt),
        Minimum => first_if(Ordering::is_lt),
        LogicalAnd => (!a.is_zero() && !b.is_zero()).into(),
        LogicalOr => (!a.is_zero() || !b.is_zero()).into(),
        Add => by_kind(a, b, |a, b| a + b, |a, b| a + b, |a, b| a + b),
        Subtract => by_kind(a, b, |a, b| a - b, |a, b| a - b, |a, b| a - b),
        Multiply => by_kind(a, b, i128::wrapping_mul, |a, b| a * b, |a, b| a * b),
        Power => by_kind(a, b, integer_power, libm::pow, complex_power),
        Divide if dtype == DType::Complex64 => narrow(complex_divide(widen(a), widen(b))),
        Divide => Scalar::Float(a.real() / b.real()),
        FloorDivide => divmod(a, b, dtype).0,
        Remainder => divmod(a, b, dtype).1,
        Arctan2 => libm::atan2(a.real(), b.real()).into(),
        Logaddexp => logaddexp(a.real(), b.real()).into(),
        BitwiseAnd => Scalar::Int(bits(a) & bits(b)),
        BitwiseOr => Scalar::Int(bits(a) | bits(b)),
        BitwiseXor => Scalar::Int(bits(a) ^ bits(b)),
        LeftShift => Scalar::Int(bits(a) << shift_count(bits(b), dtype)),
        RightShift => Scalar::Int(bits(a) >> shift_count(bits(b), dtype)),
    }
}

fn by_kind(
    a: Scalar,
    b: Scalar,
    integer: impl Fn(i128, i128) -> i128,
    real: impl Fn(f64, f64) -> f64,
    complex: impl Fn(Complex64, Complex64) -> Complex64,
) -> Scalar {
    match (a, a.integer().zip(b.integer())) {
        (_, Some((a, b))) => Scalar::Int(integer(a, b)),
        (Scalar::Complex(..), _) => narrow(complex(widen(a), widen(b))),
        _ => Scalar::Float(real(a.real(), b.real())),
    }
}

fn integer_power(mut base: i128, mut exponent: i128) -> i128 {
    let mut power = i128::from(exponent >= 0);
    while exponent > 0 {
        if exponent % 2 == 1 {
            power = power.wrapping_mul(base);
        }
        (base, exponent) = (base.wrapping_mul(base), exponent / 2);
    }
    power
}

fn complex_power(base: Complex64, exponent: Complex64) -> Complex64 {
    let is_small_integer = exponent.im == 0.0 && exponent.re.fract() == 0.0;
    if exponent == Complex64::ZERO {
        Complex64::ONE
    } else if base == Complex64::ZERO {
        if exponent.re > 0.0 { Complex64::ZERO } else { Complex64::new(f64::NAN, f64::NAN) }
    } else if is_small_integer && exponent.re.abs() < 100.0 {
        let power = base.powu(exponent.re.abs() as u32);
        if exponent.re < 0.0 { complex_divide(Complex64::ONE, power) } else { power }
    } else {
        (exponent * base.ln()).exp()
    }
}

/// Smith's method, which decides NumPy's results for zero and infinite divisors.
fn complex_divide(a: Complex64, b: Complex64) -> Complex64 {
    if b == Complex64::ZERO {
        a / 0.0
    } else if b.re.abs() >= b.im.abs() {
        let ratio = b.im / b.re;
        Complex64::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
    } else {
        let ratio = b.re / b.im;
        Complex64::new(a.re * ratio + a.im, a.im * ratio - a.re) / (b.im + b.re * ratio)
    }
}

/// The quotient rounded down, and the remainder, which has the sign of the divisor.
fn divmod(a: Scalar, b: Scalar, dtype: DType) -> (Scalar, Scalar) {
    if let (Scalar::Int(a), Scalar::Int(b)) = (a, b) {
        let quotient = (a * b.signum()).checked_div_euclid(b.abs());
        let (quotient, remainder) = quotient.map_or((0, 0), |q| (q, a - q * b));
        return (Scalar::Int(quotient), Scalar::Int(remainder));
    }
    let round = |x: f64| if dtype == DType::Float64 { x } else { f64::from(x as f32) };
    let (a, b) = (a.real(), b.real());
    let mut remainder = a % b;
    if b == 0.0 {
        return ((a / b).into(), remainder.into());
    }
    // Going by the remainder, which is exact, keeps the two consistent: `1 // 0.1` is 9.
    let mut nearly_whole = round(round(a - remainder) / b);
    if remainder == 0.0 {
        remainder = remainder.copysign(b);
    } else if (remainder < 0.0) != (b < 0.0) {
        (nearly_whole, remainder) = (round(nearly_whole - 1.0), remainder + b);
    }
    let quotient = match nearly_whole.floor() {
        _ if nearly_whole == 0.0 => 0.0f64.copysign(a / b),
        below if nearly_whole - below > 0.5 => below + 1.0,
        below => below,
    };
    (quotient.into(), remainder.into())
}
