//! Why a command failed, and how that is shown.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet, Title};

use crate::error::{Error, Span};

/// How many characters of a long line are shown before the cause, and from it on.
const CONTEXT: (usize, usize) = (50, 70);

/// The most characters of a message that are shown.
const MAX_MESSAGE: usize = 4000;

/// What a subcommand returns. A failure is exit status 1.
pub(super) type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub(super) struct Failure {
    message: String,
    file: Option<String>,
    excerpt: Option<Box<Excerpt>>,
}

/// The part of a source line around a cause.
#[derive(Debug)]
struct Excerpt {
    span: Span,
    text: String,
    cause: Range<usize>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), file: None, excerpt: None }
    }

    /// An error in the file of this name, whose content is `text`.
    pub fn in_file(error: &Error, name: &str, text: &str) -> Failure {
        Failure {
            message: error.message().into(),
            file: Some(name.chars().map(visible).collect()),
            excerpt: error.span().and_then(|span| Excerpt::new(text, span)).map(Box::new),
        }
    }

    /// Writes the failure to standard error.
    pub fn report(&self) {
        let text = render(&[self.group(Level::ERROR, None)], &io::stderr());
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(io::stderr(), "{text}");
    }

    /// The message and its excerpt. `id` goes in brackets after the level.
    pub fn group<'a>(&'a self, level: Level<'a>, id: Option<&'a str>) -> Group<'a> {
        let mut rest = self.message.chars().map(|c| if c == '\n' { c } else { visible(c) });
        let mut message: String = rest.by_ref().take(MAX_MESSAGE).collect();
        message.extend(rest.next().map(|_| "..."));
        let group = Group::with_title(id.into_iter().fold(level.primary_title(message), Title::id));
        match (&self.file, self.excerpt.as_deref()) {
            (None, _) => group,
            (Some(file), None) => group.element(Origin::path(file)),
            (Some(file), Some(Excerpt { span, text, cause })) => {
                let (line, column) = (span.line as usize, span.column as usize);
                let mark = AnnotationKind::Primary.span(cause.clone());
                group
                    .element(Origin::path(file).line(line).char_column(column))
                    .element(Snippet::source(text).line_start(line).annotation(mark))
            }
        }
    }
}

/// The text of a diagnostic, in colour if that suits the stream.
pub(super) fn render(groups: &[Group], stream: &impl IsTerminal) -> String {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let in_color = stream.is_terminal() && !is_plain;
    let renderer = if in_color { Renderer::styled() } else { Renderer::plain() };
    // The position is given apart from the excerpt, which may not start in column 1. The
    // renderer takes that for two files, and draws a divider between them.
    let rendered = renderer.render(groups);
    let is_divider = |line: &&str| line.trim_end_matches("\u{1b}[0m").ends_with("::: ");
    rendered.lines().filter(|line| !is_divider(line)).collect::<Vec<_>>().join("\n")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::new(error.to_string())
    }
}

impl Excerpt {
    fn new(source: &str, span: Span) -> Option<Excerpt> {
        let (head, tail) = source.split_at_checked(span.start as usize)?;
        let in_line = |c: &char| !matches!(c, '\n' | '\r');
        let mut before = head.trim_start_matches('\u{feff}').chars().rev().take_while(in_line);
        let shown: Vec<char> = before.by_ref().take(CONTEXT.0).collect();
        let mut text = String::from(before.next().map_or("", |_| "..."));
        text.extend(shown.into_iter().rev().map(visible));

        let mut cause = text.len()..text.len();
        let mut after = tail.char_indices().take_while(|(_, c)| in_line(c));
        for (offset, c) in after.by_ref().take(CONTEXT.1) {
            text.push(visible(c));
            if span.start as usize + offset < span.end as usize {
                cause.end = text.len();
            }
        }
        text.extend(after.next().map(|_| "..."));
        Some(Excerpt { span, text, cause })
    }
}

/// Keeps a user's text from steering the terminal.
fn visible(c: char) -> char {
    if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c }
}
