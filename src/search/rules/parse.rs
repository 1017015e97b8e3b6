//! Reads a rule file.

use super::coded::Coded;
use super::form::{Case, Expr};
use super::scope::Scope;
use super::{Body, Rule, Stage, Worth, ellipsis};
use crate::error::{Error, Result, ensure};
use crate::front::text::reader::{self, Kind, Syntax};

const USAGE: &str = "a rule is `(rule NAME LEFT => RIGHT :OPTION VALUE ...)`";

pub(crate) fn rules(source: &str) -> Result<Vec<Rule>> {
    reader::read(source)?
        .iter()
        .map(|form| rule(form).map_err(|error| error.at(form.span)))
        .collect()
}

fn rule(form: &Syntax) -> Result<Rule> {
    let (parts, options) = reader::split_call(form.list().ok_or_else(|| Error::new(USAGE))?)?;
    let options = Settings::read(&options)?;
    let word = |position: usize| parts.get(position).and_then(Syntax::atom);
    let name = word(1).ok_or_else(|| Error::new(USAGE))?;
    let plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    if !name.chars().all(plain) {
        let cause = "a rule's name is made of letters, digits, `-`, `_` and `.`";
        return Err(Error::new(cause).at(parts[1].span));
    }
    let (equation, body, mut cases) = match (word(0), &parts[2..]) {
        (Some("rule"), [left, _, right]) if word(3) == Some("=>") => {
            let guard = options.guard.map(|guard| format!(" :if {guard}")).unwrap_or_default();
            (
                format!("{left} => {right}{guard}"),
                Body::Pattern,
                cases(left, Some(right), options.guard)?,
            )
        }
        (Some("rust-rule"), [Syntax { kind: Kind::Text(equation), .. }, samples @ ..]) => {
            let coded = Coded::named(name).map_err(|error| error.at(parts[1].span))?;
            ensure!(!samples.is_empty(), "a rule in Rust needs samples to be tested on");
            let samples = samples.iter().map(|sample| cases(sample, None, options.guard));
            (equation.clone(), Body::Coded(coded), samples.collect::<Result<Vec<_>>>()?.concat())
        }
        _ => return Err(Error::new(USAGE)),
    };
    let provable = cases.len();
    if let Some(samples) = options.tests {
        ensure!(matches!(body, Body::Coded(_)), "`:tests` is only for a rule in Rust");
        for sample in samples.list().ok_or_else(|| samples.expected("a list of samples"))? {
            cases.extend(self::cases(sample, None, options.guard)?);
        }
    }
    let Settings { exact, finite, unproved, stages, worth, .. } = options;
    Ok(Rule {
        name: name.into(),
        equation,
        syntax: form.clone(),
        exact,
        finite,
        unproved,
        stages,
        worth,
        body,
        cases,
        provable,
    })
}

fn cases(left: &Syntax, right: Option<&Syntax>, guard: Option<&Syntax>) -> Result<Vec<Case>> {
    let parts: Vec<&Syntax> = [Some(left), right, guard].into_iter().flatten().collect();
    let case = |parts: Vec<Syntax>| {
        let mut scope = if right.is_some() { Scope::for_pattern() } else { Scope::for_sample() };
        let left = scope.left_side(&parts[0])?;
        let right = right.map(|_| scope.form(&parts[1])).transpose()?;
        let guard = guard.map(|_| scope.test(&parts[parts.len() - 1])).transpose()?;
        let guard = guard.unwrap_or(Expr::And(Vec::new()));
        Ok(Case { variables: scope.into_variables(), left, right, guard })
    };
    ellipsis::expand(&parts).into_iter().map(case).collect()
}

struct Settings<'a> {
    guard: Option<&'a Syntax>,
    tests: Option<&'a Syntax>,
    exact: bool,
    finite: bool,
    unproved: Option<String>,
    stages: Vec<Stage>,
    worth: Worth,
}

impl<'a> Settings<'a> {
    fn read(given: &[(&str, &'a Syntax)]) -> Result<Settings<'a>> {
        let mut options = Settings {
            guard: None,
            tests: None,
            exact: false,
            finite: false,
            unproved: None,
            stages: vec![Stage::Explore],
            worth: Worth::Always,
        };
        for (position, &(key, value)) in given.iter().enumerate() {
            if given[..position].iter().any(|&(earlier, _)| earlier == key) {
                let hint = if key == "if" { "; join the tests with `and`" } else { "" };
                return Err(value.error(format!("`:{key}` is given twice{hint}")));
            }
            match key {
                "if" => options.guard = Some(value),
                "tests" => options.tests = Some(value),
                "exact" => options.exact = one_of(value, &[("true", true), ("false", false)])?,
                "finite" => options.finite = one_of(value, &[("true", true), ("false", false)])?,
                "unproved" => {
                    let reason =
                        value.text().ok_or_else(|| value.expected("a reason in quotes"))?;
                    options.unproved = Some(reason.into());
                }
                "stage" => options.stages = stages(value)?,
                "only" => options.worth = one_of(value, Worth::NAMES)?,
                _ => {
                    let cause = format!(
                        "unknown option `:{key}`; a rule has :if, :exact, :stage, :only, :finite and :unproved"
                    );
                    return Err(Error::new(cause).at(value.span));
                }
            }
        }
        Ok(options)
    }
}

fn stages(value: &Syntax) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    for word in value.list().unwrap_or(std::slice::from_ref(value)) {
        let stage = one_of(word, Stage::NAMES)?;
        if stages.contains(&stage) {
            return Err(word.error(format!("the stage `{word}` is given twice")));
        }
        stages.push(stage);
    }
    if stages.is_empty() { Err(value.expected("at least one stage")) } else { Ok(stages) }
}

pub(super) fn one_of<T: Copy>(word: &Syntax, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| word.atom() == Some(name));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        Error::new(format!("expected one of {}, found `{word}`", names.join(", "))).at(word.span)
    })
}
