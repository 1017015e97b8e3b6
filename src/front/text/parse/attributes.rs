//! The `:NAME VALUE` pairs of a call, read as the kinds of thing that ops take.

use super::integer::{as_arithmetic, integer};
use super::{Scope, literal, names};
use crate::error::Result;
use crate::front::builder::Operand;
use crate::front::text::reader::{Syntax, abridged, number};
use crate::ir::{DType, Dim, Range, Scalar, Window};

/// The attributes of one call. Each is one that the op takes, and comes once.
pub(super) struct Given<'a> {
    head: &'a Syntax,
    op: &'a str,
    pairs: &'a [(&'a str, &'a Syntax)],
    pub scope: Scope<'a>,
}

impl<'a> Given<'a> {
    pub fn new(
        head: &'a Syntax,
        op: &'a str,
        pairs: &'a [(&'a str, &'a Syntax)],
        allowed: &[&str],
        scope: Scope<'a>,
    ) -> Result<Given<'a>> {
        for (position, (name, value)) in pairs.iter().enumerate() {
            if !allowed.contains(name) {
                let takes = match allowed {
                    [] => "none".into(),
                    _ => format!("`:{}`", allowed.join("`, `:")),
                };
                let name = abridged(name);
                return Err(
                    value.error(format!("`{op}` has no attribute `:{name}`; it takes {takes}"))
                );
            }
            if pairs[..position].iter().any(|(earlier, _)| earlier == name) {
                return Err(value.error(format!("`:{name}` is given twice")));
            }
        }
        Ok(Given { head, op, pairs, scope })
    }

    /// `None` as a value is the same as no attribute.
    pub fn find(&self, name: &str) -> Option<&'a Syntax> {
        let (_, value) = self.pairs.iter().find(|(given, _)| *given == name)?;
        (value.atom() != Some("None") || (self.scope)("None").is_some()).then_some(value)
    }

    pub fn need(&self, name: &str) -> Result<&'a Syntax> {
        self.find(name).ok_or_else(|| self.head.error(format!("`{}` needs `:{name}`", self.op)))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.find(name).map_or(Ok(false), |value| match value.atom().and_then(number) {
            Some(Scalar::Bool(flag)) => Ok(flag),
            _ => Err(value.expected("`true` or `false`")),
        })
    }

    pub fn dtype(&self) -> Result<Option<DType>> {
        self.find("dtype").map(literal::dtype).transpose()
    }

    /// A number, a name, or arithmetic on integers.
    pub fn operand(&self, value: &Syntax) -> Result<Operand> {
        let Some(word) = value.atom() else { return Ok(integer(value, self.scope)?.into()) };
        let known = number(word).map(Operand::Number).or_else(|| (self.scope)(word));
        known.ok_or_else(|| value.error(names::unknown_name(word, [])))
    }

    /// The items of a list. One integer stands for a list of one.
    fn items<'s>(&self, value: &'s Syntax) -> &'s [Syntax] {
        let list = value.list().filter(|_| as_arithmetic(value, self.scope).is_none());
        list.unwrap_or(std::slice::from_ref(value))
    }

    pub fn integers(&self, value: &Syntax) -> Result<Vec<Dim>> {
        self.items(value).iter().map(|item| integer(item, self.scope)).collect()
    }

    pub fn shape(&self) -> Result<Vec<Dim>> {
        self.integers(self.need("shape")?)
    }

    fn constant(&self, value: &Syntax) -> Result<i64> {
        integer(value, self.scope)?.known().ok_or_else(|| value.expected("a constant"))
    }

    pub fn constants(&self, value: &Syntax) -> Result<Vec<i64>> {
        self.items(value).iter().map(|item| self.constant(item)).collect()
    }

    pub fn axes(&self, name: &str) -> Result<Option<Vec<i64>>> {
        self.find(name).map(|value| self.constants(value)).transpose()
    }

    pub fn axis(&self) -> Result<Option<i64>> {
        self.find("axis").map(|value| self.constant(value)).transpose()
    }

    /// For an op whose default is one axis, so that `None` cannot stand for it: NumPy would flatten.
    pub fn axis_or(&self, default: i64) -> Result<i64> {
        match (self.axis()?, self.pairs.iter().find(|(name, _)| *name == "axis")) {
            (None, Some((_, none))) => {
                Err(none.error(format!("`{}` needs one axis, not `None`", self.op)))
            }
            (axis, _) => Ok(axis.unwrap_or(default)),
        }
    }

    /// A constant that is not negative.
    pub fn position(&self, value: &Syntax) -> Result<usize> {
        usize::try_from(self.constant(value)?).map_err(|_| value.expected("a position from 0"))
    }

    /// `((BEFORE AFTER) ...)`, or one pair or one integer for every axis.
    pub fn widths(&self) -> Result<Vec<(Dim, Dim)>> {
        let pair = |value: &Syntax| match &self.integers(value)?[..] {
            [both] => Ok((both.clone(), both.clone())),
            [before, after] => Ok((before.clone(), after.clone())),
            _ => Err(value.expected("`(BEFORE AFTER)`")),
        };
        let width = self.need("width")?;
        let is_list =
            |item: &Syntax| item.list().is_some() && as_arithmetic(item, self.scope).is_none();
        match self.items(width) {
            rows if rows.iter().all(is_list) => rows.iter().map(pair).collect(),
            _ => Ok(vec![pair(width)?]),
        }
    }

    /// For each axis of `shape`, `(START STEP COUNT)` or `all`.
    pub fn window(&self, shape: &[Dim]) -> Result<Window> {
        let window = self.need("window")?;
        let rows = window.list().filter(|rows| rows.len() == shape.len());
        let rows = rows.ok_or_else(|| window.expected(&format!("{} ranges", shape.len())))?;
        let range = |(row, length): (&Syntax, &Dim)| match (row.atom(), row.list()) {
            (Some("all"), _) => Ok(Range::whole(length)),
            (_, Some([start, step, count])) => {
                let integer = |part| integer(part, self.scope);
                Ok(Range::new(integer(start)?, integer(step)?, integer(count)?))
            }
            _ => Err(row.expected("`(START STEP COUNT)` or `all`")),
        };
        rows.iter().zip(shape).map(range).collect()
    }
}
