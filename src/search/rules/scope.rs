//! Reads the sides and the guard of one rule, and checks the sort of every variable in them.

use super::attr::{Attr, Sort};
use super::form::{Expr, Form, Variable, Written};
use super::functions::Function;
use super::head::{Absent, Head, RULE_REDUCTIONS, SUBSCRIPT, Slot};
use super::parse::one_of;
use crate::error::{Error, Result, bail, ensure};
use crate::front::text::parse::{is_op, signature_of};
use crate::front::text::reader::{self, Kind, Syntax};
use crate::ir::{Dim, Mode, Reduction, Repeats, limits::MAX_RANK};

/// The most ops and numbers on one side. Matching backtracks, so this bounds its time and stack.
const MAX_FORMS: usize = 64;

type Attributes<'a> = Vec<(&'a str, &'a Syntax)>;

pub(super) struct Scope {
    variables: Vec<Variable>,
    /// Whether this is a left-hand side, where variables are introduced.
    on_left: bool,
    /// Whether the left-hand side is matched, so that it cannot compute attributes.
    matched: bool,
    forms: usize,
}

impl Scope {
    pub fn for_pattern() -> Scope {
        Scope { variables: Vec::new(), on_left: true, matched: true, forms: 0 }
    }

    pub fn for_sample() -> Scope {
        Scope { matched: false, ..Scope::for_pattern() }
    }

    pub fn into_variables(self) -> Vec<Variable> {
        self.variables
    }

    pub fn left_side(&mut self, syntax: &Syntax) -> Result<Form> {
        if syntax.list().is_none() {
            return Err(Error::new("a left-hand side must be an op").at(syntax.span));
        }
        let form = self.form(syntax)?;
        (self.on_left, self.forms) = (false, 0);
        Ok(form)
    }

    pub fn test(&mut self, syntax: &Syntax) -> Result<Expr> {
        self.expr(syntax, Sort::Test)
    }

    pub fn form(&mut self, syntax: &Syntax) -> Result<Form> {
        self.unplaced_form(syntax).map_err(|error| error.at(syntax.span))
    }

    fn unplaced_form(&mut self, syntax: &Syntax) -> Result<Form> {
        self.forms += 1;
        ensure!(self.forms <= MAX_FORMS, "a side of a rule may have {MAX_FORMS} parts at most");
        match &syntax.kind {
            Kind::Atom(name) if name.starts_with('?') => {
                let number = !self.on_left && self.sort_of(name) == Some(Sort::Number);
                self.variable(name, if number { Sort::Number } else { Sort::Array })
                    .map(Form::Variable)
            }
            Kind::Atom(word) => match reader::number(word) {
                Some(number) => Ok(Form::Number(number)),
                None if word == "..." => {
                    bail!("`...` needs a `?y ...` on the left-hand side")
                }
                None => bail!("`{word}` is not a number; a variable is written `?{word}`"),
            },
            Kind::Text(_) => bail!("a subscript stands where an array is needed"),
            Kind::List(items) => {
                let (parts, attributes) = reader::split_call(items)?;
                let Some((head, operands)) = parts.split_first() else { bail!("expected an op") };
                self.call(head, operands, attributes)
            }
        }
    }

    fn call(&mut self, word: &Syntax, operands: &[Syntax], attributes: Attributes) -> Result<Form> {
        let name = word.atom().unwrap_or_default();
        if name.starts_with('?') {
            let attributes = attributes.into_iter().chain([("op", word)]).collect();
            return self.core(Head::Elementwise, name, operands, attributes);
        }
        let quoted = operands.iter().any(|operand| matches!(operand.kind, Kind::Text(_)));
        let literal = !attributes.iter().any(|(_, value)| has_variable(value));
        let given = |key: &str| attributes.iter().any(|&(own, _)| own == key);
        let as_in_a_program = |head: Head| match head {
            Head::Unary(_) | Head::Binary(_) | Head::Where | Head::Matmul => false,
            Head::Slice | Head::Update => quoted,
            Head::Full => literal && given("shape"),
            Head::Arange => literal && !given("count"),
            Head::Gather | Head::Scatter | Head::SliceGrad => false,
            _ => literal && is_op(name),
        };
        match Head::named(name) {
            Some((head, fixed)) if !as_in_a_program(head) => {
                let fixed = fixed.map(|(key, value)| (key, atom(value, word)));
                let fixed = fixed.iter().map(|(key, value)| (*key, value));
                self.core(head, name, operands, attributes.iter().copied().chain(fixed).collect())
            }
            _ => {
                signature_of(word)?;
                ensure!(literal, "the attributes of `{name}` cannot be variables in a rule");
                self.written(word, operands, &attributes)
            }
        }
    }

    fn written(
        &mut self,
        head: &Syntax,
        parts: &[Syntax],
        attributes: &Attributes,
    ) -> Result<Form> {
        let subscript = parts.get(1).filter(|part| matches!(part.kind, Kind::Text(_)));
        let arrays = parts.iter().enumerate().filter(|&(at, _)| at != 1 || subscript.is_none());
        let mut operands = arrays.map(|(_, part)| self.form(part)).collect::<Result<Vec<_>>>()?;
        let mut indices = Vec::new();
        if let Some(Syntax { kind: Kind::Text(subscript), span }) = subscript {
            for rest in subscript.split('?').skip(1) {
                let end =
                    rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
                let name = format!("?{}", &rest[..end]);
                operands.push(Form::Variable(
                    self.variable(&name, Sort::Array).map_err(|e| e.at(*span))?,
                ));
                indices.push(name);
            }
        }
        let attributes =
            attributes.iter().map(|&(key, value)| (key.into(), value.clone())).collect();
        let (head, subscript) = (head.clone(), subscript.cloned());
        let written = Written { head, attributes, subscript, operands, indices };
        written.check()?;
        Ok(Form::Written(Box::new(written)))
    }

    fn core<'a>(
        &mut self,
        head: Head,
        name: &str,
        operands: &'a [Syntax],
        mut given: Attributes<'a>,
    ) -> Result<Form> {
        if let Some(value) = take(&mut given, SUBSCRIPT) {
            return Err(value.error(format!("`{name}` has no attribute `:{SUBSCRIPT}`")));
        }
        let mut operands: Vec<&Syntax> = operands.iter().collect();
        if head.slots().iter().any(|slot| slot.key == SUBSCRIPT) && operands.len() > 1 {
            given.push((SUBSCRIPT, operands.remove(1)));
        }
        let count = operands.len();
        ensure!(head.operand_counts().contains(&count), "`{name}` cannot take {count} operands");
        if head == Head::Reduce {
            let keeps = take(&mut given, "keepdims").and_then(Syntax::atom) == Some("true");
            ensure!(keeps, "with a variable for its axes, `{name}` needs `:keepdims true`");
        }
        let operands =
            operands.into_iter().map(|operand| self.form(operand)).collect::<Result<_>>()?;
        let slots = head.slots().iter();
        let attributes = slots.map(|slot| self.slot(slot, take(&mut given, slot.key), name));
        let attributes = attributes.collect::<Result<_>>()?;
        if let Some((key, value)) = given.first() {
            return Err(
                Error::new(format!("`{name}` has no further `:{key}` in a rule")).at(value.span)
            );
        }
        Ok(Form::Core { head, attributes, operands })
    }

    fn slot(&mut self, slot: &Slot, given: Option<&Syntax>, op: &str) -> Result<Expr> {
        match (given, &slot.absent) {
            (Some(given), _) => self.expr(given, slot.sort),
            (None, Absent::Literal(word)) => {
                Ok(Expr::Literal(literal(&reader::read(word)?[0], slot.sort)?))
            }
            (None, Absent::Anything) if self.on_left => {
                let name = format!("?{} {}", slot.key, self.variables.len());
                self.variable(&name, slot.sort).map(Expr::Variable)
            }
            (None, _) if slot.key == SUBSCRIPT => bail!("`{op}` needs a subscript or a window"),
            (None, _) => bail!("`{op}` needs `:{}`", slot.key),
        }
    }

    fn expr(&mut self, syntax: &Syntax, sort: Sort) -> Result<Expr> {
        self.unplaced_expr(syntax, sort).map_err(|error| error.at(syntax.span))
    }

    fn unplaced_expr(&mut self, syntax: &Syntax, sort: Sort) -> Result<Expr> {
        if let Some(name) = syntax.atom().filter(|name| name.starts_with('?')) {
            return self.variable(name, sort).map(Expr::Variable);
        }
        let call = syntax.list().and_then(|items| Some((items.first()?.atom()?, &items[1..])));
        let Some((name, arguments)) = call.filter(|(name, _)| reader::number(name).is_none())
        else {
            return literal(syntax, sort).and_then(Attr::check).map(Expr::Literal);
        };
        ensure!(
            !(self.on_left && self.matched),
            "a left-hand side cannot compute an attribute; use `:if`"
        );
        if sort == Sort::Test && (name == "and" || name == "or") {
            let tests = arguments.iter().map(|test| self.test(test)).collect::<Result<_>>()?;
            return Ok(if name == "and" { Expr::And(tests) } else { Expr::Or(tests) });
        }
        let function = Function::named(name)?;
        ensure!(
            function.result == sort,
            "`{name}` gives {}, and {sort} is needed here",
            function.result
        );
        let count = function.parameters.len();
        ensure!(arguments.len() == count, "`{name}` takes {count} arguments: {}", function.usage());
        let arguments = arguments.iter().zip(function.parameters);
        let arguments = arguments.map(|(argument, &(_, sort))| self.expr(argument, sort));
        Ok(Expr::Call(function, arguments.collect::<Result<_>>()?))
    }

    fn sort_of(&self, name: &str) -> Option<Sort> {
        self.variables.iter().find(|variable| variable.name == name).map(|variable| variable.sort)
    }

    fn variable(&mut self, name: &str, sort: Sort) -> Result<usize> {
        if let Some(known) = self.variables.iter().position(|variable| variable.name == name) {
            let own = self.variables[known].sort;
            ensure!(own == sort, "`{name}` is {own}, and {sort} is needed here");
            return Ok(known);
        }
        ensure!(self.on_left, "`{name}` is not on the left-hand side");
        self.variables.push(Variable { name: name.into(), sort });
        Ok(self.variables.len() - 1)
    }
}

fn take<'a>(given: &mut Attributes<'a>, key: &str) -> Option<&'a Syntax> {
    given.iter().position(|&(own, _)| own == key).map(|at| given.remove(at).1)
}

fn atom(word: &str, near: &Syntax) -> Syntax {
    Syntax { kind: Kind::Atom(word.into()), span: near.span }
}

fn has_variable(syntax: &Syntax) -> bool {
    syntax.atom().is_some_and(|word| word.starts_with('?'))
        || syntax.list().is_some_and(|items| items.iter().any(has_variable))
}

fn literal(syntax: &Syntax, sort: Sort) -> Result<Attr> {
    let wrong = || Error::new(format!("expected {sort}, found `{syntax}`"));
    let integer =
        |item: &Syntax| item.atom().and_then(|word| word.parse::<i32>().ok()).ok_or_else(wrong);
    let axis = |item: &Syntax| {
        let axis = usize::try_from(integer(item)?).ok().filter(|&axis| axis < MAX_RANK);
        axis.ok_or_else(|| {
            Error::new(format!("an axis here counts from 0 and is below {MAX_RANK}"))
        })
    };
    let width = |item: &Syntax| match item.list() {
        Some([before, after]) => Ok((integer(before)?.into(), integer(after)?.into())),
        _ => Err(wrong()),
    };
    let items = syntax.list().unwrap_or(std::slice::from_ref(syntax)).iter();
    Ok(match sort {
        Sort::Int => Attr::Int(integer(syntax)?.into()),
        Sort::Axis => Attr::Axis(axis(syntax)?),
        Sort::Axes => Attr::Axes(items.map(axis).collect::<Result<_>>()?),
        Sort::Order => Attr::Order(items.map(axis).collect::<Result<_>>()?),
        Sort::Shape => {
            Attr::Shape(items.map(|item| integer(item).map(Dim::from)).collect::<Result<_>>()?)
        }
        Sort::Widths => Attr::Widths(items.map(width).collect::<Result<_>>()?),
        Sort::Number => Attr::Number(syntax.atom().and_then(reader::number).ok_or_else(wrong)?),
        Sort::DType => Attr::DType(syntax.atom().ok_or_else(wrong)?.parse()?),
        Sort::Test => Attr::Test(one_of(syntax, &[("true", true), ("false", false)])?.into()),
        Sort::Mode => Attr::Mode(one_of(syntax, &[("set", Mode::Set), ("inc", Mode::Inc)])?),
        Sort::Repeats => Attr::Repeats(one_of(
            syntax,
            &[
                ("in-order", Repeats::InOrder),
                ("any-order", Repeats::AnyOrder),
                ("never", Repeats::Never),
            ],
        )?),
        Sort::Reduction => {
            let kind = syntax.atom().and_then(Reduction::from_name);
            Attr::Reduction(kind.filter(|kind| RULE_REDUCTIONS.contains(kind)).ok_or_else(wrong)?)
        }
        Sort::Array | Sort::Function | Sort::Window => return Err(wrong()),
    })
}
