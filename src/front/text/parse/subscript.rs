//! NumPy's subscripts, as they stand between quotes.

use super::{Scope, integer, literal, names};
use crate::error::{Error, Result, Span};
use crate::front::builder::{Builder, Index, Operand};
use crate::front::text::reader::{Syntax, abridged};
use crate::ir::{DType, Dim, Scalar, Tensor};

/// The most brackets and signs that may be open at once.
const MAX_DEPTH: usize = 100;

pub(super) fn subscript(builder: &mut Builder, text: &Syntax, scope: Scope) -> Result<Vec<Index>> {
    let content = text.text().ok_or_else(|| text.expected("a subscript in quotes"))?;
    let mut parser = Parser { content, quoted: text.span, offset: 0, depth: 0, scope };
    let mut items = Vec::new();
    if content.trim() == "()" {
        return Ok(items);
    }
    while !parser.peek().is_empty() {
        items.push(parser.item(builder)?);
        if !parser.accept(",") && !parser.peek().is_empty() {
            return Err(parser.unexpected("`,` or the end of the subscript"));
        }
    }
    Ok(items)
}

struct Parser<'a> {
    content: &'a str,
    quoted: Span,
    offset: usize,
    depth: usize,
    scope: Scope<'a>,
}

/// The elements of a list such as `[[0, 1], [2, 3]]`.
struct Nested {
    shape: Vec<usize>,
    elements: Vec<Operand>,
}

impl<'a> Parser<'a> {
    /// The next token; empty at the end.
    fn peek(&mut self) -> &'a str {
        let rest = self.content[self.offset..].trim_start();
        self.offset = self.content.len() - rest.len();
        let Some(first) = rest.chars().next() else { return "" };
        let length = if names::is_word_character(first) || first == '?' {
            let continues = |c| names::is_word_character(c) || (c == '.' && first.is_ascii_digit());
            rest.len() - rest[first.len_utf8()..].trim_start_matches(continues).len()
        } else {
            let long = ["...", "//", "**"].into_iter().find(|symbol| rest.starts_with(symbol));
            long.map_or(first.len_utf8(), str::len)
        };
        &rest[..length]
    }

    fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.offset += token.len();
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && !self.take().is_empty()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    /// Where the next token starts.
    fn mark(&mut self) -> usize {
        self.peek();
        self.offset
    }

    /// Places an error at the text from `start` to the last token taken.
    fn locate(&self, start: usize, error: Error) -> Error {
        let Span { start: quote, end, line, column } = self.quoted;
        // After an escape, offsets in the content are no longer offsets in the source.
        if (end - quote) as usize != self.content.len() + 2 {
            return error.at(self.quoted);
        }
        error.at(Span {
            start: quote + 1 + start as u32,
            end: quote + 1 + self.offset as u32,
            line,
            column: column + 1 + self.content[..start].chars().count() as u32,
        })
    }

    fn unexpected(&mut self, what: &str) -> Error {
        let start = self.mark();
        let found = match self.take() {
            "" => "the end of the subscript".into(),
            "/" => "`/`; integers divide with `//`".into(),
            token => format!("`{}`", abridged(token)),
        };
        self.locate(start, Error::new(format!("expected {what}, found {found}")))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            let message = format!("the nesting is above a subscript's limit of {MAX_DEPTH} levels");
            return Err(self.locate(self.offset, Error::new(message)));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn meaning(&self, word: &str) -> Option<Operand> {
        (self.scope)(word).or(match word {
            "True" | "true" => Some(true.into()),
            "False" | "false" => Some(false.into()),
            _ => None,
        })
    }

    /// Takes the next token if it is a whole item and `read` makes something of it.
    fn lone<T>(&mut self, read: impl FnOnce(&Self, &str) -> Option<T>) -> Option<T> {
        let (start, token) = (self.offset, self.take());
        let found = matches!(self.peek(), "" | "," | "]").then(|| read(self, token)).flatten();
        if found.is_none() {
            self.offset = start;
        }
        found
    }

    fn item(&mut self, builder: &mut Builder) -> Result<Index> {
        let start = self.mark();
        if self.peek() == "[" {
            let list = self.list()?;
            return list.build(builder).map_err(|error| self.locate(start, error));
        }
        let plain = self.lone(|parser, word| match (word, parser.meaning(word)) {
            ("...", _) | ("Ellipsis", None) => Some(Ok(Index::Ellipsis)),
            ("None", _) | ("newaxis", None) => Some(Ok(Index::NewAxis)),
            (_, Some(array @ (Operand::Value(_) | Operand::Number(Scalar::Bool(_))))) => {
                Some(builder.asarray(array).map(Index::Array))
            }
            _ => None,
        });
        if let Some(item) = plain {
            return item;
        }
        let start = self.bound()?;
        if !self.accept(":") {
            return start.map(Index::Int).ok_or_else(|| self.unexpected("an index"));
        }
        let stop = self.bound()?;
        let step = if self.accept(":") { self.bound()? } else { None };
        Ok(Index::Slice { start, stop, step })
    }

    fn bound(&mut self) -> Result<Option<Dim>> {
        let is_absent = matches!(self.peek(), "" | ":" | ",") || self.accept("None");
        if is_absent { Ok(None) } else { self.sum().map(Some) }
    }

    fn list(&mut self) -> Result<Nested> {
        self.expect("[")?;
        let (mut rows, mut inner, mut elements) = (0, None, Vec::new());
        while !self.accept("]") {
            let start = self.mark();
            let row = if self.peek() == "[" { self.nested(Self::list)? } else { self.element()? };
            if *inner.get_or_insert_with(|| row.shape.clone()) != row.shape {
                return Err(self.locate(start, Error::new("this item is unlike the list's first")));
            }
            rows += 1;
            elements.extend(row.elements);
            if !self.accept(",") && self.peek() != "]" {
                return Err(self.unexpected("`,` or `]`"));
            }
        }
        Ok(Nested { shape: [vec![rows], inner.unwrap_or_default()].concat(), elements })
    }

    fn element(&mut self) -> Result<Nested> {
        let is_truth = |operand: &Operand| matches!(operand, Operand::Number(Scalar::Bool(_)));
        let element = match self.lone(|parser, word| parser.meaning(word).filter(is_truth)) {
            Some(truth) => truth,
            None => self.sum()?.into(),
        };
        Ok(Nested { shape: Vec::new(), elements: vec![element] })
    }

    fn sum(&mut self) -> Result<Dim> {
        self.chain(&["+", "-"], |parser| parser.chain(&["*", "//", "%"], Self::factor))
    }

    fn chain(&mut self, operators: &[&str], operand: fn(&mut Self) -> Result<Dim>) -> Result<Dim> {
        let start = self.mark();
        let mut value = operand(self)?;
        while operators.contains(&self.peek()) {
            let (operator, right) = (self.take(), operand(self)?);
            value = self.compute(start, operator, &[value, right])?;
        }
        Ok(value)
    }

    fn compute(&self, start: usize, operator: &str, values: &[Dim]) -> Result<Dim> {
        integer::arithmetic(operator, values).map_err(|error| self.locate(start, error))
    }

    fn factor(&mut self) -> Result<Dim> {
        let start = self.mark();
        match self.take() {
            "+" => self.nested(Self::factor),
            "-" => {
                let value = self.nested(Self::factor)?;
                self.compute(start, "-", &[value])
            }
            "(" => {
                let value = self.nested(Self::sum)?;
                self.expect(")").map(|()| value)
            }
            function @ ("min" | "max") if self.accept("(") => {
                let first = self.nested(Self::sum)?;
                self.expect(",")?;
                let second = self.nested(Self::sum)?;
                self.expect(")")?;
                self.compute(start, function, &[first, second])
            }
            word if word.starts_with(|c| names::is_word_character(c) || c == '?') => {
                self.offset = start + word.len();
                self.integer(word).map_err(|error| self.locate(start, error))
            }
            _ => {
                self.offset = start;
                Err(self.unexpected("an integer"))
            }
        }
    }

    fn integer(&self, word: &str) -> Result<Dim> {
        if word.bytes().all(|byte| byte.is_ascii_digit()) {
            return word.parse::<i64>().map(Dim::from).map_err(|_| integer::overflow());
        }
        match self.meaning(word) {
            Some(operand) => integer::of_operand(&operand, word),
            None if word.starts_with(char::is_numeric) => {
                Err(Error::new(format!("expected an integer, found `{}`", abridged(word))))
            }
            None => Err(Error::new(names::unknown_name(word, ["None"]))),
        }
    }
}

impl Nested {
    fn build(self, builder: &mut Builder) -> Result<Index> {
        let number = |each: &Operand| if let Operand::Number(n) = each { Some(*n) } else { None };
        let array = match self.elements.iter().map(number).collect::<Option<Vec<Scalar>>>() {
            Some(numbers) => {
                let dtype = if numbers.is_empty() {
                    DType::Int32
                } else {
                    literal::natural_dtype(&numbers)
                };
                builder.array(Tensor::new(dtype, &self.shape, numbers)?)?
            }
            None => {
                let parts = self.elements.into_iter().map(|each| builder.asarray(each));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                let flat = builder.stack(&parts, 0)?;
                builder.reshape(flat, &self.shape.into_iter().map(Dim::from).collect::<Vec<_>>())?
            }
        };
        Ok(Index::Array(array))
    }
}
