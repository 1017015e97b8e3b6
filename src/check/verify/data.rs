//! Fills a graph's inputs with numbers. Arrays that end up as indices stay in range.

use super::choices::Choices;
use crate::ir::{DType, Graph, Op, Repeats, Scalar, Sizes, Tensor, Type, Value};

/// Which numbers to draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavor {
    /// Small, seldom equal, and with so few digits that sums of them are exact.
    Plain,
    /// Zeros, ones, NaN, infinities and the ends of integer ranges among the plain ones.
    Special,
    /// Those, and floats of every size that use all of their digits.
    Wide,
}

/// The value of each input of a graph, by position.
pub(super) type Inputs = Vec<Option<Tensor>>;

impl Choices {
    pub fn number(&mut self, dtype: DType, flavor: Flavor) -> Scalar {
        let special = flavor != Flavor::Plain && self.either();
        let number = match dtype.integer_range().map(|range| range.into_inner()) {
            Some((low, high)) if special => {
                Scalar::Int(self.pick(&[0, 1, -1, 2, low, high, low + 1, high / 2 + 1]))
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
        // The exponents of the largest and the smallest number, and the digits of the others.
        let (most, least, digits) = match dtype {
            DType::Float16 => (15, -24, 11),
            DType::Bfloat16 => (127, -133, 8),
            DType::Float64 => (1023, -1074, 53),
            _ => (127, -149, 24),
        };
        let exponent = match self.weighted(&[5, 3, 2]) {
            0 => self.signed(3) as i32,
            1 => self.signed(digits + 2) as i32,
            _ => self.pick(&[most, least, most / 2 + 1, least / 2 - 1]),
        };
        let mantissa = 1.0 + self.below(1009) as f64 / 1009.0;
        libm::ldexp(if self.either() { -mantissa } else { mantissa }, exponent)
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
        for value in graph.values() {
            if let Op::Input { position, ty } = &graph[value].op {
                let shape = lengths_in(ty, sizes)?;
                let count = shape.iter().product();
                let elements = match limits[value.index()].filter(|_| ty.dtype.is_integer()) {
                    Some(limit) => self.indices(limit, count, ty.dtype),
                    None => (0..count).map(|_| self.number(ty.dtype, flavor)).collect(),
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
