//! Elements, and the elementwise ops on them, in each [`Model`].
//!
//! An op that a model does not define is an unknown function, so nothing false follows from it.

use super::super::instances::{Meaning, Number};
use super::floats::Float;
use super::poly::Poly;
use super::script::{TRUE, all, any, equal, implies, integer, ite, not};
use super::{Element, Encoder, Model};
use crate::ir::interpret;
use crate::ir::{Binary, DType, Op, Scalar, Sizes, Tensor, Unary, Value};

/// How a model holds an element of some dtype.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An integer that only tells elements apart.
    Token,
    /// An integer, which is true unless it is zero.
    Truth,
    /// An integer, which wraps into the dtype's range when it is next looked at.
    Integer,
    Float(Float),
    Complex(Float),
}

impl Encoder<'_> {
    fn kind(&self, dtype: DType) -> Kind {
        let float =
            |dtype| if self.model == Model::Ieee { Float::Ieee(dtype) } else { Float::Real };
        match dtype {
            _ if self.model == Model::Uninterpreted => Kind::Token,
            DType::Bool => Kind::Truth,
            DType::Complex64 => Kind::Complex(float(DType::Float32)),
            _ if dtype.is_float() => Kind::Float(float(dtype)),
            _ => Kind::Integer,
        }
    }

    fn sorts(&self, dtype: DType) -> Vec<&'static str> {
        match self.kind(dtype) {
            Kind::Token | Kind::Truth | Kind::Integer => vec!["Int"],
            Kind::Float(float) => float.sorts(),
            Kind::Complex(float) => float.sorts().repeat(2),
        }
    }

    /// Whether the model makes no difference between the elements of two dtypes.
    pub(super) fn is_held_alike(&self, a: DType, b: DType) -> bool {
        a == b || (self.model == Model::Reals && a.is_float() && b.is_float())
    }

    pub(super) fn is_associative(&self, dtype: DType) -> bool {
        self.model == Model::Reals || (self.model == Model::Ieee && !dtype.is_inexact())
    }

    pub(super) fn any_element(&mut self, dtype: DType) -> Element {
        self.sorts(dtype).into_iter().map(|sort| self.script.unknown(sort)).collect()
    }

    pub(super) fn shared(&mut self, dtype: DType, element: Element) -> Element {
        let parts = self.sorts(dtype).into_iter().zip(element);
        parts.map(|(sort, part)| self.script.share(sort, part)).collect()
    }

    pub(super) fn select(test: &str, yes: &Element, no: &Element) -> Element {
        yes.iter().zip(no).map(|(yes, no)| ite(test, yes, no)).collect()
    }

    fn unknown_function(&mut self, key: &str, arguments: &[(&str, &str)], dtype: DType) -> Element {
        let parts = self.sorts(dtype).into_iter().enumerate();
        parts.map(|(at, sort)| self.script.call(&format!("{key} {at}"), arguments, sort)).collect()
    }

    /// An element of an array of which nothing is known.
    pub(super) fn read(&mut self, value: Value, at: &[Poly]) -> Element {
        let dtype = self.graph.ty(value).dtype;
        let at: Vec<String> = at.iter().map(|k| self.term(k)).collect();
        let arguments: Vec<(&str, &str)> = at.iter().map(|k| (&**k, "Int")).collect();
        let element = self.unknown_function(&format!("array {}", value.index()), &arguments, dtype);
        if self.kind(dtype) == Kind::Integer {
            self.script.assert(in_range(&element[0], dtype));
            self.wrapped.insert(element[0].clone());
        }
        if let Kind::Float(float) | Kind::Complex(float) = self.kind(dtype)
            && self.instance.rule().finite
        {
            let parts = element.chunks(float.sorts().len());
            self.script
                .assert(all(parts.map(|x| any([float.is_zero(x), float.is_finite_nonzero(x)]))));
        }
        if dtype.is_integer() {
            self.reads.push((value, [at, element.clone()].concat()));
        }
        element
    }

    /// The bound number that a constant is, or was converted from, if that stands for others.
    fn marker(&self, value: Scalar) -> Option<Number> {
        let mut numbers = self.instance.side.numbers.iter().copied();
        numbers.find(|n| n.meaning != Meaning::Itself && n.value.real() == value.real())
    }

    pub(super) fn constant(&mut self, value: Scalar, dtype: DType) -> Element {
        let (kind, marker) = (self.kind(dtype), self.marker(value));
        let is_spelled = kind != Kind::Token || dtype == DType::Bool || dtype.is_index();
        match (kind, value) {
            _ if marker.is_some() || !is_spelled => {}
            (Kind::Float(float), _) => return float.constant(value.real()),
            (Kind::Complex(float), Scalar::Complex(re, im)) => {
                return [re, im].map(|part| float.constant(part.into())).concat();
            }
            _ => return vec![integer(value.integer().unwrap_or_default())],
        }
        let element = self.unknown_function(&format!("{dtype} {}", value.to_word()), &[], dtype);
        if marker.is_some_and(|n| n.dtype == dtype && n.meaning == Meaning::FiniteNonzero) {
            self.script.assert(match kind {
                Kind::Float(float) => float.is_finite_nonzero(&element),
                Kind::Integer => all([in_range(&element[0], dtype), truth(&element[0])]),
                Kind::Token | Kind::Truth | Kind::Complex(_) => TRUE.into(),
            });
        }
        element
    }

    /// Whether multiplying or dividing by a constant commutes with a sum.
    pub(super) fn is_safe_factor(&self, op: Binary, factor: Scalar, dtype: DType) -> bool {
        let is_known = |n: Number| n.dtype == dtype && n.meaning == Meaning::FiniteNonzero;
        (dtype.is_integer() || dtype.is_float())
            && factor.is_finite()
            && (op == Binary::Multiply || !factor.is_zero())
            && self.marker(factor).is_none_or(is_known)
    }

    /// States that what `apply` works out ahead of time is what the op gives.
    pub(super) fn define_folding(&mut self) {
        let side = &self.instance.side;
        let singles = side.numbers.iter().map(|&number| vec![number]);
        let pairs =
            side.numbers.iter().flat_map(|&a| side.numbers.iter().map(move |&b| vec![a, b]));
        for numbers in singles.chain(pairs) {
            let dtype = numbers[0].dtype;
            let tensors: Vec<Tensor> =
                numbers.iter().flat_map(|n| Tensor::new(n.dtype, &[], [n.value])).collect();
            let types: Vec<_> = tensors.iter().map(Tensor::ty).collect();
            let fits = |op: &&Op| op.result_type(&types.iter().collect::<Vec<_>>()).is_ok();
            for op in side.generic_ops.iter().filter(fits) {
                let operands: Vec<&Tensor> = tensors.iter().collect();
                let Ok(result) = interpret::apply(op, &operands, &Sizes::new()) else { continue };
                let operands: Vec<_> =
                    numbers.iter().map(|n| self.constant(n.value, dtype)).collect();
                let applied = self.elementwise(op, &operands, dtype, result.dtype());
                let folded = self.constant(result.element(0), result.dtype());
                let agree = self.same(&applied, &folded, result.dtype());
                self.script.assert(agree);
            }
        }
    }

    /// The one spelling of an element, among those that the model has for it.
    pub(super) fn normal(&mut self, element: &Element, dtype: DType) -> Element {
        let term = &element[0];
        let normal = match (self.kind(dtype), dtype.integer_range()) {
            (Kind::Truth, _) => vec![bit(&truth(term))],
            (Kind::Integer, Some(range)) if !self.wrapped.contains(term) => {
                let (low, count) = (integer(*range.start()), range.end() - range.start() + 1);
                let wrapped = format!("(+ {low} (mod (- {term} {low}) {count}))");
                vec![ite(&in_range(term, dtype), term, &wrapped)]
            }
            (Kind::Float(float) | Kind::Complex(float), _) => {
                element.chunks(float.sorts().len()).flat_map(|part| float.normal(part)).collect()
            }
            _ => element.clone(),
        };
        self.shared(dtype, normal)
    }

    pub(super) fn same(&mut self, left: &Element, right: &Element, dtype: DType) -> String {
        let (left, right) = (self.shared(dtype, left.clone()), self.shared(dtype, right.clone()));
        let agree = |a: &Element, b: &Element| all(a.iter().zip(b).map(|(a, b)| equal(a, b)));
        let (plainly, left, right) =
            (agree(&left, &right), self.normal(&left, dtype), self.normal(&right, dtype));
        let in_the_end = agree(&left, &right);
        if plainly == in_the_end { plainly } else { any([plainly, in_the_end]) }
    }

    /// As [`Encoder::same`], but for integers before they wrap. A sum is that of its unwrapped terms.
    pub(super) fn same_unwrapped(
        &mut self,
        left: &Element,
        right: &Element,
        dtype: DType,
    ) -> String {
        match self.kind(dtype) {
            Kind::Integer => equal(&left[0], &right[0]),
            _ => self.same(left, right, dtype),
        }
    }

    pub(super) fn combine(
        &mut self,
        op: Binary,
        a: &Element,
        b: &Element,
        dtype: DType,
    ) -> Element {
        self.defined(&Op::Binary(op), &[a.clone(), b.clone()], dtype, dtype)
    }

    /// `base` after a scatter has added to it, one by one, what the fold `increments` runs over.
    pub(super) fn incremented(
        &mut self,
        base: &Element,
        increments: &Element,
        dtype: DType,
    ) -> Element {
        match self.is_associative(dtype) {
            true => self.combine(Binary::Add, base, increments, dtype),
            false => self.undefined("increment", &[base.clone(), increments.clone()], dtype, dtype),
        }
    }

    /// An elementwise op of the rule, whose first operand has the dtype `from`.
    pub(super) fn elementwise(
        &mut self,
        op: &Op,
        x: &[Element],
        from: DType,
        to: DType,
    ) -> Element {
        match self.instance.side.generic_ops.contains(op) {
            true => self.undefined(&format!("any {}", op.name()), x, from, to),
            false => self.defined(op, x, from, to),
        }
    }

    pub(super) fn defined(&mut self, op: &Op, x: &[Element], from: DType, to: DType) -> Element {
        match op {
            Op::Where => return Encoder::select(&truth(&x[0][0]), &x[1], &x[2]),
            Op::Cast(_) if self.is_held_alike(from, to) => return x[0].clone(),
            _ => {}
        }
        let x: Vec<Element> = x.iter().map(|each| self.shared(from, each.clone())).collect();
        let result = match (self.kind(from), op) {
            (Kind::Token, _) => None,
            (_, Op::Binary(Binary::Power)) => self.power(&x[0], &x[1], from),
            (_, Op::Cast(_)) => self.cast(&x[0], from, to),
            (Kind::Truth | Kind::Integer, _) => {
                self.on_integers(op, &x, from).map(|term| vec![term])
            }
            // Beside questions of position, the circuits for these are too much for z3.
            (Kind::Float(Float::Ieee(_)), Op::Binary(Binary::Multiply | Binary::Divide))
                if !self.on_numbers_alone =>
            {
                None
            }
            (Kind::Float(float), _) => float.apply(op, &x, &mut self.script),
            (
                Kind::Complex(float),
                Op::Unary(Unary::Negative) | Op::Binary(Binary::Add | Binary::Subtract),
            ) => {
                let width = float.sorts().len();
                let parts = [0, width].map(|start| {
                    let x: Vec<Element> =
                        x.iter().map(|z| z[start..start + width].into()).collect();
                    float.apply(op, &x, &mut self.script)
                });
                parts.into_iter().collect::<Option<Vec<_>>>().map(|parts| parts.concat())
            }
            (Kind::Complex(_), _) => None,
        };
        if let Some(result) = result {
            return self.shared(to, result);
        }
        let result = self.undefined(op.name(), &x, from, to);
        if let (Op::Binary(Binary::Add | Binary::Multiply), [a, b]) = (op, &x[..]) {
            let swapped = self.undefined(op.name(), &[b.clone(), a.clone()], from, to);
            let commutes = self.same(&result, &swapped, to);
            self.script.assert(commutes);
        }
        if let (Kind::Float(float), Op::Binary(Binary::Multiply | Binary::Divide)) =
            (self.kind(from), op)
        {
            let (by_one, kept) =
                (self.same(&x[1], &float.constant(1.0), to), self.same(&result, &x[0], to));
            self.script.assert(implies(&by_one, kept));
        }
        result
    }

    fn undefined(&mut self, name: &str, x: &[Element], from: DType, to: DType) -> Element {
        let terms: Vec<String> = x.iter().flat_map(|each| self.normal(each, from)).collect();
        let sorts = self.sorts(from).into_iter().cycle();
        let arguments: Vec<(&str, &str)> = terms.iter().map(|term| &**term).zip(sorts).collect();
        self.unknown_function(&format!("{name} {from} {to}"), &arguments, to)
    }

    /// The powers 0, 1 and 2, as a correctly rounded `pow` gives them.
    fn power(&mut self, base: &Element, exponent: &Element, dtype: DType) -> Option<Element> {
        (dtype != DType::Complex64).then_some(())?;
        let mut number = |value: i32| {
            let constant = self.constant(Scalar::from(value).cast(dtype), dtype);
            self.shared(dtype, constant)
        };
        let [zero, one, two] = [0, 1, 2].map(&mut number);
        match exponent {
            _ if *exponent == zero => Some(one),
            _ if *exponent == one => Some(base.clone()),
            _ => (*exponent == two).then(|| self.combine(Binary::Multiply, base, base, dtype)),
        }
    }

    fn cast(&mut self, x: &Element, from: DType, to: DType) -> Option<Element> {
        let x = self.normal(x, from);
        Some(match (self.kind(from), self.kind(to)) {
            (Kind::Truth | Kind::Integer, Kind::Truth | Kind::Integer) => x,
            (Kind::Truth, Kind::Float(float)) => {
                Encoder::select(&truth(&x[0]), &float.constant(1.0), &float.constant(0.0))
            }
            (Kind::Float(float), Kind::Truth) => vec![bit(&not(&float.is_zero(&x)))],
            (Kind::Float(Float::Ieee(_)), Kind::Float(float @ Float::Ieee(_)))
                // From `float64` the interpreter rounds to the halves in two steps.
                if from != DType::Float64 || !to.is_half() =>
            {
                vec![format!("({} RNE {})", float.conversion(), x[0])]
            }
            _ => return None,
        })
    }

    fn on_integers(&mut self, op: &Op, x: &[Element], dtype: DType) -> Option<String> {
        use {Binary::*, Unary::*};
        let (first, last) = (&x[0][0], &x[x.len() - 1][0]);
        match op {
            Op::Unary(Floor | Ceil | Trunc | Round) => return Some(first.clone()),
            _ if dtype == DType::Bool => {}
            // These commute with wrapping, so that it can wait.
            Op::Unary(Negative) => return Some(format!("(- {first})")),
            Op::Unary(Invert) => return Some(format!("(- (- {first}) 1)")),
            Op::Unary(Square) => return Some(format!("(* {first} {first})")),
            Op::Binary(op @ (Add | Subtract | Multiply)) => {
                return Some(format!("({} {first} {last})", op.name()));
            }
            _ => {}
        }
        let [a, b] = [&x[0], &x[x.len() - 1]].map(|each| self.normal(each, dtype).remove(0));
        let quotient = format!("(ite (> {b} 0) (div {a} {b}) (div (- {a}) (- {b})))");
        Some(match op {
            Op::Unary(Abs) => format!("(abs {a})"),
            Op::Unary(Sign) => format!("(ite (< {a} 0) (- 1) {})", bit(&truth(&a))),
            Op::Unary(LogicalNot) => bit(&not(&truth(&a))),
            Op::Binary(Add | LogicalOr) => bit(&any([truth(&a), truth(&b)])),
            Op::Binary(Multiply | LogicalAnd) => bit(&all([truth(&a), truth(&b)])),
            Op::Binary(FloorDivide) => ite(&truth(&b), &quotient, "0"),
            Op::Binary(Remainder) => ite(&truth(&b), &format!("(- {a} (* {b} {quotient}))"), "0"),
            Op::Binary(Maximum) => format!("(ite (> {a} {b}) {a} {b})"),
            Op::Binary(Minimum) => format!("(ite (< {a} {b}) {a} {b})"),
            Op::Binary(Equal) => bit(&equal(&a, &b)),
            Op::Binary(NotEqual) => bit(&not(&equal(&a, &b))),
            Op::Binary(op) if op.is_comparison() => bit(&format!("({} {a} {b})", op.name())),
            _ => return None,
        })
    }
}

fn truth(term: &str) -> String {
    not(&equal(term, "0"))
}

pub(super) fn bit(test: &str) -> String {
    ite(test, "1", "0")
}

fn in_range(term: &str, dtype: DType) -> String {
    let range = dtype.integer_range().unwrap_or(0..=1);
    format!("(<= {} {term} {})", integer(*range.start()), integer(*range.end()))
}
