//! The chain of rules from the program as written to the extracted one, out of egg's proof.

use std::{collections::BTreeMap, rc::Rc, thread};

use egg::TreeTerm;
use rustc_hash::{FxHashMap, FxHashSet};

use super::replay::{Instance, Node, Replay};
use crate::error::{Error, Result, ensure};
use crate::front::text::reader::clipped;
use crate::front::text::spell;
use crate::ir::{Graph, Op, Value};
use crate::pipeline::Observer;
use crate::search::egraph::{Id, Terms};
use crate::search::extract::Extracted;
use crate::search::saturate::Firing;

/// egg builds and drops a proof by recursion on the depth of its terms. Only the pages of the stack
/// that it reaches take memory.
const STACK_BYTES: usize = 1 << 30;

/// How much of each side of a step is shown: ops, and then characters.
const MAX_OPS: usize = 12;
const MAX_CHARACTERS: usize = 240;

/// One use of a rule that the result rests on.
#[derive(Clone, Debug)]
pub(super) struct Step {
    /// The rule's position in the list of rules.
    pub rule: usize,
    /// Whether the proof reads the rule only from right to left.
    pub reversed: bool,
    pub line: Option<u32>,
    pub from: String,
    pub to: String,
}

/// Follows the search, and proves each segment when it has been extracted.
#[derive(Default)]
pub(super) struct Recorder {
    replay: Replay,
    proofs: Vec<Result<Vec<Step>>>,
}

impl Observer for Recorder {
    fn rewriting(&mut self, egraph: &Terms, firing: Firing) {
        self.replay.repeat(egraph, firing);
    }

    fn extracted(&mut self, written: (&Graph, &[Value]), (graph, roots): &Extracted) {
        let mut replay = std::mem::take(&mut self.replay);
        let ends = replay.conclude([written, (graph, roots)]);
        let prover =
            thread::Builder::new().stack_size(STACK_BYTES).spawn(move || prove(replay, ends));
        self.proofs.push(match prover {
            Ok(prover) => prover.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(cause) => Err(Error::new(format!("cannot start a thread for the proof: {cause}"))),
        });
    }
}

impl Recorder {
    /// The steps, in the order in which the search found them: each after those that it needs.
    pub fn finish(self) -> Result<Vec<Step>> {
        Ok(self.proofs.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }
}

fn prove(mut replay: Replay, [written, extracted]: [Id; 2]) -> Result<Vec<Step>> {
    ensure!(
        replay.egraph.find(written) == replay.egraph.find(extracted),
        "this is a bug in restride: its rewrites do not lead from the program to the result"
    );
    let proof = replay.egraph.explain_id_equivalence(written, extracted);
    let step = |(position, reversed): (usize, bool)| {
        let instance = &replay.instances[position];
        let mut writer = Writer { replay: &replay, instance, letters: FxHashMap::default() };
        let [mut from, mut to] = [instance.left, instance.right].map(|side| writer.side(side));
        if reversed {
            std::mem::swap(&mut from, &mut to);
        }
        Step { rule: instance.rule, reversed, line: instance.line, from, to }
    };
    Ok(instances_in(&proof.explanation_trees).into_iter().map(step).collect())
}

/// Each instance that a proof uses, and whether it uses it only backwards. Flattening the proof would
/// unfold its sharing, which takes exponential time.
fn instances_in(proof: &[Rc<TreeTerm<Node>>]) -> BTreeMap<usize, bool> {
    let (mut used, mut seen) = (BTreeMap::new(), FxHashSet::default());
    let mut pending: Vec<&Rc<TreeTerm<Node>>> = proof.iter().collect();
    while let Some(tree) = pending.pop() {
        if seen.insert(Rc::as_ptr(tree)) {
            for (reason, reversed) in [(tree.forward_rule, false), (tree.backward_rule, true)] {
                if let Some(position) = reason.and_then(|reason| reason.as_str().parse().ok()) {
                    *used.entry(position).or_insert(true) &= reversed;
                }
            }
            pending.extend(tree.child_proofs.iter().flatten());
        }
    }
    used
}

/// Writes the sides of an instance. A value without a name is `?a`, `?b` and so on.
struct Writer<'a> {
    replay: &'a Replay,
    instance: &'a Instance,
    letters: FxHashMap<Id, usize>,
}

impl Writer<'_> {
    fn side(&mut self, id: Id) -> String {
        let mut ops_left = MAX_OPS;
        clipped(&self.term(id, &mut ops_left), MAX_CHARACTERS)
    }

    fn term(&mut self, id: Id, ops_left: &mut usize) -> String {
        let (op, ty, operands) = self.replay.term(id);
        match (self.instance.leaves.get(&id), op) {
            (Some(Some(name)), _) => return name.to_string(),
            (Some(None), op) if !matches!(op, Op::Full { .. }) => return self.letter(id),
            (_, Op::Input { .. }) => return self.letter(id),
            _ if *ops_left == 0 => return "…".into(),
            _ => *ops_left -= 1,
        }
        let texts: Vec<String> = operands.iter().map(|&x| self.term(x, ops_left)).collect();
        let types = operands.iter().map(|&operand| self.replay.term(operand).1);
        let operands: Vec<_> = texts.iter().map(String::as_str).zip(types).collect();
        format!("({})", spell(op, &operands, ty))
    }

    fn letter(&mut self, id: Id) -> String {
        let next = self.letters.len();
        let number = *self.letters.entry(id).or_insert(next);
        ('a'..='z').nth(number).map_or_else(|| format!("?{number}"), |letter| format!("?{letter}"))
    }
}
