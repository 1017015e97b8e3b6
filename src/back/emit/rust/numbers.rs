//! Sizes, conditions and constants as Rust expressions.

use super::{Writer, list, support::Item};
use crate::ir::{Cond, DType, Dim, Expr, Scalar};

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Sum,
    Product,
    Atom,
}

impl Writer<'_> {
    /// An `i128`.
    pub(super) fn size(&mut self, size: &Dim) -> String {
        let expr = self.name_parts(size);
        self.formula(&expr, Level::Sum)
    }

    /// The formula, once each of its shared parts has a variable.
    fn name_parts(&mut self, size: &Dim) -> Expr {
        for part in size.shared_parts(|part| self.shared_formulas.contains_key(part)) {
            let value = self.formula(&part.expr(), Level::Sum);
            let (name, _) = self.variable(value);
            self.shared_formulas.insert(part.clone(), name);
        }
        size.expr()
    }

    /// An `i32`, which is how MLX takes lengths and positions.
    pub(super) fn int(&mut self, size: &Dim) -> String {
        match size.expr() {
            Expr::Number(value) if i32::try_from(value).is_ok() => value.to_string(),
            length @ Expr::Length(_) => format!("{} as i32", self.formula(&length, Level::Atom)),
            _ => {
                self.items.insert(Item::Narrow);
                format!("narrow({})?", self.size(size))
            }
        }
    }

    pub(super) fn shape(&mut self, shape: &[Dim]) -> String {
        format!("&[{}]", list(shape.iter().map(|length| self.int(length))))
    }

    fn formula(&mut self, expr: &Expr, at_least: Level) -> String {
        let (text, level) = match expr {
            Expr::Number(value) => (value.to_string(), Level::Atom),
            Expr::Length(name) | Expr::Integer(name) => (self.size_name(name), Level::Atom),
            Expr::Shared(part) => (self.shared_formulas[part].clone(), Level::Atom),
            Expr::Add(pair) => self.infix(pair, "+", Level::Sum, Level::Product),
            Expr::Subtract(pair) if pair[0] == Expr::Number(0) => {
                (format!("-{}", self.formula(&pair[1], Level::Atom)), Level::Sum)
            }
            Expr::Subtract(pair) => self.infix(pair, "-", Level::Sum, Level::Product),
            Expr::Multiply(pair) => self.infix(pair, "*", Level::Product, Level::Atom),
            Expr::FloorDivide(pair) => self.function(pair, "floor_div", Item::FloorDiv),
            Expr::Min(pair) => self.function(pair, "min", Item::Min),
            Expr::Max(pair) => self.function(pair, "max", Item::Max),
            Expr::Choose(parts) => {
                let test = self.compare_to_zero(&parts[0], ">=");
                let [yes, no] = [1, 2].map(|at| self.formula(&parts[at], Level::Sum));
                self.variable(format!("if {test} {{ {yes} }} else {{ {no} }}"))
            }
        };
        if level >= at_least { text } else { format!("({text})") }
    }

    fn infix(&mut self, pair: &[Expr; 2], op: &str, own: Level, right: Level) -> (String, Level) {
        (format!("{} {op} {}", self.formula(&pair[0], own), self.formula(&pair[1], right)), own)
    }

    fn function(&mut self, pair: &[Expr; 2], name: &str, item: Item) -> (String, Level) {
        self.items.insert(item);
        let arguments = list(pair.iter().map(|part| self.formula(part, Level::Sum)));
        self.variable(format!("{name}({arguments})"))
    }

    /// Puts a part of a formula on a line of its own, once: the same parts come up many times.
    fn variable(&mut self, value: String) -> (String, Level) {
        let name = self.formulas.entry(value).or_insert_with_key(|value| {
            let name = self.names.numbered("size");
            self.lines.push(format!("let {name}: i128 = {value};"));
            name
        });
        (name.clone(), Level::Atom)
    }

    /// A `bool`.
    pub(super) fn condition(&mut self, cond: &Cond) -> String {
        match cond {
            Cond::Known(value) => value.to_string(),
            Cond::Zero(size) => {
                let expr = self.name_parts(size);
                self.compare_to_zero(&expr, "==")
            }
            Cond::NotNegative(size) => {
                let expr = self.name_parts(size);
                self.compare_to_zero(&expr, ">=")
            }
            Cond::All(parts) => self.join(parts, " && "),
            Cond::Any(parts) => self.join(parts, " || "),
        }
    }

    fn compare_to_zero(&mut self, size: &Expr, op: &str) -> String {
        match size {
            Expr::Subtract(pair) => self.infix(pair, op, Level::Sum, Level::Sum).0,
            whole => format!("{} {op} 0", self.formula(whole, Level::Sum)),
        }
    }

    fn join(&mut self, parts: &[Cond], op: &str) -> String {
        let part = |part: &Cond| match part {
            Cond::All(_) | Cond::Any(_) => format!("({})", self.condition(part)),
            _ => self.condition(part),
        };
        parts.iter().map(part).collect::<Vec<_>>().join(op)
    }

    pub(super) fn dtype(&mut self, dtype: DType) -> String {
        self.items.insert(Item::Dtype);
        // mlx-rs spells its variants as restride does.
        format!("Dtype::{dtype:?}")
    }

    /// A size as an element of an array of this dtype.
    pub(super) fn size_element(&mut self, size: &Dim, dtype: DType) -> String {
        if let Some(value) = size.known() {
            return element(Scalar::from(value).cast(dtype), dtype);
        }
        let expr = self.name_parts(size);
        let size = self.formula(&expr, Level::Atom);
        match dtype {
            DType::Bool => format!("{size} != 0"),
            DType::Complex64 => format!("complex64::new({size} as f32, 0.0)"),
            _ => format!("{size} as {}", element_type(dtype)),
        }
    }

    /// An `Array` made from data. `elements` are of [`element_type`].
    pub(super) fn array(&mut self, dtype: DType, shape: &[usize], elements: String) -> String {
        if dtype == DType::Complex64 {
            self.items.insert(Item::Complex);
        }
        let data = format!("&[{elements}], &{shape:?}");
        match (dtype, shape) {
            (DType::Float16 | DType::Bfloat16, _) => {
                self.items.insert(Item::Half);
                format!("half({data}, {})?", self.dtype(dtype))
            }
            (DType::Bool, []) => format!("Array::from_bool({elements})"),
            (DType::Int32, []) => format!("Array::from_int({elements})"),
            (DType::Float32, []) => format!("Array::from_f32({elements})"),
            (DType::Float64, []) => format!("Array::from_f64({elements})"),
            (DType::Complex64, []) => format!("Array::from_complex({elements})"),
            (DType::Float64, _) => format!("Array::from_slice_f64({data})"),
            _ => format!("Array::from_slice::<{}>({data})", element_type(dtype)),
        }
    }
}

/// The Rust type in which elements are written. mlx-rs exports none for the 16-bit floats.
pub(super) fn element_type(dtype: DType) -> String {
    match dtype {
        DType::Bool | DType::Complex64 => dtype.name().into(),
        DType::Float64 => "f64".into(),
        _ if dtype.is_float() => "f32".into(),
        _ => format!("{}{}", if dtype.is_signed() { 'i' } else { 'u' }, 8 * dtype.bytes()),
    }
}

/// An expression with exactly this value.
pub(super) fn element(value: Scalar, dtype: DType) -> String {
    let single = |value: f32| float(value.into(), "f32", format!("{value:?}"));
    match value {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) if dtype == DType::Float64 => {
            float(value, "f64", format!("{value:?}"))
        }
        Scalar::Float(value) => single(value as f32),
        Scalar::Complex(re, im) => format!("complex64::new({}, {})", single(re), single(im)),
    }
}

fn float(value: f64, ty: &str, digits: String) -> String {
    match value {
        f64::INFINITY => format!("{ty}::INFINITY"),
        f64::NEG_INFINITY => format!("{ty}::NEG_INFINITY"),
        _ if value.is_nan() => format!("{ty}::NAN"),
        _ => digits,
    }
}
