//! How each core op meets a wish.

use super::super::draw::{Lengths, lengths_of, shape_of};
use super::{Got, Sampler, Wish};
use crate::ir::{DType, Dim, Op, Reduction};
use crate::search::rules::{Attr, Expr, Form, Head};

impl Sampler<'_> {
    /// `attributes` are in the order of the head's slots.
    pub(super) fn core(
        &mut self,
        head: Head,
        attributes: &[Expr],
        operands: &[Form],
        wish: &Wish,
    ) -> Option<()> {
        let wished = wish.lengths.as_deref();
        match head {
            Head::Unary(op) => self.apply(&Op::Unary(op), operands, wish)?,
            Head::Binary(op) => self.apply(&Op::Binary(op), operands, wish)?,
            Head::Where => self.apply(&Op::Where, operands, wish)?,
            Head::Cast => {
                let dtype = self.dtype(&attributes[0], wish.dtype)?;
                self.apply(&Op::Cast(dtype), operands, wish)?;
            }
            Head::Elementwise => {
                let choose =
                    |this: &mut Self| Attr::Function(this.choices.elementwise(operands.len()));
                let Attr::Function(op) = self.attribute(&attributes[0], choose)? else {
                    return None;
                };
                self.apply(&op, operands, wish)?;
            }
            Head::Full => {
                let dtype = self.dtype(&attributes[2], wish.dtype)?;
                self.shape(&attributes[1], |this| this.lengths(wish))?;
                self.number(&attributes[0], dtype)?;
            }
            Head::Arange => {
                let dtype = if wish.dtype == DType::Int64 { wish.dtype } else { DType::Int32 };
                self.dtype(&attributes[3], dtype)?;
                self.integer(&attributes[0])?;
                self.integer(&attributes[1])?;
                let count = wished.and_then(<[_]>::last).copied();
                self.attribute(&attributes[2], |this| {
                    let count = count.or_else(|| this.long_axis());
                    Attr::Int(count.unwrap_or_else(|| this.choices.length()).into())
                })?;
            }
            Head::Broadcast => {
                let to = self.shape(&attributes[0], |this| this.lengths(wish))?;
                let from = self.choices.narrowed(&to);
                self.form(&operands[0], &wish.with(from))?;
            }
            Head::Reshape => {
                let to = self.known_shape(&attributes[0]).or(wish.lengths.clone());
                let from = to.as_ref().map(|to| self.choices.regrouped(to));
                let x = self.form(&operands[0], &wish.with(from))?;
                self.shape(&attributes[0], |this| {
                    to.unwrap_or_else(|| this.choices.regrouped(&x.lengths))
                })?;
            }
            Head::Transpose => self.transpose(&attributes[0], &operands[0], wish)?,
            Head::Flip => {
                let x = self.form(&operands[0], wish)?;
                self.axes(&attributes[0], x.lengths.len())?;
            }
            Head::Slice => {
                let from = wished.map(|counts| self.grown(counts));
                let x = self.form(&operands[0], &wish.with(from))?;
                self.window(&attributes[0], &x.lengths, wished)?;
            }
            Head::SliceGrad => {
                let lengths = self.shape(&attributes[1], |this| this.lengths(wish))?;
                let counts = self.window(&attributes[0], &lengths, None)?;
                self.form(&operands[0], &wish.with(counts))?;
            }
            Head::Update => {
                let base = self.form(&operands[0], wish)?;
                let value = self.settled(&operands[1]).map(|value| value.lengths);
                let counts = self.window(&attributes[0], &base.lengths, value.as_deref())?;
                self.free(&attributes[1])?;
                self.operand(&operands[1], &base.wish(counts))?;
            }
            Head::Gather => self.gather(&attributes[0], operands, wish)?,
            Head::Scatter => {
                let base = self.form(&operands[0], wish)?;
                let count = operands.len() - 2;
                let axis =
                    self.axis(&attributes[0], (base.lengths.len() + 1).checked_sub(count)?)?;
                let index = self.indices(&operands[2..], None)?;
                let lengths =
                    [&base.lengths[..axis], &index.lengths, &base.lengths[axis + count..]];
                self.free(&attributes[1])?;
                self.free(&attributes[2])?;
                self.form(&operands[1], &base.wish(lengths.concat()))?;
            }
            Head::TakeAlong => {
                let mut lengths = self.form(&operands[0], wish)?.lengths;
                let axis = self.axis(&attributes[0], lengths.len())?;
                if wished.is_none() {
                    lengths[axis] = self.choices.length();
                }
                self.indices(&operands[1..], Some(lengths))?;
            }
            Head::Pad => self.pad(attributes, &operands[0], wish)?,
            Head::Concatenate => {
                self.pieces(operands, wish, |this, rank| this.axis(&attributes[0], rank))?;
            }
            Head::Roll => {
                let x = self.form(&operands[0], wish)?;
                self.axis(&attributes[1], x.lengths.len())?;
                self.integer(&attributes[0])?;
            }
            Head::Reduce => self.reduce(attributes, &operands[0], wish)?,
            Head::Scan => {
                self.attribute(&attributes[0], |this| {
                    Attr::Reduction(this.choices.pick(Reduction::ALL))
                })?;
                let x = self.form(&operands[0], wish)?;
                self.axis(&attributes[1], x.lengths.len())?;
                self.free(&attributes[2])?;
                self.free(&attributes[3])?;
            }
            Head::Sort => self.sort(attributes, &operands[0], wish)?,
            Head::Matmul => self.matmul(operands, wish)?,
        }
        Some(())
    }

    fn apply(&mut self, op: &Op, operands: &[Form], wish: &Wish) -> Option<()> {
        let dtypes = match op {
            Op::Where => [DType::Bool, wish.dtype, wish.dtype],
            Op::Cast(_) => [self.other_dtype(); 3],
            Op::Binary(op) if op.is_comparison() && wish.dtype == DType::Bool => {
                [self.other_dtype(); 3]
            }
            _ => [wish.dtype; 3],
        };
        self.elementwise(operands, &dtypes, wish)
    }

    fn dtype(&mut self, expr: &Expr, wished: DType) -> Option<DType> {
        let Attr::DType(dtype) = self.attribute(expr, |_| Attr::DType(wished))? else {
            return None;
        };
        Some(dtype)
    }

    fn known_shape(&self, expr: &Expr) -> Option<Lengths> {
        let Attr::Shape(shape) = self.known(expr)? else { return None };
        lengths_of(&shape).filter(|lengths| self.sampling.is_modest(lengths))
    }

    fn shape(&mut self, expr: &Expr, choose: impl FnOnce(&mut Self) -> Lengths) -> Option<Lengths> {
        self.attribute(expr, |this| Attr::Shape(shape_of(&choose(this))))?;
        self.known_shape(expr)
    }

    fn axis(&mut self, expr: &Expr, rank: usize) -> Option<usize> {
        let axis = self.attribute(expr, |this| Attr::Axis(this.choices.below(rank)))?;
        if let Attr::Axis(axis) = axis { (axis < rank).then_some(axis) } else { None }
    }

    fn axes(&mut self, expr: &Expr, rank: usize) -> Option<Attr> {
        self.attribute(expr, |this| Attr::Axes(this.choices.axes(rank)))
    }

    pub(super) fn grown(&mut self, lengths: &[usize]) -> Lengths {
        lengths.iter().map(|length| length + self.choices.few()).collect()
    }

    /// Returns the shape of what the window selects.
    fn window(
        &mut self,
        expr: &Expr,
        within: &[usize],
        counts: Option<&[usize]>,
    ) -> Option<Lengths> {
        let window = self.attribute(expr, |Sampler { windows, choices, .. }| {
            let earlier = windows.iter().rfind(|(lengths, _)| lengths == within);
            let earlier = earlier.filter(|_| choices.chance(75)).map(|(_, window)| window);
            let window = choices.window(within, counts, earlier);
            windows.push((within.to_vec(), window.clone()));
            Attr::Window(window)
        })?;
        if let Attr::Window(window) = window { lengths_of(&window.shape()) } else { None }
    }

    fn transpose(&mut self, order: &Expr, x: &Form, wish: &Wish) -> Option<()> {
        let choose = |rank| move |this: &mut Self| Attr::Order(this.choices.order(rank).into());
        let Some(to) = &wish.lengths else {
            let rank = self.form(x, wish)?.lengths.len();
            return self.attribute(order, choose(rank)).map(drop);
        };
        let Attr::Order(order) = self.attribute(order, choose(to.len()))? else { return None };
        let length = |axis| to.get(order.iter().position(|&own| own == axis)?).copied();
        let from: Lengths = (0..order.len()).map(length).collect::<Option<_>>()?;
        self.form(x, &wish.with(from)).map(drop)
    }

    fn gather(&mut self, axis: &Expr, operands: &[Form], wish: &Wish) -> Option<()> {
        let count = operands.len() - 1;
        let (mut source, mut index) = (None, None);
        if let Some(to) = &wish.lengths {
            let axis = self.axis(axis, to.len().max(1))?;
            let rank = self.settled(&operands[1]).map_or(to.len().min(1), |i| i.lengths.len());
            let indexed: Lengths = (0..count).map(|_| self.choices.length()).collect();
            source = Some([&to[..axis], &indexed, to.get(axis + rank..)?].concat());
            index = Some(to[axis..axis + rank].to_vec());
        }
        let rank = self.form(&operands[0], &wish.with(source))?.lengths.len();
        self.axis(axis, (rank + 1).checked_sub(count)?)?;
        self.indices(&operands[1..], index).map(drop)
    }

    fn pad(&mut self, attributes: &[Expr], x: &Form, wish: &Wish) -> Option<()> {
        let known = match self.known(&attributes[0]) {
            Some(Attr::Widths(widths)) => widths.iter().map(|(a, b)| (a + b).known()).collect(),
            _ => None,
        };
        let known: Vec<i64> = known.unwrap_or_default();
        let inner = |(axis, length): (usize, &usize)| {
            length
                .saturating_sub(known.get(axis).map_or_else(|| self.choices.few(), |&n| n as usize))
        };
        let from = wish.lengths.as_ref().map(|to| to.iter().enumerate().map(inner).collect());
        let Got { dtype, lengths } = self.form(x, &wish.with(from))?;
        self.attribute(&attributes[0], |Sampler { choices, .. }| {
            let widths = lengths.iter().enumerate().map(|(axis, &length)| {
                let wished = wish.lengths.as_ref().and_then(|to| to.get(axis)?.checked_sub(length));
                let before = match wished {
                    Some(total) => choices.among(0..=total),
                    None => choices.few(),
                };
                let after = wished.map_or_else(|| choices.few(), |total| total - before);
                (Dim::from(before), Dim::from(after))
            });
            Attr::Widths(widths.collect())
        })?;
        self.number(&attributes[1], dtype)
    }

    fn reduce(&mut self, attributes: &[Expr], x: &Form, wish: &Wish) -> Option<()> {
        self.free(&attributes[0])?;
        let mut from = wish.lengths.clone();
        if let Some(lengths) = &mut from {
            let units = (0..lengths.len()).filter(|&axis| lengths[axis] == 1).collect();
            let Attr::Axes(axes) = self.attribute(&attributes[1], |_| Attr::Axes(units))? else {
                return None;
            };
            for axis in axes.iter() {
                *lengths.get_mut(axis)? = self.choices.length();
            }
        }
        let rank = self.form(x, &wish.with(from))?.lengths.len();
        self.axes(&attributes[1], rank).map(drop)
    }

    fn sort(&mut self, attributes: &[Expr], x: &Form, wish: &Wish) -> Option<()> {
        let gives_positions = self.free(&attributes[3])? == Attr::Test(true.into());
        let dtype = if gives_positions { self.other_dtype() } else { wish.dtype };
        let lengths = self.form(x, &Wish { dtype, ..wish.clone() })?.lengths;
        let length = lengths[self.axis(&attributes[0], lengths.len())?];
        let count = self.attribute(&attributes[2], |Sampler { choices, .. }| {
            Attr::Int(if choices.chance(40) { choices.among(0..=length) } else { length }.into())
        })?;
        let Attr::Int(count) = count else { return None };
        let room = length.checked_sub(usize::try_from(count.known()?).ok()?)?;
        let start = |this: &mut Self| {
            if this.choices.either() { room } else { this.choices.among(0..=room) }
        };
        self.attribute(&attributes[1], |this| Attr::Int(start(this).into())).map(drop)
    }

    fn matmul(&mut self, operands: &[Form], wish: &Wish) -> Option<()> {
        let dtype = if wish.dtype.is_inexact() { wish.dtype } else { DType::Float32 };
        let mut left = wish.lengths.clone();
        if let Some(depth) = left.as_mut().and_then(|lengths| lengths.last_mut()) {
            let right = self.settled(&operands[1]).and_then(|b| b.lengths.into_iter().nth_back(1));
            *depth = right.unwrap_or_else(|| self.choices.length());
        }
        let left = self.form(&operands[0], &Wish { dtype, lengths: left })?;
        let [batch @ .., _, depth] = &left.lengths[..] else { return None };
        let batch = if !batch.is_empty() && self.choices.either() { batch } else { &[] };
        let columns = wish.lengths.as_ref().and_then(|lengths| lengths.last().copied());
        let columns = columns.unwrap_or_else(|| self.choices.length());
        self.form(&operands[1], &left.wish([batch, &[*depth, columns]].concat())).map(drop)
    }
}
