//! Statements about symbolic integers: the guards of rules and the requirements of programs.

use std::{fmt, ops};

use super::{Dim, Sizes};

/// A condition on [`Dim`]s. One on numbers alone is always `Known`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cond {
    Known(bool),
    Zero(Dim),
    NotNegative(Dim),
    All(Vec<Cond>),
    Any(Vec<Cond>),
}

impl Cond {
    pub const TRUE: Cond = Cond::Known(true);
    pub const FALSE: Cond = Cond::Known(false);

    pub fn zero(dim: Dim) -> Cond {
        dim.known().map_or(Cond::Zero(dim), |value| Cond::Known(value == 0))
    }

    pub fn not_negative(dim: Dim) -> Cond {
        dim.known().map_or(Cond::NotNegative(dim), |value| Cond::Known(value >= 0))
    }

    pub fn all(parts: impl IntoIterator<Item = Cond>) -> Cond {
        Cond::join(parts, true, Cond::All)
    }

    pub fn any(parts: impl IntoIterator<Item = Cond>) -> Cond {
        Cond::join(parts, false, Cond::Any)
    }

    fn join(
        parts: impl IntoIterator<Item = Cond>,
        neutral: bool,
        build: fn(Vec<Cond>) -> Cond,
    ) -> Cond {
        let mut open = Vec::new();
        for part in parts {
            match part {
                Cond::Known(value) if value == neutral => {}
                Cond::Known(_) => return part,
                _ => open.push(part),
            }
        }
        if open.len() > 1 { build(open) } else { open.pop().unwrap_or(Cond::Known(neutral)) }
    }

    /// Whether the condition is shown to hold in every call. `false` means "not shown".
    pub fn proved(&self) -> bool {
        match self {
            Cond::Known(value) => *value,
            Cond::Zero(dim) => dim.is_never_negative() && (-dim).is_never_negative(),
            Cond::NotNegative(dim) => dim.is_never_negative(),
            Cond::All(parts) => parts.iter().all(Cond::proved),
            Cond::Any(parts) => parts.iter().any(Cond::proved),
        }
    }

    /// Whether the condition is shown to fail in every call.
    pub fn refuted(&self) -> bool {
        (!self.clone()).proved()
    }

    /// The same condition on other integers.
    pub fn map_dims(&self, map: &dyn Fn(&Dim) -> Dim) -> Cond {
        match self {
            Cond::Known(_) => self.clone(),
            Cond::Zero(dim) => Cond::zero(map(dim)),
            Cond::NotNegative(dim) => Cond::not_negative(map(dim)),
            Cond::All(parts) => Cond::all(parts.iter().map(|part| part.map_dims(map))),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| part.map_dims(map))),
        }
    }

    /// Whether the condition holds in one call.
    pub fn holds_for(&self, sizes: &Sizes) -> bool {
        self.map_dims(&|dim| dim.eval(sizes).map_or_else(|| dim.clone(), Dim::from)) == Cond::TRUE
    }
}

impl From<bool> for Cond {
    fn from(value: bool) -> Cond {
        Cond::Known(value)
    }
}

impl ops::Not for Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        match self {
            Cond::Known(value) => Cond::Known(!value),
            Cond::Zero(dim) => dim.below(0) | dim.at_least(1),
            Cond::NotNegative(dim) => dim.below(0),
            Cond::All(parts) => Cond::any(parts.into_iter().map(|part| !part)),
            Cond::Any(parts) => Cond::all(parts.into_iter().map(|part| !part)),
        }
    }
}

impl ops::BitAnd for Cond {
    type Output = Cond;

    fn bitand(self, other: Cond) -> Cond {
        Cond::all([self, other])
    }
}

impl ops::BitOr for Cond {
    type Output = Cond;

    fn bitor(self, other: Cond) -> Cond {
        Cond::any([self, other])
    }
}

impl fmt::Display for Cond {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |parts: &[Cond]| parts.iter().map(Cond::to_string).collect::<Vec<_>>();
        match self {
            Cond::Known(value) => write!(f, "{value}"),
            Cond::Zero(dim) => write!(f, "{dim} == 0"),
            Cond::NotNegative(dim) => write!(f, "{dim} >= 0"),
            Cond::All(parts) => write!(f, "({})", list(parts).join(" and ")),
            Cond::Any(parts) => write!(f, "({})", list(parts).join(" or ")),
        }
    }
}
