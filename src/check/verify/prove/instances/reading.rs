//! What a rule looks at, and so what its instances must vary.

use crate::front::text::reader::{self, Kind, Syntax};
use crate::ir::{DType, Op, Scalar};
use crate::search::rules::{Body, Expr, Form, Head, Rule, Sort};

#[derive(Default)]
pub(in super::super) struct Reading {
    /// The numbers in the rule's text.
    pub numbers: Vec<Scalar>,
    /// The dtypes in the rule's text.
    pub dtypes: Vec<DType>,
    /// The ops in the rule's text.
    heads: Vec<Head>,
    /// Whether it asks what kind a dtype is.
    pub tests_dtypes: bool,
    /// Whether it asks if a number is zero, or finite.
    pub tests_numbers: bool,
    /// Whether it asks which op a variable stands for.
    pub tests_ops: bool,
    /// Whether it applies an op to numbers ahead of time.
    pub folds: bool,
    /// Whether it reshapes, or has an op in the program format's spelling. Both treat an axis whose
    /// length is the number 1 apart.
    pub tests_unit_axes: bool,
    /// Whether an op on the left broadcasts its own operands.
    pub broadcasts: bool,
    pub in_rust: bool,
    /// A function that depends on a number or an op in a way that the instances do not cover.
    pub opaque_function: Option<&'static str>,
}

impl Reading {
    pub fn of(rule: &Rule) -> Reading {
        let in_rust = matches!(rule.body, Body::Coded(_));
        let mut reading = Reading { in_rust, tests_numbers: in_rust, ..Reading::default() };
        reading.note_words(&rule.syntax);
        reading.tests_dtypes = !reading.dtypes.is_empty();
        for case in &rule.cases[..rule.provable] {
            reading.note_form(&case.left, true);
            case.right.iter().for_each(|right| reading.note_form(right, false));
            reading.note_expr(&case.guard);
        }
        reading
    }

    pub fn names(&self, op: &Op) -> bool {
        Head::of(op).is_some_and(|head| self.heads.contains(&head))
    }

    fn note_words(&mut self, syntax: &Syntax) {
        match &syntax.kind {
            Kind::Atom(word) => {
                self.numbers.extend(reader::number(word));
                self.dtypes.extend(word.parse::<DType>());
            }
            Kind::List(items) => items.iter().for_each(|item| self.note_words(item)),
            Kind::Text(_) => {}
        }
    }

    fn note_form(&mut self, form: &Form, on_left: bool) {
        match form {
            Form::Core { head, attributes, .. } => {
                self.heads.push(*head);
                self.tests_unit_axes |= *head == Head::Reshape;
                attributes.iter().for_each(|attribute| self.note_expr(attribute));
            }
            Form::Written(written) if on_left && !self.in_rust => {
                let arrays = written.operands.iter().filter(|x| !matches!(x, Form::Number(_)));
                self.broadcasts |= arrays.count() > 1;
                self.tests_unit_axes = true;
            }
            Form::Written(_) | Form::Variable(_) | Form::Number(_) => {}
        }
        form.operands().iter().for_each(|operand| self.note_form(operand, on_left));
    }

    fn note_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Variable(_) | Expr::Literal(_) => {}
            Expr::And(tests) | Expr::Or(tests) => tests.iter().for_each(|t| self.note_expr(t)),
            Expr::Call(function, arguments) => {
                let takes = |sort| function.parameters.iter().any(|&(_, own)| own == sort);
                match function.name {
                    "float" | "inexact" | "integer" | "boolean" | "reduces" => {
                        self.tests_dtypes = true
                    }
                    "zero" | "finite" => self.tests_numbers = true,
                    "rounds" => self.tests_ops = true,
                    "apply" | "apply-pair" => self.folds = true,
                    "result-dtype" => {}
                    name if takes(Sort::Number) || takes(Sort::Function) => {
                        self.opaque_function = Some(name);
                    }
                    _ => {}
                }
                arguments.iter().for_each(|argument| self.note_expr(argument));
            }
        }
    }
}
