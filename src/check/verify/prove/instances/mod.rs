//! The instances of a rule. In each, ranks, axes, modes and dtypes are fixed, and every length,
//! start, step, count, width and shift is an unknown.

mod attributes;
mod choices;
mod equations;
mod left;
mod reading;
mod right;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use crate::ir::{Cond, DType, Dim, Scalar, Sizes, Value};
use crate::search::rules::Rule;
use choices::Choices;
pub(super) use equations::{Solved, conjuncts};
pub(super) use left::{Left, Meaning, Number};
use left::{Maker, Role};
pub(super) use reading::Reading;
pub(super) use right::Applied;

/// How many runs of a rule may go into finding one instance, on average.
const RUNS_PER_INSTANCE: usize = 24;

/// One batch of instances.
pub(super) struct Sweep {
    /// The highest rank in each.
    pub rank: usize,
    /// The positions of the rule's cases that it covers.
    pub cases: Vec<usize>,
    pub dtypes: Vec<DType>,
    /// Whether unknowns are also tried as the numbers for which the rule may take a short cut.
    pub literals: bool,
}

/// How to make a left-hand side again.
#[derive(Clone)]
struct Recipe<'a> {
    rule: &'a Rule,
    case: usize,
    reading: &'a Reading,
    sweep: &'a Sweep,
    choices: Choices,
    solved: Solved,
    has_literals: bool,
}

pub(super) struct Instance<'a> {
    recipe: Recipe<'a>,
    pub side: Rc<Left>,
    pub left: Value,
    pub applied: Applied,
    /// That the left side is valid, the guard, and all that the judge said yes to.
    pub assumptions: Vec<Cond>,
    /// Whether the rule works out which axes become which, in a reshape that mixes them.
    pub untangles: bool,
}

impl Sweep {
    fn has_every_dtype(&self) -> bool {
        self.dtypes.len() == DType::ALL.len()
    }

    /// The instances, unless there are more than `limit`.
    pub fn instances<'a>(
        &'a self,
        rule: &'a Rule,
        reading: &'a Reading,
        limit: usize,
    ) -> Option<Vec<Instance<'a>>> {
        let mut found = Found { instances: Vec::new(), limit, runs: limit * RUNS_PER_INSTANCE };
        for &case in &self.cases {
            let (choices, solved) = Default::default();
            let mut recipe =
                Recipe { rule, case, reading, sweep: self, choices, solved, has_literals: false };
            loop {
                found.count_run()?;
                if let Some((left, _)) = recipe.make(None).filter(|made| made.0.rank == self.rank) {
                    found.add_spellings(&recipe, &left)?;
                }
                if !recipe.choices.advance() {
                    break;
                }
            }
        }
        Some(found.instances)
    }
}

impl Recipe<'_> {
    fn make(&mut self, stand_in: Option<Scalar>) -> Option<(Left, Value)> {
        let Recipe { rule, case, reading, sweep, choices, solved, .. } = self;
        let case = &rule.cases[*case];
        Maker { case, reading, sweep, choices, solved, stand_in, left: Left::new(case) }.make()
    }

    fn with(&self, solved: Solved) -> Self {
        Recipe { choices: self.choices.rewound(), solved, ..*self }
    }
}

struct Found<'a> {
    instances: Vec<Instance<'a>>,
    limit: usize,
    runs: usize,
}

impl<'a> Found<'a> {
    fn count_run(&mut self) -> Option<()> {
        self.runs = self.runs.checked_sub(1).filter(|_| self.instances.len() <= self.limit)?;
        Some(())
    }

    /// Makes the side again with one name for equal lengths, and with each choice of literals.
    fn add_spellings(&mut self, recipe: &Recipe<'a>, draft: &Left) -> Option<()> {
        // The guard's equations count too, unless they rest on an answer of the judge.
        let asks = Cell::new(false);
        let judge = |_: &Cond| asks.replace(true);
        let guard = recipe.rule.cases[recipe.case].condition(&draft.bindings, &judge);
        let guard = if asks.get() { Cond::TRUE } else { guard };
        let general = Solved::of(&[&draft.assumptions[..], &[guard]].concat());
        let mut candidates = BTreeMap::new();
        for (unknown, role) in draft.unknowns.iter().filter(|_| recipe.sweep.literals) {
            let literal = match role {
                Role::Count => 1,
                Role::Length if recipe.reading.tests_unit_axes => 1,
                Role::Step if recipe.reading.in_rust => 2,
                _ => continue,
            };
            candidates.extend(general.apply(unknown).name().map(|name| (name.clone(), literal)));
        }
        let mut literals = Choices::default();
        loop {
            let mut recipe = recipe.with(general.clone());
            for (name, &literal) in candidates.iter().filter(|_| literals.either()) {
                recipe.solved.set(name.clone(), literal.into());
                recipe.has_literals = true;
            }
            self.count_run()?;
            if let Some((left, root)) = recipe.make(None) {
                self.add_paths(&recipe, &Rc::new(left), root)?;
            }
            if !literals.advance() {
                return Some(());
            }
        }
    }

    /// Runs the rule once for each way in which a judge could answer it.
    fn add_paths(&mut self, recipe: &Recipe<'a>, side: &Rc<Left>, left: Value) -> Option<()> {
        let path = RefCell::new(Choices::default());
        loop {
            self.count_run()?;
            let answers = RefCell::new(Vec::<(Cond, bool)>::new());
            let answer = |cond: &Cond, must_hold: bool| {
                if let Cond::Known(holds) = cond {
                    return *holds;
                }
                let earlier = answers.borrow().iter().find(|(own, _)| own == cond).map(|a| a.1);
                earlier.unwrap_or_else(|| {
                    let yes = must_hold || !path.borrow_mut().either();
                    answers.borrow_mut().push((cond.clone(), yes));
                    yes
                })
            };
            let case = (recipe.rule, &recipe.rule.cases[recipe.case]);
            let asks = Cell::new(false);
            let judge = |cond: &Cond| {
                asks.set(true);
                answer(cond, false)
            };
            let assume = |cond: &Cond| answer(cond, true);
            if let Some(applied) = right::apply(case, (side, left), &judge, &assume) {
                let granted = answers.take().into_iter().filter(|a| a.1).map(|a| a.0);
                let assumptions = side.assumptions.iter().cloned().chain(granted).collect();
                let (recipe, side) = (recipe.clone(), side.clone());
                let untangles = side.mixes_axes && asks.get();
                self.instances.push(Instance {
                    recipe,
                    side,
                    left,
                    applied,
                    assumptions,
                    untangles,
                });
            }
            if !path.borrow_mut().advance() {
                return Some(());
            }
        }
    }
}

impl Instance<'_> {
    /// Which of the rule's cases this is an instance of.
    pub fn case(&self) -> usize {
        self.recipe.case
    }

    pub fn has_literals(&self) -> bool {
        self.recipe.has_literals
    }

    pub fn rule(&self) -> &Rule {
        self.recipe.rule
    }

    pub fn reading(&self) -> &Reading {
        self.recipe.reading
    }

    pub fn unknowns(&self) -> impl Iterator<Item = &Dim> {
        let unknowns = self.side.unknowns.iter().map(|(unknown, _)| unknown);
        unknowns.filter(|unknown| unknown.name().is_some_and(|name| !self.recipe.solved.has(name)))
    }

    /// The name of the variable that a value is bound to.
    pub fn variable_of(&self, value: Value) -> Option<&str> {
        let variable = self.side.bindings.values.iter().position(|&own| own == Some(value))?;
        Some(&self.rule().cases[self.case()].variables[variable].name)
    }

    /// What the rule makes of this instance once the unknowns are numbers, if it applies then.
    pub fn at(&self, sizes: &Sizes, stand_in: Option<Scalar>) -> Option<Self> {
        let mut solved = self.recipe.solved.clone();
        sizes.iter().for_each(|(name, &size)| solved.set(name.clone(), size.into()));
        let mut recipe = self.recipe.with(solved);
        let (side, left) = recipe.make(stand_in)?;
        side.assumptions.iter().all(Cond::proved).then_some(())?;
        let case = (recipe.rule, &recipe.rule.cases[recipe.case]);
        let applied = right::apply(case, (&side, left), &Cond::proved, &Cond::proved)?;
        Some(Instance {
            recipe,
            side: Rc::new(side),
            left,
            applied,
            assumptions: Vec::new(),
            untangles: false,
        })
    }
}
