//! How `mx.compile` names a kernel by its scalar constants: it runs their texts together.

use super::{Hazard, Target};
use crate::ir::{DType, Scalar};

/// With more constants than this, the orders are too many to try.
const MAX_TRIED: usize = 4;

/// The significant digits that a release prints: for `float64`, and for the other floats.
#[derive(Clone, Copy)]
struct Digits(usize, usize);

impl Target {
    /// Whether some of these constants, in some order, may spell the same text as other constants
    /// of their dtypes do. Then two kernels could get one name.
    pub(crate) fn may_confuse(&self, constants: &[(Scalar, DType)]) -> bool {
        let is_plain = |(value, dtype): &(Scalar, DType)| {
            value.is_finite() && (dtype.is_float() || dtype.is_integer())
        };
        let formats = [Some(Digits(17, 9)), self.has(Hazard::ConstDigits).then_some(Digits(16, 7))];
        constants.len() > MAX_TRIED
            || !constants.iter().all(is_plain)
            || formats.into_iter().flatten().any(|digits| is_ambiguous(constants, "", &[], digits))
    }
}

/// Tries each way to go on from `text`, which constants of the dtypes `used` have spelled.
fn is_ambiguous(left: &[(Scalar, DType)], text: &str, used: &[DType], digits: Digits) -> bool {
    readings(text, used, digits) > 1
        || (0..left.len()).any(|next| {
            let (value, dtype) = left[next];
            let rest = [&left[..next], &left[next + 1..]].concat();
            let text = text.to_owned() + &print(value, dtype, digits);
            is_ambiguous(&rest, &text, &[used, &[dtype]].concat(), digits)
        })
}

/// In how many ways the text is one constant of each dtype.
fn readings(text: &str, dtypes: &[DType], digits: Digits) -> usize {
    let Some((&dtype, rest)) = dtypes.split_first() else { return usize::from(text.is_empty()) };
    let is_constant = |word: &str| {
        let value = match dtype.is_float() {
            true => word.parse().ok().map(Scalar::Float),
            false => word.parse().ok().map(Scalar::Int),
        };
        value.is_some_and(|value| print(value.cast(dtype), dtype, digits) == word)
    };
    let shortest = if rest.is_empty() { text.len() } else { 1 };
    let ends = (shortest..=text.len()).filter(|&end| is_constant(&text[..end]));
    ends.map(|end| readings(&text[end..], rest, digits)).sum()
}

/// As a C++ stream prints it.
fn print(value: Scalar, dtype: DType, Digits(double, single): Digits) -> String {
    let Scalar::Float(value) = value else { return value.integer().unwrap_or(0).to_string() };
    let digits = if dtype == DType::Float64 { double } else { single };
    let trim = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent if exponent < -4 || exponent >= digits as i32 => {
            format!("{}e{exponent:+03}", trim(mantissa))
        }
        exponent => trim(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_confuse(release: &str, values: &[f64]) -> bool {
        let constant = |&value| (Scalar::Float(value).cast(DType::Float32), DType::Float32);
        let target = Target::default().mlx(release.parse().unwrap());
        target.may_confuse(&values.iter().map(constant).collect::<Vec<_>>())
    }

    #[test]
    fn constants_print_as_in_cpp() {
        let printed = |value: f32, digits| print(value.into(), DType::Float32, Digits(17, digits));
        assert_eq!([printed(0.2, 7), printed(0.2, 9)], ["0.2", "0.200000003"]);
        assert_eq!(
            [printed(1e-5, 7), printed(-1200.0, 7), printed(3e9, 9)],
            ["1e-05", "-1200", "3e+09"]
        );
    }

    #[test]
    fn only_texts_with_two_readings_are_confused() {
        assert!(may_confuse("0.32.5", &[2.0, 34.0]));
        assert!(may_confuse("0.32.5", &[1.0, 11.0]));
        assert!(!may_confuse("0.31.1", &[4.0, 0.2]));
        // 0.25 and 4 spell what 0.2 and 54 do, where 0.2 is printed with one digit.
        assert!(may_confuse("0.31.1", &[0.25, 4.0]));
        assert!(!may_confuse("0.32.5", &[0.25, 4.0]));
    }
}
