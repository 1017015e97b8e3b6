//! An array's elements for a person to read, laid out as NumPy does it.

use crate::ir::{DType, Scalar, Tensor};

/// An array with more elements than this shows only the ends of each long axis.
const MAX_SHOWN: usize = 1000;

/// How many positions an end has.
const EDGE: usize = 3;

pub(super) fn elements(tensor: &Tensor) -> String {
    if tensor.elements().len() == 0 {
        return "[]".into();
    }
    let mut width = 0;
    block(tensor, 0, 0, &mut |text| {
        width = width.max(text.len());
        String::new()
    });
    block(tensor, 0, 0, &mut |text| format!("{text:>width$}"))
}

/// Block number `position` among those that the axes from `axis` on make.
fn block(
    tensor: &Tensor,
    axis: usize,
    position: usize,
    pad: &mut dyn FnMut(String) -> String,
) -> String {
    let Some(&length) = tensor.shape().get(axis) else {
        return pad(number(tensor.element(position), tensor.dtype()));
    };
    let mut part = |index: usize| block(tensor, axis + 1, position * length + index, pad);
    let parts: Vec<String> = if tensor.elements().len() > MAX_SHOWN && length > 2 * EDGE {
        let mut ends: Vec<String> = (0..EDGE).chain(length - EDGE..length).map(&mut part).collect();
        ends.insert(EDGE, "...".into());
        ends
    } else {
        (0..length).map(part).collect()
    };
    let separator = match tensor.shape().len() - axis - 1 {
        0 => ", ".into(),
        inner_axes => format!(",{}{}", "\n".repeat(inner_axes.min(2)), " ".repeat(axis + 1)),
    };
    format!("[{}]", parts.join(&separator))
}

fn number(element: Scalar, dtype: DType) -> String {
    match element {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => float(value, dtype),
        Scalar::Complex(real, imaginary) => {
            let [real, imaginary] =
                [real, imaginary].map(|part| float(part.into(), DType::Float32));
            format!("{real}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" })
        }
    }
}

/// The fewest digits that single out the value in its dtype.
fn float(value: f64, dtype: DType) -> String {
    let rounded = (0..9).filter_map(|digits| format!("{value:.digits$e}").parse::<f64>().ok());
    let mut alike =
        rounded.filter(|&short| Scalar::Float(short).cast(dtype) == Scalar::Float(value));
    format!("{:?}", alike.next().unwrap_or(value)).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(dtype: DType, shape: &[usize], values: impl IntoIterator<Item = f64>) -> String {
        elements(&Tensor::new(dtype, shape, values).unwrap())
    }

    #[test]
    fn columns_line_up() {
        let expected = "[[[ 1, -2],\n  [30,  4]],\n\n [[ 5,  6],\n  [ 7,  8]]]";
        assert_eq!(shown(DType::Int8, &[2, 2, 2], [1., -2., 30., 4., 5., 6., 7., 8.]), expected);
        assert_eq!(shown(DType::Bool, &[], [1.0]), "true");
        assert_eq!(shown(DType::Bool, &[3, 0], []), "[]");
    }

    #[test]
    fn floats_have_the_digits_of_their_dtype() {
        let values = [1.0 / 3.0, -0.0, f64::NAN];
        assert_eq!(shown(DType::Float16, &[3], values), "[0.3333,   -0.0,    nan]");
        assert_eq!(shown(DType::Float32, &[], [1.0 / 3.0]), "0.33333334");
        assert_eq!(shown(DType::Float64, &[], [1.0 / 3.0]), "0.3333333333333333");
        assert_eq!(shown(DType::Complex64, &[], [f64::NEG_INFINITY]), "-inf+0.0j");
    }

    #[test]
    fn a_large_array_shows_its_ends() {
        let text = shown(DType::Int32, &[2000], (0..2000).map(f64::from));
        assert_eq!(text, "[   0,    1,    2, ..., 1997, 1998, 1999]");
    }
}
