//! The rule language. The rules themselves are in the `rules/` folder at the top of the project.

mod attr;
mod coded;
mod draft;
mod ellipsis;
mod form;
mod functions;
mod geometry;
mod head;
mod literals;
mod matcher;
mod needs;
mod parse;
mod regrouping;
mod scope;

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, LazyLock},
};

use rustc_hash::{FxHashSet, FxHasher};

use crate::error::{Error, Result};
use crate::front::text::reader::Syntax;
use crate::ir::Op;
use crate::search::egraph::{Term, Terms, Usage};
pub(crate) use attr::{Attr, Judge, Sort};
use coded::Coded;
use draft::Draft;
pub(crate) use draft::Rewrite;
pub(crate) use form::{Bindings, Case, Expr, Form, Unbuilt, Written};
pub(crate) use functions::Function;
pub(crate) use head::Head;
#[cfg(feature = "cli")]
pub(crate) use head::RULE_REDUCTIONS;
#[cfg(test)]
pub(crate) use parse::rules as parse_rules;

macro_rules! rule_files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../rules/", $name)))),*] };
}

/// The name and the text of each shipped rule file. Earlier rules are tried first.
pub(crate) const SHIPPED: &[(&str, &str)] = rule_files![
    "arithmetic.sexp",
    "shapes.sexp",
    "flips.sexp",
    "slices.sexp",
    "updates.sexp",
    "pads.sexp",
    "rolls.sexp",
    "gathers.sexp",
    "parts.sexp",
    "patterns.sexp",
    "sorts.sexp",
    "pieces.sexp",
    "sums.sexp",
    "lowering.sexp"
];

/// A list of rewrite rules. The default is the shipped ones.
#[derive(Clone, Debug)]
pub struct Rules {
    rules: Vec<Arc<Rule>>,
    /// How many, from the start, are shipped.
    shipped: usize,
}

impl Default for Rules {
    fn default() -> Rules {
        static RULES: LazyLock<Rules> = LazyLock::new(|| {
            let mut rules = Rules::none();
            for (name, source) in SHIPPED {
                rules.load_any(source).unwrap_or_else(|error| panic!("rules/{name}:{error}"));
            }
            Rules { shipped: rules.rules.len(), ..rules }
        });
        RULES.clone()
    }
}

impl Rules {
    pub(crate) fn none() -> Rules {
        Rules { rules: Vec::new(), shipped: 0 }
    }

    /// Adds the rules of a rule file. One that has the name of a shipped rule replaces it.
    /// On an error none is added.
    ///
    /// The optimizer trusts them: check them with `restride rules test` first.
    pub fn load(&mut self, source: &str) -> Result<()> {
        let new = parse::rules(source)?;
        if let Some(coded) = new.iter().find(|rule| matches!(rule.body, Body::Coded(_))) {
            return Err(coded.syntax.error("`rust-rule` is only for the shipped rules"));
        }
        self.add(new)
    }

    /// As [`Rules::load`], but the file may declare rules in Rust, as the shipped ones do.
    pub(crate) fn load_any(&mut self, source: &str) -> Result<()> {
        self.add(parse::rules(source)?)
    }

    fn add(&mut self, new: Vec<Rule>) -> Result<()> {
        let loaded = self.iter().skip(self.shipped);
        let mut names: FxHashSet<&str> = loaded.map(|rule| &*rule.name).collect();
        if let Some(twice) = new.iter().find(|rule| !names.insert(&rule.name)) {
            let cause = format!("there is already a rule named `{}`", twice.name);
            return Err(Error::new(cause).at(twice.syntax.span));
        }
        let shipped = self.rules[..self.shipped].iter();
        let kept: Vec<_> = shipped.filter(|rule| !names.contains(&*rule.name)).cloned().collect();
        let before = std::mem::replace(&mut self.shipped, kept.len());
        self.rules.splice(..before, kept);
        self.rules.extend(new.into_iter().map(Arc::new));
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().map(|rule| &**rule)
    }

    pub(crate) fn is_shipped(&self, position: usize) -> bool {
        position < self.shipped
    }

    /// The rules that are not shipped, as a rule file.
    pub(crate) fn users_text(&self) -> String {
        let own = self.iter().enumerate().filter(|&(position, _)| !self.is_shipped(position));
        own.map(|(_, rule)| format!("{}\n", rule.syntax)).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub name: String,
    pub equation: String,
    /// The rule as it was written.
    pub syntax: Syntax,
    /// Whether the two sides agree in every bit.
    pub exact: bool,
    /// Whether it is true only where no number of the left side is NaN or infinite.
    pub finite: bool,
    /// Why the prover is not to try it.
    pub unproved: Option<String>,
    pub stages: Vec<Stage>,
    pub worth: Worth,
    pub body: Body,
    /// The equations of a pattern rule, or the samples of a rule in Rust.
    pub cases: Vec<Case>,
    /// How many of the cases, from the first, a proof must cover. The others are only tested.
    pub provable: usize,
}

#[derive(Debug)]
pub(crate) enum Body {
    Pattern,
    Coded(&'static Coded),
}

/// What the user asks of the rules, and promises them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Licence {
    pub exact: bool,
    pub assume_finite: bool,
}

impl Licence {
    pub fn allows(self, rule: &Rule) -> bool {
        (rule.exact || !self.exact) && (self.assume_finite || !rule.finite)
    }
}

/// When a rule runs; see the schedule in `saturate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    /// The right-hand side is never worse, so other rules see it alone.
    Simplify,
    /// Either side may be better: cost decides.
    Explore,
    /// The rule reads a whole sum or chain of updates, so it waits until the others have settled.
    Regroup,
    /// The rule replaces an op that a target may lack. It runs even when the budget is spent.
    Lower,
}

impl Stage {
    const NAMES: &[(&str, Stage)] = &[
        ("simplify", Stage::Simplify),
        ("explore", Stage::Explore),
        ("regroup", Stage::Regroup),
        ("lower", Stage::Lower),
    ];

    pub fn name(self) -> &'static str {
        Stage::NAMES.iter().find(|(_, stage)| *stage == self).map_or("", |(name, _)| name)
    }
}

/// Where a rule is worth trying, by how the program uses the ops inside its left-hand side.
/// It has no bearing on whether the rule is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Worth {
    Always,
    Unshared,
    PartlyUsed,
    Reshaped,
}

impl Worth {
    const NAMES: &[(&str, Worth)] = &[
        ("unshared", Worth::Unshared),
        ("partly-used", Worth::PartlyUsed),
        ("reshaped", Worth::Reshaped),
    ];

    fn allows(self, usage: Usage) -> bool {
        match self {
            Worth::Always => true,
            // If it has one user, the op that is being moved is that user or stands in for it.
            _ if !usage.shared => true,
            Worth::Unshared => false,
            Worth::PartlyUsed => !usage.whole,
            Worth::Reshaped => !usage.shaped,
        }
    }
}

impl Case {
    /// Whether the left-hand side may match a term with this op and number of operands.
    pub fn may_match(&self, op: &Op, operand_count: usize) -> bool {
        match &self.left {
            Form::Core { head, operands, .. } => {
                head.accepts(op) && operands.len() == operand_count
            }
            _ => true,
        }
    }

    /// Heads that the operands of a matching term must have.
    pub fn operand_heads(&self) -> impl Iterator<Item = Head> {
        let operands =
            if let Form::Core { operands, .. } = &self.left { &operands[..] } else { &[] };
        operands.iter().filter_map(|operand| match operand {
            Form::Core { head, .. } => Some(*head),
            Form::Number(_) => Some(Head::Full),
            Form::Variable(_) | Form::Written(_) => None,
        })
    }
}

impl Rule {
    /// The rewrites that one case of a pattern rule offers for a term. `is_new` gets a fingerprint
    /// of each match, and may turn it down.
    pub fn rewrite_by_case(
        &self,
        case: &Case,
        egraph: &Terms,
        term: &Term,
        judge: Judge,
        is_new: &mut dyn FnMut(u64) -> bool,
        rewrites: &mut Vec<Rewrite>,
    ) {
        matcher::search(egraph, &case.left, term, &mut |found| {
            let mut inner = found.terms.iter().skip(1).map(|&(_, inner)| inner);
            let worthless = |inner: &Term| {
                !inner.operands().is_empty() && !self.worth.allows(egraph.facts(inner.id()).usage)
            };
            if inner.clone().any(worthless) {
                return;
            }
            let mut fingerprint = FxHasher::default();
            (term.id(), &found.arrays).hash(&mut fingerprint);
            inner.clone().for_each(|inner| inner.id().hash(&mut fingerprint));
            let bindings = is_new(fingerprint.finish()).then(|| found.bind(case, egraph)).flatten();
            let Some(mut bindings) = bindings.filter(|own| judge(&case.condition(own, judge)))
            else {
                return;
            };
            let mut draft = Draft::new(egraph, judge);
            inner.clone().for_each(|inner| draft.note_match(inner.id()));
            for &(variable, class) in &found.arrays {
                bindings.values[variable] = Some(draft.value(class));
            }
            let Some(right) = &case.right else { return };
            if let Ok(value) =
                right.build(draft.builder(), &bindings, Some(egraph.ty(term.id())), judge)
            {
                let newer = |inner: &Term| inner.id() > term.id() && !inner.operands().is_empty();
                rewrites.push(draft.finish(value, inner.any(newer)));
            }
        });
    }
}
