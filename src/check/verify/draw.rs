//! Draws dtypes, shapes, windows and other attributes, with the edge cases well represented.

use super::choices::Choices;
use crate::ir::{Axes, Binary, DType, Dim, Op, Range, Shape, Unary, Window};

/// Once a shape has this many elements, its further axes are short.
const MANY_ELEMENTS: usize = 24;

/// Axis lengths, all known.
pub(super) type Lengths = Vec<usize>;

pub(super) fn shape_of(lengths: &[usize]) -> Shape {
    lengths.iter().map(|&length| Dim::from(length)).collect()
}

pub(super) fn lengths_of(shape: &[Dim]) -> Option<Lengths> {
    shape.iter().map(|length| usize::try_from(length.known()?).ok()).collect()
}

impl Choices {
    pub fn dtype(&mut self) -> DType {
        match self.small() {
            Some(_) => self.pick(&[DType::Float32, DType::Int32]),
            None => match self.weighted(&[25, 10, 65]) {
                0 => DType::Float32,
                1 => DType::Int32,
                _ => self.pick(&DType::ALL),
            },
        }
    }

    pub fn index_dtype(&mut self) -> DType {
        if self.chance(30) { self.pick(&[DType::Int64, DType::Uint32]) } else { DType::Int32 }
    }

    pub fn length(&mut self) -> usize {
        match self.small() {
            Some(small) => self.among(0..=small.length),
            None => [1, 2, 3, 0, 4, 5, 6, 8, 9][self.weighted(&[17, 22, 20, 5, 16, 7, 8, 3, 2])],
        }
    }

    pub fn lengths(&mut self) -> Lengths {
        let rank = match self.small() {
            Some(small) => self.among(0..=small.rank),
            None => self.weighted(&[5, 33, 36, 20, 5, 1]),
        };
        let mut lengths = Lengths::new();
        for _ in 0..rank {
            let is_large = lengths.iter().product::<usize>() >= MANY_ELEMENTS;
            lengths.push(if is_large { self.among(1..=2) } else { self.length() });
        }
        lengths
    }

    /// The shape of an index array.
    pub fn index_lengths(&mut self) -> Lengths {
        let rank = if self.chance(15) { 2 } else { self.weighted(&[1, 6]) };
        (0..rank).map(|_| self.length().min(4)).collect()
    }

    /// A small count, such as a width.
    pub fn few(&mut self) -> usize {
        if self.small().is_some() { self.below(2) } else { self.weighted(&[8, 6, 4, 2]) }
    }

    pub fn integer(&mut self) -> i64 {
        if self.chance(2) {
            self.pick(&[i32::MAX, i32::MIN, 1 << 16, -1000]).into()
        } else if self.chance(20) {
            self.signed(9)
        } else {
            self.signed(2)
        }
    }

    pub fn axes(&mut self, rank: usize) -> Axes {
        (0..rank).filter(|_| self.either()).collect()
    }

    pub fn order(&mut self, rank: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..rank).collect();
        self.shuffle(&mut order);
        order
    }

    pub fn elementwise(&mut self, operands: usize) -> Op {
        let is_small = self.small().is_some();
        match operands {
            1 if self.weighted(&[5, 1]) == 1 => Op::Cast(self.dtype()),
            1 if is_small => Op::Unary(self.pick(&[Unary::Negative, Unary::Floor])),
            1 => Op::Unary(self.pick(Unary::ALL)),
            2 if is_small => Op::Binary(Binary::Subtract),
            2 => Op::Binary(self.pick(Binary::ALL)),
            _ => Op::Where,
        }
    }

    /// A shape of the same rank that broadcasts to this one.
    pub fn narrowed(&mut self, lengths: &[usize]) -> Lengths {
        lengths
            .iter()
            .map(|&length| if length != 1 && self.either() { 1 } else { length })
            .collect()
    }

    /// A shape of the same rank to which this one broadcasts.
    pub fn stretched(&mut self, lengths: &[usize]) -> Lengths {
        lengths.iter().map(|&length| if length == 1 { self.length() } else { length }).collect()
    }

    /// A shape with as many elements: the axes are split into their factors, and joined anew.
    pub fn regrouped(&mut self, lengths: &[usize]) -> Lengths {
        let mut factors = Vec::new();
        for &length in lengths.iter().filter(|&&length| length != 1) {
            let divisors: Vec<usize> = (1..length).filter(|by| length % by == 0).collect();
            match if divisors.is_empty() { 1 } else { self.pick(&divisors) } {
                1 => factors.push(length),
                by => factors.extend([by, length / by]),
            }
        }
        if self.chance(10) {
            self.shuffle(&mut factors);
        }
        let mut joined = Lengths::new();
        for factor in factors {
            match joined.last_mut() {
                Some(last) if self.weighted(&[2, 1]) == 1 => *last *= factor,
                _ => joined.push(factor),
            }
        }
        for _ in 0..self.weighted(&[3, 1]) + usize::from(self.chance(10)) {
            joined.insert(self.among(0..=joined.len()), 1);
        }
        joined
    }

    /// A window of an array, with these counts if they are given. It may overlap, cover, adjoin or
    /// interleave with an `earlier` one.
    pub fn window(
        &mut self,
        lengths: &[usize],
        counts: Option<&[usize]>,
        earlier: Option<&Window>,
    ) -> Window {
        let (forward, block) = (self.chance(70), self.chance(30));
        let range = |(axis, &length): (usize, &usize)| {
            let count = counts.and_then(|counts| counts.get(axis)).map(|&count| count.min(length));
            let related = earlier.map(|earlier| self.related_range(&earlier[axis], length));
            let suits = |range: &Range| {
                range.fits(&length.into()).proved() && count.is_none_or(|n| range.count == n.into())
            };
            related.filter(suits).unwrap_or_else(|| self.range(length, count, forward, block))
        };
        lengths.iter().enumerate().map(range).collect()
    }

    fn range(&mut self, length: usize, count: Option<usize>, forward: bool, block: bool) -> Range {
        let count = count.unwrap_or_else(|| match () {
            () if self.chance(25) => length,
            () if self.chance(90) => self.among(length.min(1)..=length),
            () => self.among(0..=length),
        });
        if count <= 1 {
            return Range::new(self.below(length * count), 1, count);
        }
        let step = if block { 1 } else { self.among(1..=(length - 1) / (count - 1)) };
        let range = Range::new(self.below(length - step * (count - 1)), step, count);
        if !forward && self.either() { range.reversed() } else { range }
    }

    /// It need not fit the axis.
    fn related_range(&mut self, other: &Range, length: usize) -> Range {
        let Range { start, step, count } = other;
        let after = other.last() + 1;
        match self.weighted(&[4, 3, 3, 2, 2, 1, 3]) {
            0 => other.clone(),
            1 => {
                let available = count.known().unwrap_or(0) as usize;
                other.then(&self.range(available, None, true, false))
            }
            2 => {
                let (before, beyond) = (self.below(2), self.below(2));
                Range::new(start - step * before, step, count + before + beyond)
            }
            3 => Range::whole(&length.into()),
            4 => Range::new(&after, 1, (Dim::from(length) - &after).minimum(self.among(1..=4))),
            5 => Range::new(0, 1, start),
            _ => Range::new(start + self.pick(&[1, -1]), step, count),
        }
    }
}
