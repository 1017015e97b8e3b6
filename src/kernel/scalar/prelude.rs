//! The definitions that a kernel needs, picked from the `.h` files beside this one.
//!
//! In those files a paragraph defines one name, except that each line of a paragraph of `#define`s
//! stands alone. A paragraph that is only a comment is left out. A dialect's own definition of
//! a name replaces the shared one.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::kernel::Dialect;

const SHARED: &[&str] = &[
    include_str!("shared/integer.h"),
    include_str!("shared/real.h"),
    include_str!("shared/complex.h"),
    include_str!("shared/convert.h"),
    include_str!("shared/exp.h"),
    include_str!("shared/log.h"),
];
const C: &[&str] = &[
    include_str!("c/basics.h"),
    include_str!("c/power.h"),
    include_str!("c/trigonometry.h"),
    include_str!("c/library.h"),
];
const GPU: &str = include_str!("gpu/basics.h");
const CUDA: &[&str] = &[GPU, include_str!("cuda/basics.h"), include_str!("cuda/library.h")];
const METAL: &[&str] = &[GPU, include_str!("metal/basics.h"), include_str!("metal/library.h")];

/// The text of each definition, by its name.
type Definitions = FxHashMap<&'static str, &'static str>;

/// The definitions that `body` mentions, each after those that it needs.
pub(crate) fn prelude(dialect: Dialect, body: &str) -> String {
    static FOR_C: LazyLock<Definitions> = LazyLock::new(|| index(C));
    static FOR_CUDA: LazyLock<Definitions> = LazyLock::new(|| index(CUDA));
    static FOR_METAL: LazyLock<Definitions> = LazyLock::new(|| index(METAL));
    let definitions = match dialect {
        Dialect::C => &FOR_C,
        Dialect::Cuda => &FOR_CUDA,
        Dialect::Metal => &FOR_METAL,
    };
    let mut text = String::new();
    define_names_in(body, definitions, &mut FxHashSet::default(), &mut text);
    text
}

fn define_names_in<'a>(
    code: &'a str,
    definitions: &Definitions,
    defined: &mut FxHashSet<&'a str>,
    text: &mut String,
) {
    for name in code_lines(code).flat_map(words) {
        if let Some(definition) = definitions.get(name)
            && defined.insert(name)
        {
            define_names_in(definition, definitions, defined, text);
            text.push_str(definition);
            text.push_str("\n\n");
        }
    }
}

fn index(files: &[&'static str]) -> Definitions {
    let mut pieces = Vec::new();
    for paragraph in SHARED.iter().chain(files).flat_map(|file| file.trim().split("\n\n")) {
        if paragraph.lines().all(|line| line.starts_with("#define")) {
            pieces.extend(paragraph.lines());
        } else {
            pieces.push(paragraph);
        }
    }
    pieces.into_iter().filter_map(|piece| Some((defined_name(piece)?, piece))).collect()
}

/// The name of the macro, function or one-line `typedef` with which the text starts.
fn defined_name(definition: &str) -> Option<&str> {
    let line = code_lines(definition).next()?;
    match line.strip_prefix("#define") {
        Some(rest) => words(rest).next(),
        None => words(line.split('(').next()?).last(),
    }
}

fn code_lines(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter_map(|line| line.split("//").next()).filter(|line| !line.is_empty())
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
