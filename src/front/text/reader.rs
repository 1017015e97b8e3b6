//! Text to s-expressions that know their positions. Programs and rules share this reader.

use std::fmt;

use symbolic_expressions::Sexp;

use super::sexp;
use crate::error::{Error, Result, Span, ensure};
use crate::ir::Scalar;

/// The longest source text, in bytes.
pub(crate) const MAX_BYTES: usize = 32 << 20;

/// The most lists that may be open at once.
pub(crate) const MAX_DEPTH: usize = 512;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// One s-expression, and where it stands.
#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Atom(String),
    /// Quoted text, with its escapes resolved. The span includes the quotes.
    Text(String),
    List(Vec<Syntax>),
}

impl Syntax {
    pub fn atom(&self) -> Option<&str> {
        if let Kind::Atom(word) = &self.kind { Some(word) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Kind::Text(content) = &self.kind { Some(content) } else { None }
    }

    pub fn list(&self) -> Option<&[Syntax]> {
        if let Kind::List(items) = &self.kind { Some(items) } else { None }
    }

    /// An error at this expression.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.span)
    }

    /// An error that says what should have stood here.
    pub fn expected(&self, what: &str) -> Error {
        self.error(format!("expected {what}, found `{}`", abridged(&self.to_string())))
    }

    fn attribute_name(&self) -> Option<&str> {
        self.atom()?.strip_prefix(':')
    }

    fn to_sexp(&self) -> Sexp {
        match &self.kind {
            Kind::Atom(word) => sexp::atom(word),
            Kind::Text(content) => sexp::text(content),
            Kind::List(items) => {
                let mut trees = Vec::with_capacity(items.len());
                for item in items {
                    trees.push(item.to_sexp());
                }
                Sexp::List(trees)
            }
        }
    }
}

impl fmt::Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&sexp::show(&self.to_sexp()))
    }
}

/// As much of a user's text as a message should quote.
pub(crate) fn abridged(text: &str) -> String {
    clipped(text, 60)
}

/// The start of a text, on one line and with nothing in it that could steer a terminal.
pub(crate) fn clipped(text: &str, most: usize) -> String {
    let mut rest =
        text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    let mut start: String = rest.by_ref().take(most).collect();
    start.extend(rest.next().map(|_| '…'));
    start
}

/// The top-level expressions of `source`.
pub(crate) fn read(source: &str) -> Result<Vec<Syntax>> {
    ensure!(source.len() <= MAX_BYTES, "the text is above the limit of {} MiB", MAX_BYTES >> 20);
    let mut cursor = Cursor { source, offset: 0, line: 1, column: 1 };
    // For each open list: its bracket, and the items of the list around it.
    let mut open: Vec<(Span, Vec<Syntax>)> = Vec::new();
    let mut items = Vec::new();
    loop {
        cursor.skip_blanks();
        let start = cursor.here();
        let Some(first) = cursor.take() else { break };
        let fail = |message: String| Err(Error::new(message).at(start));
        let (kind, start) = match first {
            '(' if open.len() == MAX_DEPTH => {
                return fail(format!(
                    "the nesting is above the limit of {MAX_DEPTH} levels; name a part with `let`"
                ));
            }
            '(' => {
                open.push((start, std::mem::take(&mut items)));
                continue;
            }
            ')' => match open.pop() {
                Some((bracket, outer)) => {
                    (Kind::List(std::mem::replace(&mut items, outer)), bracket)
                }
                None => return fail("unexpected `)`: there is no `(` left to close".into()),
            },
            '"' => (Kind::Text(cursor.rest_of_text(start)?), start),
            _ if first.is_control() => {
                return fail(format!("unexpected control character U+{:04X}", first as u32));
            }
            _ => {
                cursor.skip_while(|c| !(is_blank(c) || c.is_control() || "();\"".contains(c)));
                (Kind::Atom(source[start.start as usize..cursor.offset].into()), start)
            }
        };
        items.push(Syntax { kind, span: Span { end: cursor.offset as u32, ..start } });
    }
    match open.pop() {
        Some((bracket, _)) => Err(Error::new("this `(` is never closed; add a `)`").at(bracket)),
        None => Ok(items),
    }
}

/// The position just past the last character.
pub(crate) fn end_of(source: &str) -> Span {
    let mut cursor = Cursor { source, offset: 0, line: 1, column: 1 };
    cursor.skip_while(|_| true);
    cursor.here()
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == BYTE_ORDER_MARK
}

struct Cursor<'a> {
    source: &'a str,
    offset: usize,
    line: u32,
    column: u32,
}

impl Cursor<'_> {
    fn peek(&self) -> Option<char> {
        self.source[self.offset..].chars().next()
    }

    /// The span of the next character.
    fn here(&self) -> Span {
        let end = self.offset + self.peek().map_or(0, char::len_utf8);
        Span { start: self.offset as u32, end: end as u32, line: self.line, column: self.column }
    }

    fn take(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.offset += c.len_utf8();
        if c == '\n' || (c == '\r' && self.peek() != Some('\n')) {
            (self.line, self.column) = (self.line + 1, 1);
        } else if c != BYTE_ORDER_MARK {
            self.column += 1;
        }
        Some(c)
    }

    fn skip_while(&mut self, wanted: impl Fn(char) -> bool) {
        while self.peek().is_some_and(&wanted) {
            self.take();
        }
    }

    fn skip_blanks(&mut self) {
        self.skip_while(is_blank);
        while self.peek() == Some(';') {
            self.skip_while(|c| c != '\n' && c != '\r');
            self.skip_while(is_blank);
        }
    }

    fn rest_of_text(&mut self, quote: Span) -> Result<String> {
        let mut content = String::new();
        loop {
            let here = self.here();
            match self.take() {
                Some('"') => return Ok(content),
                Some('\\') => content.push(self.rest_of_escape().ok_or_else(|| {
                    Error::new(r#"unknown escape; the escapes are \" \\ \n \r \t and \u{HEX}"#)
                        .at(here)
                })?),
                None | Some('\n' | '\r') => {
                    return Err(Error::new("this `\"` is never closed on its line").at(quote));
                }
                Some(c) => content.push(c),
            }
        }
    }

    fn rest_of_escape(&mut self) -> Option<char> {
        match self.take()? {
            c @ ('"' | '\\') => Some(c),
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'u' if self.take()? == '{' => {
                let start = self.offset;
                self.skip_while(|c| c.is_ascii_hexdigit());
                let code = u32::from_str_radix(&self.source[start..self.offset], 16).ok()?;
                char::from_u32(code).filter(|_| self.take() == Some('}'))
            }
            _ => None,
        }
    }
}

/// The number or truth value that an atom spells: `3`, `-0.5`, `1e-3`, `nan`, `-inf`, `true`, `1+2j`.
pub(crate) fn number(word: &str) -> Option<Scalar> {
    let truth = || word.parse().ok().map(Scalar::Bool);
    let integer = || word.parse().ok().map(Scalar::Int);
    truth().or_else(integer).or_else(|| real(word).map(Scalar::Float)).or_else(|| complex(word))
}

fn real(word: &str) -> Option<f64> {
    // Rust would also take `NaN` and `infinity`, which are names here.
    let magnitude = word.strip_prefix(['+', '-']).unwrap_or(word);
    let numeric = magnitude.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    (numeric || matches!(magnitude, "nan" | "inf")).then(|| word.parse().ok())?
}

fn complex(word: &str) -> Option<Scalar> {
    let parts = word.strip_suffix('j')?;
    let is_middle = |&at: &usize| at > 0 && !parts[..at].ends_with(['e', 'E']);
    let (re, im) = match parts.rmatch_indices(['+', '-']).map(|(at, _)| at).find(is_middle) {
        Some(at) => (real(&parts[..at])?, real(&parts[at..])?),
        None => (0.0, real(parts).filter(|im| im.is_finite())?),
    };
    Some(Scalar::Complex(re as f32, im as f32))
}

/// The `:NAME VALUE` pairs of a call, without the colons.
pub(crate) type Attributes<'a> = Vec<(&'a str, &'a Syntax)>;

/// Splits `OPERAND ... :ATTRIBUTE VALUE ...`. A name may come more than once.
pub(crate) fn split_call(items: &[Syntax]) -> Result<(&[Syntax], Attributes<'_>)> {
    let count = items.iter().take_while(|item| item.attribute_name().is_none()).count();
    let (operands, rest) = items.split_at(count);
    let attributes = rest.chunks(2).map(|pair| match (pair[0].attribute_name(), pair.get(1)) {
        (None, _) => Err(pair[0].expected("an `:attribute`, as operands come before attributes")),
        (Some(name), Some(value)) if value.attribute_name().is_none() => Ok((name, value)),
        (Some(name), _) => Err(pair[0].error(format!("`:{}` needs a value", abridged(name)))),
    });
    Ok((operands, attributes.collect::<Result<_>>()?))
}
