//! The hazards that a word-for-word translation of a program to MLX's Python API would meet.
//!
//! A finding is a fault in an ordinary call. What needs an odd argument is left out: a reversed
//! view, a NaN, a zero divisor, an index out of range, or a named length of 0 or 1.

mod arithmetic;
mod axes;
mod gradients;
mod known;
mod layouts;
mod repeats;
mod sample;
mod spelled;
mod subscripts;

use std::cell::RefCell;

use crate::check::audit::literal_kernels;
use crate::error::{Result, Span};
use crate::front::builder::Written;
use crate::ir::{Dim, Graph, Sizes, Value};
use crate::mlx::{Hazard, Target};
use known::Known;

/// One place where the translation meets a hazard.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub hazard: Hazard,
    pub span: Option<Span>,
    /// Another place that has a part in it, and which part.
    pub related: Option<(Span, &'static str)>,
}

/// What made a node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Maker {
    Op,
    Subscript,
    Gradient,
}

struct Linter<'a> {
    written: &'a Written,
    graph: &'a Graph,
    target: &'a Target,
    /// The sizes of one ordinary call.
    sizes: Sizes,
    makers: Vec<Maker>,
    /// Whether MLX computes the value.
    is_needed: Vec<bool>,
    /// Whether it is needed, or a gradient that is needed runs through it.
    is_traced: Vec<bool>,
    known: RefCell<Known>,
    findings: RefCell<Vec<Finding>>,
}

/// The findings on some release and device of the target, in the order of the source.
pub(crate) fn lint(written: &Written, target: &Target) -> Result<Vec<Finding>> {
    let linter = Linter::new(written, target)?;
    linter.check_subscripts();
    linter.check_repeats();
    linter.check_gradients();
    linter.check_arithmetic();
    linter.check_outputs();
    let layouts = linter.check_layouts();
    let is_reversed = |value: Value| layouts[value.index()].reversed_by.is_some();
    for found in literal_kernels(&written.program, &linter.sizes, &is_reversed)? {
        let related = found.other.and_then(|other| match found.hazard {
            Hazard::FusedFlip => layouts[other.index()].blame(&linter),
            _ => linter.span(other).map(|span| (span, "this kernel gets the same name")),
        });
        linter.report(found.hazard, linter.span(found.value), related);
    }
    let mut findings = linter.findings.into_inner();
    let key = |each: &Finding| (each.span.map(|span| (span.start, span.end)), each.hazard.name());
    findings.sort_by_key(key);
    findings.dedup_by_key(|each| key(each));
    Ok(findings)
}

impl<'a> Linter<'a> {
    fn new(written: &'a Written, target: &'a Target) -> Result<Linter<'a>> {
        let Written { program, notes } = written;
        let graph = &program.graph;
        let mut makers = vec![Maker::Op; graph.len()];
        notes.subscripts.iter().for_each(|each| makers[each.nodes.clone()].fill(Maker::Subscript));
        notes.gradients.iter().for_each(|each| makers[each.nodes.clone()].fill(Maker::Gradient));

        let is_needed = graph.needed_by(program.roots());
        let mut is_traced = is_needed.clone();
        let mut gradients = notes.gradients.iter().rev().peekable();
        for value in graph.values().rev() {
            if is_traced[value.index()] {
                graph[value].operands.iter().for_each(|each| is_traced[each.index()] = true);
            }
            if let Some(gradient) = gradients.next_if(|each| each.nodes.start == value.index()) {
                is_traced[gradient.y.index()] |= is_traced[gradient.nodes.clone()].contains(&true);
            }
        }
        let (sizes, known) = (sample::ordinary_sizes(program)?, Known::new(graph).into());
        let findings = RefCell::default();
        Ok(Linter { written, graph, target, sizes, makers, is_needed, is_traced, known, findings })
    }

    fn span(&self, value: Value) -> Option<Span> {
        self.graph.origin(value).span
    }

    /// The integer in the ordinary call.
    fn size(&self, dim: &Dim) -> i64 {
        dim.eval(&self.sizes).unwrap_or(i64::MAX)
    }

    fn shape(&self, value: Value) -> Vec<i64> {
        self.graph.ty(value).shape.iter().map(|length| self.size(length)).collect()
    }

    fn report(&self, hazard: Hazard, span: Option<Span>, related: Option<(Span, &'static str)>) {
        if self.target.has(hazard) {
            let related = related.filter(|(other, _)| Some(*other) != span);
            self.findings.borrow_mut().push(Finding { hazard, span, related });
        }
    }

    fn report_if(&self, is_met: bool, hazard: Hazard, value: Value) {
        if is_met {
            self.report(hazard, self.span(value), None);
        }
    }
}
