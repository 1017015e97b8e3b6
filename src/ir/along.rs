//! Which part of each operand a part of a result needs, axis by axis.

use std::str::FromStr;

use smallvec::SmallVec;

use crate::error::Error;

/// Which positions of an operand's axis go into position `k` of a result's axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reach {
    /// Position `k` alone, as for a row of a softmax.
    Same,
    /// The positions up to `k`, as in a scan.
    Prefix,
    /// The positions from `k` on, as in a reverse scan.
    Suffix,
    /// Position `k` of the first operand. Of each other operand, all but as many last positions as
    /// follow `k` in the first. So causal attention reads its queries and its keys.
    Causal,
    /// A sliding window, as in a convolution.
    Window {
        /// How many positions it spans.
        size: u32,
        /// It starts at position `k * step` of the padded axis.
        step: u32,
        /// How many positions the call itself adds before the axis and after it.
        padding: (u32, u32),
    },
}

impl Reach {
    /// Those that a word names.
    pub(crate) const WORDS: [(&str, Reach); 4] = [
        ("same", Reach::Same),
        ("prefix", Reach::Prefix),
        ("suffix", Reach::Suffix),
        ("causal", Reach::Causal),
    ];
}

impl FromStr for Reach {
    type Err = Error;

    /// Reads `same`, `prefix`, `suffix` or `causal`.
    fn from_str(word: &str) -> Result<Reach, Error> {
        let found = Reach::WORDS.iter().find(|(own, _)| *own == word).map(|&(_, reach)| reach);
        found.ok_or_else(|| {
            Error::new(format!("a reach is same, prefix, suffix, causal or a window, not {word:?}"))
        })
    }
}

/// What one axis of a result needs of the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Along {
    /// For each operand, the axis that goes with the result's, if one does. Later operands have none.
    pub axes: SmallVec<[Option<usize>; 3]>,
    pub reach: Reach,
}

impl Along {
    pub fn same(axes: impl IntoIterator<Item = Option<usize>>) -> Along {
        Along { axes: axes.into_iter().collect(), reach: Reach::Same }
    }

    pub fn axis_of(&self, operand: usize) -> Option<usize> {
        self.axes.get(operand).copied().flatten()
    }

    /// Each operand that has such an axis, with that axis.
    pub fn operands(&self) -> impl Iterator<Item = (usize, usize)> {
        self.axes.iter().enumerate().filter_map(|(operand, axis)| Some((operand, (*axis)?)))
    }
}
