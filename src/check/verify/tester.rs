//! Tests one rule: on all small instances, then on random ones.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::choices::{Choices, Small};
use super::counterexample::Counterexample;
use super::instance::{Backend, Instance, Mismatch, Outcome};
use super::programs::Recipe;
use super::sample::{Sampling, Wish};
use crate::search::egraph::Terms;
use crate::search::rules::{Body, Case, Rule};

/// The small instances. Where a rule has none within the first limits, it gets the second.
const SMALL: [Small; 2] = [Small { rank: 1, length: 3 }, Small { rank: 2, length: 2 }];

/// How many samples may be drawn for each instance that is asked for.
const PATIENCE: usize = 20;

/// A rule in Rust gets one instance from a random program for this many from its samples.
const SAMPLES_PER_PROGRAM: usize = 10;

/// Lengths past the last that 8 bits, `float16` and 16 bits can count. Each is given to one more
/// instance for so many random ones.
const LONG_AXES: [(usize, usize); 3] = [(260, 50), (2052, 250), (65540, 1000)];

/// The sets of inputs of each flavor for an instance; and while shrinking, when losing the failure
/// costs more.
const ROUNDS: usize = 1;
const SHRINKING_ROUNDS: usize = 8;

/// How to test.
#[derive(Clone, Copy)]
pub(crate) struct Tester<'a> {
    pub seed: u64,
    /// How many random instances a rule gets.
    pub count: usize,
    /// What computes the sides, if not the reference interpreter.
    pub backend: Option<Backend<'a>>,
    /// Whether to look for a smaller instance once one has failed.
    pub shrinks: bool,
}

/// What testing a rule found.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tested {
    /// How many small instances agreed, and how many random ones.
    pub small: usize,
    pub random: usize,
    /// Whether there were too many small instances to try them all.
    pub cut_short: bool,
    pub counterexample: Option<Counterexample>,
}

impl Tested {
    pub fn passed(&self) -> bool {
        self.counterexample.is_none() && self.small + self.random > 0
    }
}

/// A seed of its own for each part of a run, so that no part depends on which others are run.
pub(super) fn seed_for(part: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    part.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish()).u64(..)
}

/// Makes an instance, unless the rule does not apply to what it drew.
type Generator<'a> = &'a dyn Fn(&mut Choices) -> Option<Instance>;

impl Tester<'_> {
    pub fn test(&self, rule: &Rule) -> Tested {
        let mut tested = Tested::default();
        tested.counterexample = self.search(rule, &mut tested).err();
        tested
    }

    fn search(&self, rule: &Rule, tested: &mut Tested) -> Result<(), Counterexample> {
        let sampling = Sampling::of(rule);
        let instance_by = |sampling: &Sampling, case: &Case, choices: &mut Choices| {
            let wish = Wish { dtype: choices.dtype(), lengths: None };
            Instance::of_sample(rule, case, sampling.sample(case, &wish, choices)?)
        };
        let instance = |case: &Case, choices: &mut Choices| instance_by(&sampling, case, choices);
        let seed = seed_for((self.seed, &rule.name));
        let is_coded = matches!(rule.body, Body::Coded(_));
        // The samples of a rule in Rust are hints at what it matches, and have many variables.
        let most = self.count.saturating_mul(if is_coded { 1 } else { PATIENCE });
        for case in &rule.cases {
            let before = tested.small;
            for small in SMALL {
                if tested.small == before {
                    self.enumerate(
                        (small, most),
                        &|choices| instance(case, choices),
                        seed,
                        tested,
                    )?;
                }
            }
        }
        for (position, case) in rule.cases.iter().enumerate() {
            let (seed, count) = (seed_for((seed, position)), self.count.div_ceil(rule.cases.len()));
            self.at_random(count, &|choices| instance(case, choices), seed, tested)?;
        }
        for (length, rarity) in LONG_AXES {
            let sampling = Sampling::of(rule).with_long_axis(length);
            let long = |choices: &mut Choices| {
                let case = rule.cases.get(choices.below(rule.cases.len()))?;
                instance_by(&sampling, case, choices)
            };
            // Each step of shrinking would take as long as many instances.
            let tester = Tester { shrinks: self.shrinks && length == LONG_AXES[0].0, ..*self };
            tester.at_random(self.count / rarity, &long, seed_for((seed, length)), tested)?;
        }
        if is_coded {
            let count = self.count.div_ceil(SAMPLES_PER_PROGRAM);
            self.at_random(count, &|choices| in_program(rule, choices), seed, tested)?;
        }
        Ok(())
    }

    fn enumerate(
        &self,
        (small, most): (Small, usize),
        generate: Generator,
        seed: u64,
        tested: &mut Tested,
    ) -> Result<(), Counterexample> {
        let mut next = Some(Choices::first(small));
        for attempt in 0..most {
            let Some(mut choices) = next.take() else { break };
            tested.small += self.attempt(&mut choices, generate, seed_for((seed, attempt)))?;
            next = choices.successor();
        }
        tested.cut_short |= next.is_some();
        Ok(())
    }

    fn at_random(
        &self,
        count: usize,
        generate: Generator,
        seed: u64,
        tested: &mut Tested,
    ) -> Result<(), Counterexample> {
        let goal = tested.random.saturating_add(count);
        for attempt in 0..count.saturating_mul(PATIENCE) {
            let seed = seed_for((seed, attempt));
            tested.random += self.attempt(&mut Choices::random(seed), generate, !seed)?;
            if tested.random >= goal {
                break;
            }
        }
        Ok(())
    }

    /// How many instances agreed: one, or none if the choices made none.
    fn attempt(
        &self,
        choices: &mut Choices,
        generate: Generator,
        seed: u64,
    ) -> Result<usize, Counterexample> {
        let Some(instance) = generate(choices) else { return Ok(0) };
        let mismatch = match instance.test(seed, ROUNDS, self.backend) {
            Outcome::Void => return Ok(0),
            Outcome::Agrees => return Ok(1),
            Outcome::Differs(mismatch) => mismatch,
        };
        let fails = |choices: &mut Choices| -> Option<(Instance, Mismatch)> {
            let instance = generate(choices)?;
            let outcome = instance.test(seed, SHRINKING_ROUNDS, self.backend);
            if let Outcome::Differs(mismatch) = outcome { Some((instance, mismatch)) } else { None }
        };
        let first = (instance, mismatch);
        let (instance, mismatch) = if self.shrinks { choices.shrink(first, fails) } else { first };
        Err(Counterexample::new(&instance, mismatch, self.backend))
    }
}

/// What a rule in Rust makes of one of the terms of a random program.
fn in_program(rule: &Rule, choices: &mut Choices) -> Option<Instance> {
    let (program, _) = Recipe { rules: &[rule], planted: 30, symbolic: false }.draw(choices)?;
    let mut terms = Terms::of(&program.graph, &program.outputs);
    terms.update_usage();
    let latest_first = terms.written().iter().rev();
    let instances = latest_first.filter_map(|term| Instance::of_term(rule, &terms, term));
    instances.take(1 + choices.few()).last()
}
