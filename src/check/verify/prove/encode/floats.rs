//! The two models of floating point.

use half::{bf16, f16};

use super::Element;
use super::numbers::bit;
use super::script::{Script, all, any, equal, ite, not};
use crate::ir::{Binary, DType, Op, Unary};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Float {
    /// IEEE 754 in this format, rounding to nearest. There is one NaN.
    Ieee(DType),
    /// A real number, whether `+inf` has been added to it, and whether `-inf` has. Both make NaN.
    /// So addition works part by part, and is associative.
    Real,
}

impl Float {
    pub fn sorts(self) -> Vec<&'static str> {
        match self {
            Float::Ieee(DType::Float16) => vec!["Float16"],
            Float::Ieee(DType::Bfloat16) => vec!["(_ FloatingPoint 8 8)"],
            Float::Ieee(DType::Float64) => vec!["Float64"],
            Float::Ieee(_) => vec!["Float32"],
            Float::Real => vec!["Real", "Bool", "Bool"],
        }
    }

    /// The function that converts to this format.
    pub fn conversion(self) -> &'static str {
        match self {
            Float::Ieee(DType::Float16) => "(_ to_fp 5 11)",
            Float::Ieee(DType::Bfloat16) => "(_ to_fp 8 8)",
            Float::Ieee(DType::Float64) => "(_ to_fp 11 53)",
            Float::Ieee(_) | Float::Real => "(_ to_fp 8 24)",
        }
    }

    pub fn constant(self, value: f64) -> Element {
        let bits = match self {
            Float::Ieee(DType::Float16) => format!("{:04x}", f16::from_f64(value).to_bits()),
            Float::Ieee(DType::Bfloat16) => format!("{:04x}", bf16::from_f64(value).to_bits()),
            Float::Ieee(DType::Float64) => format!("{:016x}", value.to_bits()),
            Float::Ieee(_) => format!("{:08x}", (value as f32).to_bits()),
            Float::Real => {
                // No double has more decimals than this.
                let size = format!("{:.1074}", if value.is_finite() { value.abs() } else { 0.0 });
                let size = format!("{}0", size.trim_end_matches('0'));
                let real = if value < 0.0 { format!("(- {size})") } else { size };
                let has = |infinity: f64| (value.is_nan() || value == infinity).to_string();
                return vec![real, has(f64::INFINITY), has(f64::NEG_INFINITY)];
            }
        };
        vec![format!("({} #x{bits})", self.conversion())]
    }

    pub fn normal(self, x: &[String]) -> Element {
        match self {
            Float::Ieee(_) => x.into(),
            Float::Real => vec![ite(&is_special(x), "0.0", &x[0]), x[1].clone(), x[2].clone()],
        }
    }

    pub fn is_zero(self, x: &[String]) -> String {
        match self {
            Float::Ieee(_) => format!("(fp.isZero {})", x[0]),
            Float::Real => all([not(&is_special(x)), equal(&x[0], "0.0")]),
        }
    }

    fn is_nan(self, x: &[String]) -> String {
        match self {
            Float::Ieee(_) => format!("(fp.isNaN {})", x[0]),
            Float::Real => all([x[1].clone(), x[2].clone()]),
        }
    }

    pub fn is_finite_nonzero(self, x: &[String]) -> String {
        match self {
            Float::Ieee(_) => format!("(or (fp.isNormal {0}) (fp.isSubnormal {0}))", x[0]),
            Float::Real => all([not(&is_special(x)), not(&equal(&x[0], "0.0"))]),
        }
    }

    fn is_less(self, a: &[String], b: &[String]) -> String {
        if let Float::Ieee(_) = self {
            return format!("(fp.lt {} {})", a[0], b[0]);
        }
        let by_size = any([a[2].clone(), b[1].clone(), format!("(< {} {})", a[0], b[0])]);
        all([not(&a[1]), not(&b[2]), by_size])
    }

    fn is_equal(self, a: &[String], b: &[String]) -> String {
        if let Float::Ieee(_) = self {
            return format!("(fp.eq {} {})", a[0], b[0]);
        }
        let (left, right) = (self.normal(a), self.normal(b));
        all(left.iter().zip(&right).map(|(a, b)| equal(a, b)).chain([not(&self.is_nan(a))]))
    }

    /// The result of an op, if the model defines it. A comparison gives 0 or 1.
    pub fn apply(self, op: &Op, x: &[Element], script: &mut Script) -> Option<Element> {
        use {Binary::*, Unary::*};
        let (a, b) = (&x[0], &x[x.len() - 1]);
        let select = |test: String, yes: &Element, no: &Element| -> Element {
            yes.iter().zip(no).map(|(yes, no)| ite(&test, yes, no)).collect()
        };
        let test = |test: String| vec![bit(&test)];
        let zero = self.constant(0.0);
        Some(match *op {
            Op::Binary(Less) => test(self.is_less(a, b)),
            Op::Binary(Greater) => test(self.is_less(b, a)),
            Op::Binary(LessEqual) => test(any([self.is_less(a, b), self.is_equal(a, b)])),
            Op::Binary(GreaterEqual) => test(any([self.is_less(b, a), self.is_equal(a, b)])),
            Op::Binary(Equal) => test(self.is_equal(a, b)),
            Op::Binary(NotEqual) => test(not(&self.is_equal(a, b))),
            Op::Binary(Maximum) => select(any([self.is_nan(a), self.is_less(b, a)]), a, b),
            Op::Binary(Minimum) => select(any([self.is_nan(a), self.is_less(a, b)]), a, b),
            Op::Unary(Sign) => {
                let rest = select(self.is_nan(a), a, &zero);
                let rest = select(self.is_less(a, &zero), &self.constant(-1.0), &rest);
                select(self.is_less(&zero, a), &self.constant(1.0), &rest)
            }
            Op::Unary(Square) => self.apply(&Op::Binary(Multiply), x, script)?,
            Op::Binary(Subtract) => {
                let negated = self.apply(&Op::Unary(Negative), &x[1..], script)?;
                self.apply(&Op::Binary(Add), &[a.clone(), negated], script)?
            }
            _ if self == Float::Real => on_reals(op, a, b, script)?,
            _ => vec![on_ieee(op, &a[0], &b[0])?],
        })
    }
}

fn on_ieee(op: &Op, a: &str, b: &str) -> Option<String> {
    use {Binary::*, Unary::*};
    // z3 takes minutes to see that these commute.
    let (first, second) = (a.min(b), a.max(b));
    Some(match op {
        Op::Unary(Negative) => format!("(fp.neg {a})"),
        Op::Unary(Abs) => format!("(fp.abs {a})"),
        Op::Unary(Floor) => format!("(fp.roundToIntegral RTN {a})"),
        Op::Unary(Ceil) => format!("(fp.roundToIntegral RTP {a})"),
        Op::Unary(Trunc) => format!("(fp.roundToIntegral RTZ {a})"),
        Op::Binary(Add) => format!("(fp.add RNE {first} {second})"),
        Op::Binary(Multiply) => format!("(fp.mul RNE {first} {second})"),
        Op::Binary(Divide) => format!("(fp.div RNE {a} {b})"),
        _ => return None,
    })
}

fn is_special(x: &[String]) -> String {
    any([x[1].clone(), x[2].clone()])
}

fn on_reals(op: &Op, a: &Element, b: &Element, script: &mut Script) -> Option<Element> {
    use {Binary::*, Unary::*};
    let [real, up, down] = [0, 1, 2].map(|part| a[part].clone());
    let floor = format!("(to_real (to_int {real}))");
    let ceil = format!("(- (to_real (to_int (- {real}))))");
    let is_negative = format!("(< {real} 0.0)");
    Some(match op {
        Op::Unary(Negative) => vec![format!("(- {real})"), down, up],
        Op::Unary(Abs) => {
            let size = ite(&is_negative, &format!("(- {real})"), &real);
            vec![size, is_special(a), all([up, down])]
        }
        Op::Unary(Floor) => vec![floor, up, down],
        Op::Unary(Ceil) => vec![ceil, up, down],
        Op::Unary(Trunc) => vec![ite(&is_negative, &ceil, &floor), up, down],
        Op::Binary(Add) => {
            vec![format!("(+ {real} {})", b[0]), any([up, b[1].clone()]), any([down, b[2].clone()])]
        }
        Op::Binary(Multiply) => real_product(a, b, script),
        Op::Binary(Divide) => {
            // A zero has no sign here, so its reciprocal may be either infinity.
            let (is_zero, is_nan) = (Float::Real.is_zero(b), Float::Real.is_nan(b));
            let is_up = script.call(&format!("sign of {}", b.join(" ")), &[], "Bool");
            let size = ite(&is_special(b), "0.0", &format!("(/ 1.0 {})", b[0]));
            let has = |sign: String| any([is_nan.clone(), all([is_zero.clone(), sign])]);
            let reciprocal = [script.share("Real", size), has(is_up.clone()), has(not(&is_up))];
            real_product(a, &reciprocal, script)
        }
        _ => return None,
    })
}

fn real_product(a: &[String], b: &[String], script: &mut Script) -> Element {
    let real = Float::Real;
    let undefined = |a, b| any([real.is_nan(a), all([is_special(a), real.is_zero(b)])]);
    let is_nan = script.share("Bool", any([undefined(a, b), undefined(b, a)]));
    let is_positive = |x: &[String]| ite(&is_special(x), &x[1], &format!("(> {} 0.0)", x[0]));
    let signs_agree = script.share("Bool", equal(&is_positive(a), &is_positive(b)));
    let has = |sign| any([is_nan.clone(), all([any([is_special(a), is_special(b)]), sign])]);
    vec![format!("(* {} {})", a[0], b[0]), has(signs_agree.clone()), has(not(&signs_agree))]
}
