//! Division and comparison of indices. Their bounds make most of these vanish.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Body, Conditions, Id, Index, Kind, Node, Point, gcd};

impl Body {
    /// The least step that the index takes, or `None` if an index array decides that.
    pub fn least_step(&self, index: &Index) -> Option<i64> {
        let least = index.terms.iter().min_by_key(|term| term.1.abs());
        least.map_or(Some(1), |&(node, step)| {
            (!matches!(self[node], Node::Position { .. })).then_some(step.abs())
        })
    }

    pub fn counter(&mut self, number: usize, range: Range<i64>) -> Index {
        let kind = Kind::Integer(range.start, range.end - 1);
        if range.end - range.start == 1 {
            return range.start.into();
        }
        Index::of(self.add(Node::Counter { number, range }, kind))
    }

    /// `x // divisor`, rounded down, for a positive divisor.
    pub fn quotient(&mut self, x: &Index, divisor: i64) -> Index {
        let (whole, rest) = x.split(divisor);
        let (least, greatest) = self.bounds(&rest);
        let (first, last) = (least.div_euclid(divisor), greatest.div_euclid(divisor));
        if first == last {
            return whole + first;
        }
        if let Some((factor, high, _)) = self.digits(&rest, divisor) {
            return whole + &self.quotient(&high, divisor / factor);
        }
        if let [(only, 1)] = rest.terms[..]
            && let Node::Quotient(inner, by) = self[only].clone()
        {
            return whole + &self.quotient(&(inner + rest.constant * by), by * divisor);
        }
        let node = Node::Quotient(rest - first * divisor, divisor);
        whole + &Index::of(self.add(node, Kind::Integer(0, last - first))) + first
    }

    /// `x % divisor`, which is never negative, for a positive divisor.
    pub fn remainder(&mut self, x: &Index, divisor: i64) -> Index {
        let (_, rest) = x.split(divisor);
        let (least, greatest) = self.bounds(&rest);
        let first = least.div_euclid(divisor);
        if first == greatest.div_euclid(divisor) {
            return rest - first * divisor;
        }
        if let Some((factor, high, low)) = self.digits(&rest, divisor) {
            return self.remainder(&high, divisor / factor) * factor + &low;
        }
        for &(node, coefficient) in &rest.terms {
            if let Node::Remainder(inner, by) = &self[node]
                && (by * coefficient) % divisor == 0
            {
                let change = (inner.clone() + &-Index::of(node)) * coefficient;
                return self.remainder(&(change + &rest), divisor);
            }
        }
        let node = Node::Remainder(rest - first * divisor, divisor);
        Index::of(self.add(node, Kind::Integer(0, divisor - 1)))
    }

    /// `(factor, high, low)` such that `x` is `factor * high + low` with `low` in `0..factor`.
    /// The factor is above 1 and divides `multiple`.
    fn digits(&self, x: &Index, multiple: i64) -> Option<(i64, Index, Index)> {
        let mut coefficients: SmallVec<[i64; 4]> = x.terms.iter().map(|t| t.1.abs()).collect();
        coefficients.sort_unstable();
        let mut factor = multiple;
        for &coefficient in coefficients.iter().rev() {
            factor = gcd(factor, coefficient);
            if factor == 1 {
                break;
            }
            let (high, low) = x.split(factor);
            let (least, greatest) = self.bounds(&low);
            let carry = least.div_euclid(factor);
            if carry == greatest.div_euclid(factor) {
                return Some((factor, high + carry, low - carry * factor));
            }
        }
        None
    }

    /// The conditions under which none of the indices is negative, or `None` if one always is.
    pub fn not_negative(&mut self, indices: impl IntoIterator<Item = Index>) -> Option<Conditions> {
        let mut conditions = Conditions::new();
        for index in indices {
            let (least, greatest) = self.bounds(&index);
            if greatest < 0 {
                return None;
            }
            if least < 0 {
                let node = Node::NotNegative(self.with_same_sign(index));
                conditions.push(self.add(node, Kind::Condition));
            }
        }
        Some(conditions)
    }

    /// A simpler index that is negative just when `x` is.
    fn with_same_sign(&self, x: Index) -> Index {
        if let Some((_, high, _)) = self.digits(&x, 0) {
            return self.with_same_sign(high);
        }
        if let [(only, sign)] = x.terms[..]
            && let Node::Quotient(inner, by) = &self[only]
        {
            let slack = if sign > 0 { 0 } else { by - 1 };
            return self.with_same_sign(inner.clone() * sign + x.constant * by + slack);
        }
        x
    }

    /// Where an element of an index array points on an axis of this length.
    pub fn position(&mut self, element: Id, length: i64) -> Index {
        match &self[element] {
            Node::Integer(index, _) if self.is_within(index, length) => index.clone(),
            _ => Index::of(
                self.add(Node::Position { element, length }, Kind::Integer(0, length - 1)),
            ),
        }
    }

    /// The row-major offset of these indices in an array of this shape.
    pub fn flatten(&mut self, indices: &[Index], shape: &[i64]) -> Index {
        let digits = indices.iter().zip(shape);
        let mut offset = digits.fold(Index::default(), |high, (low, &length)| high * length + low);
        while let Some(simpler) = self.rejoined(&offset) {
            offset = simpler;
        }
        offset
    }

    pub fn offset(&mut self, point: Point, shape: &[i64]) -> Index {
        let indices = self.indices(point).to_vec();
        self.flatten(&indices, shape)
    }

    /// The index with `x` in place of one `x // n * n + x % n`, if it has one.
    fn rejoined(&mut self, index: &Index) -> Option<Index> {
        for &(node, coefficient) in &index.terms {
            let Node::Quotient(x, by) = self[node].clone() else { continue };
            if coefficient % by != 0 {
                continue;
            }
            let low = self.remainder(&x, by) * (coefficient / by);
            if low.terms.iter().all(|&(part, times)| index.coefficient(part) == times) {
                let parts = Index::of(node) * coefficient + &low;
                return Some(x * (coefficient / by) + &-parts + index);
            }
        }
        None
    }

    /// The indices of the element at this row-major offset in an array of this shape.
    pub fn unflatten(&mut self, offset: &Index, shape: &[i64]) -> Vec<Index> {
        let (mut rest, mut stride) = (offset.clone(), shape.iter().product::<i64>());
        let digit = |&length: &i64| {
            if length == 1 {
                return Index::default();
            }
            stride /= length;
            let index = self.quotient(&rest, stride);
            rest = self.remainder(&rest, stride);
            index
        };
        shape.iter().map(digit).collect()
    }
}
