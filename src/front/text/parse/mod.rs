//! Text to a [`Program`]: the top-level forms, and expressions.

mod attributes;
mod gradients;
mod integer;
mod literal;
mod names;
mod opaque;
mod ops;
mod subscript;

use std::cell::RefCell;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::reader::{self, Attributes, Kind, Syntax, abridged, split_call};
use crate::error::{Error, Result};
use crate::front::builder::{Builder, Operand, Written};
use crate::ir::{Assertion, Cond, DType, Dim, Program, Requirement, Type, Value};
pub(super) use names::{is_anonymous, is_identifier, is_name};
pub(crate) use ops::{Argument, apply_op, is_op, signature_of};

/// What each name stands for.
pub(crate) type Scope<'a> = &'a dyn Fn(&str) -> Option<Operand>;

const FORMS: &str = "`(input ...)`, `(let ...)` or `(output ...)`";

impl Program {
    /// Reads a program in the `.sexp` format. An error has the line and column of its cause.
    ///
    /// ```
    /// let text = r#"(input x float32 (n)) (output (get x "::-1"))"#;
    /// assert!(restride::Program::parse(text).is_ok());
    ///
    /// let error = restride::Program::parse("(output y)").unwrap_err();
    /// assert_eq!(error.to_string(), "1:9: unknown name `y`");
    /// ```
    pub fn parse(source: &str) -> Result<Program> {
        Parser::default().program(source)
    }
}

/// As [`Program::parse`], but keeps what the core ops hide.
pub(crate) fn parse_as_written(source: &str) -> Result<Written> {
    let mut parser = Parser { builder: Builder::noting(), ..Parser::default() };
    let program = parser.program(source)?;
    Ok(parser.builder.into_written(program, parser.outputs))
}

#[derive(Default)]
struct Parser {
    builder: Builder,
    /// What each name stands for, and the line that defines it.
    names: IndexMap<String, (Operand, u32), FxBuildHasher>,
    /// How many requirements there were at `(require nothing-else)`.
    requirement_limit: Option<usize>,
    outputs: Vec<Value>,
    gradients: gradients::Gradients,
}

/// A call whose operands are being read.
struct OpenCall<'a> {
    whole: &'a Syntax,
    head: &'a Syntax,
    operands: &'a [Syntax],
    attributes: Attributes<'a>,
    arguments: Vec<Argument<'a>>,
}

impl Parser {
    fn program(&mut self, source: &str) -> Result<Program> {
        let forms = reader::read(source)?;
        self.gradients = gradients::Gradients::wanted_by(&forms);
        let mut forms = forms.iter();
        while let Some(form) = forms.next() {
            if let Some(program) = self.form(form).map_err(|error| error.at(form.span))? {
                return match forms.next() {
                    Some(extra) => Err(extra.error("nothing may follow `(output ...)`")),
                    None => Ok(program),
                };
            }
        }
        let message = "the program has no `(output ...)`; it must end with one";
        Err(Error::new(message).at(reader::end_of(source.trim_end())))
    }

    /// Reads one top-level form. The last gives the program.
    fn form(&mut self, form: &Syntax) -> Result<Option<Program>> {
        let Some([head, rest @ ..]) = form.list() else { return Err(form.expected(FORMS)) };
        self.builder.set_span(Some(form.span));
        let word = head.atom().unwrap_or_default();
        let (rest, own_name) = match (word, rest) {
            ("input" | "let", [rest @ .., key, name])
                if key.atom() == Some(":name")
                    && rest.last().is_some_and(|last| last.list().is_some()) =>
            {
                (rest, Some(name.text().ok_or_else(|| name.expected("a name in quotes"))?))
            }
            _ => (rest, None),
        };
        match (word, rest) {
            ("input", [name, kind]) if kind.atom() == Some("int") => {
                let text = self.new_name(name)?;
                let integer = self.builder.int_input(text)?;
                self.define(text, integer, name);
            }
            ("input", [name, dtype, shape]) => self.input(name, dtype, shape, own_name)?,
            ("input", _) => {
                return Err(form.expected("`(input NAME DTYPE (DIM ...))` or `(input NAME int)`"));
            }
            ("let", [name, expression]) => {
                let text = self.new_name(name)?;
                let operand = match expression.list() {
                    Some([head, formula]) if head.atom() == Some("int") => {
                        integer::integer(formula, &|name| self.find(name))?.into()
                    }
                    _ => self.expression(expression)?,
                };
                let own_name = own_name.or((!is_anonymous(text)).then_some(text));
                if let (&Operand::Value(value), Some(own_name)) = (&operand, own_name) {
                    self.builder.name(value, own_name);
                }
                self.define(text, operand, name);
            }
            ("let", _) => return Err(form.expected("`(let NAME EXPR)`")),
            ("require", [word]) if word.atom() == Some("nothing-else") => {
                self.requirement_limit = Some(self.builder.requirements().len());
            }
            ("require", _) => self.require(form, rest)?,
            ("assert", _) => self.assert(form, rest)?,
            ("output", []) => return Err(form.error("`output` needs at least one expression")),
            ("output", _) => {
                // How a built program with no outputs prints.
                let is_none = rest.iter().map(Syntax::atom).eq([Some(":none"), Some("true")]);
                let results = if is_none { &[] } else { rest };
                self.outputs =
                    results.iter().map(|each| self.array(each)).collect::<Result<Vec<_>>>()?;
                let mut program = self.builder.finish(&self.outputs)?;
                program.requirements.truncate(self.requirement_limit.unwrap_or(usize::MAX));
                return Ok(Some(program));
            }
            (name, _) if is_op(name) => {
                return Err(
                    head.error(format!("`{name}` must stand in a `let` or in the `output`"))
                );
            }
            _ => return Err(head.expected(FORMS)),
        }
        Ok(None)
    }

    fn input(
        &mut self,
        name: &Syntax,
        dtype: &Syntax,
        shape: &Syntax,
        own_name: Option<&str>,
    ) -> Result<()> {
        let dtype = literal::dtype(dtype)?;
        let lengths = shape.list().ok_or_else(|| shape.expected("a shape such as `(n 3)`"))?;
        let new_dimensions = RefCell::new(Vec::new());
        // In `((min n 4))`, `min` is the operator; only on its own does it name a new dimension.
        let is_new = |name: &str| {
            !integer::OPERATORS.contains(&name) || lengths.iter().any(|n| n.atom() == Some(name))
        };
        let scope = |name: &str| {
            self.find(name).or_else(|| {
                (is_identifier(name) && is_new(name))
                    .then(|| new_dimensions.borrow_mut().push(name.to_owned()))?;
                Some(Dim::named(name).into())
            })
        };
        let length = |length: &Syntax| match integer::integer(length, &scope)? {
            dim if dim.known().is_some_and(i64::is_negative) => {
                Err(length.expected("a length, or a name for one that is not known"))
            }
            dim => Ok(dim),
        };
        let ty = Type::new(dtype, lengths.iter().map(length).collect::<Result<Vec<_>>>()?);
        for dimension in new_dimensions.into_inner() {
            self.define(&dimension, Dim::named(&dimension), shape);
        }
        let text = self.new_name(name)?;
        let value = self.builder.input(own_name.unwrap_or(text), ty)?;
        self.define(text, value, name);
        Ok(())
    }

    fn require(&mut self, form: &Syntax, rest: &[Syntax]) -> Result<()> {
        let usage = || form.expected("`(require CONDITION \"MESSAGE\")`");
        let ([condition, message], attributes) = split_call(rest)? else { return Err(usage()) };
        let scope = |name: &str| self.find(name);
        let attributes = attributes::Given::new(form, "require", &attributes, &["index"], &scope)?;
        let requirement = Requirement {
            cond: integer::condition(condition, &scope)?,
            message: message.text().ok_or_else(usage)?.into(),
            about_index: attributes.flag("index")?,
        };
        match requirement.cond {
            Cond::Known(true) => {}
            Cond::Known(false) => return Err(condition.error(requirement.message)),
            _ => self.builder.require(requirement),
        }
        Ok(())
    }

    fn assert(&mut self, form: &Syntax, rest: &[Syntax]) -> Result<()> {
        let [test, Syntax { kind: Kind::Text(message), .. }] = rest else {
            return Err(form.expected("`(assert EXPR \"MESSAGE\")`"));
        };
        let holds = self.array(test)?;
        let ty = self.builder.ty(holds);
        if ty.dtype != DType::Bool || ty.rank() > 0 {
            return Err(test.error(format!("`assert` needs a bool of rank 0, not {ty}")));
        }
        self.builder.assert(Assertion { holds, message: message.clone() });
        Ok(())
    }

    fn find(&self, name: &str) -> Option<Operand> {
        self.names.get(name).map(|(operand, _)| operand.clone())
    }

    fn new_name<'a>(&self, name: &'a Syntax) -> Result<&'a str> {
        let text =
            name.atom().filter(|text| is_name(text)).ok_or_else(|| name.expected("a name"))?;
        match self.names.get(text) {
            Some((_, line)) => Err(name.error(format!(
                "`{}` is already defined on line {line}; choose another name",
                abridged(text)
            ))),
            None => Ok(text),
        }
    }

    fn define(&mut self, name: &str, operand: impl Into<Operand>, at: &Syntax) {
        self.names.insert(name.into(), (operand.into(), at.span.line));
    }

    fn array(&mut self, expression: &Syntax) -> Result<Value> {
        let operand = self.expression(expression)?;
        self.builder.set_span(Some(expression.span));
        self.builder.asarray(operand)
    }

    /// Keeps its own stack, so that deep nesting does not use up the thread's.
    fn expression(&mut self, expression: &Syntax) -> Result<Operand> {
        if expression.list().is_none() {
            return self.leaf(expression);
        }
        let (mut call, mut outer) = (open_call(expression)?, Vec::new());
        loop {
            let argument = match call.operands.get(call.arguments.len()) {
                Some(next) if next.list().is_some() => {
                    outer.push(std::mem::replace(&mut call, open_call(next)?));
                    continue;
                }
                Some(next) if next.text().is_some() => Argument::Subscript(next),
                Some(next) => Argument::Operand(self.leaf(next)?),
                None => {
                    let result = self.close_call(&call)?;
                    let Some(parent) = outer.pop() else { return Ok(result) };
                    call = parent;
                    Argument::Operand(result)
                }
            };
            call.arguments.push(argument);
        }
    }

    fn leaf(&self, leaf: &Syntax) -> Result<Operand> {
        let word = leaf.atom().ok_or_else(|| leaf.expected("a name, a number or `(OP ...)`"))?;
        let known = self.find(word).or_else(|| reader::number(word).map(Operand::Number));
        known.ok_or_else(|| {
            leaf.error(names::unknown_name(word, self.names.keys().map(String::as_str)))
        })
    }

    fn close_call(&mut self, call: &OpenCall) -> Result<Operand> {
        let span = call.whole.span;
        if call.attributes.is_empty()
            && let Some(size) = integer::on_sizes(call.head, &call.arguments)
        {
            return size.map(Operand::from).map_err(|error| error.at(span));
        }
        self.builder.set_span(Some(span));
        let scope = |name: &str| self.names.get(name).map(|(operand, _)| operand.clone());
        if let Some(gradient) = self.gradients.take(call.whole, &mut self.builder, &scope)? {
            return Ok(gradient.into());
        }
        apply_op(&mut self.builder, call.head, &call.arguments, &call.attributes, &scope)
            .map(Operand::Value)
    }
}

fn open_call(whole: &Syntax) -> Result<OpenCall<'_>> {
    let Some([head, rest @ ..]) = whole.list() else { return Err(whole.expected("`(OP ...)`")) };
    ops::signature_of(head)?;
    let (operands, attributes) = split_call(rest)?;
    Ok(OpenCall { whole, head, operands, attributes, arguments: Vec::new() })
}
