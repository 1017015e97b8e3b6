//! The entry points of the fuzz targets, on seeded mutations of the examples and the rules.

#[path = "../../fuzz/src/lib.rs"]
mod targets;

use std::fs;

const ODD_WORDS: &[&str] = &[
    "0",
    "-1",
    "2147483647",
    "-9223372036854775808",
    "1e400",
    "nan",
    "()",
    "(",
    ")",
    "\"",
    "\"::0\"",
    "\"?i, None\"",
    "...",
    "?x",
    ":axis",
    "é",
    "\0",
    "true",
    "31",
    "=>",
];

fn texts(folder: &str) -> Vec<String> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sexp"));
    paths.sort();
    let is_code = |line: &&str| !line.starts_with(';');
    let code = |text: String| text.lines().filter(is_code).collect::<Vec<_>>().join("\n");
    paths.iter().map(|path| code(fs::read_to_string(path).unwrap())).collect()
}

fn words(text: &str) -> Vec<String> {
    text.replace('(', "( ")
        .replace(')', " )")
        .split(' ')
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Reads this many mutations of the texts, and checks that some are accepted and some refused.
fn mutate(texts: &[String], count: usize, read: fn(&str) -> bool) {
    let texts: Vec<Vec<String>> = texts.iter().map(|text| words(text)).collect();
    let known: Vec<&String> =
        texts.iter().flatten().filter(|word| !word.contains(['(', ')'])).collect();
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(0), 0);
    for _ in 0..count {
        let mut words = rng.choice(&texts).unwrap().clone();
        for _ in 0..rng.u8(1..=2) {
            let (at, other) = (rng.usize(..words.len()), rng.usize(..words.len()));
            words[at] = match rng.u8(..4) {
                0 => String::new(),
                1 => words[other].clone(),
                2 => rng.choice(&known).unwrap().to_string(),
                _ => rng.choice(ODD_WORDS).unwrap().to_string(),
            };
        }
        let text = words.join(" ");
        let outcome = std::panic::catch_unwind(|| read(&text));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("this panics:\n{text}")));
    }
    assert!((count / 100..count).contains(&accepted), "{accepted} of {count} were accepted");
}

#[test]
fn no_program_text_panics() {
    mutate(&texts("examples"), 3000, targets::read_program);
}

#[test]
fn no_rule_text_panics() {
    let files = texts("rules").join("\n");
    let rules: Vec<String> = files.split("\n(").map(|rule| format!("({rule}")).collect();
    mutate(&rules, 2000, targets::read_rules);
}
