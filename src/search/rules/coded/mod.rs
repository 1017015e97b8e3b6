//! Rules in Rust, for what takes any number of operands, reads a constant array or moves through an
//! opaque call. Each is declared in `rules/` with its equation, its marks and the samples that it is
//! tested on.
//!
//! Like the functions of guards, they decide on lengths only through the draft's judge.

mod addends;
mod affine;
mod assemble;
mod constants;
mod indices;
mod lookups;
mod one_hot;
mod parts;
mod pieces;
mod same_op;
mod scatters;
mod siblings;
mod sorts;
mod strides;
mod summands;
mod sums;
mod updates;
mod zeros;

use super::attr::Judge;
use super::draft::{Draft, Rewrite};
use super::head::Head;
use crate::error::{Error, Result};
use crate::ir::{Binary, Op, Unary, Value};
use crate::search::egraph::{Term, Terms};

#[derive(Debug)]
pub(crate) struct Coded {
    name: &'static str,
    /// The ops that it rewrites; none for all.
    heads: &'static [Head],
    /// An op that one of the operands must have, if the rule needs one.
    pub operand: Option<Head>,
    rewrite: fn(&mut Draft, &Term) -> Option<Value>,
}

const CONCATENATE: &[Head] = &[Head::Concatenate];
const ADD: &[Head] = &[Head::Binary(Binary::Add), Head::Binary(Binary::Subtract)];
const SCALE: &[Head] = &[Head::Binary(Binary::Multiply), Head::Binary(Binary::Divide)];
const SUM: &[Head] = &[
    Head::Binary(Binary::Add),
    Head::Binary(Binary::Subtract),
    Head::Binary(Binary::Multiply),
    Head::Binary(Binary::Divide),
    Head::Unary(Unary::Negative),
    Head::Update,
];

const RULES: &[Coded] = &[
    Coded::new("fold-small-array", &[], constants::fold_small_array),
    Coded::new("where-as-update", &[Head::Where], indices::where_as_update),
    Coded::new("gather-as-slices", &[Head::Gather], indices::gather_as_slices),
    Coded::new("scatter-as-update", &[Head::Scatter], indices::scatter_as_update),
    Coded::new("scatter-without-repeats", &[Head::Scatter], indices::scatter_without_repeats),
    Coded::new("scatter-into-sum", ADD, scatters::scatter_into_sum),
    Coded::new("factor-into-scatter", SCALE, scatters::factor_into_scatter),
    Coded::new("get-past-updates", &[Head::Slice], updates::get_past_updates).over(Head::Update),
    Coded::new("get-of-lookup", &[Head::Slice], parts::get_of_lookup),
    Coded::new("get-of-combination", &[Head::Slice], parts::get_of_combination),
    Coded::new(
        "gather-of-elementwise",
        &[Head::Gather, Head::TakeAlong],
        parts::gather_of_elementwise,
    ),
    Coded::new("gather-of-arrangement", &[Head::Gather], parts::gather_of_arrangement),
    Coded::new("gather-of-combination", &[Head::Gather], parts::gather_of_combination),
    Coded::new("take-along-as-gather", &[Head::TakeAlong], lookups::take_along_as_gather),
    Coded::new("elements-of-matmul", &[Head::Gather], lookups::elements_of_matmul),
    Coded::new("get-of-strided", &[Head::Slice], strides::get_of_strided),
    Coded::new("gather-as-strided", &[Head::Gather], strides::gather_as_strided),
    Coded::new("diagonal-as-comparison", &[Head::Scatter], strides::diagonal_as_comparison),
    Coded::new("cumsum-of-placed", &[Head::Scan], zeros::cumsum_of_placed),
    Coded::new("scatter-of-placed", &[Head::Scatter], zeros::scatter_of_placed),
    Coded::new("linear-of-placed", &[], zeros::linear_of_placed),
    Coded::new("sum-of-one-hot", &[Head::Reduce], one_hot::sum_of_one_hot),
    Coded::new("sum-of-one-hot-product", &[Head::Reduce], one_hot::sum_of_one_hot_product),
    Coded::new("one-hot-matmul", &[Head::Matmul], one_hot::one_hot_matmul),
    Coded::new("end-of-argsort", &[Head::Sort], sorts::end_of_argsort),
    Coded::new("argsort-of-permutation", &[Head::Sort], sorts::argsort_of_permutation),
    Coded::new("permutations-cancel", &[Head::Gather, Head::TakeAlong], sorts::permutations_cancel),
    Coded::new("scatter-by-permutation", &[Head::Scatter], sorts::scatter_by_permutation),
    Coded::new("concatenate-of-siblings", &[Head::Concatenate], siblings::concatenate_of_siblings),
    Coded::new("updates-as-concatenate", &[Head::Update], updates::updates_as_concatenate),
    Coded::new("get-of-concatenate", &[Head::Slice], pieces::get_of_concatenate)
        .over(Head::Concatenate),
    Coded::new("concatenate-neighbours", CONCATENATE, pieces::concatenate_neighbours),
    Coded::new("concatenate-of-fills", CONCATENATE, pieces::concatenate_of_fills),
    Coded::new("concatenate-of-elementwise", CONCATENATE, same_op::concatenate_of_elementwise),
    Coded::new(
        "elementwise-of-concatenate",
        &[Head::Elementwise],
        pieces::elementwise_of_concatenate,
    )
    .over(Head::Concatenate),
    Coded::new("concatenate-of-views", CONCATENATE, same_op::concatenate_of_views),
    Coded::new("concatenate-of-contractions", CONCATENATE, same_op::concatenate_of_contractions),
    Coded::new("sum-as-updates", SUM, sums::sum_as_updates),
    Coded::new("sum-beside-updates", SUM, sums::sum_beside_updates),
    Coded::new("sum-as-shifts", SUM, sums::sum_as_shifts),
    Coded::new("sum-as-reduction", &[Head::Binary(Binary::Add)], same_op::sum_as_reduction),
];

impl Coded {
    const fn new(
        name: &'static str,
        heads: &'static [Head],
        rewrite: fn(&mut Draft, &Term) -> Option<Value>,
    ) -> Coded {
        Coded { name, heads, operand: None, rewrite }
    }

    const fn over(self, operand: Head) -> Coded {
        Coded { operand: Some(operand), ..self }
    }

    pub(super) fn named(name: &str) -> Result<&'static Coded> {
        let found = RULES.iter().find(|rule| rule.name == name);
        found.ok_or_else(|| Error::new(format!("no rule named `{name}` is written in Rust")))
    }

    pub fn may_match(&self, op: &Op) -> bool {
        self.heads.is_empty() || self.heads.iter().any(|head| head.accepts(op))
    }

    /// The rewrite that the rule offers for a term, if any.
    pub fn rewrite(&self, egraph: &Terms, term: &Term, judge: Judge) -> Option<Rewrite> {
        let mut draft = Draft::new(egraph, judge);
        let value = (self.rewrite)(&mut draft, term)?;
        Some(draft.finish(value, false))
    }
}
