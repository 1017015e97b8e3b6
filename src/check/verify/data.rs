//! Fills a graph's inputs with numbers. Arrays that end up as indices stay in range.

use super::agreement::Format;
use super::choices::Choices;
use crate::ir::interpret::evaluate;
use crate::ir::{DType, Graph, Op, Repeats, Scalar, Sizes, Tensor, Type, Value};

/// Which numbers to draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavor {
    /// Small, seldom equal, and with so few digits that sums of them are exact.
    Plain,
    /// Zeros, ones, NaN, infinities and the ends of integer ranges among the plain ones.
    Special,
    /// Those, floats of every size that use all of their digits, and the numbers at which some
    /// dtype runs out of digits.
    Wide,
    /// Arrays of floats that lie near one large offset, or are too small to change it.
    IllScaled,
}

/// Around 2 to these powers, some dtype can no longer count by ones, or by halves.
const LAST_DIGITS: [i32; 13] = [7, 8, 10, 11, 15, 16, 23, 24, 31, 32, 52, 53, 63];

/// The value of each input of a graph, by position.
pub(super) type Inputs = Vec<Option<Tensor>>;

impl Choices {
    pub fn number(&mut self, dtype: DType, flavor: Flavor) -> Scalar {
        let special = flavor != Flavor::Plain && self.either();
        let number = match dtype.integer_range().map(|range| range.into_inner()) {
            Some((low, high)) if special => {
                Scalar::Int(self.pick(&[0, 1, -1, 2, low, high, low + 1, high / 2 + 1]))
            }
            Some(_) if flavor == Flavor::Wide && self.chance(30) => {
                Scalar::Int((1 << self.pick(&LAST_DIGITS)) + i128::from(self.signed(1)))
            }
            Some((0, _)) => Scalar::Int(self.among(1..=48) as i128),
            Some(_) => self.signed(24).into(),
            None if dtype == DType::Bool => self.either().into(),
            None if dtype == DType::Complex64 => {
                let mut part = || self.number(DType::Float32, flavor).real() as f32;
                Scalar::Complex(part(), part())
            }
            None if special => {
                self.pick(&[0.0, -0.0, 1.0, -1.0, f64::NAN, f64::INFINITY, -f64::INFINITY]).into()
            }
            None if flavor == Flavor::Wide => self.wide_float(dtype).into(),
            None => (self.signed(24) as f64 / 2.0).into(),
        };
        number.cast(dtype)
    }

    fn wide_float(&mut self, dtype: DType) -> f64 {
        let format @ Format { digits, most, least } = Format::of(dtype);
        let magnitude = match self.weighted(&[10, 6, 4, 3, 1]) {
            0 => libm::ldexp(self.mantissa(), self.signed(3) as i32),
            1 => libm::ldexp(self.mantissa(), self.signed(digits as usize + 2) as i32),
            2 => {
                let exponent = self.pick(&[most, least, most / 2 + 1, least / 2 - 1]);
                libm::ldexp(self.mantissa(), exponent)
            }
            3 => {
                let other = self.pick(&LAST_DIGITS);
                libm::ldexp(1.0, self.pick(&[digits, digits - 1, other]))
                    + self.signed(2) as f64 / 2.0
            }
            _ => self.pick(&[format.largest(), 0.5, 1.0]) * (1.0 - format.epsilon()),
        };
        if self.either() { -magnitude } else { magnitude }
    }

    /// A number from 1 to 2 that no dtype holds exactly.
    fn mantissa(&mut self) -> f64 {
        1.0 + self.below(1009) as f64 / 1009.0
    }

    /// The elements of one array. All arrays of a call have one `offset`, so that they can cancel:
    /// a mantissa, and how far its exponent goes toward the dtype's largest.
    fn ill_scaled(&mut self, dtype: DType, count: usize, offset: (f64, f64)) -> Vec<Scalar> {
        let format = Format::of(dtype);
        let offset = libm::ldexp(offset.0, (offset.1 * f64::from(format.most)) as i32);
        let (is_tiny, alternates) = (self.chance(40), self.chance(25));
        let sign = self.pick(&[1.0, -1.0]);
        let mut part = || {
            let magnitude = match is_tiny {
                true => format.epsilon() * self.mantissa() / 4.0,
                false => 1.0 + 2.0 * format.epsilon() * self.signed(2) as f64,
            };
            offset * magnitude * if alternates && self.either() { -sign } else { sign }
        };
        let element = |_| match dtype {
            DType::Complex64 => Scalar::Complex(part() as f32, part() as f32),
            _ => Scalar::Float(part()),
        };
        (0..count).map(element).collect()
    }

    /// Values for the inputs of a graph, unless a length is unknown. The indices are valid for
    /// `roots`, and other values have no say: they may be the very ones that are in doubt.
    pub fn inputs(
        &mut self,
        graph: &Graph,
        roots: &[Value],
        sizes: &Sizes,
        flavor: Flavor,
    ) -> Option<Inputs> {
        let needed = graph.needed_by(roots.iter().copied());
        let limits = index_limits(graph, &needed, sizes)?;
        let mut inputs = Inputs::new();
        let offset = (flavor == Flavor::IllScaled)
            .then(|| (self.mantissa(), self.pick(&[0.0, 0.1, 0.4, 1.0])));
        for value in graph.values() {
            if let Op::Input { position, ty } = &graph[value].op {
                let shape = lengths_in(ty, sizes)?;
                let count = shape.iter().product();
                let limit = limits[value.index()].filter(|_| ty.dtype.is_integer());
                let elements = match (limit, offset.filter(|_| ty.dtype.is_inexact())) {
                    (Some(limit), _) => self.indices(limit, count, ty.dtype),
                    (_, Some(offset)) => self.ill_scaled(ty.dtype, count, offset),
                    _ => (0..count).map(|_| self.number(ty.dtype, flavor)).collect(),
                };
                inputs.resize(inputs.len().max(position + 1), None);
                inputs[*position] = Tensor::new(ty.dtype, &shape, elements).ok();
            }
        }
        Some(inputs)
    }

    fn indices(&mut self, limit: Limit, count: usize, dtype: DType) -> Vec<Scalar> {
        let length = limit.length.max(1);
        let unique = limit.unique.then(|| self.order(length));
        let signed = dtype.is_signed() && self.chance(70);
        let index = |k: usize| {
            let position =
                unique.as_ref().map_or_else(|| self.below(length), |all| all[k % length]);
            Scalar::Int(position as i128 - if signed && self.either() { length as i128 } else { 0 })
        };
        (0..count).map(index).collect()
    }
}

/// Whether no value that the roots need is NaN or infinite, as `--assume-finite` promises.
pub(super) fn is_finite_throughout(
    graph: &Graph,
    roots: &[Value],
    inputs: &[Option<&Tensor>],
    sizes: &Sizes,
) -> bool {
    let needed = graph.needed_by(roots.iter().copied());
    let values: Vec<Value> = graph.values().filter(|value| needed[value.index()]).collect();
    let is_finite = |tensor: &Tensor| tensor.elements().all(Scalar::is_finite);
    evaluate(graph, &values, inputs, sizes).is_ok_and(|all| all.iter().all(is_finite))
}

/// The shape of a value in one call.
pub(super) fn lengths_in(ty: &Type, sizes: &Sizes) -> Option<Vec<usize>> {
    ty.shape.iter().map(|length| usize::try_from(length.eval(sizes)?).ok()).collect()
}

/// What an index array must keep to.
#[derive(Clone, Copy)]
struct Limit {
    length: usize,
    unique: bool,
}

/// For each value from which an index is computed, the limit of that index. Arithmetic on the way
/// may break it all the same; then the interpreter refuses the inputs.
fn index_limits(graph: &Graph, needed: &[bool], sizes: &Sizes) -> Option<Vec<Option<Limit>>> {
    let mut limits: Vec<Option<Limit>> = vec![None; graph.len()];
    for value in graph.values().rev().filter(|value| needed[value.index()]) {
        let node = &graph[value];
        let (axis, first_index, unique) = match node.op {
            Op::Gather { axis } | Op::TakeAlong { axis } => (axis, 1, false),
            Op::Scatter { axis, repeats, .. } => (axis, 2, repeats == Repeats::Never),
            _ => (0, node.operands.len(), false),
        };
        for (position, operand) in node.operands.iter().enumerate() {
            let new = match position.checked_sub(first_index) {
                Some(k) => {
                    let length = graph.ty(node.operands[0]).shape[axis + k].eval(sizes)?;
                    Some(Limit { length: usize::try_from(length).ok()?, unique })
                }
                None => limits[value.index()],
            };
            let own = &mut limits[operand.index()];
            *own = own.iter().copied().chain(new).reduce(|a, b| Limit {
                length: a.length.min(b.length),
                unique: a.unique || b.unique,
            });
        }
    }
    Some(limits)
}
