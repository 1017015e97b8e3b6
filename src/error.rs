//! The one error type of the library.

use std::fmt;

/// A stretch of source text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Span {
    /// Byte offset of the first character.
    pub start: u32,
    /// Byte offset just past the last character.
    pub end: u32,
    /// Line of the first character, from 1.
    pub line: u32,
    /// Column of the first character, from 1, in characters.
    pub column: u32,
}

/// What is wrong with a program, a rule or a request, and where, if it came from text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    span: Option<Span>,
}

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Error { message: message.into(), span: None }
    }

    /// Gives the error a position, unless it already has a more precise one.
    pub(crate) fn at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.span = self.span.or(span.into());
        self
    }

    /// The cause, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where in the source text the cause lies.
    pub fn span(&self) -> Option<Span> {
        self.span
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.span {
            Some(span) => write!(f, "{}:{}: {}", span.line, span.column, self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error::Error::new(format!($($format)*))) };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($format)*);
        }
    }};
}

pub(crate) use {bail, ensure};

/// A clause that names the candidate nearest to `word`, if one is near.
pub(crate) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST: usize = 64;
    if word.len() > LONGEST {
        return String::new();
    }
    let (lower, slips) = (word.to_lowercase(), word.len() / 3);
    let distance = |name: &str| strsim::osa_distance(&lower, &name.to_lowercase());
    candidates
        .into_iter()
        .filter(|name| name.len().abs_diff(word.len()) <= slips)
        .map(|name| (distance(name), name))
        .filter(|(distance, _)| *distance <= slips)
        .min()
        .map_or(String::new(), |(_, name)| format!("; did you mean `{name}`?"))
}
