//! `restride rules`: listing and checking rewrite rules.

mod list;
mod prove;
mod test;

use std::path::PathBuf;

use super::failure::{Failure, Outcome};
use super::output::Format;
use super::source::Source;
use crate::error::{Result, suggestion};
use crate::search::rules::{Rule, Rules};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each rule with its equation
    List(list::Args),
    /// Compare the two sides of each rule on many instances
    Test(test::Args),
    /// Prove each rule for every axis length, with z3
    Prove(prove::Args),
}

pub(super) fn run(args: &Args) -> Outcome {
    match &args.command {
        Command::List(args) => list::run(args),
        Command::Test(args) => test::run(args),
        Command::Prove(args) => prove::run(args),
    }
}

/// Adds the rules in these files.
pub(super) fn load(rules: Rules, files: &[PathBuf]) -> Outcome<Rules> {
    load_by(Rules::load, rules, files)
}

fn load_by(
    load: fn(&mut Rules, &str) -> Result<()>,
    mut rules: Rules,
    files: &[PathBuf],
) -> Outcome<Rules> {
    for file in files {
        let source = Source::read(file)?;
        load(&mut rules, &source.text).map_err(|error| source.blame(error))?;
    }
    Ok(rules)
}

/// Which rules a subcommand works on, and how it reports.
#[derive(clap::Args)]
struct Selection {
    /// Rule files; `-` reads standard input [default: the shipped rules]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Only the rule with this name; may be repeated
    #[arg(long = "rule", value_name = "NAME")]
    names: Vec<String>,

    /// How to write the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

impl Selection {
    /// The rules of the files alone, or the shipped ones if there is no file.
    fn load(&self) -> Outcome<Rules> {
        if self.files.is_empty() {
            Ok(Rules::default())
        } else {
            load_by(Rules::load_any, Rules::none(), &self.files)
        }
    }

    /// Those of the loaded rules that were asked for. There is at least one.
    fn among<'a>(&self, rules: &'a Rules) -> Outcome<Vec<&'a Rule>> {
        let is_unknown = |name: &&String| rules.iter().all(|rule| rule.name != **name);
        if let Some(name) = self.names.iter().find(is_unknown) {
            let hint = suggestion(name, rules.iter().map(|rule| &*rule.name));
            return Err(Failure::new(format!("there is no rule named `{name}`{hint}")));
        }
        let is_wanted = |rule: &&Rule| self.names.is_empty() || self.names.contains(&rule.name);
        let wanted: Vec<&Rule> = rules.iter().filter(is_wanted).collect();
        if wanted.is_empty() {
            return Err(Failure::new("found no rule; one is written `(rule NAME LEFT => RIGHT)`"));
        }
        Ok(wanted)
    }
}
