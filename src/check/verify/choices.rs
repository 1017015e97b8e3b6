//! The decisions from which a test case is made. A generator that takes all of its decisions from
//! here can be run at random, run through every small case, and shrunk, with no code of its own.

use std::ops::RangeInclusive;

use fastrand::Rng;

/// How many cases shrinking may try.
const MAX_SHRINKS: usize = 1500;

/// The limits within which every case is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Small {
    pub rank: usize,
    pub length: usize,
}

/// A source of decisions. Of the answers to each, 0 is the simplest.
#[derive(Clone, Debug)]
pub(super) struct Choices {
    /// The answers to the first decisions. Later ones are random if there is a generator, else 0.
    script: Vec<usize>,
    rng: Option<Rng>,
    small: Option<Small>,
    /// Each answer so far, and how many there were to choose from.
    made: Vec<(usize, usize)>,
}

impl Choices {
    pub fn random(seed: u64) -> Choices {
        Choices {
            script: Vec::new(),
            rng: Some(Rng::with_seed(seed)),
            small: None,
            made: Vec::new(),
        }
    }

    /// The first of all cases within these limits; [`Choices::successor`] gives the others.
    pub fn first(small: Small) -> Choices {
        Choices { script: Vec::new(), rng: None, small: Some(small), made: Vec::new() }
    }

    fn scripted(&self, script: Vec<usize>) -> Choices {
        Choices { script, rng: None, small: self.small, made: Vec::new() }
    }

    /// The case after the one that these choices have made.
    pub fn successor(&self) -> Option<Choices> {
        let last_open = self.made.iter().rposition(|&(answer, count)| answer + 1 < count)?;
        let mut script = self.answers();
        script.truncate(last_open + 1);
        script[last_open] += 1;
        Some(self.scripted(script))
    }

    fn answers(&self) -> Vec<usize> {
        self.made.iter().map(|&(answer, _)| answer).collect()
    }

    pub fn small(&self) -> Option<Small> {
        self.small
    }

    fn decide(&mut self, count: usize, at_random: impl FnOnce(&mut Rng) -> usize) -> usize {
        let scripted = self.script.get(self.made.len()).map(|&answer| answer.min(count - 1));
        let answer = scripted.or_else(|| self.rng.as_mut().map(at_random)).unwrap_or(0);
        self.made.push((answer, count));
        answer
    }

    /// One of `0..count`, or 0 if there is none.
    pub fn below(&mut self, count: usize) -> usize {
        // Not `usize`, whose stream differs between machines.
        if count <= 1 { 0 } else { self.decide(count, |rng| rng.u64(..count as u64) as usize) }
    }

    pub fn among(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below((range.end() + 1).saturating_sub(*range.start()))
    }

    /// One of `0, 1, -1, 2, -2, ...` up to this magnitude.
    pub fn signed(&mut self, most: usize) -> i64 {
        let answer = self.below(2 * most + 1) as i64;
        if answer % 2 == 1 { (answer + 1) / 2 } else { -answer / 2 }
    }

    pub fn either(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// A position in `weights`, as often as its weight says.
    pub fn weighted(&mut self, weights: &[u32]) -> usize {
        self.decide(weights.len(), |rng| {
            let mut left = rng.u32(..weights.iter().sum::<u32>());
            let is_hit = |&weight: &u32| left.checked_sub(weight).map(|rest| left = rest).is_none();
            weights.iter().position(is_hit).unwrap_or(0)
        })
    }

    /// Whether to take a turn that small cases never take.
    pub fn chance(&mut self, percent: u32) -> bool {
        self.small.is_none() && self.weighted(&[100 - percent, percent]) == 1
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for at in 0..items.len() {
            items.swap(at, at + self.below(items.len() - at));
        }
    }

    /// The failure of the simplest choices that can be reached from these, which led to `failure`.
    pub fn shrink<T>(&self, mut failure: T, fails: impl Fn(&mut Choices) -> Option<T>) -> T {
        let weight = |answers: &[usize]| (answers.len(), answers.iter().sum::<usize>());
        let (mut best, mut tries) = (self.answers(), 0);
        loop {
            let before = best.clone();
            let mut at = 0;
            while at < best.len() && tries < MAX_SHRINKS {
                let smaller = simpler_at(&best, at).into_iter().find_map(|script| {
                    tries += 1;
                    let mut choices = self.scripted(script);
                    let failure = fails(&mut choices)?;
                    Some((choices.answers(), failure))
                        .filter(|(own, _)| weight(own) < weight(&best))
                });
                match smaller {
                    Some(smaller) => (best, failure) = smaller,
                    None => at += 1,
                }
            }
            if best == before {
                return failure;
            }
        }
    }
}

/// The answers with some left out from `at` on, or with that one lowered, or both.
fn simpler_at(answers: &[usize], at: usize) -> Vec<Vec<usize>> {
    let without = |from: usize, count: usize| {
        [&answers[..from], &answers[(from + count).min(answers.len())..]].concat()
    };
    let mut scripts: Vec<Vec<usize>> = [answers.len(), 8, 3, 2, 1].map(|n| without(at, n)).into();
    if let Some(less) = answers[at].checked_sub(1) {
        let lowered = [(0, 0), (answers[at] / 2, 0), (less, 0), (less, 1), (less, 2)];
        scripts.extend(lowered.map(|(answer, dropped)| {
            let mut script = without(at + 1, dropped);
            script[at] = answer;
            script
        }));
    }
    scripts.dedup();
    scripts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(choices: &mut Choices) -> Vec<usize> {
        (0..choices.below(4)).map(|_| choices.below(10)).collect()
    }

    #[test]
    fn every_case_comes_once() {
        let (mut next, mut seen) = (Some(Choices::first(Small { rank: 1, length: 1 })), Vec::new());
        while let Some(mut choices) = next {
            seen.push(list(&mut choices));
            next = choices.successor();
        }
        assert_eq!(seen.len(), 1 + 10 + 100 + 1000);
        assert!(seen.is_sorted_by(|a, b| (a.len(), a) < (b.len(), b)));
    }

    #[test]
    fn a_failure_shrinks_to_the_simplest() {
        let fails =
            |choices: &mut Choices| Some(list(choices)).filter(|l| l.iter().any(|&n| n > 4));
        let shrunk = (0..20).filter_map(|seed| {
            let mut choices = Choices::random(seed);
            fails(&mut choices).map(|failure| choices.shrink(failure, fails))
        });
        let shrunk: Vec<_> = shrunk.collect();
        assert!(shrunk.len() > 5 && shrunk.iter().all(|list| *list == [5]), "{shrunk:?}");
    }
}
