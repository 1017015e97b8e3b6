//! Chooses the call that stands for all ordinary ones.

use crate::error::{Error, Result};
use crate::ir::{Cond, Dim, Program, Sizes};

/// Lengths to try for the named dimensions. The first ones have many divisors.
const LENGTHS: [i64; 9] = [240, 13440, 1 << 20, 64, 12, 4, 3, 2, 1];

/// `(first, distance)`: rising values for the `int` inputs, so that `a:b` is not empty.
const INTEGERS: [(i64, i64); 6] = [(1, 2), (2, 2), (0, 2), (1, 0), (0, 0), (4, 0)];

/// Sizes that the program accepts, if possible with no axis that is short only by their choice.
pub(super) fn ordinary_sizes(program: &Program) -> Result<Sizes> {
    let graph = &program.graph;
    let input_types = program.inputs.iter().flat_map(|input| &input.ty);
    let names: Vec<_> = input_types.flat_map(|ty| ty.shape.iter()).filter_map(Dim::name).collect();
    let lengths = graph.values().flat_map(|value| graph.ty(value).shape.iter());
    let mut open: Vec<&Dim> = lengths.filter(|length| length.known().is_none()).collect();
    open.sort_by_key(|&dim| dim.sort_key());
    open.dedup();

    let sample = |length: i64, (first, distance): (i64, i64)| {
        let integers = program.inputs.iter().filter(|input| input.ty.is_none()).zip(0..);
        let integers = integers.map(|(input, k)| (input.name.clone(), first + k * distance));
        let sizes = names.iter().map(|&name| (name.clone(), length)).chain(integers).collect();
        repaired(program, sizes)
    };
    let samples = LENGTHS.iter().flat_map(|&n| INTEGERS.map(|integers| (n, integers)));
    let samples = samples.map(|(length, integers)| sample(length, integers));
    let score = |sizes: &Sizes| {
        let lengths: Vec<i64> = open.iter().map(|dim| dim.eval(sizes)).collect::<Option<_>>()?;
        let short = lengths.iter().filter(|&&length| length < 2).count();
        lengths.iter().all(|&length| length >= 0).then(|| (unmet(program, sizes), short))
    };
    let mut best = None;
    for (score, sizes) in samples.filter_map(|sizes| Some((score(&sizes)?, sizes))) {
        if score == (0, 0) {
            return Ok(sizes);
        }
        best = best.filter(|(least, _)| *least <= score).or(Some((score, sizes)));
    }
    best.map(|(_, sizes)| sizes).ok_or_else(|| {
        Error::new("found no sizes at which to check this program; give its inputs fixed lengths")
    })
}

fn unmet(program: &Program, sizes: &Sizes) -> usize {
    program.requirements.iter().filter(|each| !each.cond.holds_for(sizes)).count()
}

/// Meets requirements such as `m == 2 * n`, as far as changing one size at a time can.
fn repaired(program: &Program, mut sizes: Sizes) -> Sizes {
    for requirement in &program.requirements {
        let Cond::Zero(difference) = &requirement.cond else { continue };
        let Some(gap) = difference.eval(&sizes).filter(|&gap| gap != 0) else { continue };
        let moves = sizes.iter().flat_map(|(name, &size)| {
            [size.saturating_add(gap), size.saturating_sub(gap)].map(|new| (name.clone(), new))
        });
        let mut tries = moves.filter(|(_, new)| *new > 1).map(|(name, new)| {
            let mut tried = sizes.clone();
            tried.insert(name, new);
            tried
        });
        if let Some(better) = tries.find(|tried| requirement.cond.holds_for(tried)) {
            drop(tries);
            sizes = better;
        }
    }
    sizes
}
