//! The two sides of a rule and its guard, and how to build and evaluate them.

use smallvec::SmallVec;

use super::attr::{Attr, Judge, Sort};
use super::functions::Function;
use super::head::Head;
use crate::error::{Error, Result};
use crate::front::builder::{Builder, Operand};
use crate::front::text::parse::{Argument, apply_op};
use crate::front::text::reader::Syntax;
use crate::ir::{Cond, Op, Scalar, Type, Value};

/// A variable of a rule, such as `?x`.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub sort: Sort,
}

/// One side of a rule, or a part of one. Variables are positions in [`Case::variables`].
#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// An array, or on a right-hand side a number.
    Variable(usize),
    /// A weak number. On a left-hand side it matches an array filled with that number.
    Number(Scalar),
    /// A core op, with an expression for each slot of its head.
    Core { head: Head, attributes: Vec<Expr>, operands: Vec<Form> },
    /// Any op of the program format whose attributes are all literal.
    Written(Box<Written>),
}

#[derive(Clone, Debug)]
pub(crate) struct Written {
    pub head: Syntax,
    pub attributes: Vec<(String, Syntax)>,
    /// The subscript, which follows the first operand.
    pub subscript: Option<Syntax>,
    /// The operands, then the arrays that the subscript names.
    pub operands: Vec<Form>,
    /// The names of those arrays.
    pub indices: Vec<String>,
}

/// An attribute or a guard.
#[derive(Clone, Debug)]
pub(crate) enum Expr {
    Variable(usize),
    Literal(Attr),
    Call(&'static Function, Vec<Expr>),
    /// Stops at the first test that is false, so later ones may rely on earlier ones.
    And(Vec<Expr>),
    Or(Vec<Expr>),
}

/// One equation. A rule with `...` has one for each number and order of operands.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub variables: Vec<Variable>,
    pub left: Form,
    /// Absent from the samples of a rule that is written in Rust.
    pub right: Option<Form>,
    pub guard: Expr,
}

/// What each variable stands for.
#[derive(Clone, Debug)]
pub(crate) struct Bindings {
    pub attributes: Vec<Option<Attr>>,
    /// For each array variable, its value in the builder that a side is built in.
    pub values: Vec<Option<Value>>,
}

impl Bindings {
    pub fn for_case(case: &Case) -> Bindings {
        let count = case.variables.len();
        Bindings { attributes: vec![None; count], values: vec![None; count] }
    }
}

impl Case {
    /// What the lengths must satisfy for the rule to apply.
    pub fn condition(&self, bindings: &Bindings, judge: Judge) -> Cond {
        self.guard.test(bindings, judge).unwrap_or(Cond::FALSE)
    }
}

impl Expr {
    /// `None` if a function has no answer for its arguments; then the rule does not apply.
    pub fn eval(&self, bindings: &Bindings, judge: Judge) -> Option<Attr> {
        match self {
            Expr::Variable(variable) => bindings.attributes[*variable].clone(),
            Expr::Literal(value) => Some(value.clone()),
            Expr::Call(function, arguments) => {
                let arguments: Option<SmallVec<[Attr; 4]>> =
                    arguments.iter().map(|argument| argument.eval(bindings, judge)).collect();
                (function.call)(&arguments?, judge)
            }
            Expr::And(tests) => {
                let conds = tests.iter().map(|test| test.test(bindings, judge));
                joined(conds, |conds| Cond::all(conds))
            }
            Expr::Or(tests) => {
                let conds = tests.iter().map(|test| test.test(bindings, judge));
                joined(conds, |conds| Cond::any(conds))
            }
        }
    }

    fn test(&self, bindings: &Bindings, judge: Judge) -> Option<Cond> {
        if let Attr::Test(cond) = self.eval(bindings, judge)? { Some(cond) } else { None }
    }
}

/// What `join` makes of the tests, unless it reaches one that has no answer.
fn joined(
    tests: impl Iterator<Item = Option<Cond>>,
    join: fn(&mut dyn Iterator<Item = Cond>) -> Cond,
) -> Option<Attr> {
    let mut answered = true;
    let cond = join(&mut tests.inspect(|test| answered &= test.is_some()).map_while(|test| test));
    answered.then_some(Attr::Test(cond))
}

/// Why a side could not be built.
#[derive(Debug)]
pub(crate) enum Unbuilt {
    /// A computed attribute has no value, so the rule does not apply.
    Undefined,
    /// The side is not a valid program.
    Invalid(Error),
}

impl From<Error> for Unbuilt {
    fn from(error: Error) -> Unbuilt {
        Unbuilt::Invalid(error)
    }
}

impl Form {
    /// Builds the side. Elementwise ops broadcast and promote, as in a program. A side that is a
    /// bare number fills an array of the type `expected`.
    pub fn build(
        &self,
        builder: &mut Builder,
        bindings: &Bindings,
        expected: Option<&Type>,
        judge: Judge,
    ) -> Result<Value, Unbuilt> {
        let operand = self.operand(builder, bindings, judge)?;
        Ok(as_array(builder, operand, expected)?)
    }

    fn operand(
        &self,
        builder: &mut Builder,
        bindings: &Bindings,
        judge: Judge,
    ) -> Result<Operand, Unbuilt> {
        let mut build_all = |forms: &[Form]| -> Result<SmallVec<[Operand; 3]>, Unbuilt> {
            forms.iter().map(|form| form.operand(builder, bindings, judge)).collect()
        };
        Ok(match self {
            Form::Number(number) => Operand::Number(*number),
            Form::Variable(at) => match (bindings.values[*at], &bindings.attributes[*at]) {
                (Some(value), _) => Operand::Value(value),
                (None, Some(Attr::Number(number))) => Operand::Number(*number),
                _ => return Err(Unbuilt::Undefined),
            },
            Form::Written(written) => {
                let operands = build_all(&written.operands)?;
                Operand::Value(written.apply(builder, &operands)?)
            }
            Form::Core { head, attributes, operands } => {
                let attributes: Option<SmallVec<[Attr; 4]>> =
                    attributes.iter().map(|attribute| attribute.eval(bindings, judge)).collect();
                let attributes = attributes.ok_or(Unbuilt::Undefined)?;
                let operands = build_all(operands)?;
                let first = match operands.first() {
                    Some(Operand::Value(value)) => Some(builder.graph().ty(*value)),
                    _ => None,
                };
                let op = head.op(&attributes, first).ok_or(Unbuilt::Undefined)?;
                Operand::Value(apply_core(builder, op, &operands)?)
            }
        })
    }

    /// The forms directly inside this one.
    pub fn operands(&self) -> &[Form] {
        match self {
            Form::Core { operands, .. } => operands,
            Form::Written(written) => &written.operands,
            Form::Variable(_) | Form::Number(_) => &[],
        }
    }
}

impl Written {
    pub fn apply(&self, builder: &mut Builder, operands: &[Operand]) -> Result<Value> {
        let (operands, indices) = operands.split_at(operands.len() - self.indices.len());
        let mut arguments: Vec<Argument> =
            operands.iter().cloned().map(Argument::Operand).collect();
        if let Some(subscript) = &self.subscript {
            arguments.insert(1, Argument::Subscript(subscript));
        }
        let attributes: Vec<_> =
            self.attributes.iter().map(|(key, value)| (&**key, value)).collect();
        let scope =
            |name: &str| Some(indices[self.indices.iter().position(|own| own == name)?].clone());
        apply_op(builder, &self.head, &arguments, &attributes, &scope)
    }
}

fn apply_core(builder: &mut Builder, op: Op, operands: &[Operand]) -> Result<Value> {
    match (&op, operands) {
        (Op::Unary(op), [x]) => builder.unary(*op, x.clone()),
        (Op::Binary(op), [a, b]) => builder.binary(*op, a.clone(), b.clone()),
        (Op::Where, [test, yes, no]) => builder.select(test.clone(), yes.clone(), no.clone()),
        (Op::Update { window, .. }, [Operand::Value(base), value]) => {
            let ty = builder.graph().ty(*base).with_shape(window.shape());
            let value = as_array(builder, value.clone(), Some(&ty))?;
            builder.push(op, &[*base, value])
        }
        _ => {
            let values: Result<SmallVec<[Value; 4]>> =
                operands.iter().map(|operand| as_array(builder, operand.clone(), None)).collect();
            builder.push(op, &values?)
        }
    }
}

fn as_array(builder: &mut Builder, operand: Operand, ty: Option<&Type>) -> Result<Value> {
    match (operand, ty) {
        (Operand::Value(value), _) => Ok(value),
        (Operand::Number(number), Some(ty)) => {
            builder.push(Op::Full { value: number.cast(ty.dtype), ty: ty.clone() }, &[])
        }
        _ => Err(Error::new("a number stands where an array is needed")),
    }
}
