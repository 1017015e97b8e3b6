//! Checks the tester: each small change to a shipped rule is caught, or is a true rule too.

mod computed;
mod textual;

use super::Tester;
use super::prove::{Verdict, prove};
use crate::parallel::in_parallel;
use crate::search::rules::{Body, Rule, Rules};

/// Mutants that are true, but beyond the prover. Each line is `rule: change`, below its reason.
const TRUE_MUTANTS: &str = include_str!("true_mutants.txt");

const PROVED_RANK: usize = 2;

struct Mutant {
    change: String,
    rule: Rule,
}

impl Mutant {
    fn is_caught(&self, count: usize) -> bool {
        !Tester { seed: 0, count, backend: None, shrinks: false }.test(&self.rule).passed()
    }

    fn is_proved(&self) -> bool {
        matches!(prove(&self.rule, PROVED_RANK).unwrap(), Verdict::Proved(_))
    }
}

#[derive(Debug, PartialEq)]
enum Fate {
    Caught,
    Proved,
    Listed,
    Missed,
}

#[test]
fn every_mutant_is_caught_or_true() {
    let shipped = Rules::default();
    let patterns = shipped.iter().filter(|rule| matches!(rule.body, Body::Pattern));
    let mutants: Vec<Mutant> = patterns
        .flat_map(|rule| textual::mutants(rule).into_iter().chain(computed::mutants(rule)))
        .collect();
    let label = |mutant: &Mutant| format!("{}: {}", mutant.rule.name, mutant.change);
    let listed: Vec<&str> =
        TRUE_MUTANTS.lines().filter(|line| !line.is_empty() && !line.starts_with(';')).collect();

    let fates = in_parallel(&mutants, |mutant| match listed.contains(&&*label(mutant)) {
        // What is listed as true must not be false.
        true if mutant.is_caught(60) => Fate::Missed,
        true => Fate::Listed,
        false if mutant.is_caught(300) => Fate::Caught,
        false if mutant.is_proved() => Fate::Proved,
        false if mutant.is_caught(2000) => Fate::Caught,
        false => Fate::Missed,
    });
    let with = |fate: Fate| -> Vec<String> {
        let those = mutants.iter().zip(&fates).filter(|(_, own)| **own == fate);
        those.map(|(mutant, _)| label(mutant)).collect()
    };
    let (caught, proved) = (with(Fate::Caught), with(Fate::Proved));
    println!(
        "{} caught, {} listed, {} proved: {proved:#?}",
        caught.len(),
        listed.len(),
        proved.len()
    );
    let missed = with(Fate::Missed);
    assert!(missed.is_empty(), "neither caught nor true, or listed but false: {missed:#?}");
    let stale: Vec<_> =
        listed.iter().filter(|line| mutants.iter().all(|m| label(m) != **line)).collect();
    assert!(stale.is_empty(), "these are listed, but are no mutants: {stale:#?}");
    assert!(caught.len() > 3 * shipped.iter().count() / 2, "only {} mutants", caught.len());
}
