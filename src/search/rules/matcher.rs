//! Finds the ways in which a left-hand side matches one term of the e-graph.

use smallvec::SmallVec;

use super::attr::Attr;
use super::draft::Draft;
use super::form::{Bindings, Case, Expr, Form, Written};
use crate::front::builder::Operand;
use crate::ir::{Cond, DType, Op, Scalar};
use crate::search::egraph::{Id, Term, Terms};

/// How many nearby classes are tried as the operands of a [`Written`] op, and in how many ways.
const MAX_CANDIDATES: usize = 16;
const MAX_GUESSES: usize = 4096;

/// A match of the ops and the arrays. Attributes are compared later, by [`Found::bind`].
pub(super) struct Found<'a> {
    /// The term that each core op of the pattern matched, outermost first.
    pub terms: SmallVec<[(&'a Form, &'a Term); 4]>,
    /// The class of each array variable.
    pub arrays: SmallVec<[(usize, Id); 4]>,
}

struct Search<'a, 'f> {
    egraph: &'a Terms,
    goals: SmallVec<[(&'a Form, Id); 8]>,
    so_far: Found<'a>,
    report: &'f mut dyn FnMut(&Found<'a>),
}

pub(super) fn search<'a>(
    egraph: &'a Terms,
    left: &'a Form,
    root: &'a Term,
    report: &mut dyn FnMut(&Found<'a>),
) {
    let so_far = Found { terms: SmallVec::new(), arrays: SmallVec::new() };
    let mut search = Search { egraph, goals: SmallVec::new(), so_far, report };
    match left {
        Form::Written(written) => search.guess_operands(written, root.id()),
        _ => search.try_term(left, root),
    }
}

impl<'a> Search<'a, '_> {
    fn solve(&mut self) {
        let Some((form, class)) = self.goals.pop() else { return (self.report)(&self.so_far) };
        let terms = self.egraph.terms(class);
        match form {
            Form::Variable(variable) => self.try_variable(*variable, self.egraph.find(class)),
            Form::Number(number) if terms.iter().any(|term| is_filled(term.op(), *number)) => {
                self.solve()
            }
            Form::Number(_) => {}
            Form::Core { .. } => terms.iter().for_each(|term| self.try_term(form, term)),
            Form::Written(written) => self.guess_operands(written, class),
        }
        self.goals.push((form, class));
    }

    fn try_variable(&mut self, variable: usize, class: Id) {
        match self.so_far.arrays.iter().find(|&&(own, _)| own == variable) {
            Some(&(_, bound)) if bound == class => self.solve(),
            Some(_) => {}
            None => {
                self.so_far.arrays.push((variable, class));
                self.solve();
                self.so_far.arrays.pop();
            }
        }
    }

    fn try_term(&mut self, form: &'a Form, term: &'a Term) {
        let Form::Core { head, operands, .. } = form else { return };
        if operands.len() == term.operands().len() && head.accepts(term.op()) {
            self.so_far.terms.push((form, term));
            self.solve_with(operands.iter().zip(term.operands().iter().copied()));
            if term.op().is_elementwise() {
                self.try_before_broadcast(operands, term.operands());
            }
            self.so_far.terms.pop();
        }
    }

    /// In `(- ?x (sum ?x :axis 0))` the sum is broadcast, though neither rule nor program says so.
    /// Another operand keeps the whole shape, so the form has the shape of the term.
    fn try_before_broadcast(&mut self, forms: &'a [Form], classes: &[Id]) {
        let arrays = || forms.iter().filter(|form| !matches!(form, Form::Number(_))).count();
        for at in (0..forms.len()).filter(|&at| matches!(forms[at], Form::Written(_))) {
            for source in self.broadcast_from(classes[at]).into_iter().filter(|_| arrays() > 1) {
                let class = |k: usize| if k == at { source } else { classes[k] };
                self.solve_with(forms.iter().enumerate().map(|(k, form)| (form, class(k))));
            }
        }
    }

    /// The classes of which NumPy's broadcasting makes this one.
    fn broadcast_from(&self, class: Id) -> Vec<Id> {
        let egraph = self.egraph;
        let adds_axes = |term: &&Term| {
            let Op::Reshape(to) = term.op() else { return false };
            let added = to.strip_suffix(&*egraph.ty(term.operands()[0]).shape);
            added.is_some_and(|added| added.iter().all(|length| length.is(1)))
        };
        let stretches = egraph.terms(class).iter().filter(|t| matches!(t.op(), Op::Broadcast(_)));
        let stretched: Vec<Id> = stretches.map(|term| term.operands()[0]).collect();
        let ranked = stretched.iter().chain([&class]).flat_map(|&class| egraph.terms(class));
        ranked.filter(adds_axes).map(|term| term.operands()[0]).chain(stretched.clone()).collect()
    }

    fn solve_with(&mut self, goals: impl DoubleEndedIterator<Item = (&'a Form, Id)>) {
        let before = self.goals.len();
        self.goals.extend(goals.rev());
        self.solve();
        self.goals.truncate(before);
    }

    /// An op of the program format can be several core ops. So it is matched by building it on
    /// nearby classes, and looking whether that gives this one.
    fn guess_operands(&mut self, written: &'a Written, class: Id) {
        let candidates = self.nearby(class);
        let holes = || written.operands.iter().filter(|form| !matches!(form, Form::Number(_)));
        let guesses = candidates.len().saturating_pow(holes().count() as u32);
        for mut guess in 0..guesses.min(MAX_GUESSES) {
            let mut draft = Draft::new(self.egraph, &Cond::proved);
            let mut goals = Vec::new();
            let mut operand = |form: &'a Form| match form {
                Form::Number(number) => Operand::Number(*number),
                _ => {
                    let candidate = candidates[guess % candidates.len()];
                    guess /= candidates.len();
                    goals.push((form, candidate));
                    Operand::Value(draft.value(candidate))
                }
            };
            let operands: Vec<Operand> = written.operands.iter().map(&mut operand).collect();
            let built = written.apply(draft.builder(), &operands).ok();
            if built.and_then(|value| draft.lookup(value)) == Some(self.egraph.find(class)) {
                self.solve_with(goals.into_iter());
            }
        }
    }

    /// The classes that variables are bound to, this one, and those a few ops below it.
    fn nearby(&self, class: Id) -> Vec<Id> {
        let mut found = vec![self.egraph.find(class)];
        let mut next = 0;
        while next < found.len() {
            for &operand in self.egraph.terms(found[next]).iter().flat_map(Term::operands) {
                let operand = self.egraph.find(operand);
                if found.len() < MAX_CANDIDATES && !found.contains(&operand) {
                    found.push(operand);
                }
            }
            next += 1;
        }
        let others = self.so_far.arrays.iter().map(|&(_, bound)| bound);
        let others: Vec<Id> = others
            .chain(self.goals.iter().map(|&(_, sibling)| self.egraph.find(sibling)))
            .filter(|other| !found.contains(other))
            .collect();
        [found, others].concat()
    }
}

impl Found<'_> {
    /// Binds the variables, unless the attributes do not match. Arrays get only their types.
    pub fn bind(&self, case: &Case, egraph: &Terms) -> Option<Bindings> {
        let mut bindings = Bindings::for_case(case);
        for &(form, term) in &self.terms {
            let Form::Core { head, attributes, .. } = form else { continue };
            for (pattern, actual) in attributes.iter().zip(head.attributes(term.op())) {
                let agrees = match (pattern, actual) {
                    (Expr::Variable(variable), actual) => match &mut bindings.attributes[*variable]
                    {
                        Some(bound) => *bound == actual,
                        unbound => unbound.replace(actual).is_none(),
                    },
                    (Expr::Literal(Attr::Number(number)), Attr::Number(actual)) => {
                        number.cast(egraph.ty(term.id()).dtype) == actual
                    }
                    (Expr::Literal(literal), actual) => *literal == actual,
                    _ => false,
                };
                agrees.then_some(())?;
            }
        }
        for &(variable, class) in &self.arrays {
            bindings.attributes[variable] = Some(Attr::Array(egraph.ty(class).clone()));
        }
        Some(bindings)
    }
}

/// Whether the op is what a program's bare `number` becomes beside an array of the op's dtype.
fn is_filled(op: &Op, number: Scalar) -> bool {
    let Op::Full { value, ty } = op else { return false };
    let keeps_dtype = match number {
        Scalar::Bool(_) => true,
        Scalar::Int(_) => ty.dtype.is_inexact() || (ty.dtype != DType::Bool && *value == number),
        Scalar::Float(_) | Scalar::Complex(..) => ty.dtype.is_inexact(),
    };
    keeps_dtype && number.cast(ty.dtype) == *value
}
