//! How an op that is written as in a program meets a wish. Its attributes are fixed, so only the
//! operands are left to choose.

use super::super::draw::Lengths;
use super::{Got, Sampler, Wish};
use crate::front::text::reader::{Kind, Syntax};
use crate::ir::DType;
use crate::search::rules::{Form, Written};

impl Sampler<'_> {
    pub(super) fn written(&mut self, written: &Written, wish: &Wish) -> Option<()> {
        let name = written.head.atom()?;
        let (operands, indices) =
            written.operands.split_at(written.operands.len() - written.indices.len());
        let Some((first, others)) = operands.split_first() else { return Some(()) };
        let axis = |default: i64, rank: usize| {
            let axis = integers(written, "axis").and_then(|axes| axes.first().copied());
            let axis = axis.unwrap_or(default).checked_rem_euclid(rank as i64)?;
            usize::try_from(axis).ok()
        };
        if name == "concatenate" {
            return self.pieces(operands, wish, |_, rank| axis(0, rank));
        }
        let own = self.first_operand(name, written, wish);
        if matches!(first, Form::Number(_)) {
            return others.iter().try_for_each(|other| self.operand(other, &own));
        }
        let mut x = self.form(first, &own)?;
        if !indices.is_empty() && self.choices.chance(10) {
            let mask = Wish { dtype: DType::Bool, lengths: Some(x.lengths.get(..1)?.to_vec()) };
            indices.iter().try_for_each(|index| self.operand(index, &mask))?;
        } else if !indices.is_empty() {
            self.indices(indices, None)?;
        }
        match (name, others) {
            ("take_along_axis", _) => {
                let axis = axis(-1, x.lengths.len())?;
                x.lengths[axis] = self.choices.length();
                self.indices(others, Some(x.lengths)).map(drop)
            }
            ("set" | "inc" | "inc_once", [value]) => {
                let selected = self.selected(written, first, indices).map(|got| got.lengths);
                let wish = x.wish(selected.unwrap_or_default());
                let wish = self.broadcast_or_promoted(wish);
                self.operand(value, &wish)
            }
            _ => {
                others.iter().try_for_each(|other| self.operand(other, &x.wish(x.lengths.clone())))
            }
        }
    }

    fn first_operand(&mut self, name: &str, written: &Written, wish: &Wish) -> Wish {
        let shape = integers(written, "shape").and_then(|shape| {
            // A length that the reshape works out may be any.
            let length = |n: i64| usize::try_from(n).unwrap_or_else(|_| self.choices.length());
            Some(shape.into_iter().map(length).collect::<Lengths>())
                .filter(|l| self.sampling.is_modest(l))
        });
        match (name, shape, &wish.lengths) {
            ("astype", ..) => Wish { dtype: self.other_dtype(), ..wish.clone() },
            ("reshape", Some(to), _) => wish.with(self.choices.regrouped(&to)),
            ("broadcast_to", Some(to), _) => {
                let dropped = self.choices.few().min(to.len());
                wish.with(self.choices.narrowed(&to[dropped..]))
            }
            (.., None) => wish.clone(),
            ("get", _, Some(to)) if self.choices.chance(60) => wish.with(self.grown(to)),
            _ if self.choices.chance(30) => wish.with(None),
            _ => wish.clone(),
        }
    }

    /// The type of what an update's subscript selects.
    fn selected(&mut self, update: &Written, base: &Form, indices: &[Form]) -> Option<Got> {
        self.type_of(&Form::Written(Box::new(Written {
            head: Syntax { kind: Kind::Atom("get".into()), span: update.head.span },
            attributes: Vec::new(),
            operands: [base].into_iter().chain(indices).cloned().collect(),
            ..update.clone()
        })))
    }

    fn broadcast_or_promoted(&mut self, mut wish: Wish) -> Wish {
        if self.choices.chance(10) {
            wish.dtype = self.choices.dtype();
        }
        if let Some(lengths) = wish.lengths.as_mut().filter(|_| self.choices.chance(15)) {
            *lengths = self.choices.narrowed(&lengths[lengths.len().min(1)..]);
        }
        wish
    }
}

/// An attribute that is an integer, or a list of them.
fn integers(written: &Written, key: &str) -> Option<Vec<i64>> {
    let (_, value) = written.attributes.iter().find(|(own, _)| own == key)?;
    let items = value.list().unwrap_or(std::slice::from_ref(value));
    items.iter().map(|item| item.atom()?.parse().ok()).collect()
}
