//! Proves rules for every axis length, with z3. `docs/proofs.md` says what a proof covers.
//!
//! [`instances`] runs the rule's own code on left-hand sides with unknown lengths, [`encode`] asks
//! whether the two sides can differ, and [`witness`] takes a yes to the reference interpreter.

mod encode;
mod instances;
mod session;
mod solver;
mod witness;

use crate::error::Result;
use crate::ir::DType;
use crate::search::rules::Rule;
pub(crate) use encode::Model;
use instances::{Instance, Reading, Sweep};
use session::{Gap, Session};
pub(crate) use witness::Counterexample;

/// The highest rank that is tried unless the user names another.
pub(crate) const DEFAULT_RANK: usize = 3;

/// A pattern rule counts as proved only if its proof reaches this rank, and a Rust rule this one.
const NEEDED_RANK: usize = 2;
const NEEDED_RANK_IN_RUST: usize = 1;

/// The most instances in one sweep: at a rank that is needed, and above.
const MAX_INSTANCES: usize = 8000;
const MAX_INSTANCES_IN_RUST: usize = 1200;
const MAX_EXTRA_INSTANCES: usize = 400;

/// The most work for one sweep above the rank that is needed, in z3's units.
const MAX_EXTRA_WORK: u64 = 2_500_000;

/// After this many instances that are neither proved nor refuted, the search for a refutation ends.
const MAX_OPEN: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Proved(Coverage),
    /// Neither proved nor refuted, and why.
    TestedOnly(String),
    Refuted(Counterexample),
}

/// What a proof covers, beside every length, start, step, count, width and shift.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Coverage {
    /// The highest rank.
    pub rank: usize,
    /// The highest rank at which every dtype was tried.
    pub rank_in_every_dtype: usize,
    /// Whether it leaves out reshapes that mix several axes into several others.
    pub splits_and_merges_only: bool,
    /// The models that it needed.
    pub models: Vec<Model>,
    /// Whether it takes floats for real numbers, so that rounding may yet make the rule false.
    pub reals_only: bool,
    /// Why it ends below the rank that was asked for, if it does.
    pub limit: Option<String>,
}

/// The version of the z3 on PATH. Fails if there is none.
pub(crate) fn z3_version() -> Result<String> {
    solver::Solver::start()?.version()
}

/// Tries to prove a rule for arrays of up to `max_rank` axes. Fails only if z3 cannot be run.
pub(crate) fn prove(rule: &Rule, max_rank: usize) -> Result<Verdict> {
    let reading = Reading::of(rule);
    if let Some(function) = reading.opaque_function {
        return Ok(Verdict::TestedOnly(format!("`{function}` needs the value of a number")));
    }
    if let Some(reason) = &rule.unproved {
        return Ok(Verdict::TestedOnly(reason.clone()));
    }
    let models = match (reading.folds, rule.exact) {
        (true, _) => vec![Model::Uninterpreted],
        (false, true) => vec![Model::Uninterpreted, Model::Ieee],
        (false, false) => vec![Model::Uninterpreted, Model::Reals],
    };
    let session = Session::start(models)?;
    let applies = vec![false; rule.provable];
    let mut proof = Proof {
        rule,
        reading: &reading,
        session,
        applies,
        open: Vec::new(),
        skipped_reshapes: false,
    };
    let verdict = proof.run(max_rank);
    let work = proof.session.work()?;
    log::info!("{}: {} queries, {work} units of work", rule.name, proof.session.queries());
    verdict
}

struct Proof<'a> {
    rule: &'a Rule,
    reading: &'a Reading,
    session: Session,
    /// For each case, whether an instance of it has been seen to exist.
    applies: Vec<bool>,
    /// The rank and the reason of each gap so far.
    open: Vec<(usize, String)>,
    skipped_reshapes: bool,
}

impl Proof<'_> {
    fn run(&mut self, max_rank: usize) -> Result<Verdict> {
        let least = if self.reading.in_rust { NEEDED_RANK_IN_RUST } else { NEEDED_RANK };
        let (mut needed_rank, mut rank_in_every_dtype) = (least.min(max_rank), 0);
        'ranks: for rank in 0..=max_rank {
            // Every dtype is tried up to the first rank at which the rule applies.
            let is_low = rank <= 1 || !self.is_seen_to_apply();
            if is_low && self.open.is_empty() {
                needed_rank = needed_rank.max(rank);
                if rank <= 1 || !self.applies.contains(&true) {
                    rank_in_every_dtype = rank;
                }
            }
            let is_extra = rank > needed_rank && max_rank <= DEFAULT_RANK;
            let limit = match (is_extra, self.reading.in_rust) {
                (true, _) => MAX_EXTRA_INSTANCES,
                (false, true) => MAX_INSTANCES_IN_RUST,
                (false, false) => MAX_INSTANCES,
            };
            for sweep in self.sweeps(rank, is_low) {
                let Some(instances) = sweep.instances(self.rule, self.reading, limit) else {
                    self.open.push((rank, format!("it has more than {limit} instances")));
                    break 'ranks;
                };
                log::debug!("{}: {} instances of rank {rank}", self.rule.name, instances.len());
                let start = self.session.work()?;
                for instance in &instances {
                    if is_extra && self.session.work()? > start + MAX_EXTRA_WORK {
                        self.open.push((rank, "it takes too much work".into()));
                        break 'ranks;
                    } else if let Some(counterexample) = self.settle(instance, rank)? {
                        return Ok(Verdict::Refuted(counterexample));
                    } else if self.open.len() >= if rank > needed_rank { 1 } else { MAX_OPEN } {
                        break 'ranks;
                    }
                }
            }
        }
        let gap =
            self.open.first().map(|(rank, reason)| (*rank, format!("at rank {rank} {reason}")));
        Ok(match gap {
            Some((rank, reason)) if rank <= needed_rank => Verdict::TestedOnly(reason),
            _ if !self.is_seen_to_apply() => Verdict::TestedOnly(format!(
                "up to rank {max_rank} it is not seen to apply where lengths are unknown"
            )),
            _ => Verdict::Proved(Coverage {
                rank: gap.as_ref().map_or(max_rank, |(rank, _)| rank - 1),
                rank_in_every_dtype,
                splits_and_merges_only: self.skipped_reshapes,
                models: self.session.used.iter().copied().collect(),
                reals_only: self.session.ignores_rounding,
                limit: gap.map(|(_, reason)| reason),
            }),
        })
    }

    /// Each sample of a Rust rule must apply. A case of a pattern rule may need a higher rank.
    fn is_seen_to_apply(&self) -> bool {
        self.applies.contains(&true) && !(self.reading.in_rust && self.applies.contains(&false))
    }

    fn sweeps(&self, rank: usize, is_low: bool) -> Vec<Sweep> {
        let kinds = [DType::Float32, DType::Int32, DType::Bool, DType::Complex64];
        let mut dtypes = kinds[..if self.reading.tests_dtypes { kinds.len() } else { 1 }].to_vec();
        let named = DType::ALL.into_iter().filter(|dtype| self.reading.dtypes.contains(dtype));
        dtypes.extend(named.filter(|dtype| !kinds.contains(dtype)));
        let cases: Vec<usize> = (0..self.applies.len()).collect();
        let unseen =
            cases.iter().copied().filter(|&case| rank <= 1 || !self.applies[case]).collect();
        let usual =
            Sweep { rank, cases, dtypes, literals: rank <= 1 || self.reading.tests_unit_axes };
        let every_dtype = Sweep { rank, cases: unseen, dtypes: DType::ALL.into(), literals: false };
        [usual].into_iter().chain(is_low.then_some(every_dtype)).collect()
    }

    fn settle(&mut self, instance: &Instance, rank: usize) -> Result<Option<Counterexample>> {
        // Their positions have products of four unknowns, which are beyond z3.
        if instance.untangles {
            self.skipped_reshapes = true;
            return Ok(None);
        }
        match self.session.settle(instance)? {
            Some(Gap::Refuted(counterexample)) => return Ok(Some(counterexample)),
            Some(Gap::Open(reason)) => self.open.push((rank, reason)),
            // A rule in Rust that applies to literal lengths alone is not proved for every length.
            None if self.reading.in_rust && instance.has_literals() => {}
            None if self.applies[instance.case()] || (rank > 1 && self.is_seen_to_apply()) => {}
            None => self.applies[instance.case()] = self.session.has_example(instance)?,
        }
        Ok(None)
    }
}
